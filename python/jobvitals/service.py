"""JUmPER's service: all that the magics do, as methods. As there, mistakes are warnings."""

from __future__ import annotations

import keyword
import os
import shlex
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from jobvitals import flame, other_nodes, output, plots, recovery, report
from jobvitals.arguments import BACKENDS
from jobvitals.cells import CellRange
from jobvitals.core import expanded
from jobvitals.measurement import FilePath
from jobvitals.messages import Error, only_warns, say
from jobvitals.monitors import ImportedMonitor
from jobvitals.nodes import NodeInfo, aggregate_node_info, find_node_info
from jobvitals.script import Script
from jobvitals.service_monitoring import Monitoring
from jobvitals.session import CellHistory, Session
from jobvitals.settings import Settings

if TYPE_CHECKING:
    from pandas import DataFrame

Variables = dict[str, "DataFrame"]

SHORTEST_LIVE_SECONDS = 0.1
LONGEST_LIVE_SECONDS = 1e7


@only_warns
def _export(make: Callable[[], DataFrame], file: FilePath | None, name: str) -> Variables:
    from jobvitals import tables

    if not file and (not name.isidentifier() or keyword.iskeyword(name)):
        raise Error(f'"{name}" cannot be the name of a variable')
    table = make()
    if file:
        tables.write(table, os.fspath(file))
    say(f"{'Wrote' if file else 'Put'} {len(table)} rows in {file or name}")
    return {} if file else {name: table}


