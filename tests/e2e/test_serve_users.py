"""`serve --user-header`: each user gets their own jobs, and nothing else, from both stores."""

import csv
import io
import itertools
import re
from urllib.parse import quote, urlencode

import pytest
from pytest import approx
from relay import PASS, Relay
from servers import Server
from user_world import (
    FOREIGN,
    FORMULA,
    HEADER,
    OTHER,
    OWN,
    RANGE,
    SECRET,
    SIGN_ON,
    write_store,
)

pytestmark = pytest.mark.reading

# What ada gets from each route: without a job, and with one that is not hers.
STATUSES = {
    "/api/settings": (200, 400),
    "/api/library": (200, 400),
    "/api/range": (200, 400),
    "/api/hosts": (200, 400),
    "/api/panels/": (403, 404),
    "/api/fleet": (403, 400),
    "/api/jobs": (200, 404),
    "/api/jobs.csv": (200, 404),
    "/api/job": (400, 404),
    "/api/dashboards/": (200, 400),
}
# A score, lines, lines that name commands, lines of the node, a flame graph, and an empty panel.
PANELS = [
    "gpu_utilization_score",
    "gpu_utilization",
    "job_command_cpu",
    "network_bandwidth",
    "profile",
    "l2_hit_ratio",
]
NAMES = {"/api/panels/": PANELS, "/api/dashboards/": ["host", "job"]}
# For each argument of any route, the values that could widen what it answers.
VALUES = {
    "host": ["n1", f"n-{SECRET}"],
    "user": [OTHER, ""],
    "account": [SECRET],
    "partition": [SECRET],
    "array": ["110"],
    "state": ["completed"],
    "finding": [""],
    "by": ["user", "account", "array"],
    "step": [0],
} | {name: [1] for name in ("gpu", "brief", "points", "limit", "fill", "price", "fold", "choices")}
PAGES = ["/", "/bundle.js", "/bundle.css", "/start.js"]


class Viewer:
    def __init__(self, server, user):
        self.server, self.user = server, user

    def ask(self, path, method="GET", body=None, **arguments):
        headers = {HEADER: self.user, "Content-Type": "application/json"}
        return self.server.ask(f"{quote(path)}?{urlencode(arguments, True)}", method, body, headers)

    def get(self, route, **arguments):
        reply = self.ask(f"/api/{route}", **({} if route == "job" else RANGE) | arguments)
        assert reply.status == 200, reply.text
        return reply.json

    def ids(self, **arguments):
        return sorted(job["job"] for job in self.get("jobs", **arguments)["jobs"])

    def table(self, **arguments):
        reply = self.ask("/api/jobs.csv", **RANGE | arguments)
        assert (reply.status, reply.headers["Content-Type"]) == (200, "text/csv; charset=utf-8")
        return list(csv.DictReader(io.StringIO(reply.text)))

    def routes(self):
        """As the server lists them when it refuses a request: {route: (paths, arguments)}."""
        found = {}
        for route in re.findall(r"/api/\S+", self.ask("/api/none").json["error"]):
            paths = [route + name for name in NAMES.get(route, [""])]
            taken = self.ask(paths[0], none=1).json["error"].split("this route takes ")[1]
            found[route] = paths, set(taken.split()) - {"none"}
        return found


@pytest.fixture(scope="module")
def store(shared_shell):
    shared_shell.run("mkdir", f"saved-{SECRET}")
    shared_shell.write(f"saved-{SECRET}/host.json", "damaged")
    return write_store(shared_shell)


def start(shell, *flags):
    return Server(shell, *flags, *SIGN_ON, "--dashboards", f"saved-{SECRET}")


@pytest.fixture(scope="module")
def folder_server(shared_shell, store):
    server = start(shared_shell, "--dir", store[0])
    yield server
    assert server.stop().said == ""


@pytest.fixture(scope="module")
def old_database(shared_shell, store, old_clickhouse):
    database = old_clickhouse.database()
    database.push(shared_shell, *store[1])
    return database


