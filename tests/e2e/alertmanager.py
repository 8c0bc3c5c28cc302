"""Debian's Alertmanager on loopback, without clustering, and a mail server for it to send to.

scripts/install-packages installs it."""

import email
import email.policy
import json
import shutil
import socketserver
import tempfile
import threading
from pathlib import Path

import pytest
import yaml
from services import Service

PROGRAM = "prometheus-alertmanager"
NO_NOTIFICATIONS = {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]}


class Alertmanager(Service):
    """It forgets its alerts when it is stopped, as each one does."""

    def __init__(self, config=NO_NOTIFICATIONS, web=None):
        if not shutil.which(PROGRAM):
            pytest.skip(f"{PROGRAM} is not installed")
        super().__init__(Path(tempfile.mkdtemp(prefix="jobvitals-alertmanager-")))
        (self.folder / "config.yml").write_text(yaml.safe_dump(config))
        (self.folder / "web.yml").write_text(yaml.safe_dump(web or {}))
        self.headers = {}

    def start(self):
        flags = ("--config.file=config.yml", "--web.config.file=web.yml", "--storage.path=data")
        flags += (f"--web.listen-address=127.0.0.1:{self.port}", "--cluster.listen-address=")
        return self.launch([PROGRAM, *flags], lambda: self.ask("GET", "/-/ready"))

    def ask(self, method, path, body=None):
        headers = {"Content-Type": "application/json"} | self.headers
        return self.request(method, path, body and json.dumps(body), headers)

    def post(self, route, body):
        status, reply = self.ask("POST", f"/api/v2/{route}", body)
        assert status == 200, reply

    def listed(self):
        status, reply = self.ask("GET", "/api/v2/alerts")
        assert status == 200, reply
        return json.loads(reply)

    def alerts(self):
        """The unresolved ones, by (alertname, host, job_id)."""
        keys = ("alertname", "host", "job_id")
        return {tuple(map(alert["labels"].get, keys)): alert for alert in self.listed()}


class MailSession(socketserver.StreamRequestHandler):
    def handle(self):
        recipients = []
        self.wfile.write(b"220 sink\r\n")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"QUIT":
                self.wfile.write(b"221 bye\r\n")
                return
            if verb == b"RCPT":
                recipients.append(line.decode().split("<")[1].split(">")[0])
            if verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                self.server.mails.append((recipients, self.read_mail()))
            self.wfile.write(b"250 ok\r\n")

    def read_mail(self):
        lines = []
        while (line := self.rfile.readline()) not in (b".\r\n", b""):
            lines.append(line.removeprefix(b"."))
        return email.message_from_bytes(b"".join(lines), policy=email.policy.default)


class MailSink(socketserver.ThreadingTCPServer):
    """`mails` has the recipients and the message of each. It passes nothing on."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), MailSession)
        self.mails = []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def to(self, recipient):
        return [mail for recipients, mail in self.mails if recipients == [recipient]]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
