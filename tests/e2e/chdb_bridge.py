"""chdb_bridge.py FOLDER PORT: today's ClickHouse, as a library, behind its HTTP interface.

It proves SQL, formats and storage. It checks no password, and runs one statement at a time."""

import gzip
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import chdb

FOLDER, PORT = Path(sys.argv[1]), int(sys.argv[2])
ENGINE = chdb.connect(str(FOLDER / "data"))
LOCK = threading.Lock()
# A real server does not write a request's body to its disk either.
ROWS = Path(f"/proc/self/fd/{os.memfd_create('rows')}")


def run(parameters, body):
    statement = parameters.pop("query", None)
    form = parameters.pop("default_format", "TabSeparated")
    parameters.pop("wait_end_of_query", None)
    ENGINE.query(f"USE `{parameters.pop('database', 'default')}`")
    if statement and body:
        head, _, form = statement.rpartition(" FORMAT ")
        ROWS.write_bytes(body)
        settings = ", ".join(f"{name} = {value}" for name, value in parameters.items())
        statement = f"{head} FROM INFILE '{ROWS}' {settings and 'SETTINGS'} {settings}"
        ENGINE.query(f"{statement} FORMAT {form}")
        return b""
    return ENGINE.query(statement or body.decode(), form).bytes()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        if len(body) < length:
            return
        if self.headers.get("Content-Encoding") == "gzip":
            body = gzip.decompress(body)
        with LOCK:
            try:
                status, reply = 200, run(dict(parse_qsl(urlsplit(self.path).query)), body)
            except RuntimeError as error:
                status, reply = 500, str(error).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


ThreadingHTTPServer.request_queue_size = 64
ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
