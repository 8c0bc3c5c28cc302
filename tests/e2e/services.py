"""What the tests' outside servers share: a port of their own, a process, and HTTP."""

import http.client
import shutil
import socket
import subprocess
import time

PATIENCE_SECONDS = 120


def reserve_port():
    """A socket that keeps its port from others, also while a server that shares it is down."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder


class Service:
    """It keeps its port while it is stopped. A subclass has `start`, which calls `launch`."""

    def __init__(self, folder):
        self.folder = folder
        self.holder = reserve_port()
        self.port = self.holder.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None

    def launch(self, words, probe, env=None):
        """Returns once `probe` raises no OSError. The process ends with ours."""
        with (self.folder / "output").open("ab") as output:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *words],
                cwd=self.folder,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                probe()
                return self
            except OSError:
                is_starting = self.process.poll() is None and time.monotonic() < deadline
                assert is_starting, (self.folder / "output").read_text()
                time.sleep(0.02)

    def request(self, method, path, body=None, headers=None):
        """The status, and the reply in bytes."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_SECONDS)
        try:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self.holder.close()
        shutil.rmtree(self.folder)
