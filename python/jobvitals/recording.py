"""One .jvr file."""

from __future__ import annotations

import io
import json
import os
import re
import tempfile
import weakref
from pathlib import Path
from typing import TYPE_CHECKING

from jobvitals import core, store
from jobvitals.cells import Cell
from jobvitals.messages import naming_os_errors
from jobvitals.sampler import Sampler

if TYPE_CHECKING:
    from pandas import DataFrame

JUMPER_COLUMN = re.compile(
    r"time|memory|io_(read|write)(_count)?|net_(bytes|packets)_(sent|recv)"
    r"|(cpu_util|gpu_util|gpu_band|gpu_mem)_(avg|min|max|\d+)"
)


class Recording:
    """It stays open, so that it can be read whatever happens to its name."""

    def __init__(self, descriptor: int, name: Path | None = None) -> None:
        self.descriptor = descriptor
        self.name = name
        self.sampler: Sampler | None = None
        self.other_nodes: dict[str, Recording] = {}
        # Of another node's: the last cell that it is known to have whole.
        self.ended_cell, self.is_late = -1, False
        self._description: core.Json | None = None
        weakref.finalize(self, os.close, descriptor).atexit = False

    @classmethod
    def open(cls, name: Path) -> Recording:
        with naming_os_errors(f"read {name}"):
            # A FIFO must not block. A file must, while an NFS server recalls it from a client.
            flags = os.O_RDONLY if os.path.isfile(name) else os.O_RDONLY | os.O_NONBLOCK
            return cls(os.open(name, flags), core.absolute(name))

    @classmethod
    def scratch(cls) -> Recording:
        with naming_os_errors("make a temporary file"), tempfile.TemporaryFile() as file:
            return cls(os.dup(file.fileno()))

    @property
    def held_path(self) -> str:
        return f"/proc/{os.getpid()}/fd/{self.descriptor}"

    @property
    def path(self) -> str:
        """The path by which the C program finds all that has been sampled so far."""
        if self.sampler:
            self.sampler.flush(self.descriptor)
        held = self.held_path
        is_in_place = self.name and self.name.exists() and self.name.samefile(held)
        return str(self.name) if is_in_place else held

    def finish(self) -> None:
        self.sampler = None
        for recording in (self, *self.other_nodes.values()):
            store.protect_from_pruning(recording.descriptor)

    @property
    def description(self) -> core.Json:
        description = self._description or core.ask("describe", recording=self.path)
        # Each node has its own monotonic clock, but all recordings of a job share their time 0.
        if "notebook_start_us" in description["meta"]:
            description["meta"]["start_monotonic_us"] = description["meta"]["notebook_start_us"]
        if description["complete"]:
            self._description = description
        return description

    def summary(self, config: str | None = None) -> core.Json:
        flags = ["--config", config] if config else []
        summary: core.Json = json.loads(core.run("summary", "--json", *flags, self.path))
        return summary

    def samples(self, level: str, all_columns: bool) -> DataFrame | None:
        import pandas

        about = self.description
        if level not in about["own_columns"]:
            return None
        table = core.run("export", "--level", level, self.path, quiet=True)
        samples = pandas.read_csv(io.BytesIO(table), dtype=float)
        # The C program has protected names such as "-x" from spreadsheets.
        samples.columns = pandas.Index(
            [re.sub(r"^'(?= *[-+=@])", "", name) for name in samples.columns]
        )
        samples["time"] = (samples["time"] + start_time_of(about)).round(6)
        own = about["own_columns"][level]
        kept = [name for name in samples.columns if JUMPER_COLUMN.fullmatch(name) or name in own]
        return samples if all_columns else samples[kept]

    def cells(self) -> list[Cell]:
        about = self.description
        start, epoch = start_time_of(about), about["start_epoch_us"] / 1e6
        cells = []
        for cell in about["cells"]:
            is_unfinished = cell["end_us"] is None
            end_us = max(about["last_us"], cell["start_us"]) if is_unfinished else cell["end_us"]
            cells.append(
                Cell(
                    index=cell["index"],
                    source=str(cell.get("source", "")),
                    magics=list(map(str, cell.get("magics") or [])),
                    start_time=start + (cell["start_us"] + 0.5) / 1e6,
                    end_time=start + (end_us + 0.5) / 1e6,
                    wallclock_start_time=epoch + cell["start_us"] / 1e6,
                    prompt=cell["prompt"] if isinstance(cell.get("prompt"), int) else None,
                    has_failed=bool(cell.get("failed")),
                    is_unfinished=is_unfinished,
                )
            )
        return cells


def start_time_of(description: core.Json) -> float:
    return float(description["meta"].get("start_monotonic_us", 0)) / 1e6
