"""The recordings of a job's other nodes, which `--monitor slurm_multinode` adds."""

from __future__ import annotations

import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from jobvitals import core
from jobvitals.messages import Error, warn
from jobvitals.nodes import rule_across_nodes
from jobvitals.recording import Recording

if TYPE_CHECKING:
    from pandas import DataFrame

# They have no kernel, so no process level.
LEVEL = "slurm"
START_WAIT_SECONDS = 60
CELL_WAIT_SECONDS = 3
POLL_SECONDS = 0.02


def _open_if_ours(path: Path, start_us: int) -> Recording | None:
    """Until the node has started, an earlier recording may have its name."""
    try:
        recording = Recording.open(path)
        is_ours = recording.description["meta"].get("notebook_start_us") == start_us
    except Error:
        return None
    return recording if is_ours else None


def await_start(first: Recording, paths: dict[str, str], ask_trouble: Callable[[], str]) -> None:
    start_us, waiting = first.description["meta"]["start_monotonic_us"], dict(paths)
    deadline, trouble = time.monotonic() + START_WAIT_SECONDS, ""
    while waiting and not trouble and time.monotonic() < deadline:
        time.sleep(5 * POLL_SECONDS)
        trouble = ask_trouble()
        for name, path in list(waiting.items()):
            if recording := _open_if_ours(Path(path), start_us):
                first.other_nodes[name] = recording
                del waiting[name]
    first.other_nodes = {name: first.other_nodes[name] for name in paths if name not in waiting}
    if waiting:
        warn(trouble or f"{', '.join(waiting)} did not answer, and will be left out")


def await_cell(first: Recording, cell: int) -> None:
    """Until each node's file has the end of the cell. A node that was late is not waited for again
    until it has caught up."""
    waiting, deadline = list(first.other_nodes.values()), time.monotonic() + CELL_WAIT_SECONDS
    while waiting := [node for node in waiting if node.ended_cell < cell]:
        answers = core.ask_each("describe", [{"recording": node.path} for node in waiting])
        for node, about in zip(waiting, answers, strict=True):
            ended = [
                told["index"]
                for told in about["cells"]
                if told["end_us"] is not None and told["end_us"] <= about["last_us"]
            ]
            node.ended_cell = max(ended, default=node.ended_cell)
            if node.ended_cell >= cell:
                node.is_late = False
            elif about["complete"] or time.monotonic() > deadline:
                node.is_late = True
        if waiting := [node for node in waiting if node.ended_cell < cell and not node.is_late]:
            time.sleep(POLL_SECONDS)


def combine(own: DataFrame, others: list[DataFrame]) -> DataFrame:
    """For each of this node's rows, each other node gives the row that covers that time."""
    import pandas

    times = own[["time"]]
    aligned = [pandas.merge_asof(times, other, on="time", direction="forward") for other in others]
    for table, other in zip(aligned, others, strict=True):
        table.loc[~table["time"].between(other["time"].min(), other["time"].max()), "time"] = None
    rows = pandas.concat([own, *(table[table["time"].notna()] for table in aligned)])
    rules = {name: rule for name in own if (rule := rule_across_nodes(str(name)))}
    by_row = rows.groupby(level=0)
    # A sum of nothing is absent, and not zero.
    return by_row.agg(rules).where(by_row[list(rules)].count() > 0)
