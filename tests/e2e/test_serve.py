"""`jobvitals serve` over HTTP: who gets in, its limits, and how it starts and stops."""

import contextlib
import http.client
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PATIENCE_SECONDS
from servers import TOKEN, Server

pytestmark = [pytest.mark.reading, pytest.mark.quick]

HOSTILE = '"><script>alert(1)</script>'
ROUTES = [
    *("/", "/bundle.js", "/bundle.css", "/start.js", "/nothing", "/api/nothing"),
    *(f"/api/{name}" for name in ("settings", "library", "range", "hosts", "fleet", "jobs", "job")),
    *("/api/panels/cpu_utilization", "/api/dashboards/host"),
]


@pytest.fixture(scope="module")
def server(shared_shell):
    server = Server(shared_shell, "--dir", ".", "--allow-host", "Login1.example.org")
    yield server
    assert server.stop().said == ""


def sign_in(server, **headers):
    """The cookie and the key."""
    reply = server.ask(f"/?host=n1&token={TOKEN}", headers=headers, signed=False)
    assert reply.status == 200
    return reply.headers["Set-Cookie"], re.search(r'data-key="(\w+)"', reply.text)[1]


@pytest.mark.parametrize("path", ROUTES)
def test_nothing_is_given_without_the_token(server, path):
    for wrong in ("", "Bearer ", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN * 2}", f"Basic {TOKEN}"):
        assert server.ask(path, headers={"Authorization": wrong}).status == 401
    for query in ("", "?token=", "?token=wrong"):
        reply = server.ask(path + query, signed=False)
        assert (reply.status, reply.headers["Set-Cookie"]) == (401, None)


def test_the_cookie_alone_opens_no_data_since_other_ports_are_sent_it_too(server):
    cookie, key = sign_in(server)
    assert re.fullmatch(rf"jobvitals-{server.port}=\w+; Path=/; HttpOnly; SameSite=Lax", cookie)
    assert TOKEN not in cookie + key
    pair = cookie.split(";")[0]

    def status(path, **headers):
        return server.ask(path, headers=headers, signed=False).status

    page = server.ask("/", headers={"Cookie": pair}, signed=False)
    assert page.status == status("/bundle.js", Cookie=pair) == 200
    assert key not in page.text
    assert status("/api/hosts", Cookie=pair) == 401
    with_key = {"X-Jobvitals-Key": key}
    assert status("/api/hosts", **with_key) == 401
    neighbours = f"jupyter={'x' * 40000}; jobvitals-{server.port}=planted; {pair}"
    assert status("/api/hosts", Cookie=neighbours, **with_key) == 200
    assert sign_in(server, Host="localhost:9000")[0].startswith("jobvitals-9000=")


def test_the_form_for_the_token_keeps_the_address_as_text(server):
    reply = server.ask("/?token=wrong&host=%22%3E%3Cscript%3Ealert(1)%3C/script%3E", signed=False)
    assert "That token is wrong" in reply.text
    assert 'name="host" value="&quot;>&lt;script>alert(1)&lt;/script>"' in reply.text
    assert HOSTILE not in reply.text


def test_each_start_makes_its_own_token_and_a_given_one_is_never_printed(shell):
    first, second = (Server(shell, "--dir", ".", token=None, listen=None) for _ in range(2))
    assert first.host == second.host == "127.0.0.1"
    assert first.port != second.port
    assert first.token != second.token and len(first.token) >= 32
    assert first.get("hosts")["hosts"] == []
    assert first.ask("/", headers={"Authorization": f"Bearer {second.token}"}).status == 401
    assert len(Server(shell, "--dir", ".", token=None, env={"JOBVITALS_TOKEN": ""}).token) >= 32
    given = Server(shell, "--dir", ".", token=" base+64/=\r")
    assert given.ask("/?token=base+64/=", signed=False).status == 200
    assert "base" not in given.printed + given.stop().said


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("127.0.0.1", 200),
        ("[::1]:80", 200),
        ("login1.example.org:443", 200),
        ("other.example.org", 403),
        ("localhost.example.org", 403),
        ("127.0.0.1.example.org", 403),
        ("192.0.2.1", 403),
        ("", 403),
        ("localhost:80@example.org", 400),
        ("[::1", 400),
    ],
)
def test_only_its_own_names_are_answered_on_any_port(server, host, status):
    for path in (f"/?token={TOKEN}", "/api/hosts"):
        assert server.ask(path, headers={"Host": host}).status == status


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_other_pages_can_neither_write_nor_read(server, headers):
    before = server.get("dashboards/host")
    assert server.save(["cpu_modes"], headers=headers).status == 403
    assert server.ask("/api/hosts", headers=headers).status == 403
    assert server.get("dashboards/host") == before
    assert server.ask("/api/hosts", headers={"Origin": server.url}).status == 200


