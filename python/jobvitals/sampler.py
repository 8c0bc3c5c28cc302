"""The link to the C process that samples this one."""

from __future__ import annotations

import json
import os
import resource
import select
import socket
import sys
import threading
import time
import weakref
from dataclasses import dataclass
from pathlib import Path

from jobvitals import core
from jobvitals.collectors.in_kernel import KernelHost
from jobvitals.messages import Error, warn

START_WAIT_SECONDS = 30
STOP_WAIT_SECONDS = 5
NODES_STOP_WAIT_SECONDS = 65
EDGE_WAIT_SECONDS = 1
FLUSH_WAIT_SECONDS = 3
MAX_MESSAGE_BYTES = 2**18


@dataclass
class Options:
    config: str | None = None
    output: str | None = None
    counters: bool = False
    profile: bool = False
    profile_stack: int | None = None
    collectors_in_kernel: bool = False
    all_nodes: bool = False


@dataclass
class Target:
    """A child of this process, which is measured in its place: a wrapped kernel."""

    pid: int
    history_thread: int | None = None


def _history_thread() -> int | None:
    """IPython writes each cell's source to a database, from this thread, while the cell runs."""
    ipython = sys.modules.get("IPython")
    history = getattr(ipython and ipython.get_ipython(), "history_manager", None)
    return getattr(getattr(history, "save_thread", None), "native_id", None)


class Sampler:
    def __init__(
        self, path: Path, interval: float, options: Options, target: Target | None = None
    ) -> None:
        self._target = target
        self._serial = self._answered = 0
        self._lock = threading.RLock()
        self._warnings: list[str] = []
        self._reads_stacks = False
        self._host = KernelHost()
        env = os.environ | self._host.describe(options.collectors_in_kernel)
        env["JOBVITALS_PYTHON"] = sys.executable
        env["JOBVITALS_PYTHON_PATH"] = ":".join(str(core.absolute(part)) for part in sys.path)
        # A target lets our descendants read its stacks, so its sampler must be one.
        start = core.start_child if target else core.start_detached
        self._link = start("record", socket.SOCK_SEQPACKET, env)
        self._link.setblocking(False)
        _open.add(self)
        ready = self._ask(
            START_WAIT_SECONDS,
            pid=target.pid if target else os.getpid(),
            interval=str(interval),
            path=str(path),
            config=options.config,
            all_nodes=options.all_nodes,
            counters=options.counters,
            profile=options.profile,
            profile_stack=None if options.profile_stack is None else str(options.profile_stack),
        )
        if ready is None:
            self._close()
            raise Error(self._warnings[0] if self._warnings else "the sampler did not start")
        self.pid: int = ready["pid"]
        self.node_paths: dict[str, str] = ready["node_paths"]
        self.start_time: float = ready["start_monotonic_us"] / 1e6
        self._reads_stacks = options.profile and not target
        self._allow_reading()
        if ready["has_python_collectors"]:
            self._host.serve()
        else:
            self._host.close()
        self._show_warnings()

    @property
    def is_running(self) -> bool:
        with self._lock:
            self._receive(time.monotonic())
            return self._link.fileno() >= 0

    def sample_at_edge(self, edge: str, cell: core.Json) -> float | None:
        """Has a sample taken at a cell's "start" or "end". Returns a time just after it."""
        with self._lock:
            self._receive(time.monotonic())
            # A sampler that is stopped, or gets no CPU, must not delay each cell.
            wait = EDGE_WAIT_SECONDS if self._answered == self._serial else 0
            history = self._target.history_thread if self._target else _history_thread()
            answer = self._ask(wait, ask=edge, cell=cell, history_thread=history)
        if edge == "end":
            self._show_warnings()
        return None if answer is None else self.start_time + (answer["time_us"] + 0.5) / 1e6

    def set_meter(self, presenter: list[str] | None) -> None:
        """Has this command present the live meter of each long cell. None turns that off."""
        self._ask(EDGE_WAIT_SECONDS, ask="meter", presenter=presenter)

    def ask_node_trouble(self) -> str:
        """Which other nodes are not recorded, and why."""
        answer = self._ask(FLUSH_WAIT_SECONDS, ask="nodes")
        return str(answer["trouble"]) if answer else ""

    def flush(self, size_of: int) -> None:
        """Waits until the open file has all the samples so far."""
        deadline = time.monotonic() + FLUSH_WAIT_SECONDS
        answer = self._ask(FLUSH_WAIT_SECONDS, ask="flush")
        while (
            answer and os.fstat(size_of).st_size < answer["bytes"] and time.monotonic() < deadline
        ):
            time.sleep(0.001)

    def stop(self) -> None:
        """The sampler closes its end once the recording is complete."""
        with self._lock:
            self._ask(NODES_STOP_WAIT_SECONDS if self.node_paths else STOP_WAIT_SECONDS, ask="stop")
            self._close()
        self._show_warnings()

    def _ask(self, wait: float, **message: object) -> core.Json | None:
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        deadline = time.monotonic() + wait
        with self._lock:
            message["serial"] = self._serial + 1
            message["waits_until"] = deadline
            if not self._target:
                message["children_cpu_seconds"] = children.ru_utime + children.ru_stime
            try:
                self._link.send(core.encode(message), socket.MSG_NOSIGNAL)
            except OSError:
                return self._receive(time.monotonic())
            self._serial += 1
            return self._receive(deadline)

    def _receive(self, deadline: float) -> core.Json | None:
        """Takes what has come, and waits for the answer to the latest message."""
        while self._link.fileno() >= 0:
            readable = select.poll()
            readable.register(self._link, select.POLLIN)
            if not readable.poll(max(deadline - time.monotonic(), 0) * 1000):
                break
            try:
                packet = self._link.recv(MAX_MESSAGE_BYTES)
            except ConnectionError:
                packet = b""
            if not packet:
                self._close()
            elif not packet.startswith(b"{"):
                self._warnings.append(packet.decode(errors="replace").strip())
            else:
                answer: core.Json = json.loads(packet)
                self._answered = answer["serial"]
                if self._answered == self._serial:
                    return answer
        return None

    def _allow_reading(self) -> None:
        if self._reads_stacks and self._link.fileno() >= 0:
            from jobvitals import ptrace

            ptrace.allow(self.pid)

    def _show_warnings(self) -> None:
        while self._warnings:
            warn(self._warnings.pop(0))

    def _close(self) -> None:
        self._link.close()
        self._host.close()


_open: weakref.WeakSet[Sampler] = weakref.WeakSet()


def _close_in_forked_child() -> None:
    """A forked worker must not send its parent's messages, or keep the sampler's socket open."""
    for sampler in _open:
        sampler._lock = threading.RLock()
        sampler._warnings.clear()
        sampler._allow_reading()  # a fork does not inherit that
        sampler._close()


os.register_at_fork(after_in_child=_close_in_forked_child)