@pytest.fixture(scope="module")
def new_database(shared_shell, store, new_clickhouse):
    database = new_clickhouse.database()
    database.push(shared_shell, *store[1])
    return database


@pytest.fixture(scope="module", params=["folder", "old", "new"])
def server(request, shared_shell, store, folder_server):
    if request.param == "folder":
        yield folder_server
        return
    server = start(shared_shell, *request.getfixturevalue(f"{request.param}_database").flags)
    yield server
    assert server.stop().said == ""


@pytest.fixture
def ada(server):
    return Viewer(server, "ada")


@pytest.fixture
def boss(server):
    return Viewer(server, "boss")


def test_no_route_or_argument_is_left_out_of_these_tests(folder_server):
    routes = Viewer(folder_server, "ada").routes()
    assert set(routes) == set(STATUSES)
    assert set().union(*(taken for _, taken in routes.values())) == {*VALUES, *RANGE, "job"}


def test_no_route_shows_a_user_anything_of_another(ada, folder_server):
    # Of the arguments, only these become SQL.
    varied = set(VALUES) if ada.server is folder_server else {"user", "account"}
    for route, (paths, taken) in ada.routes().items():
        span = RANGE if "from" in taken else {}
        variants = [{name: value} for name in taken & varied for value in VALUES[name]]
        for path in paths:
            for more in [{}, *variants]:
                reply = ada.ask(path, **span, **more)
                assert (reply.status, SECRET in reply.text) == (STATUSES[route][0], False), reply
            if "job" in taken:
                more = {"host": VALUES["host"]} if "host" in taken else {}
                reply = ada.ask(path, **span, **more, job="100")
                assert (reply.status, SECRET in reply.text) == (200, False), reply
            absent = ada.ask(path, **span, job="none")
            for job in (
                FOREIGN if ada.server is folder_server or route == "/api/job" else FOREIGN[:1]
            ):
                reply = ada.ask(path, **span, job=job)
                assert reply.status == absent.status == STATUSES[route][1], (path, job)
                assert reply.text.replace(job, "none") == absent.text.replace(job, "none")


def test_an_admin_gets_from_the_same_routes_what_a_user_does_not(boss):
    for path in ("/api/settings", "/api/hosts", "/api/dashboards/host"):
        assert SECRET in boss.ask(path).text
    for path in ("jobs", "jobs.csv", "panels/profile", "panels/l2_hit_ratio"):
        assert SECRET in boss.ask(f"/api/{path}", **RANGE, host="n1").text, path
    assert SECRET in str(boss.get("fleet"))
    for job in FOREIGN[:-1]:
        assert SECRET in str(boss.get("job", job=job))
    for job in ("100", "200"):
        assert SECRET in str(boss.get("panels/profile", job=job))
    assert boss.get("job", job="300")["users"] == [OTHER, "ada"]
    assert (
        Viewer(boss.server, "second").ids()
        == boss.ids()
        == [*OWN, "200", "201", "300", "301", "302"]
    )


def test_every_panel_of_the_library_is_only_for_ones_own_job(folder_server):
    ada = Viewer(folder_server, "ada")
    for panel in ada.ask("/api/library").json["panels"]:
        path = f"/api/panels/{panel['key']}"
        replies = [ada.ask(path, **RANGE, job=job) for job in ("100", "200", "", ["200", "100"])]
        assert [reply.status for reply in replies] == [200, 404, 403, 404]
        assert SECRET not in str(replies)


def test_a_user_gets_all_of_their_own_jobs(ada, boss):
    assert ada.ids() == OWN
    assert ada.ids(limit=1) == ["101"]
    assert Viewer(ada.server, OTHER).ids() == ["200", "201"]
    assert ada.get("job", job="101") == boss.get("job", job="101")
    for panel in ("gpu_utilization_score", "job_command_cpu"):
        own = ada.get(f"panels/{panel}", job="100")
        assert own["empty"] is None and own == boss.get(f"panels/{panel}", job="100")
    assert "own_function" in ada.get("panels/profile", job="100")["flame"]["strings"]
    assert ada.get("panels/l2_hit_ratio", job="100")["empty"]["cause"] == "no_permission"