def test_every_reply_forbids_foreign_and_inline_code(server):
    for reply in (*map(server.ask, ROUTES), server.ask("/", signed=False)):
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Cache-Control"] == "no-store"
        assert reply.headers["Access-Control-Allow-Origin"] is None


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("HEAD", "/api/hosts", 200),
        ("GET", "/../serve-0.log", 404),
        ("GET", "/api/dashboards/..%2f..%2fhost", 404),
        ("PUT", "/api/dashboards/../lock", 404),
        ("GET", "/api/panels/%ff%fe", 404),
        ("GET", "/api/hosts/", 404),
        ("GET", "/api/hosts?sql=SELECT+1", 400),
        ("POST", "/api/dashboards/host", 405),
        ("OPTIONS", "/api/dashboards/host", 405),
        ("PUT", "/api/hosts", 405),
        ("POST", "/", 405),
        ("PUT", "/api/dashboards/host", 415),
    ],
)
def test_only_the_routes_exist(server, method, path, status):
    reply = server.ask(path, method)
    assert reply.status == status
    assert method == "HEAD" or reply.json["error"]


def test_large_requests_are_refused_unread(server):
    claim = {"Content-Length": str(2**40), "Content-Type": "application/json"}
    assert "256 KiB" in server.ask("/api/dashboards/host", "PUT", headers=claim).json["error"]
    with pytest.raises((ConnectionError, http.client.HTTPException)):
        server.ask("/api/dashboards/host", "PUT", iter([b" " * 2**16] * 5))
    with contextlib.suppress(ConnectionError):
        assert server.ask("/api/jobs?job=" + "x" * 200000).status in (413, 414, 431)
    assert server.get("settings")["gpu_hour_price"] == 2


def test_connections_without_the_token_cannot_crowd_out_others(server):
    kept = server.connect()

    def ask_again():
        kept.request("GET", "/api/settings", headers={"Authorization": f"Bearer {TOKEN}"})
        return b"version" in kept.getresponse().read()

    with contextlib.ExitStack() as stack:
        assert ask_again()
        idle = []
        for _ in range(6):
            address = (server.host, server.port)
            idle += [stack.enter_context(socket.create_connection(address)) for _ in range(50)]
            assert server.get("hosts")["hosts"] == []
        idle[0].settimeout(PATIENCE_SECONDS)
        assert idle[0].recv(1) == b""
        assert ask_again()
    kept.close()


@pytest.fixture
def silent_store():
    """In place of ClickHouse: it takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=64) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        yield listener, f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_a_slow_query_holds_up_neither_others_nor_the_stop(shell, silent_store):
    listener, url = silent_store
    server = Server(shell, "--clickhouse", url, "--timeout", 600)
    with ThreadPoolExecutor() as pool:
        slow = [pool.submit(server.ask, "/api/hosts") for _ in range(2)]
        with listener.accept()[0], listener.accept()[0]:
            assert server.save(["cpu_modes"]).status == 200
            assert not any(one.done() for one in slow)
            assert server.stop().said == ""
    for one in slow:
        assert one.exception() or "is stopping" in one.result().text


def test_queries_and_half_sent_requests_have_a_deadline(shell, silent_store):
    server = Server(shell, "--clickhouse", silent_store[1], "--timeout", 1)
    address = (server.host, server.port)
    with socket.create_connection(address) as dawdler, socket.create_connection(address) as other:
        dawdler.sendall(b"GET / HTTP/1.1\r\nHost: loc")
        # A neighbour's server may have been sent the cookie.
        cookie = sign_in(server)[0].split(";")[0]
        head = f"GET /start.js HTTP/1.1\r\nHost: localhost:{server.port}\r\nCookie: {cookie}"
        with contextlib.suppress(ConnectionError):
            other.sendall(f"{head}\r\n\r\n".encode())
        assert "no answer came within 1 s" in server.get("hosts", 504)["error"]
        for connection in (dawdler, other):
            connection.settimeout(45)  # before it would count as idle
            with contextlib.suppress(ConnectionResetError):
                while connection.recv(4096):
                    pass
    server.stop()


def test_a_store_that_is_down_is_named_without_its_password(shell):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        server = Server(shell, "--clickhouse", url, env={"CLICKHOUSE_PASSWORD": "hunter2"})
        for route in ("hosts", "fleet", "jobs", "panels/cpu_utilization", "panels/profile"):
            error = server.get(route, 502)["error"]
            assert url in error and "hunter2" not in error


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("", 2, "either --dir DIR or --clickhouse URL"),
        ("--dir . --clickhouse http://127.0.0.1:1", 2, "either --dir"),
        ("--dir . --listen 127.0.0.1:http", 2, "no port"),
        ("--dir . --gpu-hour-price -1", 2, "not a number from 0"),
        ("--dir . --timeout soon", 2, "not a number of seconds from 0.1"),
        ("--dir . --listen 0 --allow-host https://x.org/", 1, "no host's name"),
        ("--dir missing --listen 0", 1, "missing"),
    ],
)
def test_a_mistake_in_the_command_is_named(shell, words, status, message):
    assert message in shell.run("jobvitals", "serve", *words.split(), status=status).stderr


def test_a_port_that_was_asked_for_is_not_swapped_for_another(shell, server):
    words = ("jobvitals", "serve", "--dir", ".", "--listen", server.port)
    assert f"cannot listen on 127.0.0.1:{server.port}" in shell.run(*words, status=1).stderr
