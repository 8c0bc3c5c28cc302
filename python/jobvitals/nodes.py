"""JUmPER's descriptions of hardware and of samples, for collectors and monitors written for it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from jobvitals import core

if TYPE_CHECKING:
    from pandas import DataFrame

    from jobvitals.cells import Cell

LEVELS = ("process", "user", "system", "slurm")


def is_slurm_available() -> bool:
    return "SLURM_JOB_ID" in os.environ


def get_available_levels() -> list[str]:
    return [level for level in LEVELS if level != "slurm" or is_slurm_available()]


@dataclass
class NodeInfo:
    """Memory is in GiB."""

    node: str = "local"
    num_cpus: int = 0
    num_system_cpus: int = 0
    num_gpus: int = 0
    gpu_memory: float = 0.0
    gpu_name: str = ""
    memory_limits: dict[str, float] = field(default_factory=dict)
    cpu_handles: list[int] = field(default_factory=list)


def find_node_info(pid: int, config: str | None = None) -> NodeInfo:
    return NodeInfo(**core.ask("hardware", pid=pid, config=config))


def aggregate_node_info(hardware: Mapping[str, NodeInfo]) -> NodeInfo:
    nodes = list(hardware.values())
    levels = {level for node in nodes for level in node.memory_limits}
    return NodeInfo(
        node="aggregate",
        num_cpus=sum(node.num_cpus for node in nodes),
        num_system_cpus=sum(node.num_system_cpus for node in nodes),
        num_gpus=sum(node.num_gpus for node in nodes),
        gpu_memory=max((node.gpu_memory for node in nodes), default=0.0),
        gpu_name=max((node.gpu_name for node in nodes), default=""),
        memory_limits={
            level: sum(node.memory_limits.get(level, 0) for node in nodes) for level in levels
        },
        cpu_handles=[core for node in nodes for core in node.cpu_handles],
    )


def with_cell_index(samples: DataFrame, cells: Iterable[Cell]) -> DataFrame:
    import pandas

    samples = samples.drop(columns="cell_index", errors="ignore").sort_values("time", kind="stable")
    indices = pandas.array([None] * len(samples), dtype="Int64")
    times = samples["time"].to_numpy()
    for cell in cells:
        first, end = times.searchsorted([cell.start_time, cell.end_time], "right")
        indices[first:end] = cell.index
    return samples.assign(cell_index=indices).reset_index(drop=True)


class Nodes:
    """What a monitor's `nodes` offers. Subclasses give the samples."""

    @property
    def hardware(self) -> dict[str, NodeInfo]:
        raise NotImplementedError

    @property
    def levels(self) -> list[str]:
        raise NotImplementedError

    def samples(self, level: str, node: str | None) -> DataFrame:
        raise NotImplementedError

    def node_names(self) -> list[str]:
        return list(self.hardware)

    def view(
        self,
        level: str = "process",
        node: str | None = None,
        slice_: tuple[int, int] | None = None,
        cell_history: Iterable[Cell] | None = None,
    ) -> DataFrame:
        samples = self.samples(level, node)
        if slice_:
            samples = samples.iloc[slice_[0] : slice_[1] + 1]
        if cell_history is None or "time" not in samples:
            return samples
        return with_cell_index(samples, cell_history)


class NodeDataStore(Nodes):
    """Where a monitor of the user's own puts its samples."""

    def __init__(self) -> None:
        self._hardware: dict[str, NodeInfo] = {}
        self._rows: dict[str, dict[str, list[Mapping[str, float]]]] = {}

    @property
    def hardware(self) -> dict[str, NodeInfo]:
        return self._hardware

    @property
    def levels(self) -> list[str]:
        return [level for level in LEVELS if any(level in rows for rows in self._rows.values())]

    def register_node(self, info: NodeInfo) -> None:
        self._hardware[info.node] = info
        self._rows[info.node] = {}

    def add_sample(self, node: str, level: str, row: Mapping[str, float]) -> None:
        if node in self._rows:
            self._rows[node].setdefault(level, []).append(row)

    def samples(self, level: str, node: str | None) -> DataFrame:
        import pandas

        frames = [
            pandas.DataFrame(list(rows[level]))
            for name, rows in self._rows.items()
            if node in (None, name) and level in rows
        ]
        if len(frames) < 2:
            return frames[0] if frames else pandas.DataFrame()
        # As JUmPER does it: row by row, without the columns of single devices.
        by_row = pandas.concat(frame.iloc[: min(map(len, frames))] for frame in frames)
        rules = {name: rule for name in by_row if (rule := rule_across_nodes(str(name)))}
        return by_row.groupby(level=0).agg(rules)


def rule_across_nodes(column: str) -> str | None:
    if column in ("memory", "cpu_cores", "processes", "threads") or column.startswith(
        ("io_", "split_", "job_net_", "net_")
    ):
        return "sum"
    if not column.startswith(("cpu_util_", "gpu_")):
        return "first"
    return {"avg": "mean", "min": "min", "max": "max"}.get(column.rpartition("_")[2])
