"""`jobvitals grafana install`, against the mock in grafana.py."""

import json
import socket

import pytest
from grafana import TOKEN, Api
from panels import LIBRARY

pytestmark = [pytest.mark.reading, pytest.mark.quick]

COUNT = len(LIBRARY)
CHANGE = "subsets: {System / Load: {load: {type: single_series, metric: node_load1, title: Mine}}}"


@pytest.fixture
def api():
    with Api("/grafana") as api:
        yield api


def install(shell, url, *flags, token=TOKEN, status=0):
    words = ("jobvitals", "grafana", "install", *flags, url)
    result = shell.run(*words, env={"GRAFANA_TOKEN": token}, status=status)
    said = result.stdout + result.stderr
    assert TOKEN not in said
    return said


def named(api, name):
    [element] = [each for each in api.elements.values() if each["name"] == name]
    return element


def test_it_installs_what_export_writes_and_a_repeat_changes_nothing(shell, api):
    flags = ("--datasource", "mine", "--clickhouse-database", "other")
    assert f"{COUNT} created, 0 updated, 0 unchanged" in install(shell, api.url + "/", *flags)
    shell.run("jobvitals", "grafana", "export", *flags, "out")
    for key, panel in LIBRARY.items():
        name = f"{panel['subset']}: {panel['title']}" + " (score)" * (panel["type"] == "score")
        model = dict(named(api, name)["model"])
        del model["libraryPanel"]
        assert model == json.loads((shell.folder / f"out/library/{key}.json").read_text())
    api.requests.clear()
    api.page_limit = 30
    assert f"0 created, 0 updated, {COUNT} unchanged" in install(shell, api.url, *flags)
    assert api.writes() == []


def test_a_changed_panel_is_updated_where_it_is_and_others_are_left_alone(shell, api):
    shell.write("old/panels.yaml", "subsets: {Mine: {gone: {type: score, metric: up}}}")
    install(shell, api.url, "--folder", "team", "--config", "old")
    api.put("theirs", {"name": "A\0", "kind": 1, "folderUid": "", "model": {"x": 10**30}})
    uid = named(api, "System / Load: Load Average")["uid"]
    shell.write("panels.yaml", CHANGE)
    api.requests.clear()
    said = install(shell, api.url, "--config", ".")
    assert f"0 created, 1 updated, {COUNT - 1} unchanged; 1 installed earlier" in said
    changed = named(api, "System / Load: Mine")
    assert (changed["uid"], changed["version"], changed["folderUid"]) == (uid, 2, "team")
    assert (api.writes(), len(api.elements)) == (["PATCH"], COUNT + 2)


def test_changes_made_meanwhile_are_caught_up_with(shell, api):
    install(shell, api.url)
    names = [
        f"System / Load: {title}" for title in ("Load Average", "CPU Pressure", "I/O Pressure")
    ]
    edited, deleted, created = (named(api, name) for name in names)
    edited["model"] = deleted["model"] = {}
    del api.elements[created["uid"]]
    events = {
        ("PATCH", edited["uid"]): lambda: edited.update(version=7),
        ("PATCH", deleted["uid"]): lambda: api.elements.pop(deleted["uid"]),
        ("POST", created["uid"]): lambda: api.elements.update({created["uid"]: created}),
    }

    def interfere(*request):
        events.pop(request, lambda: None)()

    api.before = interfere
    assert f"1 created, 1 updated, {COUNT - 2} unchanged" in install(shell, api.url)
    assert [named(api, name)["version"] for name in names] == [8, 1, 1]


def test_a_panel_that_is_refused_costs_only_itself(shell, api):
    name = "System / Load: Load Average"
    api.put("theirs", {"name": name, "kind": 1, "folderUid": "", "model": {}})
    said = install(shell, api.url, status=1)
    assert f"{COUNT - 1} created, 0 updated, 0 unchanged, 1 refused" in said
    assert f'"{name}" was not installed' in said
    assert "--folder" in said

    named(api, "System / Load: CPU Pressure")["model"] = {}
    api.before = lambda method, _: (412, {"message": "changed"}) if method == "PATCH" else None
    assert "someone keeps changing it" in install(shell, api.url, status=1)


def test_after_a_failure_a_repeat_goes_on_from_there(shell, api):
    api.before = lambda *_: (503, b"<html>") if len(api.elements) == 5 else None
    said = install(shell, api.url, status=1)
    assert "5 created" in said
    assert "status 503" in said
    api.before = lambda *_: None
    assert f"{COUNT - 5} created, 0 updated, 5 unchanged" in install(shell, api.url)


def test_long_and_equal_names_and_keys_stay_apart(shell, api):
    panel = {"type": "score", "metric": "up", "title": "é" * 64}
    keys = ["k" * 63 + "a", "k" * 63 + "b", "Same", "same"]
    shell.write("panels.yaml", json.dumps({"subsets": {"ü" * 64: dict.fromkeys(keys, panel)}}))
    assert f"{COUNT + 4} created" in install(shell, api.url, "--config", ".")
    assert len({uid.lower() for uid in api.elements}) == COUNT + 4


def test_the_token_can_come_from_a_file(shell, api):
    shell.write("token", f"\ufeff{TOKEN} \r\n")
    api.before = lambda *_: (403, {"message": "Access denied"})
    assert "role Editor" in install(shell, api.url, "--token-file", "token", token="x", status=1)
    assert "cannot read the token" in install(shell, api.url, "--token-file", "none", status=1)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((302, b""), "redirects elsewhere"),
        ((200, b"<html>Sign in</html>"), "does not answer as Grafana's API does"),
        ((200, {"result": {}}), "does not answer as Grafana's API does"),
        ((502, {"message": f"bad header Bearer {TOKEN}"}), "status 502"),
        ((500, {"message": "\x1b[2Jlocked"}), "?[2Jlocked"),
    ],
    ids=["redirect", "page", "empty", "echo", "escape"],
)
def test_a_strange_reply_is_explained(shell, api, reply, cause):
    api.before = lambda *_: reply
    assert cause in install(shell, api.url, status=1)
    assert api.requests == ["GET"]


def test_a_wrong_token_address_or_folder_says_so(shell, api):
    assert "does not accept the token" in install(shell, api.url, token="wrong", status=1)
    assert "holds a blank" in install(shell, api.url, token=f"{TOKEN}\r\nX: y", status=1)
    assert "there is no token" in install(shell, api.url, token="", status=2)
    assert "with its path" in install(shell, api.url.removesuffix("/grafana"), status=1)
    assert "must not hold" in install(shell, api.url.replace("//", f"//a:{TOKEN}@"), status=2)
    assert "its port is no number" in install(shell, "http://127.0.0.1:3ooo", status=2)
    assert "must be like" in install(shell, api.url.removeprefix("http://"), status=2)
    assert api.requests == []
    assert "failed to get folder" in install(shell, api.url, "--folder", "none", status=1)
    assert api.writes() == ["POST"]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert f"cannot reach Grafana at {url}" in install(shell, url, status=1)
