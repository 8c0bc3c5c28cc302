"""Saved dashboards, through the API."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import REPOSITORY
from servers import Server

pytestmark = [pytest.mark.reading, pytest.mark.quick]

GOLDEN = REPOSITORY / "tests/data/dashboards-1/host.json"


def start(shell):
    return Server(shell, "--dir", ".", "--dashboards", "saved")


@pytest.fixture(scope="module")
def server(shared_shell):
    return start(shared_shell)


@pytest.fixture
def file(shared_shell, server):
    """That of the host's dashboard, which is gone again after the test."""
    assert server.save(["cpu_modes"]).status == 200
    path = shared_shell.folder / "saved/host.json"
    yield path
    path.unlink()


def test_it_is_saved_in_the_home_folder_in_format_1_and_survives_a_restart(shell):
    server = Server(shell, "--dir", ".")
    before = server.get("dashboards/host")
    assert before["panels"] == before["default_panels"] != []
    panels = json.loads(GOLDEN.read_text())["panels"]
    saved = server.save(panels).json
    server.process.kill()
    folder = shell.folder / ".local/share/jobvitals/dashboards"
    assert server_folder(shell) == str(folder)
    assert sorted(path.name for path in folder.iterdir()) == ["host.json", "lock"]
    assert (folder / "host.json").read_text() == GOLDEN.read_text()
    restarted = Server(shell, "--dir", ".")
    assert restarted.get("dashboards/host") == saved
    assert saved["panels"] == panels
    assert restarted.get("dashboards/job")["revision"] == "default"
    assert server_folder(shell, XDG_DATA_HOME="/data") == "/data/jobvitals/dashboards"


def server_folder(shell, **env):
    return Server(shell, "--dir", ".", env=env).get("settings")["dashboards"]


def test_an_edit_of_an_older_revision_is_refused_with_what_is_saved_now(server, file):
    revision = server.get("dashboards/host")["revision"]
    file.write_text('{"format": 1, "panels": ["by_hand"], "note": "ours"}')
    refused = server.save(["mine"], revision)
    assert (refused.status, refused.json["panels"]) == (409, ["by_hand"])
    assert server.save(["by_hand", "mine"], refused.json["revision"]).status == 200
    assert json.loads(file.read_text()) == {
        "format": 1,
        "panels": ["by_hand", "mine"],
        "note": "ours",
    }


def test_of_edits_at_once_through_two_servers_exactly_one_is_saved(shared_shell, server, file):
    servers = [server, start(shared_shell)] * 4
    with ThreadPoolExecutor(len(servers)) as pool:
        for round_ in range(5):
            revision = server.get("dashboards/host")["revision"]
            edits = [[f"panel_{round_}_{n}"] for n in range(len(servers))]
            replies = list(pool.map(Server.save, servers, edits, [revision] * len(servers)))
            statuses = [reply.status for reply in replies]
            assert sorted(statuses) == [200] + [409] * 7
            assert json.loads(file.read_text())["panels"] == edits[statuses.index(200)]


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ('{"format": 2, "rows": []}', "from a newer jobvitals"),
        ('{"format": 1, "panels": ["cpu', "is damaged (line 1"),
        ('{"format": 1, "panels": [7]}', "item 1"),
        ('{"panels": []}', 'no "format"'),
        ("", "is damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_never_overwritten(server, file, content, problem):
    file.write_text(content)
    shown = server.get("dashboards/host")
    assert problem in shown["problem"] and shown["panels"] == shown["default_panels"]
    refused = server.save(["mine"])
    assert refused.status == 409 and problem in refused.json["error"]
    assert file.read_text() == content


def test_a_folder_that_cannot_be_written_is_named_and_the_file_stays(server, file):
    before = file.read_text()
    file.parent.chmod(0o500)
    refused = server.save(["mine"])
    file.parent.chmod(0o700)
    assert refused.status == 500 and "cannot write saved/host.json" in refused.json["error"]
    assert file.read_text() == before


def test_a_byte_order_mark_and_another_users_lock_are_no_obstacle(server, file):
    file.write_text('{"format": 1, "panels": ["by_hand"]}', "utf-8-sig")
    assert server.get("dashboards/host")["panels"] == ["by_hand"]
    lock = file.with_name("lock")
    lock.chmod(0o444)
    saved = server.save(["mine"])
    lock.unlink()
    assert saved.status == 200


def test_without_a_home_it_serves_and_says_how_to_save(shell):
    server = Server(shell, "--dir", ".", env={"HOME": ""})
    assert "--dashboards DIR" in server.save(["mine"]).json["error"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{", "not JSON"),
        ("[" * 100000, "not JSON"),
        ('{"panels": []}', '"revision"'),
        ('{"revision": "default", "panels": "cpu_modes"}', "a list"),
        ('{"revision": "default", "panels": ["a", ""]}', "item 2"),
        ('{"revision": "default", "panels": ["a", "a"]}', '"a" twice'),
        (json.dumps({"revision": "default", "panels": list(map(str, range(501)))}), "at most 500"),
    ],
    ids=lambda value: value[:30],
)
def test_a_malformed_edit_is_refused(server, body, message):
    reply = server.ask("/api/dashboards/job", "PUT", body, {"Content-Type": "application/json"})
    assert reply.status == 400 and message in reply.json["error"]
    assert server.get("dashboards/job")["revision"] == "default"
