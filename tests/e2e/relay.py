"""A proxy on loopback before a test's ClickHouse, which fails as the test tells it to."""

import gzip
import http.client
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

from conftest import PATIENCE_SECONDS

PASS = "pass"
CUT = "cut the connection, and pass nothing on"
DROP_REPLY = "pass it on, and cut the connection"
HANG = "pass it on, and never answer"
TOO_LARGE = (413, b"<html><title>413 Request Entity Too Large</title></html>")


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        relay = self.server
        length = int(self.headers["Content-Length"])
        body = self.rfile.read(length)
        if len(body) < length:
            return
        parameters = dict(parse_qsl(urlsplit(self.path).query))
        statement = parameters.get("query")
        request = SimpleNamespace(
            table=statement.split()[2] if statement else None,
            rows=gzip.decompress(body) if statement else b"",
            sql=None if statement else body.decode(),
            size=length,
            parameters=parameters,
            headers=self.headers,
        )
        request.fate = relay.rule(request)
        if request.fate in (PASS, DROP_REPLY, HANG):
            answer = self.pass_on(body if statement else request.sql.encode())
        relay.requests.append(request)
        if request.fate == HANG:
            relay.closed.wait()
        if request.fate not in (CUT, DROP_REPLY, HANG):
            status, reply = answer if request.fate == PASS else request.fate
            self.send_response(status)
            self.send_header("Location", f"http://127.0.0.1:{relay.target_port}/")
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

    def pass_on(self, body):
        port = self.server.target_port
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE_SECONDS)
        try:
            headers = dict(self.headers) | {"Content-Length": len(body)}
            connection.request("POST", self.path, body, headers)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def log_message(self, *_):
        pass


class Relay(ThreadingHTTPServer):
    """`rule` gives each request's fate: one of those above, or a status and a body to answer with.
    A request's `table` is None unless it inserts rows. Then it has `sql`, which may be changed."""

    def __init__(self, database, rule=lambda _: PASS, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.target_port, self.rule, self.requests = database.engine.port, rule, []
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.flags = ("--clickhouse", self.url, "--clickhouse-database", database.name)
        self.closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def count(self, fate, table="samples"):
        return sum(request.fate == fate and request.table == table for request in self.requests)

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()
