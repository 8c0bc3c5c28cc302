"""The part of the service that runs the monitor, and follows the cells."""

from __future__ import annotations

import dataclasses
import enum
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from jobvitals import output, report, sanity
from jobvitals.arguments import MONITORS
from jobvitals.messages import Error, only_warns, say, warn
from jobvitals.monitors import ImportedMonitor, Monitor, MonitorProtocol, SlurmMultinodeMonitor
from jobvitals.nodes import LEVELS, Nodes, aggregate_node_info
from jobvitals.sampler import Options
from jobvitals.session import CellHistory, Session
from jobvitals.settings import Reports, Settings

if TYPE_CHECKING:
    from typing_extensions import Self

    from jobvitals.meter import Meter


class ExtensionErrorCode(enum.Enum):
    MONITOR_ALREADY_RUNNING = enum.auto()
    NO_ACTIVE_MONITOR = enum.auto()


class Monitoring:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._own = Monitor()
        self.monitor: MonitorProtocol = self._own
        self._skips_report = False
        self._redraw_pictures: Callable[[float], None] | None = None
        self._meter: Meter | None = None
        self._shows_meter = False
        self._after_cell: list[Callable[[], None]] = []

    @property
    def cell_history(self) -> CellHistory:
        monitor = self.monitor
        return (monitor if isinstance(monitor, ImportedMonitor) else self._own).nodes.cells

    @property
    def nodes(self) -> Nodes:
        if hasattr(self.monitor, "nodes"):
            return self.monitor.nodes
        from jobvitals.performance_data import nodes_of

        return nodes_of(self.monitor)

    @property
    def session(self) -> Session:
        nodes = self.nodes
        if isinstance(nodes, Session):
            return nodes
        from jobvitals import imported

        samples = {level: nodes.view(level=level) for level in nodes.levels if level in LEVELS}
        cells = CellHistory(list(self.cell_history))
        return imported.session_of(
            samples, cells, aggregate_node_info(nodes.hardware), self.monitor.interval
        )

    def start_monitoring(
        self,
        interval: float | None = None,
        monitor_type: str = "default",
        check_sanity: bool = False,
        monitor: MonitorProtocol | None = None,
        *,
        output: str | None = None,
        config: str | None = None,
        counters: bool = False,
        profile: bool = False,
        profile_stack: int | None = None,
    ) -> ExtensionErrorCode | None:
        profile = profile or profile_stack is not None
        replaced: Options | None = None
        if self.monitor.running and self.monitor is self._own and monitor is None:
            had = self._own.options
            if (profile and not had.profile) or (counters and not had.counters):
                # The new sampler keeps the settings that are not given anew.
                self.close()
                replaced = dataclasses.replace(had, output=None)
                interval = interval or self._own.interval
                profile, counters = profile or had.profile, counters or had.counters
                profile_stack = profile_stack or had.profile_stack
                monitor_type = "thread" if had.collectors_in_kernel else monitor_type
                monitor_type = "slurm_multinode" if had.all_nodes else monitor_type
        if self.monitor.running:
            warn("the monitor is already running")
            return ExtensionErrorCode.MONITOR_ALREADY_RUNNING
        if isinstance(monitor, Monitor):
            monitor.set_meter(
                self._meter.presenter_command if self._meter and self._shows_meter else None
            )
            monitor.nodes, self._own = self._own.nodes, monitor
            monitor.data = monitor.nodes
        config = config or self._own.nodes.config
        all_nodes = monitor_type == "slurm_multinode" or isinstance(monitor, SlurmMultinodeMonitor)
        in_kernel = monitor_type == "thread"
        options = Options(config, output, counters, profile, profile_stack, in_kernel, all_nodes)
        if not self._start(monitor or self._own, interval, monitor_type, options, check_sanity):
            if replaced:  # a mistake in the new settings must not end the monitoring
                self._start(self._own, self._own.interval, "default", replaced, False)
            return ExtensionErrorCode.NO_ACTIVE_MONITOR
        return None

    @only_warns
    def _start(
        self,
        monitor: MonitorProtocol,
        interval: float | None,
        kind: str,
        options: Options,
        checks: bool,
    ) -> bool:
        if kind not in MONITORS:
            raise Error(f'unknown monitor "{kind}"; use {", ".join(MONITORS)}')
        if checks:
            only_warns(sanity.check)(options)
        settings = self.settings.monitoring
        self._own.options = options
        monitor.start(settings.default_interval if interval is None else interval)
        self.monitor, settings.user_interval, settings.running = monitor, interval, True
        others = len(self._own.nodes.recordings[-1].other_nodes) if monitor is self._own else 0
        where = f" on {1 + others} nodes" if others else ""
        say(f"Monitoring started{where}, with a sample every {monitor.interval:g} s.")
        return True

    @only_warns
    def stop_monitoring(self) -> None:
        if not self.monitor.running:
            raise Error("the monitor is not running")
        self.close()
        if self.monitor is not self._own:
            say("Monitoring stopped.")
            return
        recording = self._own.nodes.recordings[-1]
        lasted = time.perf_counter() - (self._own.start_time or 0)
        share = recording.description["missed_share"]
        missed = "" if share is None else f", with {share:.1%} of its ticks missed"
        say(f"Monitoring stopped after {output.seconds(lasted)}{missed}.")
        say(f"The recording is {recording.name}")

    def close(self) -> None:
        if self.monitor.running:
            self.monitor.stop()
        self.settings.monitoring.running = False

    @only_warns
    def enable_perfreports(
        self,
        level: str = "process",
        interval: float | None = None,
        text: bool = False,
        *,
        meter: bool = True,
    ) -> None:
        if not self.monitor.running and self.start_monitoring(interval):
            return
        if interval and interval != self.monitor.interval:
            say(f"The monitor is running, and keeps its interval of {self.monitor.interval:g} s.")
        if self.monitor is self._own:
            self.session.check_level(level)
        self.settings.perfreports = Reports(True, level, text)
        self._switch_meter(meter and not (text or self.settings.display_disabled))
        extra = " A cell that runs over 2 s shows a live meter." * self._shows_meter
        say(f"Each cell now gets a report, at the {level} level.{extra}")

    @only_warns
    def _switch_meter(self, is_wanted: bool) -> None:
        kernel = output.find_kernel()
        # Only ipykernel has this, and only in a process of its own.
        publishes = hasattr(
            getattr(getattr(kernel, "iopub_thread", None), "socket", None), "context"
        )
        was_shown = self._shows_meter
        if is_wanted and publishes and not self._meter:
            from jobvitals.meter import Meter

            self._meter = Meter(kernel)
        self._shows_meter = is_wanted and publishes
        self._own.set_meter(self._meter.presenter_command if self._meter and is_wanted else None)
        if not was_shown:
            self._open_meter()

    def _open_meter(self) -> None:
        cell = self._own.nodes.cells.running
        if self._meter and self._shows_meter and cell and not self._skips_report:
            self._meter.open(cell.index)

    def disable_perfreports(self) -> None:
        self.settings.perfreports.enabled = False
        self._switch_meter(False)
        say("Cells no longer get reports.")

    def fast_setup(self) -> None:
        self.enable_perfreports("process", 1.0)

    @only_warns
    def show_perfreport(
        self,
        cell_range: tuple[int, int] | None = None,
        level: str | None = None,
        text: bool = False,
        node: str | None = None,
    ) -> None:
        as_text = text or self.settings.display_disabled
        session = self.session.of_node(node)
        report.show_report(session, cell_range, level or session.own_level, as_text)

    def on_pre_run_cell(
        self, raw_cell: str, cell_magics: list[str], should_skip_report: bool
    ) -> None:
        self._skips_report = should_skip_report
        self._own.begin_cell(raw_cell, list(cell_magics or []))
        if self.settings.monitoring.running and self.monitor is self._own:
            self._open_meter()

    def on_post_run_cell(self, result: object = None, prompt: int | None = None) -> None:
        """`result` may be the exception that ended the cell."""
        cell = self._own.end_cell(isinstance(result, BaseException), prompt)
        reports = self.settings.perfreports
        with self._meter.giving_way(self._own.has_lost_sampler) if self._meter else nullcontext():
            if self.monitor.running and cell and reports.enabled and not self._skips_report:
                self.show_perfreport((cell.index, cell.index), reports.level, reports.text)
            while self._after_cell:
                self._after_cell.pop(0)()
        if cell and self._redraw_pictures:
            self._redraw_pictures(0 if self._skips_report else cell.duration)

    def show_with_running_cell(self, magic: str, show: Callable[[], None]) -> None:
        """A magic that follows a cell's code is about that code, so it waits for the cell's end."""
        cell = self.cell_history.running
        if cell and cell.ends_with(magic):
            self._after_cell.append(show)
            self._skips_report |= magic == "perfmonitor_perfreport"
        else:
            show()

    @contextmanager
    def monitored(self) -> Iterator[Self]:
        """The block counts as one cell."""
        self.on_pre_run_cell("with monitored(): ...", [], False)
        failure = None
        try:
            yield self
        except BaseException as error:
            failure = error
            raise
        finally:
            self.on_post_run_cell(failure)