def test_a_neighbours_gpu_is_in_the_hosts_panels_and_not_in_the_jobs(server, boss):
    def scores(viewer, **scope):
        parts = viewer.get("panels/gpu_utilization_score", **scope)["gpus"]
        return {part["gpu"]: round(part["score"]) for part in parts}

    assert scores(boss, host=f"n-{SECRET}") == {"0": 90, "1": 7}
    for viewer in (boss, Viewer(server, OTHER)):
        assert (scores(viewer, job="201"), scores(viewer, job="201", gpu=1)) == ({"0": 90}, {})


def test_a_name_must_be_the_users_to_the_letter(server):
    for name in ("Ada", "ad", "ada, boss", "Boss", "root", "%", "' OR 1 OR user = '", "\\"):
        assert Viewer(server, name).ids() == [], name


def test_a_request_needs_the_token_and_the_header_once(folder_server):
    server = folder_server
    paths = [path for paths, _ in Viewer(server, "ada").routes().values() for path in paths]
    for path in [*paths, *PAGES, f"/?token={server.token}"]:
        for headers in ({}, {HEADER: ""}, {HEADER: " "}, {HEADER: "ada", HEADER.lower(): "boss"}):
            reply = server.ask(path, headers=headers)
            assert (reply.status, HEADER in reply.json["error"]) == (403, True)
        assert server.ask(path, signed=False).status == 403
    for path in [*paths, *PAGES]:
        assert server.ask(path, headers={HEADER: "boss"}, signed=False).status == 401
    for path in PAGES:
        reply = server.ask(path, headers={HEADER.upper(): "ada"})
        assert (reply.status, server.token in reply.text) == (200, False)
        assert "Set-Cookie" not in reply.headers


def test_only_an_admin_changes_anything(folder_server, shared_shell):
    ada, boss = Viewer(folder_server, "ada"), Viewer(folder_server, "boss")
    edit = '{"revision": "default", "panels": ["profile"]}'
    paths = [path for paths, _ in ada.routes().values() for path in paths]
    for path, method in itertools.product(paths, ("PUT", "POST", "DELETE", "PATCH")):
        is_save = method == "PUT" and "dashboards" in path
        assert ada.ask(path, method, edit).status == (403 if is_save else 405)
    assert not (shared_shell.folder / f"saved-{SECRET}/job.json").exists()
    assert boss.ask("/api/dashboards/job", "PUT", edit).status == 200
    assert ada.ask("/api/dashboards/job").json["panels"] == ["profile"]


def test_a_user_is_not_told_the_words_of_a_store_that_fails(shell, old_database):
    folder, _ = write_store(shell)
    with Relay(old_database) as relay:
        servers = [
            start(shell, "--dir", folder),
            start(shell, *relay.flags),
        ]
        folder.rename(shell.folder / "gone")
        # First all queries fail, and then those that follow the one for the job's owner.
        for spared in ("nothing", "job_totals"):
            refusal = 500, f"Code: 1, DB::Exception: {SECRET}".encode()
            relay.rule = lambda request, spared=spared, refusal=refusal: (
                PASS if spared in request.sql or "properties" in request.sql else refusal
            )
            asked = ["panels/gpu_utilization", "panels/profile", "job"]
            asked += ["jobs", "jobs.csv"] * (spared == "nothing")
            for server, route in itertools.product(servers, asked):
                own, all_ = (
                    Viewer(server, user).ask(f"/api/{route}", job="100") for user in ("ada", "boss")
                )
                assert (all_.status, SECRET in all_.text) == (502, True), all_
                assert (own.status, SECRET in own.text, "127.0.0.1" in own.text) == (
                    502,
                    False,
                    False,
                )


