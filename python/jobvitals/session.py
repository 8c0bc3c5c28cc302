"""Cells and the samples of them, live or imported: all that reports, plots and exports draw on."""

from __future__ import annotations

import copy
import math
import os
import weakref
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from jobvitals import core, other_nodes
from jobvitals.cells import FIGURES, CellRange, Cells
from jobvitals.messages import Error, warn
from jobvitals.nodes import LEVELS, NodeInfo, Nodes, get_available_levels, with_cell_index
from jobvitals.recording import Recording, start_time_of

if TYPE_CHECKING:
    from pandas import DataFrame

HISTORY_COLUMNS = (
    "cell_index",
    "raw_cell",
    "start_time",
    "end_time",
    "duration",
    "wallclock_start_time",
    "wallclock_end_time",
    "cell_magics",
)


class CellHistory(Cells):
    """With the methods of JUmPER's class."""

    session: Session

    @property
    def data(self) -> DataFrame:
        return self.session.history()

    def view(self, start: int | None = None, end: int | None = None) -> DataFrame:
        return self.data.iloc[start:end]


class Session(Nodes):
    def __init__(self, cells: CellHistory | None = None) -> None:
        self.cells = CellHistory() if cells is None else cells
        self.cells.session = weakref.proxy(self)  # a cycle would keep the files open
        self.recordings: list[Recording] = []
        self.chosen_config: str | None = None
        self.thresholds: core.Json = {}
        self.node_name: str | None = None  # if it is another node's view of the cells
        # For JUmPER's tables, which the one recording was then made from.
        self.tables: dict[str, DataFrame] = {}
        self.given_hardware: NodeInfo | None = None

    @classmethod
    def of_file(cls, path: Path) -> Session:
        recording = Recording.open(path)
        session = cls(CellHistory(recording.cells()))
        session.recordings.append(recording)
        return session

    @property
    def config(self) -> str | None:
        if self.chosen_config and not os.path.isdir(self.chosen_config):
            warn(f"the configuration folder {self.chosen_config} is gone, and no longer used")
            self.chosen_config = None
        return self.chosen_config

    @property
    def latest(self) -> core.Json:
        if not self.recordings:
            raise Error("nothing has been recorded; start with %perfmonitor_start")
        return self.recordings[-1].description

    @property
    def interval(self) -> float:
        return float(self.latest["meta"].get("interval_seconds") or 1)

    @property
    def times(self) -> dict[str, float]:
        """Of the first sample and the last, under JUmPER's names."""
        last = self.latest
        first = self.recordings[0].description if len(self.recordings) > 1 else last
        return {
            "start_time": start_time_of(first),
            "stop_time": start_time_of(last) + last["last_us"] / 1e6,
            "wallclock_start_time": first["start_epoch_us"] / 1e6,
            "wallclock_stop_time": (last["start_epoch_us"] + last["last_us"]) / 1e6,
        }

    @property
    def node(self) -> NodeInfo:
        return self.given_hardware or NodeInfo(**self.latest["hardware"])

    @property
    def hardware(self) -> dict[str, NodeInfo]:
        others = {name: replace(self.of_node(name).node, node=name) for name in self.other_nodes}
        own = self.own_node_name if others else "local"
        return {own: replace(self.node, node=own), **others} if self.recordings else {}

    @property
    def other_nodes(self) -> list[str]:
        return list({name: None for one in self.recordings for name in one.other_nodes})

    @property
    def own_node_name(self) -> str:
        meta = self.latest["meta"]
        return str((meta.get("slurm") or {}).get("node") or meta.get("host") or "local")

    @property
    def own_level(self) -> str:
        return other_nodes.LEVEL if self.node_name else "process"

    def of_node(self, name: str | None) -> Session:
        """The same cells, as a node recorded them."""
        if name in (None, "local") or (name not in self.other_nodes and name == self.own_node_name):
            return self
        if name not in self.other_nodes:
            names = ", ".join([self.own_node_name, *self.other_nodes])
            raise Error(f'the node "{name}" was not recorded; use {names}')
        self._await_other_nodes()
        view = copy.copy(self)
        view.node_name = name
        view.recordings = [
            one.other_nodes[name] for one in self.recordings if name in one.other_nodes
        ]
        return view

    def _await_other_nodes(self) -> None:
        newest = self.recordings[-1]
        if (
            newest.sampler
            and self.cells
            and self.cells.finished[-1].end_time > newest.sampler.start_time
        ):
            other_nodes.await_cell(newest, self.cells.finished[-1].index)

    def use_by_node(self, span: CellRange) -> dict[str, core.Json]:
        """What the job used on each node. It is empty if only one is recorded."""
        if not self.other_nodes:
            return {}
        views = {name: self.of_node(name) for name in (self.own_node_name, *self.other_nodes)}
        requests = [view.request(span) | {"level": other_nodes.LEVEL} for view in views.values()]
        return dict(zip(views, core.ask_each("cells", requests), strict=True))

    @property
    def levels(self) -> list[str]:
        recorded = self.latest["own_columns"] if self.recordings else get_available_levels()
        return [level for level in LEVELS if level in recorded]

    def check_level(self, level: str) -> str:
        recorded = self.latest["own_columns"]
        if level not in recorded:
            hint = ". It needs a Slurm job with a cgroup" if level == "slurm" else ""
            raise Error(f"there is no {level} level; use {', '.join(recorded)}{hint}")
        return level

    def samples(self, level: str, node: str | None = None, all_columns: bool = False) -> DataFrame:
        """Without a node, it combines all that have the level."""
        if node or level == "process" or not self.other_nodes:
            return self.of_node(node)._own_samples(level, all_columns)
        others = [self.of_node(name)._own_samples(level, all_columns) for name in self.other_nodes]
        return other_nodes.combine(self._own_samples(level, all_columns), others)

    def _own_samples(self, level: str, all_columns: bool) -> DataFrame:
        import pandas

        if self.check_level(level) in self.tables:
            return self.tables[level].copy()
        parts = [recording.samples(level, all_columns) for recording in self.recordings]
        return pandas.concat([part for part in parts if part is not None], ignore_index=True)

    def perfdata(self, level: str, all_columns: bool = False, node: str | None = None) -> DataFrame:
        samples = self.samples(level, node, all_columns)
        return with_cell_index(samples, self.cells) if self.cells or not self.tables else samples

    def request(self, span: CellRange | None = None) -> core.Json:
        first, last = span or (0, None)
        paths = [recording.path for recording in self.recordings]
        return {"recordings": paths, "config": self.config, "first": first, "last": last}

    def use(
        self, span: CellRange | None, level: str = "process", judges: bool = False
    ) -> core.Json:
        """With `judges`, it also has the findings of each cell that is long enough."""
        request = self.request(span) | {"level": level, "judges": judges}
        return core.ask("cells", thresholds=self.thresholds, **request)

    def figures_by_cell(self) -> dict[int, core.Json]:
        measured = self.use(None)["cells"] if self.recordings else []
        figures = {cell["cell_index"]: cell for cell in measured}
        for used in measured:
            used |= {
                f"time_split_{key}": ratio for key, ratio in (used["time_split"] or {}).items()
            }
        for cell in self.cells:
            figures[cell.index] = figures.get(cell.index, {}) | (cell.imported_figures or {})
        return figures

    def history(self) -> DataFrame:
        import pandas

        figures = self.figures_by_cell()
        rows = [
            [
                cell.index,
                cell.source,
                cell.start_time,
                cell.end_time,
                cell.duration,
                cell.wallclock_start_time,
                cell.wallclock_start_time + cell.duration,
                list(cell.magics),
                *(figures[cell.index].get(name, math.nan) for name in FIGURES),
                cell.prompt,
            ]
            for cell in self.cells
        ]
        frame = pandas.DataFrame(rows, columns=[*HISTORY_COLUMNS, *FIGURES, "prompt"])
        return frame.astype(dict.fromkeys(FIGURES, float)).astype({"prompt": "Int64"})
