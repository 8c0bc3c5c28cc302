"""The files of `jobvitals grafana export`, and deploy/'s for them. No Grafana has read them."""

import itertools
import json
import re
import xml.etree.ElementTree as ET

import jsonschema
import pytest
import yaml
from conftest import REPOSITORY, Shell, public_folder
from grafana import VARIABLE, panels_of
from panels import DASHBOARDS, LIBRARY
from skips import shared

pytestmark = [pytest.mark.reading, pytest.mark.quick]

SOURCE = {"type": "grafana-clickhouse-datasource", "uid": "jobvitals-clickhouse"}
# The data source's format for each of the panel types that Grafana comes with.
FORMATS = {"timeseries": 0, "heatmap": 0, "gauge": 1, "stat": 1, "table": 1, "flamegraph": 1}
UNIT = "short|percent|bytes|binBps|watt|celsius|m?s|none|(count|suffix|currency):.+"


def read(folder):
    return {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}


def export(shell, *flags, **options):
    return shell.run("jobvitals", "grafana", "export", *flags, "out", **options)


@pytest.fixture(scope="module")
def exported(programs):
    """The dashboards, and the library's panels."""
    shell = Shell(programs, public_folder())
    export(shell)
    yield read(shell.folder / "out/dashboards"), read(shell.folder / "out/library")
    shell.close()


def test_there_are_three_dashboards_and_a_model_for_each_panel(exported):
    dashboards, library = exported
    assert set(dashboards) == {"host", "fleet", "job"}
    assert {key: model["title"] for key, model in library.items()} == {
        key: panel["title"] for key, panel in LIBRARY.items()
    }
    for name, keys in DASHBOARDS.items():
        titles = [panel["title"] for panel in panels_of(dashboards[name])]
        assert "\n".join(LIBRARY[key]["title"] for key in keys) in "\n".join(titles)


def test_all_fits_grafanas_schema(exported):
    schema = json.loads(shared("data/grafana-dashboard.jsonschema.json").read_text())
    validator = jsonschema.Draft7Validator(schema)
    dashboards, library = exported
    for dashboard in (*dashboards.values(), dashboards["host"] | {"panels": [*library.values()]}):
        validator.validate(dashboard)
    assert not validator.is_valid(dashboards["host"] | {"panels": [{"type": "stat", "titel": ""}]})


def check_panel(panel, variables):
    config = panel["fieldConfig"]
    names = [target["refId"] for target in panel["targets"]]
    assert panel["title"] and panel["description"]
    assert panel["datasource"] == SOURCE
    assert len(set(names)) == len(names) > 0
    for target in panel["targets"]:
        assert (target["datasource"], target["format"]) == (SOURCE, FORMATS[panel["type"]])
        assert target["rawSql"].startswith(("SELECT ", "WITH "))
        used = {match[1] or match[2] or match[4] for match in VARIABLE.finditer(target["rawSql"])}
        assert ("host" in used) == (panel["title"] != "Findings")  # those are of the whole job
        assert {name for name in used if not name.startswith("__")} <= variables
    assert re.fullmatch(UNIT, config["defaults"]["unit"])
    for override in config["overrides"]:
        [name] = override["matcher"]["options"]["names"]
        assert any(re.search(f"AS `?{name}", target["rawSql"]) for target in panel["targets"])


def test_panels_have_known_types_and_units_and_use_only_variables_that_exist(exported):
    dashboards, library = exported
    for panel in library.values():
        check_panel(panel, {"host"})
    for dashboard in dashboards.values():
        for panel in panels_of(dashboard):
            check_panel(panel, {variable["name"] for variable in dashboard["templating"]["list"]})


