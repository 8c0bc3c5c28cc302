"""JUmPER's container of one node's samples, for monitors that were written to its guide."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jobvitals.collectors.handlers import PerDeviceAggregateHandler
from jobvitals.nodes import NodeDataStore, NodeInfo, get_available_levels

if TYPE_CHECKING:
    from pandas import DataFrame

    from jobvitals.cells import Cell

NODE = "local"
IO_COLUMNS = ("io_read_count", "io_write_count", "io_read", "io_write")


def _as_row(
    time: float,
    cpu_util: list[float],
    memory: float,
    gpu_util: list[float],
    gpu_band: list[float],
    gpu_mem: list[float],
    io_counters: Sequence[float],
) -> dict[str, float]:
    row = {"time": time, "memory": memory, **dict(zip(IO_COLUMNS, io_counters, strict=True))}
    devices = {
        "cpu_util_": cpu_util,
        "gpu_util_": gpu_util,
        "gpu_band_": gpu_band,
        "gpu_mem_": gpu_mem,
    }
    for prefix, values in devices.items():
        row |= PerDeviceAggregateHandler(prefix).transform(values, "")
    return row


class PerformanceData:
    """The counts are accepted as in JUmPER's guide. The columns follow from the samples."""

    def __init__(self, num_cpus: int = 0, num_system_cpus: int = 0, num_gpus: int = 0) -> None:
        self.num_cpus, self.num_system_cpus, self.num_gpus = num_cpus, num_system_cpus, num_gpus
        self.levels = get_available_levels()
        self._store = NodeDataStore()
        self._store.register_node(NodeInfo(NODE))

    def _check(self, level: str) -> str:
        if level not in self.levels:
            raise ValueError(f"there is no {level} level; use {', '.join(self.levels)}")
        return level

    def add_sample(self, level: str, *values: Any, **named: Any) -> None:
        """Takes a row of columns, or else the arguments of `_as_row`."""
        given = [*values, *named.values()]
        is_row = len(given) == 1 and isinstance(given[0], Mapping)
        row = given[0] if is_row else _as_row(*values, **named)
        self._store.add_sample(NODE, self._check(level), row)

    def view(
        self,
        level: str = "process",
        slice_: tuple[int, int] | None = None,
        cell_history: Iterable[Cell] | None = None,
    ) -> DataFrame:
        return self._store.view(self._check(level), NODE, slice_, cell_history)

    @property
    def data(self) -> dict[str, DataFrame]:
        return {level: self.view(level) for level in self.levels}

    def export(
        self,
        filename: str = "performance_data.csv",
        level: str = "process",
        cell_history: Iterable[Cell] | None = None,
    ) -> None:
        from jobvitals import tables

        tables.write(self.view(level, cell_history=cell_history), filename)

    def load(self, filename: str) -> DataFrame:
        from jobvitals import tables

        return tables.parse_samples(filename, tables.read_bytes(filename))


def nodes_of(monitor: Any) -> NodeDataStore:
    """Of a monitor that has `data`, and its hardware as attributes of its own."""
    names = [field.name for field in dataclasses.fields(NodeInfo) if hasattr(monitor, field.name)]
    node = NodeInfo(**{name: getattr(monitor, name) for name in names})
    nodes, start = NodeDataStore(), getattr(monitor, "start_time", None) or 0
    nodes.register_node(node)
    for level in monitor.data.levels if monitor.data else []:
        samples = monitor.data.view(level)
        # The guide's example counts from the monitor's start, and cells do not.
        if len(samples) and samples["time"].min() < start / 2:
            samples["time"] += start
        for row in samples.to_dict("records"):
            nodes.add_sample(node.node, level, row)
    return nodes