@pytest.mark.parametrize(
    ("flags", "error"),
    [
        (("--admin", "boss"), "--admin needs --user-header"),
        (("--user-header", "X-User:"), "is no header's name"),
        (("--user-header", ""), "--user-header"),
        (("--user-header", "authorization"), "has another meaning"),
        (("--user-header", "X-User", "--admin", "a,b"), "repeat the option"),
    ],
)
def test_a_sign_on_that_cannot_work_is_refused(shell, flags, error):
    assert error in shell.run("jobvitals", "serve", "--dir", ".", *flags, status=2).stderr


def test_jobs_are_filtered_before_they_are_limited(ada, boss):
    assert boss.ids(user="ada", account="physics") == ["100", "111", "112", "113"]
    assert boss.ids(partition="gpu", limit=1) == ["111"]
    assert ada.ids(account="") == ["121"]


def test_the_choices_count_the_jobs_that_each_filter_gives(folder_server):
    ada = Viewer(folder_server, "ada")
    assert ada.ids(array="110") == ["111", "112", "113"]
    assert (ada.ids(state="timeout"), ada.ids(state="failed")) == (["101"], ["113"])
    assert ada.ids(user=OTHER) == []
    choices = ada.get("jobs", choices=1, limit=1)["choices"]
    assert choices["user"] == {"ada": 6}
    assert choices["account"] == {"physics": 4, "maths": 1, "": 1}
    assert choices["state"] == {"completed": 4, "failed": 1, "timeout": 1}
    findings = {
        job["job"]: [one["id"] for one in job["findings"]] or [""]
        for job in ada.get("jobs")["jobs"]
    }
    assert (
        set(choices["finding"]) == set().union(*findings.values()) and len(choices["finding"]) > 1
    )
    groups = {
        group["finding"] or "": group["jobs"] for group in ada.get("jobs", by="finding")["groups"]
    }
    assert groups == choices["finding"]
    for finding in groups:
        assert ada.ids(finding=finding) == sorted(
            job for job in findings if finding in findings[job]
        )
    assert ada.ask("/api/jobs", by="colour").status == 400


def test_groups_and_arrays_add_up_all_their_jobs(folder_server):
    ada, boss = Viewer(folder_server, "ada"), Viewer(folder_server, "boss")
    reply = ada.get("jobs", by="account", limit=2)
    assert (reply["matched"], len(reply["jobs"])) == (6, 2)
    physics, maths = reply["groups"]
    assert (maths["account"], physics["account"], physics["jobs"]) == ("maths", "physics", 4)
    assert (physics["cpu_seconds"], physics["core_efficiency"]) == approx((1200, 10 / 16))
    reply = ada.get("jobs", fold=1)
    [array] = reply["arrays"]
    assert sorted(job["label"] for job in reply["jobs"]) == ["100", "101", "120_1"]
    assert (array["array"], array["jobs"], array["task"]["label"]) == ("110", 3, "110_1")
    assert array["states"] == {"completed": 2, "failed": 1}
    assert (array["cpu_seconds"], array["memory_peak_bytes"]) == approx((720, 113 * 2**20))
    assert boss.get("jobs", fold=1, limit=1)["arrays"][0]["jobs"] == 4


def test_csv_has_the_figures_of_the_list_and_no_formula(folder_server):
    ada = Viewer(folder_server, "ada")
    rows, jobs = ada.table(), ada.get("jobs")["jobs"]
    assert [row["job"] for row in rows] == [job["job"] for job in jobs]
    assert [float(row["waste"]) for row in rows] == approx([job["waste"] for job in jobs], abs=1e-6)
    first = rows[0]
    assert (first["hosts"], first["state"], first["partition"]) == ("n0 n1", "timeout", "")
    assert first["name"] == "'" + FORMULA.replace(";", ";'")
    assert re.fullmatch(r"20\d\d-\d\d-\d\dT\d\d:\d\d:00Z", first["start"])
    assert [(row["state"], row["jobs"]) for row in ada.table(by="state", account="physics")] == [
        ("completed", "3"),
        ("failed", "1"),
    ]
    assert ada.table(account="none") == []
