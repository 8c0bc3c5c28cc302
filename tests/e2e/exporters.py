"""Targets to scrape, mock and real, and an agent that is read through its own /metrics."""

import contextlib
import re
import subprocess
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from agents import Agent
from conftest import PATIENCE_SECONDS, REFERENCES, wait_for
from exposition import parse, values
from services import reserve_port

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with DIRECT.open(url, timeout=PATIENCE_SECONDS) as answer:
        return answer.read().decode()


def reference(name):
    if not (REFERENCES / name).exists():
        pytest.skip(f"{name} comes from a Debian package")
    return REFERENCES / name


@contextlib.contextmanager
def real_server(name, *flags):
    """One of Prometheus' own programs. Gives its address, where it may not be listening yet."""
    with reserve_port() as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        words = [reference(name), f"--web.listen-address={address}", *flags]
        with subprocess.Popen(words, stderr=subprocess.DEVNULL) as server:
            try:
                yield address
            finally:
                server.kill()


def page_of(address):
    """Its /metrics, once it listens."""

    def ask():
        with contextlib.suppress(urllib.error.URLError):
            return get(f"http://{address}/metrics")

    return wait_for(ask)


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        target = self.server.target
        target.requests.append(self)
        page = target.page(self) if callable(target.page) else target.page
        if page is not None:
            self.answer(page)

    def answer(self, page, status=200, **headers):
        body = page if isinstance(page, bytes) else page.encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with contextlib.suppress(ConnectionError):  # the agent hangs up on what is too much
            super().handle()

    def log_message(self, *_):
        pass


class Target:
    """A mock exporter. `page` is its text, or a function of the request, which gives the text or
    answers by itself."""

    def __init__(self, page):
        self.page = page
        self.requests = []
        self.is_closed = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Request)
        self.server.target = self
        self.instance = f"127.0.0.1:{self.server.server_port}"
        self.url = f"http://{self.instance}/metrics"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.is_closed.set()
        self.server.shutdown()
        self.server.server_close()


class ListeningAgent(Agent):
    def __init__(
        self, shell, *flags, scrape=(), interval=0.05, timeout=PATIENCE_SECONDS, **options
    ):
        flags += tuple(f"--scrape={getattr(target, 'url', target)}" for target in scrape)
        flags += ("--listen", 0, "--scrape-timeout", timeout)
        super().__init__(shell, *flags, interval=interval, **options)
        self.address = self.wait_for(lambda: re.search(r"serving http://(.*)/", self.said))[1]
        self.url = f"http://{self.address}/metrics"

    def wait_for_value(self, metric, value=None, **labels):
        """Returns all series of the first sample that is seen to have it."""

        def look():
            series = parse(get(self.url))
            found = values(series, metric, **labels)
            return found and value in (None, *found) and series

        return self.wait_for(look)

    def wait_for_growth(self, metric, by):
        first = values(self.wait_for_value(metric), metric)[0]
        self.wait_for(lambda: values(self.wait_for_value(metric), metric)[0] >= first + by)

    def scraped(self, target):
        """What is recorded of a target once it is up, as `name{labels}` without the instance."""
        series = self.wait_for_value("up", 1, instance=target.instance)
        return {
            name + "".join(f" {key}={text}" for key, text in labels if key != "instance"): value
            for (name, labels), value in series.items()
            if ("instance", target.instance) in labels and not re.match("up$|scrape_", name)
        }

    def rows(self, metric):
        """Of its recordings, as `export --series` gives them."""
        rows = [row for file in self.files() for row in self.shell.series(file)]
        return [row for row in rows if row["metric"] == metric]
