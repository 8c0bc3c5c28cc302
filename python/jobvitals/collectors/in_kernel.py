"""Runs the collectors inside the kernel, for those that need its objects.

The sampler still starts its host process, which then only relays. That keeps the limits, and the
restarts after a failure, in one place.
"""

from __future__ import annotations

import json
import os
import socket
import struct
import threading
from contextlib import suppress

from jobvitals.core import Json

ADDRESS = "JOBVITALS_KERNEL_SOCKET"
ALWAYS = "JOBVITALS_COLLECT_IN_KERNEL"
CREDENTIALS = struct.Struct("iII")


def address_for(setup: Json) -> str | None:
    """For the host. A class that a cell has defined exists only in the kernel."""
    entries = setup["entries"].values()
    targets = [part["_target_"] for entry in entries for part in (entry, entry["handler"])]
    is_needed = os.environ.get(ALWAYS) or any(name.startswith("__main__.") for name in targets)
    return f"\0{os.environ[ADDRESS]}" if is_needed and ADDRESS in os.environ else None


class KernelHost:
    def __init__(self) -> None:
        self._pid = os.getpid()
        self._closed = threading.Event()
        self._listener = socket.socket(socket.AF_UNIX)
        self._name = f"jobvitals/collectors/{os.urandom(16).hex()}"
        self._listener.bind(f"\0{self._name}")
        self._listener.listen()

    def describe(self, always: bool) -> dict[str, str]:
        """The variables by which the host finds it."""
        return {ADDRESS: self._name, ALWAYS: "1" if always else ""}

    def serve(self) -> None:
        self._listener.settimeout(None)
        threading.Thread(target=self._accept, name="jobvitals-collectors", daemon=True).start()

    def _accept(self) -> None:
        while not self._closed.is_set():
            with suppress(OSError, ValueError), self._listener.accept()[0] as relay:
                peer = relay.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, CREDENTIALS.size)
                # An abstract socket has no permissions, and a setup names code to run.
                if CREDENTIALS.unpack(peer)[1] == os.geteuid():
                    self._serve_relay(relay)

    def _serve_relay(self, relay: socket.socket) -> None:
        from jobvitals.collectors import host

        with relay.makefile("rb") as lines:
            setup = json.loads(lines.readline())
        host.serve(setup, lambda line: relay.sendall(line, socket.MSG_NOSIGNAL), self._closed.wait)

    def close(self) -> None:
        if self._pid == os.getpid():
            self._closed.set()
            with suppress(OSError):
                self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