class PerfmonitorService(Monitoring):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.script: Script | None = None
        self._loaded: dict[str, DataFrame] = {}
        self._loaded_monitor: ImportedMonitor | None = None

    @only_warns
    def show_resources(self) -> None:
        if self.monitor is self._own and not self._own.nodes.other_nodes:
            report.show_resources(find_node_info(os.getpid(), self._own.nodes.config))
        else:
            report.show_resources(aggregate_node_info(self.nodes.hardware))

    @only_warns
    def show_cell_history(self) -> None:
        report.show_history(self.cell_history.session)

    @only_warns
    def plot_performance(
        self,
        metrics: list[str] | str | None = None,
        cell_range: CellRange | None = None,
        level: str | None = None,
        save_jpeg: FilePath | None = None,
        pickle_file: FilePath | None = None,
        backend: str | None = None,
        live: tuple[float, float] | None = None,
        *,
        interactive: bool = False,
        hide_idle: bool | None = None,
        node: str | None = None,
    ) -> None:
        if self.settings.plots_disabled_reason:
            raise Error(self.settings.plots_disabled_reason)
        if backend and backend.strip().lower() not in BACKENDS:
            raise Error(f'unknown backend "{backend}"; use {" or ".join(BACKENDS)}')
        self.settings.visualizer_backend = backend or self.settings.visualizer_backend
        files = [os.fspath(name) if name else None for name in (save_jpeg, pickle_file)]
        if any(files) and (live or interactive):
            raise Error("a live or interactive plot cannot be saved; plot again for the file")
        is_direct = not (live or interactive) and bool(metrics or level or any(files))
        metrics = [metrics] if isinstance(metrics, str) else metrics
        session = self.session.of_node(node)
        if live and session.node_name:
            raise Error("a live plot shows only the kernel's node")
        usual = session.own_level if session.node_name else self.settings.perfreports.level
        level = session.check_level(level or usual)
        plot = plots.Plot(
            session, metrics, cell_range, level, is_direct if hide_idle is None else hide_idle
        )
        is_plain = not (is_direct or interactive or cell_range or node) and output.in_notebook()
        if is_plain and self.monitor is self._own and self._own.has_only_waited():
            live = live or plots.LIVE_DEFAULTS
        if live:
            self._plot_live(plot, *live)
            return
        plot.choose_span()
        if is_direct or not output.in_notebook():
            plots.draw_direct(plot, *files)
        else:
            from jobvitals import widgets

            widgets.CellExplorer(plot, self._own.nodes.cells)
            self._redraw_pictures = only_warns(widgets.redraw_pictures)

    def _plot_live(self, plot: plots.Plot, every: float, window: float) -> None:
        if self.monitor is not self._own or not self.monitor.running:
            raise Error("a live plot needs the monitor to be running; use %perfmonitor_start")
        if not all(
            SHORTEST_LIVE_SECONDS <= value <= LONGEST_LIVE_SECONDS for value in (every, window)
        ):
            raise Error(
                f"--live takes seconds, from {SHORTEST_LIVE_SECONDS} to {LONGEST_LIVE_SECONDS:.0f}"
            )
        recording = plot.session.recordings[-1]
        if not output.in_notebook():
            raise Error(f"there is no notebook to draw in; try: jobvitals watch {recording.name}")
        from jobvitals import widgets

        plot.metrics = plot.metrics or plots.LIVE_METRICS
        widgets.LivePlot(plot, every, window)
        self._redraw_pictures = only_warns(widgets.redraw_pictures)

    @only_warns
    def show_flame(
        self,
        cell_range: CellRange | None = None,
        kind: str | None = None,
        text: bool = False,
        node: str | None = None,
    ) -> None:
        flame.show(
            self.session.of_node(node), cell_range, kind, text or self.settings.display_disabled
        )

    def export_perfdata(
        self,
        file: FilePath | None = None,
        level: str | None = None,
        name: str | None = None,
        *,
        all_columns: bool = False,
    ) -> Variables:
        return self.export_node_perfdata(None, file, level, name, all_columns=all_columns)

    def export_node_perfdata(
        self,
        node: str | None,
        file: FilePath | None = None,
        level: str | None = None,
        name: str | None = None,
        *,
        all_columns: bool = False,
    ) -> Variables:
        """Without a node, it combines all that were recorded."""

        def make() -> DataFrame:
            session = self.session
            usual = other_nodes.LEVEL if session.other_nodes else "process"
            return session.perfdata(level or usual, all_columns, node)

        return _export(make, file, name or self.settings.export_vars.perfdata) or {}

    def export_cell_history(
        self, file: FilePath | None = None, name: str | None = None
    ) -> Variables:
        return (
            _export(self.cell_history.view, file, name or self.settings.export_vars.cell_history)
            or {}
        )

    def load_perfdata(self, file: FilePath) -> Variables:
        return self._load(os.fspath(file), "perfdata") or {}

    def load_cell_history(self, file: FilePath) -> Variables:
        return self._load(os.fspath(file), "cell_history") or {}

    @only_warns
    def _load(self, file: str, kind: str) -> Variables:
        from jobvitals import tables

        parse = tables.parse_samples if kind == "perfdata" else tables.parse_history
        table, name = parse(file, tables.read_bytes(file)), getattr(self.settings.loaded_vars, kind)
        say(f"Put {len(table)} rows in {name}")
        self._loaded[kind] = table.copy()
        self._show_loaded(file)
        return {name: table}

    @only_warns
    def _show_loaded(self, source: str) -> None:
        """With nothing else to report on or to plot, what was loaded takes that place."""
        from jobvitals import imported

        is_vacant = self.monitor is self._own and not self._own.nodes.recordings
        if "perfdata" in self._loaded and (is_vacant or self.monitor is self._loaded_monitor):
            history = self._loaded.get("cell_history")
            cells = CellHistory() if history is None else imported.cells_of(history)
            session = imported.session_of(
                {"process": self._loaded["perfdata"]}, cells, NodeInfo(), None
            )
            self.monitor = self._loaded_monitor = ImportedMonitor(session, source)

    @only_warns
    def export_session(self, path: FilePath | None = None) -> None:
        from jobvitals import archive

        target = expanded(path or time.strftime("jumper-session-%Y%m%d-%H%M%S"))
        reports = self.settings.perfreports
        archive.write(
            self.session,
            target,
            {"level": reports.level, "format": "text" if reports.text else "html"},
        )
        say(f"Saved the session as {target}")

    def _show_imported(self, session: Session, source: str) -> None:
        imported = ImportedMonitor(session, source)
        session.chosen_config = self._own.nodes.config
        was_running = self.monitor.running
        self.close()
        self.monitor = imported
        say(
            f"Imported {len(session.cells)} cells from {source}. "
            f"{'Monitoring has stopped; ' if was_running else ''}"
            "%perfmonitor_start returns to this kernel."
        )

    @only_warns
    def import_session(self, path: FilePath) -> None:
        from jobvitals import archive

        self._show_imported(archive.read(expanded(path)), os.fspath(path))

    @only_warns
    def recover(self, path: FilePath | None = None) -> None:
        session = Session.of_file(expanded(path)) if path else recovery.find_last_crash()
        self._show_imported(session, str(session.recordings[0].name))
        last = session.cells.span[1]
        if session.cells.finished[-1].is_unfinished:
            say(recovery.describe_crash(session))
            print(output.printable(session.cells.finished[-1].source))
        self.show_perfreport((last, last))

    @only_warns
    def start_script_recording(self, output_path: FilePath | None = None) -> None:
        options, reports = self._own.options, self.settings.perfreports
        config = self._own.nodes.config
        start = [str(self._own.interval), *(["--config", config] if config else [])]
        start += ["--counters"] * options.counters
        start += ["--profile"] * options.profile
        start += ["--monitor", "thread"] * options.collectors_in_kernel
        start += ["--monitor", "slurm_multinode"] * options.all_nodes
        setup = [("perfmonitor_start", shlex.join(start))]
        if reports.enabled:
            setup.append(("perfmonitor_enable_perfreports", f"--level {reports.level} --text"))
        # A second start only renames it, so that no collected cell is lost.
        first = self.script.first_cell if self.script else len(self._own.nodes.cells)
        self.script = Script.named(os.fspath(output_path or ""), first, setup)
        say(f"Cells now go to {self.script.path} instead of running, until %end_write_script.")

    @only_warns
    def stop_script_recording(self) -> str | None:
        script = self.script
        if not script:
            raise Error("no script is being written; use %start_write_script")
        try:
            count = script.write(self._own.nodes.cells.finished)
        except Error as error:
            raise Error(
                f"{error}. The cells are kept; give %start_write_script another name"
            ) from None
        self.script = None
        say(f"Wrote {count} cells to {script.path}" if count else "No cell was collected.")
        return str(script.path) if count else None


def build_perfmonitor_service(
    plots_disabled: bool = False,
    plots_disabled_reason: str = "plots are turned off",
    display_disabled: bool = False,
    display_disabled_reason: str = "",
    visualizer_backend: str = "matplotlib",
) -> PerfmonitorService:
    """With `display_disabled`, reports are text, so there is no reason to give."""
    return PerfmonitorService(
        Settings(
            visualizer_backend=visualizer_backend,
            plots_disabled_reason=plots_disabled_reason if plots_disabled else None,
            display_disabled=display_disabled,
        )
    )