def test_panels_fill_the_grid_and_do_not_overlap(exported):
    for dashboard in exported[0].values():
        panels = panels_of(dashboard) + [row for row in dashboard["panels"] if "panels" in row]
        cells = [
            cell
            for x, y, w, h in ([panel["gridPos"][key] for key in "xywh"] for panel in panels)
            for cell in itertools.product(range(x, x + w), range(y, y + h))
        ]
        assert sorted(cells) == [*itertools.product(range(24), range(len(cells) // 24))]
        assert len({panel["id"] for panel in panels}) == len(panels)


def test_the_fleet_links_to_the_variables_of_the_host_and_the_job(exported):
    dashboards = exported[0]
    links = set(
        re.findall(
            r'"/d/([\w-]+)\?var-(\w+)=\$\{[\w.]+:percentencode\}', json.dumps(dashboards["fleet"])
        )
    )
    firsts = {
        (dashboards[n]["uid"], dashboards[n]["templating"]["list"][0]["name"]) for n in DASHBOARDS
    }
    assert links == firsts == {("jobvitals-host", "host"), ("jobvitals-job", "job")}


def test_a_users_panel_keeps_its_look_and_its_text_stays_text(shell):
    panel = {"type": "single_series", "metric": "up", "color": "steelblue", "ylim": [1.5, 9]}
    text = "$host ${host} [[host]]"
    panel |= {"title": text, "unit": text, "description": f"{text} <b>*x*", "stack": True}
    config = {"subsets": {"Mine": {"own": panel}}, "dashboards": {"host": ["own"]}}
    shell.write("panels.yaml", json.dumps(config))
    export(shell, "--config", ".", "--gpu-hour-price", "2.5", "--currency", "EUR")
    dashboards = read(shell.folder / "out/dashboards")
    model = dashboards["host"]["panels"][0]
    defaults, [override] = model["fieldConfig"]["defaults"], model["fieldConfig"]["overrides"]
    assert not VARIABLE.search(model["title"] + model["description"] + defaults["unit"])
    assert model["title"].replace("\u2060", "") == text
    assert model["description"].endswith(r"\<b\>\*x\*")
    assert (defaults["min"], defaults["max"]) == (1.5, 9)
    assert defaults["custom"]["stacking"]["mode"] == "normal"
    assert override["properties"][0]["value"]["fixedColor"] == "#4682b4"
    [price] = [
        each for each in dashboards["fleet"]["templating"]["list"] if each["name"] == "price"
    ]
    assert price["current"]["value"] == "2.5"


def provisioned(shell):
    files = (
        shell.folder / f"out/provisioning/{kind}/jobvitals.yaml"
        for kind in ("datasources", "dashboards")
    )
    source, provider = (yaml.safe_load(path.read_text()) for path in files)
    return source["datasources"][0], provider["providers"][0]


def test_provisioning_names_the_server_and_holds_no_password(shell):
    export(shell, env={"CLICKHOUSE_READER_PASSWORD": "secret"})
    source, provider = provisioned(shell)
    assert SOURCE.items() <= source.items()
    assert source["secureJsonData"] == {"password": "$CLICKHOUSE_READER_PASSWORD"}
    assert provider["options"]["path"] == str(shell.folder.resolve() / "out/dashboards")

    flags = ("--clickhouse-user", 'a: "$HOME" #', "--clickhouse-database", "other")
    export(shell, "--clickhouse", "https://[::1]:8443/ch/", *flags)
    assert provisioned(shell)[0]["jsonData"] == {
        "protocol": "http",
        "host": "[::1]",
        "port": 8443,
        "secure": True,
        "path": "ch",
        "username": 'a: "$$HOME" #',
        "defaultDatabase": "other",
    }


def test_the_compose_file_fits_the_export_and_is_closed_by_default(shell):
    text = (REPOSITORY / "deploy/compose.yaml").read_text()
    services = yaml.safe_load(text)["services"]
    export(shell, *re.search(r"# jobvitals grafana export (.*) grafana\n", text)[1].split())
    source, provider = provisioned(shell)
    mounts = {m["target"]: m["source"] for m in services["grafana"]["volumes"] if "source" in m}
    assert mounts[provider["options"]["path"]] == "./grafana/dashboards"
    assert source["jsonData"]["host"] in services
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
        secrets = [value for key, value in service["environment"].items() if "PASSWORD" in key]
        assert len(secrets) == 2
        assert all(re.fullmatch(r"\$\{\w+:\?.+\}", value) for value in secrets)
        assert source["secureJsonData"]["password"][1:] in service["environment"]
    users = ET.parse(REPOSITORY / "deploy/clickhouse-reader.xml")
    reader = users.find(f"users/{source['jsonData']['username']}")
    assert "$" + reader.find("password").get("from_env") == source["secureJsonData"]["password"]
    assert users.findtext(f"profiles/{reader.findtext('profile')}/readonly") == "2"
    assert [grant.text for grant in reader.find("grants")] == ["GRANT SELECT ON jobvitals.*"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "export DIR, or install URL"),
        ("export", "export takes one folder"),
        ("export --folder a out", "--folder is for install"),
        ("export --gpu-hour-price 2,50 out", '"2,50" is not a number from 0'),
        ("export --gpu-hour-price nan out", '"nan" is not a number from 0'),
        ("export --clickhouse-database a;b out", "letters, digits and _"),
        ("export --datasource $x out", "--datasource: it takes a uid"),
        ("export --clickhouse db:8123 out", "must be like"),
        ("export --clickhouse http://db:99999 out", "must be like"),
        ("export --clickhouse http://[::1 out", "must be like"),
        ("export --clickhouse http://a:b@db out", "must not hold"),
    ],
)
def test_a_usage_error_names_the_cause_and_writes_nothing(shell, line, cause):
    assert cause in shell.run("jobvitals", "grafana", *line.split(), status=2).stderr
    assert list(shell.folder.iterdir()) == []


def test_a_folder_that_cannot_be_made_is_an_error(shell):
    shell.write("out", "")
    assert "cannot make out/dashboards" in export(shell, status=1).stderr
