"""The service behind the magics, made to measure a wrapped kernel in place of this process."""

from __future__ import annotations

import dataclasses
import signal
import time

from jobvitals import output, report
from jobvitals.cells import Cell
from jobvitals.measurement import FilePath
from jobvitals.messages import only_warns, say
from jobvitals.nodes import find_node_info
from jobvitals.sampler import STOP_WAIT_SECONDS, Target
from jobvitals.service import PerfmonitorService, Variables
from jobvitals.settings import Settings, VariableNames


class WrapperService(PerfmonitorService):
    def __init__(self) -> None:
        loaded = VariableNames("the table of loaded samples", "the table of loaded cells")
        super().__init__(Settings(visualizer_backend="plotly", loaded_vars=loaded))

    @property
    def running_cell(self) -> Cell | None:
        return self._own.nodes.cells.running

    def release(self, has_died: bool = False) -> bool:
        """Ends the recording of a kernel. Returns whether there was one."""
        sampler = self._own.nodes.recordings[-1].sampler if self._own.nodes.recordings else None
        if not sampler:
            return False
        # Left to itself, the sampler takes a last sample, and records the cell as unfinished.
        deadline = time.monotonic() + STOP_WAIT_SECONDS
        while has_died and sampler.is_running and time.monotonic() < deadline:
            time.sleep(0.01)
        self._own.stop()
        return True

    @only_warns
    def follow(self, target: Target) -> None:
        """If the kernel before this one was being monitored, so is this one."""
        self._own.target = target
        if not self.settings.monitoring.running:
            return
        named = self._own.options.output
        self._own.options = dataclasses.replace(self._own.options, output=None)
        self._own.start(self._own.interval)
        if named:
            name = self._own.nodes.recordings[-1].name
            say(f"{named} is complete. The new kernel's recording is {name}")

    @only_warns
    def describe_lack_of_memory(self, status: int) -> str | None:
        """Of the kernel whose recording has just ended."""
        summary = self._own.nodes.recordings[-1].summary()
        if status != -signal.SIGKILL or not summary["oom_kills"]:
            return None
        return f"ran out of memory, with a limit of {output.size(summary['memory_limit_bytes'])}"

    @only_warns
    def report_fatal_cell(self, cell: Cell) -> None:
        """It ended with its kernel's recording, and not once we had cleared up."""
        cell.end_time = max(cell.start_time, self._own.nodes.times["stop_time"])
        reports = self.settings.perfreports
        self.show_perfreport((cell.index, cell.index), reports.level, reports.text)

    @only_warns
    def show_resources(self) -> None:
        """The kernel's command may give it fewer cores than we have."""
        if self.monitor is self._own and self._own.target:
            report.show_resources(find_node_info(self._own.target.pid, self._own.nodes.config))
        else:
            super().show_resources()

    # The wrapped kernel cannot see our variables, so a table goes to a file of the same name.
    def export_node_perfdata(
        self,
        node: str | None,
        file: FilePath | None = None,
        level: str | None = None,
        name: str | None = None,
        *,
        all_columns: bool = False,
    ) -> Variables:
        file = file or f"{name or self.settings.export_vars.perfdata}.csv"
        return super().export_node_perfdata(node, file, level, all_columns=all_columns)

    def export_cell_history(
        self, file: FilePath | None = None, name: str | None = None
    ) -> Variables:
        file = file or f"{name or self.settings.export_vars.cell_history}.csv"
        return super().export_cell_history(file)
