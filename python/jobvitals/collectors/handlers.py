"""JUmPER's handlers, which name a collector's values as columns."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass
class ScalarHandler:
    column: str

    def transform(self, raw: float, level: str) -> dict[str, float]:
        return {self.column: raw}


def _name_devices(prefix: str, raw: Iterable[float]) -> dict[str, float]:
    values = list(map(float, raw))
    columns = {f"{prefix}{device}": value for device, value in enumerate(values)}
    if values:
        across = {"avg": sum(values) / len(values), "min": min(values), "max": max(values)}
        columns |= {prefix + name: value for name, value in across.items()}
    return columns


@dataclass
class PerDeviceAggregateHandler:
    prefix: str

    def transform(self, raw: Iterable[float] | None, level: str) -> dict[str, float]:
        return {} if raw is None else _name_devices(self.prefix, raw)


@dataclass
class PerDeviceMultiAggregateHandler:
    prefix: str
    metrics: list[str]

    def transform(self, raw: Iterable[Iterable[float]], level: str) -> dict[str, float]:
        columns: dict[str, float] = {}
        for metric, values in zip(self.metrics, raw, strict=False):
            columns |= _name_devices(f"{self.prefix}{metric}_", values)
        return columns


@dataclass
class CumulativeRateHandler:
    """The first reading, and one after a fall, give 0."""

    columns: list[str]
    _earlier: dict[str, tuple[float, list[float]]] = field(default_factory=dict, init=False)

    def transform(self, raw: Sequence[float], level: str) -> dict[str, float]:
        now, counters = time.monotonic(), list(raw)
        if len(counters) < len(self.columns):
            raise ValueError(
                f"{len(self.columns)} columns need as many values, not {len(counters)}"
            )
        then, before = self._earlier.get(level, (now - 1, counters))
        self._earlier[level] = now, counters
        steps = zip(self.columns, counters, before, strict=False)
        return {column: max(new - old, 0) / (now - then) for column, new, old in steps}


class NoOpHandler:
    def transform(self, raw: object, level: str) -> dict[str, float]:
        return {}
