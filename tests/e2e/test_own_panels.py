"""A panel that is defined once, in plots.yaml or panels.yaml, is drawn everywhere alike."""

import json
import re

import jvr
import pytest
import yaml
from conftest import REPOSITORY
from dashboards import Dashboard, browsing
from panels import LIBRARY
from pictures import svg_texts
from playwright.sync_api import expect
from pytest import approx
from servers import Server

pytestmark = pytest.mark.reading

START = jvr.START_EPOCH_US // 10**6
WHOLE = {"start": START, "end": START + 11, "step": 1}
OWN = {
    "plots.yaml": "{type: single_series, column: answer, title: The answer, unit: ants}",
    "panels.yaml": "{type: single_series, metric: custom_answer, title: The answer, unit: ants}",
}


def write_panels(shell, file, **panels):
    rows = "".join(f"    {key}: {fields}\n" for key, fields in panels.items())
    shell.write(f".config/jobvitals/{file}", f"subsets:\n  mine:\n{rows}")


def report_values(shell):
    """By key, the last value of each line by its label. The job's level wins over the node's."""
    page = shell.run("jobvitals", "report", "-o", "-", "job.jvr").stdout
    model = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    found = {}
    for level in reversed(model["sources"][0]["levels"]):
        lines = [line for panel in level["panels"] for line in panel["lines"]]
        for panel in level["panels"]:
            found[panel["key"]] = found.get(panel["key"], {}) | {
                line["label"]: (lines[line["same_as"]] if "same_as" in line else line)["last"]
                for line in panel["lines"]
            }
    return found


def stored_values(server, key):
    return sorted(line["last"] for line in server.get(f"panels/{key}", **WHOLE)["lines"])


def write_steady(path, series):
    """`series` has a name, labels, and a gauge's value or a counter's rate."""
    gpus = [{"index": n, "uuid": f"GPU-{n}", "name": "M", "job_position": n} for n in range(2)]
    meta = {"command": "solver", "host": "node7", "interval_seconds": 1, "gpus": gpus}
    definitions = [jvr.series(name, **labels) for name, labels, _ in series]
    samples = (
        (t, [value * (t if name.endswith("_total") else 1) for name, _, value in series])
        for t in range(11)
    )
    jvr.write(path, meta, definitions, samples)


def write_every_metric(path):
    """Each has a value of its own, which a job has at two levels."""
    text = "".join(file.read_text() for file in (REPOSITORY / "src/metric").glob("*_metrics.h"))
    levels = [{"level": "process"}, {"level": "slurm"}]
    kinds = {
        "(job_)?gpu_": [{"gpu": n, "uuid": f"GPU-{n}"} for n in range(2)],
        "node_cpu_mode": [{"mode": mode} for mode in ("user", "system", "idle")],
        "node_": [{"device": device} for device in ("a", "b")],
        "memory_traffic_bytes": [{"level": "system"}],
        "": levels,
    }
    series = []
    for number, name in enumerate(re.findall(r'X\(\w+, "(\w+)",', text), 1):
        labels = next(labels for start, labels in kinds.items() if re.match(start, name))
        size = 2**30 if name.endswith("_bytes") else 1
        for place, own in enumerate(labels):
            series.append((name, own, size * (number + (0 if labels is levels else place))))
    series = [one for one in series if one[0] != "job_core_seconds_total"]
    series += [("job_core_seconds_total", {"cpu": n} | own, n) for n in (0, 1) for own in levels]
    write_steady(path, series)


@pytest.mark.parametrize("file", OWN)
def test_a_collectors_metric_is_in_the_report_a_plot_the_dashboard_and_grafana(
    shell, browser, file
):
    shell.write(".config/jobvitals/collectors.yaml", "collectors: {answer: {command: echo 42}}")
    write_panels(shell, file, own=OWN[file])
    shell.record_until(lambda: len(shell.column("answer")) > 2, "-i", 0.1)

    shell.run("jobvitals", "plot", "--metrics", "own", "-o", "out.svg", "job.jvr")
    assert {"The answer", "ants", "40"} <= set(svg_texts(shell.folder / "out.svg"))
    screen = shell.run("jobvitals", "watch", "--once", "--metrics", "own", "job.jvr").stdout
    assert re.search("The answer +42", screen)
    shell.run("jobvitals", "grafana", "export", "grafana")
    model = json.loads((shell.folder / "grafana/library/own.json").read_text())
    assert (model["title"], "'custom_answer'" in model["targets"][0]["rawSql"]) == (
        "The answer",
        True,
    )

    shell.run("jobvitals", "report", "-o", "out.html", "job.jvr")
    server = Server(shell, "--dir", ".")
    server.save(["own"])
    with browsing(browser) as context:
        page = context.new_page()
        page.goto((shell.folder / "out.html").as_uri())
        page.locator(".jv-menu summary").click()
        page.get_by_role("checkbox", name="The answer").check()
        page.locator("[data-key=own] .jv-plot").press("End")
        expect(page.locator("[data-key=own] .jv-legend b")).to_have_text("42")
        card = Dashboard(page, server).open().card("own")
        expect(card.locator(".jv-card-head")).to_contain_text("The answerants")
        expect(card.locator(".jv-legend b")).to_have_text("42")


def test_every_built_in_plot_has_the_same_values_on_a_dashboard(shell):
    write_every_metric(shell.folder / "job.jvr")
    subsets = yaml.safe_load((REPOSITORY / "config/plots.yaml").read_text())["subsets"]
    # A ylim keeps memory in GiB in both.
    copies = {
        f"copy_{key}": json.dumps(panel | {"ylim": [0, None]})
        for panels in subsets.values()
        for key, panel in panels.items()
    }
    write_panels(shell, "plots.yaml", **copies)
    drawn, server = report_values(shell), Server(shell, "--dir", ".")
    assert len(copies.keys() & drawn.keys()) > 40
    for key in copies:
        lines = [value for label, value in drawn.get(key, {}).items() if label != "Mean"]
        assert stored_values(server, key) == approx(sorted(lines), rel=1e-3), key


