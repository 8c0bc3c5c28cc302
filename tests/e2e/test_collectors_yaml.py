"""Turning the built-in collectors on and off."""

import jvr
import pytest
from exposition import parse, values

pytestmark = pytest.mark.quick


def recorded(shell, text, samples=6):
    shell.write("mine/collectors.yaml", text)
    shell.record_until(lambda: shell.samples() >= samples, "--config", "mine", "-i", 0.05)
    return {row["metric"] for row in shell.series()}


def test_a_job_gets_a_lean_set_and_metrics_gets_all(shell):
    detail = {"node_load1", "node_memory_Dirty_bytes", "node_vmstat_pgfault"}
    lean = recorded(shell, "")
    assert ("node_cpu_seconds_total" in lean, lean & detail) == (True, set())
    assert {name for name, _ in parse(shell.run("jobvitals", "metrics").stdout)} >= detail
    assert recorded(shell, "collectors: {all: {enabled: true, detail: true}}") >= detail


def test_a_name_wins_over_all_wherever_it_stands(shell):
    names = recorded(shell, "collectors:\n  load: yes\n  all: off\n")
    assert {name for name in names if name.startswith("node_load")}
    assert not {name for name in names if name.startswith(("node_cpu", "node_disk"))}
    assert shell.summary()["cpu_seconds"] > 0


def test_later_folders_are_merged_over_earlier_ones(shell):
    shell.write(".config/jobvitals/collectors.yaml", "collectors: {load: true, vmstat: true}")
    shell.write("collectors.yaml", "collectors: {tcp: true}")
    names = recorded(shell, "collectors: {vmstat: false}")
    assert "node_load1" in names
    assert not {name for name in names if name.startswith(("node_vmstat", "node_netstat"))}


def test_a_collector_keeps_a_pace_of_its_own(shell):
    recorded(shell, "collectors: {vmstat: {enabled: true, interval: 0.5}}", samples=40)
    faults = [row["value"] for row in shell.series() if row["metric"] == "node_vmstat_pgfault"]
    assert 2 <= len(set(faults)) <= 2 + shell.summary()["wall_seconds"] / 0.45 < len(faults)


def test_metrics_says_which_collectors_gave_values(shell):
    shell.write("collectors.yaml", "collectors: {load: false}")
    series = parse(shell.run("jobvitals", "metrics", "--config", ".").stdout)
    health = [
        values(series, "jobvitals_collector_up", collector=name)
        for name in ("cpu", "node_counters", "load")
    ]
    assert health == [[1], [0], []]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("collectors:\n  presure: true", "pressure"),
        ("\n```yaml\ncollectors: {}\n```", "lines of Markdown"),
        ("collectors:\u00a0a\n  load: true", "no-break space"),
        ("collectors:\n  load:\u00a0true", "no-break space"),
        ("collectors:\n  gpu: false", "nvidia and amd"),
        ("collectors:\n\tload: true", "not tabs"),
        ("collectors:\n  load: maybe", "must be true, false or node"),
        ("collectors:\n  load: {intervall: 3}", "interval"),
        ("collectors:\n  load: {interval: 0.001}", "0.1 to 86400 seconds"),
        ("#\ncolectors: {}", "collectors"),
    ],
)
def test_a_mistake_is_named_and_stops_no_job(shell, text, message):
    shell.write("collectors.yaml", text)
    failure = shell.run("jobvitals", "metrics", "--config", ".", status=1).stderr
    assert "collectors.yaml:2: " in failure
    assert message in failure
    result = shell.run("jobvitals", "run", "--config", ".", "-o", "job.jvr", "echo", "ran")
    assert (result.stdout, failure.strip() in result.stderr) == ("ran\n", True)


def test_a_file_named_yml_is_pointed_out_in_the_users_own_folder_too(shell):
    shell.write("own/jobvitals/collectors.yml", "collectors: {load: true}")
    env = {"XDG_CONFIG_HOME": str(shell.folder / "own")}
    said = shell.run("jobvitals", "run", "-o", "job.jvr", "true", env=env).stderr
    assert "rename it to collectors.yaml" in said


MISNAMED = ["findings.YAML", "Findings.yaml", "findings.yml", "FINDING.YML", "findigns.yaml"]
MISNAMED += ["findings.ymal", "findings.yaml.txt", "findings.yaml.yaml", "findings.yaml "]
MISNAMED += ["findingss.yaml", "fimdings.yaml", "collector.yaml", "Plots.yaml", "pannels.yaml"]
SET_APART = ["findings.yaml~", "findings.yaml.bak", "findings2.yaml", "findings.json", "findings"]
SET_APART += ["findings.old.yaml", "findings.xml", "plots.png", "ports.yaml", ".yaml", "findings."]


def test_a_file_whose_name_is_nearly_right_is_pointed_out(shell):
    jvr.write_job(shell.folder / "job.jvr")
    commands = {
        "f": ("findings", "summary", "job.jvr"),
        "c": ("collectors", "metrics"),
        "P": ("plots", "plot", "--list"),
        "p": ("panels", "library"),
    }
    commands["F"] = commands["f"]
    for number, name in enumerate(MISNAMED):
        meant, *words = commands[name[0]]
        shell.write(f"{number}/{name}", "")
        said = shell.run("jobvitals", *words, "--config", number, status=1).stderr
        assert f'"{number}/{name}" is not read; rename it to {meant}.yaml' in said

    for name in SET_APART:
        shell.write(f"apart/{name}", "")
    for _, *words in commands.values():
        assert shell.run("jobvitals", *words, "--config", "apart").stderr == ""
    (shell.folder / "apart/findings.yaml").symlink_to("moved")
    said = shell.run("jobvitals", "summary", "job.jvr", "--config", "apart", status=1).stderr
    assert "a link to nothing" in said
