"""One method for each magic, which takes its line of arguments, as JUmPER's adapter has."""

from __future__ import annotations

import functools
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from jobvitals import arguments
from jobvitals.cells import CellRange
from jobvitals.messages import Error, only_warns
from jobvitals.plots import LIVE_DEFAULTS
from jobvitals.service import PerfmonitorService, Variables, build_perfmonitor_service


def _magic(
    method: Callable[[PerfmonitorMagicAdapter, Namespace], Variables | None],
) -> Callable[..., Variables | None]:
    @functools.wraps(method)
    def take_line(self: PerfmonitorMagicAdapter, line: str = "") -> Variables | None:
        given = arguments.parse(method.__name__, line or "")
        return None if given is None else method(self, given)

    return only_warns(take_line)


class PerfmonitorMagicAdapter:
    def __init__(self, service: PerfmonitorService) -> None:
        self.service = service
        self.on_pre_run_cell = service.on_pre_run_cell
        self.on_post_run_cell = service.on_post_run_cell
        self.close = service.close

    @contextmanager
    def monitored(self) -> Iterator[PerfmonitorMagicAdapter]:
        with self.service.monitored():
            yield self

    def _cells(self, given: Namespace) -> CellRange | None:
        return self.service.cell_history.parse(given.cell) if given.cell else None

    def _show(self, magic: str, given: Namespace, show: Callable[[], None]) -> None:
        if given.cell:
            show()
        else:
            self.service.show_with_running_cell(magic, show)

    @_magic
    def perfmonitor_start(self, given: Namespace) -> None:
        self.service.start_monitoring(
            given.interval,
            given.monitor,
            given.check_sanity,
            output=given.output,
            config=given.config,
            counters=given.counters,
            profile=given.profile,
            profile_stack=given.profile_stack,
        )

    @_magic
    def perfmonitor_stop(self, given: Namespace) -> None:
        self.service.stop_monitoring()

    @_magic
    def perfmonitor_fast_setup(self, given: Namespace) -> None:
        self.service.fast_setup()

    @_magic
    def perfmonitor_resources(self, given: Namespace) -> None:
        self.service.show_resources()

    @_magic
    def perfmonitor_perfreport(self, given: Namespace) -> None:
        show = functools.partial(
            self.service.show_perfreport, self._cells(given), given.level, given.text, given.node
        )
        self._show("perfmonitor_perfreport", given, show)

    @_magic
    def perfmonitor_enable_perfreports(self, given: Namespace) -> None:
        self.service.enable_perfreports(
            given.level or "process", given.interval, given.text, meter=not given.no_meter
        )

    @_magic
    def perfmonitor_disable_perfreports(self, given: Namespace) -> None:
        self.service.disable_perfreports()

    @_magic
    def perfmonitor_plot(self, given: Namespace) -> None:
        live = None
        if given.live is not None:
            if len(given.live) > len(LIVE_DEFAULTS):
                raise Error("--live takes an interval and a window, and no more")
            every, window = given.live + list(LIVE_DEFAULTS[len(given.live) :])
            live = (every, window)
        show = functools.partial(
            self.service.plot_performance,
            [name.strip() for name in (given.metrics or "").split(",") if name.strip()] or None,
            None if live else self._cells(given),
            given.level,
            given.save_jpeg,
            given.pickle,
            given.backend,
            live,
            interactive=given.interactive,
            hide_idle=given.hide_idle,
            node=given.node,
        )
        self._show("perfmonitor_plot", given, show)

    @_magic
    def perfmonitor_flame(self, given: Namespace) -> None:
        show = functools.partial(
            self.service.show_flame, self._cells(given), given.kind, given.text, given.node
        )
        self._show("perfmonitor_flame", given, show)

    @_magic
    def perfmonitor_export_perfdata(self, given: Namespace) -> Variables:
        export = self.service.export_perfdata
        of_node = functools.partial(self.service.export_node_perfdata, given.node)
        return (of_node if given.node else export)(
            given.file, given.level, given.name, all_columns=given.all_columns
        )

    @_magic
    def perfmonitor_export_cell_history(self, given: Namespace) -> Variables:
        return self.service.export_cell_history(given.file, given.name)

    @_magic
    def perfmonitor_load_perfdata(self, given: Namespace) -> Variables:
        return self.service.load_perfdata(given.file)

    @_magic
    def perfmonitor_load_cell_history(self, given: Namespace) -> Variables:
        return self.service.load_cell_history(given.file)

    @_magic
    def export_session(self, given: Namespace) -> None:
        self.service.export_session(given.path)

    @_magic
    def import_session(self, given: Namespace) -> None:
        self.service.import_session(given.path)

    @_magic
    def perfmonitor_recover(self, given: Namespace) -> None:
        self.service.recover(given.path)

    @_magic
    def show_cell_history(self, given: Namespace) -> None:
        self.service.show_cell_history()

    @_magic
    def start_write_script(self, given: Namespace) -> None:
        self.service.start_script_recording(" ".join(given.path))

    @_magic
    def end_write_script(self, given: Namespace) -> None:
        self.service.stop_script_recording()

    @_magic
    def perfmonitor_help(self, given: Namespace) -> None:
        arguments.show_help()


def build_perfmonitor_magic_adapter(*args: Any, **kwargs: Any) -> PerfmonitorMagicAdapter:
    """Takes the arguments of `build_perfmonitor_service`."""
    return PerfmonitorMagicAdapter(build_perfmonitor_service(*args, **kwargs))
