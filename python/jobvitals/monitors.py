"""The monitor of this process, and the stand-in for an imported one. Both are as JUmPER's."""

from __future__ import annotations

import atexit
import os
import time
from pathlib import Path
from typing import Protocol, runtime_checkable

from jobvitals import core, other_nodes, recovery, store
from jobvitals.cells import Cell
from jobvitals.messages import Error, warn
from jobvitals.nodes import Nodes
from jobvitals.recording import Recording
from jobvitals.sampler import Options, Sampler, Target
from jobvitals.session import Session


@runtime_checkable
class MonitorProtocol(Protocol):
    @property
    def interval(self) -> float: ...
    @property
    def running(self) -> bool: ...
    @property
    def nodes(self) -> Nodes: ...
    def start(self, interval: float = 1.0) -> None: ...
    def stop(self) -> None: ...


class ImportedMonitor:
    is_imported = True
    running = False

    def __init__(self, session: Session, source: str) -> None:
        self.nodes = self.data = session
        self.session_source = source
        self.interval = session.interval
        vars(self).update(session.times)

    def start(self, interval: float = 1.0) -> None:
        raise Error("an imported session cannot be started")

    def stop(self) -> None:
        """It never runs."""


class Monitor:
    """It can be started again after a stop, and keeps its samples."""

    is_imported = False
    session_source = None

    def __init__(self) -> None:
        self.nodes = self.data = Session()
        self.options = Options()
        self.target: Target | None = None  # by default, this process is measured
        self.interval = 1.0
        self.pid, self.uid = os.getpid(), os.getuid()
        self.slurm_job = os.environ.get("SLURM_JOB_ID", 0)
        self.start_time: float | None = None
        self.stop_time: float | None = None
        self.wallclock_start_time: float | None = None
        self.wallclock_stop_time: float | None = None
        self._sampler: Sampler | None = None
        self._meter_presenter: list[str] | None = None
        self._entry: Path | None = None  # in the folder of automatic recordings

    @property
    def running(self) -> bool:
        if self.has_lost_sampler and self.pid == os.getpid():
            warn(
                "the sampler has ended; its samples are kept, and the monitor can be started again"
            )
            self.stop()
        return self._sampler is not None

    def start(self, interval: float = 1.0) -> None:
        if self.running:
            raise Error("the monitor is already running")
        if self.options.config:
            self.options.config = str(core.absolute(self.options.config))
            if not os.path.isdir(self.options.config):
                raise Error(f"there is no configuration folder {self.options.config}")
        path = self._create_file()
        try:
            self._sampler = Sampler(path, interval, self.options, self.target)
        except Error:
            store.note_stop(self._entry)
            if not path.stat().st_size:
                path.unlink()
            raise
        recording = Recording.open(path)
        recording.sampler = self._sampler
        self.nodes.recordings.append(recording)
        self.nodes.chosen_config = self.options.config
        self.interval, self.pid = interval, os.getpid()
        self.start_time, self.wallclock_start_time = self._sampler.start_time, time.time()
        self.stop_time = self.wallclock_stop_time = None
        atexit.register(self.stop)
        if self._sampler.node_paths:
            other_nodes.await_start(
                recording, self._sampler.node_paths, self._sampler.ask_node_trouble
            )
        if self._meter_presenter:
            self._sampler.set_meter(self._meter_presenter)
        if cell := self.nodes.cells.running:
            self._sampler.sample_at_edge("start", cell.describe_start())

    def set_meter(self, presenter: list[str] | None) -> None:
        self._meter_presenter = presenter
        if self._sampler:
            self._sampler.set_meter(presenter)

    @property
    def has_lost_sampler(self) -> bool:
        """It ends with the process that it measures, which may be a wrapped kernel."""
        return bool(self._sampler and not self._sampler.is_running)

    def _create_file(self) -> Path:
        if not self.options.output:
            self._entry = store.create_automatic()
            return self._entry
        path = core.absolute(self.options.output)
        if os.path.exists(path):
            if any(path.samefile(earlier.path) for earlier in self.nodes.recordings):
                raise Error(f"{path} has this session's earlier samples; use a new name")
            recovery.prepare_to_replace(path)
        self._entry = store.create_named(path)
        return path

    def stop(self) -> None:
        sampler, self._sampler = self._sampler, None
        if not sampler or self.pid != os.getpid():
            return
        atexit.unregister(self.stop)
        if cell := self.nodes.cells.running:
            sampler.sample_at_edge("end", {"index": cell.index})
        sampler.stop()
        self.nodes.recordings[-1].finish()
        store.note_stop(self._entry)
        self.stop_time, self.wallclock_stop_time = time.perf_counter(), time.time()

    def has_only_waited(self) -> bool:
        """Whether it runs, and has so far seen no cell with code."""
        return (
            self.running
            and len(self.nodes.recordings) == 1
            and not any(
                cell.has_code and cell.end_time > (self.start_time or 0)
                for cell in self.nodes.cells
            )
        )

    def begin_cell(self, source: str, magics: list[str]) -> None:
        self.end_cell()
        cells = self.nodes.cells
        cell = cells.running = Cell(len(cells), source, magics)
        if self._sampler:
            sampled = self._sampler.sample_at_edge("start", cell.describe_start())
            cell.start_time = sampled or cell.start_time

    def end_cell(self, has_failed: bool = False, prompt: int | None = None) -> Cell | None:
        cells = self.nodes.cells
        cell, cells.running = cells.running, None
        if cell is None:
            return None
        cell.end_time, cell.has_failed, cell.prompt = time.perf_counter(), has_failed, prompt
        cells.finished.append(cell)
        if self._sampler:
            sampled = self._sampler.sample_at_edge(
                "end", {"index": cell.index, "failed": has_failed, "prompt": prompt}
            )
            cell.end_time = sampled or cell.end_time
        return cell


class SlurmMultinodeMonitor(Monitor):
    """It writes a recording for each node instead of JUmPER's log, and needs no Python there."""

    def __init__(self, log_path: str | None = None, python_executable: str | None = None) -> None:
        super().__init__()
        self.options.all_nodes = True
