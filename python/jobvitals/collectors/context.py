"""What collectors are told of the processes. Each part is read only once one of them wants it."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from psutil import Process

KEYS = ("process_pids", "user_pids", "slurm_pids", "cpu", "rss", "io")


class Processes:
    """It lasts from one reading to the next, since psutil gives CPU use since its last call."""

    def __init__(self, root: int) -> None:
        self.root = root
        self._known: dict[int, Process] = {}

    def read(self, key: str, context: CollectionContext) -> object:
        import psutil

        if key == "process_pids":
            with suppress(psutil.Error):
                return {
                    self.root,
                    *(child.pid for child in psutil.Process(self.root).children(True)),
                }
            return set()
        if key == "user_pids":
            mine = (
                p
                for p in psutil.process_iter(["uids"])
                if p.info["uids"] and p.info["uids"].real == os.getuid()
            )
            self._known = {process.pid: process for process in mine}
            return set(self._known)
        if key == "slurm_pids":
            job = os.environ.get("SLURM_JOB_ID")
            jobs = (
                self._ask(context, lambda p: p.environ().get("SLURM_JOB_ID"), None) if job else {}
            )
            return context["process_pids"] | {pid for pid in jobs if jobs[pid] == job}
        if key == "cpu":
            return self._ask(context, lambda process: process.cpu_percent(), 0.0)
        if key == "rss":
            return self._ask(context, lambda process: process.memory_info().rss, 0)
        return self._ask(context, lambda process: process.io_counters(), None)

    def _ask(
        self, context: CollectionContext, question: Callable[[Process], object], otherwise: object
    ) -> dict[int, object]:
        import psutil

        answers = dict.fromkeys(context["user_pids"] | context["process_pids"], otherwise)
        for pid in answers:
            with suppress(psutil.Error, KeyError):
                answers[pid] = question(self._known[pid])
        return answers


class CollectionContext(dict[str, Any]):
    """Sets of pids, and `cpu` (%), `rss` (bytes) and `io` by pid. Collectors may add their own."""

    processes: Processes | None = None

    def __missing__(self, key: str) -> Any:
        if key not in KEYS or not self.processes:
            raise KeyError(key)
        return self.setdefault(key, self.processes.read(key, self))

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or (key in KEYS and self.processes is not None)

    def get(self, key: str, default: Any = None, /) -> Any:
        return self[key] if key in self else default  # noqa: SIM401
