"""One entry of collectors.yaml, on a thread of its own, so that a hang costs only its columns."""

from __future__ import annotations

import importlib
import math
import os
import queue
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from typing import Any

from jobvitals import collectors
from jobvitals.collectors.context import CollectionContext
from jobvitals.core import Json

JUMPER_METRICS = "jumper_extension.monitor.metrics."
HUNG_SECONDS = 10
MAX_COLUMNS = 1000
MAX_NAME_BYTES = 64

Value = tuple[str, str, str, float]


def _instantiate(entry: Json, **injected: object) -> Any:
    arguments = dict(entry)
    target = arguments.pop("_target_")
    module, _, name = target.rpartition(".")
    # These work without the package that provides jumper_extension.
    is_ours = target.startswith(JUMPER_METRICS) and name in collectors.__all__
    owner = collectors if is_ours else importlib.import_module(module)
    return getattr(owner, name)(**arguments, **injected)


def _explain(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    ours = (os.path.dirname(__file__), os.path.dirname(importlib.__file__), "<frozen")
    places = [f" ({f.filename}:{f.lineno})" for f in frames if not f.filename.startswith(ours)]
    return f"{type(error).__name__}: {error}"[:500] + "".join(places[-1:])


class Runner:
    def __init__(self, name: str, entry: Json, injectable: Mapping[str, Callable[[], Any]]) -> None:
        self.name = name
        self.failure: str | None = None
        self._values: list[Value] = []
        self._read_at = self._busy_since = time.monotonic()
        self._collector: Any = None
        self._steps: queue.SimpleQueue[tuple[Callable[[], None], threading.Event] | None] = (
            queue.SimpleQueue()
        )
        threading.Thread(target=self._work, name=f"jobvitals-{name}", daemon=True).start()
        self._done = self._queue(lambda: self._set_up(dict(entry), injectable))

    def _queue(self, step: Callable[[], None]) -> threading.Event:
        done = threading.Event()
        self._steps.put((step, done))
        return done

    def _work(self) -> None:
        for step, done in iter(self._steps.get, None):
            self._busy_since = time.monotonic()
            try:
                step()
            except (Exception, SystemExit) as error:
                self.failure, self._values = self.failure or _explain(error), []
            done.set()

    def _set_up(self, entry: Json, injectable: Mapping[str, Callable[[], Any]]) -> None:
        folder = os.path.dirname(os.path.abspath(entry.pop("_file_", ".")))
        if folder not in sys.path:
            sys.path.append(folder)
        self._handler = _instantiate(entry.pop("handler"))
        injected = {name: injectable[name]() for name in entry.pop("inject", None) or []}
        collector = _instantiate(entry, **injected)
        found: Any = getattr(collector, "setup", dict)()
        for key in {"num_gpus", "gpu_memory", "gpu_name"} & set(
            found if isinstance(found, dict) else ()
        ):
            setattr(injectable["node_info"](), key, found[key])
        self._collector = collector

    def _collect(self, levels: list[str], context: CollectionContext) -> None:
        values = []
        for level in levels:
            raw = self._collector.collect(level, context)
            columns = self._handler.transform(raw, level)
            if len(columns) > MAX_COLUMNS:
                raise ValueError(f"it gave over {MAX_COLUMNS} columns")
            for column, value in columns.items():
                if not 0 < len(str(column).encode()) <= MAX_NAME_BYTES or "\0" in str(column):
                    raise ValueError(f"a column's name must have 1 to {MAX_NAME_BYTES} bytes")
                if value is not None and math.isfinite(value):
                    values.append((self.name, level, str(column), float(value)))
        self._values, self._read_at = values, time.monotonic()

    def wait(self, deadline: float) -> bool:
        """Whether it is ready for a reading."""
        if self._done.wait(max(deadline - time.monotonic(), 0)):
            return self._collector is not None
        if self._collector is not None and time.monotonic() - self._busy_since > HUNG_SECONDS:
            self.failure = self.failure or f"it has not answered for {HUNG_SECONDS} s"
        return False

    def start_snapshot(self, context: CollectionContext) -> None:
        if hasattr(self._collector, "snapshot"):
            self._done = self._queue(lambda: self._collector.snapshot(context))

    def start_collecting(self, levels: list[str], context: CollectionContext) -> None:
        self._done = self._queue(lambda: self._collect(levels, context))

    def values_since(self, oldest: float) -> list[Value]:
        return self._values if self._read_at >= oldest else []

    def close(self) -> None:
        self._steps.put(None)