def test_every_library_panel_has_the_same_values_in_a_report(shell):
    write_every_metric(shell.folder / "job.jvr")
    copies = {
        f"copy_{key}": json.dumps(
            {k: v for k, v in panel.items() if k not in ("subset", "measures")}
        )
        for key, panel in LIBRARY.items()
        if panel["type"].endswith("_series")
    }
    write_panels(shell, "panels.yaml", **copies)
    drawn, server = report_values(shell), Server(shell, "--dir", ".")
    assert len(copies.keys() & drawn.keys()) > 80
    for key in copies:
        lines = sorted(drawn.get(key, {}).values())
        assert stored_values(server, key) == approx(lines, rel=1e-3), key


def test_rates_devices_and_pythons_columns_are_found_in_either_store(shell, old_clickhouse):
    def custom(name, column, value, **more):
        return (f"custom_{name}", {"collector": "c", "column": column} | more, value)

    def python(column, value, level="process"):
        return ("jobvitals_column", {"collector": "p", "level": level, "column": column}, value)

    series = [("job_cpu_seconds_total", {"level": "process"}, 1)]
    series += [custom("steps_total", "steps", 7), python("loss", 3), python("loss", 9, "system")]
    series += [custom("fan", "fan_", 10 * (n + 1), device=n) for n in range(2)]
    series += [python("queue_0", 4), python("queue_1", 6)]
    write_steady(shell.folder / "job.jvr", series)
    wanted = {
        "a": ("single_series, column: steps", [7]),
        "b": ("single_series, column: loss", [3]),
        "c": ("multi_series, prefix: fan_", [10, 20]),
        "d": ("summary_series, columns: [fan_min, fan_avg, fan_max]", [10, 15, 20]),
        "e": ("multi_series, prefix: queue_", [4, 6]),
        "f": ("composite_series, series: [{column: fan_1}, {metric: custom_fan}]", [20, 30]),
    }
    write_panels(shell, "plots.yaml", **{key: f"{{type: {x}}}" for key, (x, _) in wanted.items()})
    database = old_clickhouse.database()
    database.push(shell, "job.jvr")
    drawn, servers = (
        report_values(shell),
        [Server(shell, "--dir", "."), Server(shell, *database.flags)],
    )
    for key, (_, values) in wanted.items():
        assert sorted(v for label, v in drawn[key].items() if label != "Mean") == values, key
        assert [stored_values(server, key) for server in servers] == [approx(values)] * 2, key


def test_each_files_list_may_name_a_panel_of_the_other(shell):
    jvr.write_job(shell.folder / "job.jvr")
    shell.write(
        ".config/jobvitals/plots.yaml",
        "default_subsets: [Site / Cores]\n"
        "subsets: {a: {held: {type: single_series, column: memory}}}",
    )
    shell.write(
        ".config/jobvitals/panels.yaml",
        """dashboards: {job: [held, gpu_power]}
subsets:
  Site / Cores:
    each: {type: multi_series, title: Each, label: Core, metric: "job_core_seconds_total:rate",
           by: [job_id, host, cpu]}
""",
    )
    shell.run("jobvitals", "plot", "-o", "out.svg", "job.jvr")
    assert {"Each", "Core 0", "Core 1"} <= set(svg_texts(shell.folder / "out.svg"))
    assert "Core 1 1" in shell.run("jobvitals", "watch", "--metrics", "each", "job.jvr").stdout
    server = Server(shell, "--dir", ".")
    assert server.get("dashboards/job")["panels"] == ["held", "gpu_power"]
    held = server.get("panels/held", **WHOLE)
    assert (held["unit"], held["lines"][0]["last"]) == ("bytes", approx(2 * 2**30))


def test_a_panel_of_the_other_file_displaces_none(shell):
    def plot(title):
        return f"{{type: single_series, column: memory, title: {title}}}"

    write_panels(shell, "plots.yaml", load=plot("A"), both=plot("B"), **{"../é": plot("C")})
    write_panels(shell, "panels.yaml", memory=plot("D"), both=plot("E"))
    listing = shell.run("jobvitals", "library").stdout
    titles = {key: title for title, key in re.findall(r"\*\*(.*?)\*\* `([\w-]+)`", listing)}
    assert (titles["load"], titles["load_2"], titles["_____"]) == ("Load Average", "A", "C")
    assert titles["both"] == "E" and "B" not in titles.values()
    rows = [
        row.split(None, 2) for row in shell.run("jobvitals", "plot", "--list").stdout.split("\n")
    ]
    assert [row for row in rows if row[1:2] in (["memory"], ["memory_2"], ["both"])] == [
        ["mem", "memory", "Memory"],
        ["mine", "memory_2", "D"],
        ["mine", "both", "B"],
    ]


@pytest.mark.parametrize(
    ("file", "stopped", "warned"),
    [
        ("plots.yaml", ["plot", "--list"], ["library"]),
        ("panels.yaml", ["library"], ["plot", "--list"]),
    ],
)
def test_a_mistake_stops_only_the_commands_of_its_own_file(shell, file, stopped, warned):
    write_panels(shell, file, good=OWN[file], bad="{type: nothing}")
    assert f"{file}:4: unknown type" in shell.run("jobvitals", *stopped, status=1).stderr
    result = shell.run("jobvitals", *warned)
    assert f"{file}:4: unknown type" in result.stderr
    assert "The answer" in result.stdout
