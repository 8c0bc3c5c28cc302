"""The interactive plot, the live plot and the flame graph. web/src/widget.ts draws them.

A notebook does not save a widget, and shows an error for an output that names one. So the outputs
are an anchor and a picture. While the widget lives, it draws itself in the one and hides the other.
"""

from __future__ import annotations

import os
import socket
import sys
import threading
import time
from contextlib import suppress

import anywidget
import traitlets

from jobvitals import core, output
from jobvitals.cells import Cells
from jobvitals.messages import Error
from jobvitals.plots import Plot, picture_of_widget

LIVE_PLOTS = 4
RESTART_SECONDS = 5  # for which a live plot waits for a new sampler
# A live plot's picture is drawn anew once cells have run so long, and so many times a drawing.
REDRAW_AFTER_SECONDS = 2
REDRAW_AFTER_DRAWINGS = 20
CELL_LABEL_LETTERS = 32
WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"

_bundle = core.ask("bundle")


def _needs_widget_output() -> bool:
    """VS Code and Colab run a widget's code only for an output that names the widget."""
    variables = output.find_kernel().shell.user_ns
    return "__vsc_ipynb_file__" in variables or "google.colab" in sys.modules


class BundleWidget(anywidget.AnyWidget):
    _esm = f"{_bundle['script']}\nexport default jobvitals.widget;"
    _css = _bundle["styles"]

    kind = traitlets.Unicode().tag(sync=True)
    # JSON from the C program, which the kernel need not parse.
    content = traitlets.Unicode().tag(sync=True)
    status = traitlets.Unicode().tag(sync=True)
    # The class of its anchor; empty where the picture's output names the widget instead.
    anchor = traitlets.Unicode().tag(sync=True)

    @traitlets.default("anchor")
    def _name_anchor(self) -> str:
        return "" if _needs_widget_output() else f"jobvitals-{os.urandom(8).hex()}"

    def _with_view(self, bundle: core.Json) -> core.Json:
        view = {"version_major": 2, "version_minor": 0, "model_id": self.model_id}
        return bundle if self.anchor else bundle | {WIDGET_VIEW: view}

    def show(self, picture: output.Output, caption: core.Json | None = None) -> None:
        caption = caption or {"text/html": "", "text/plain": ""}
        anchor = f'<div class="jobvitals-anchor {self.anchor}">{caption["text/html"]}</div>'
        output.show(caption | {"text/html": anchor})
        output.show(self._with_view(picture[0]), picture[1], self.model_id)

    def _replace_picture(self, picture: output.Output) -> None:
        output.update(self.model_id, self._with_view(picture[0]), picture[1])


class CellExplorer(BundleWidget):
    level = traitlets.Unicode().tag(sync=True)
    cells = traitlets.List[core.Json]().tag(sync=True)
    choice = traitlets.Dict().tag(sync=True)

    def __init__(self, plot: Plot, kernels_cells: Cells) -> None:
        self._plot, self._kernels_cells = plot, kernels_cells
        first, last = plot.span or (0, None)
        choice = {"first": first, "last": last, "hide_idle": plot.hides_idle}
        super().__init__(
            kind="explorer",
            level=plot.level,
            cells=[
                {
                    "index": cell.index,
                    "prompt": cell.prompt,
                    "code": cell.headline[:CELL_LABEL_LETTERS],
                }
                for cell in plot.session.cells
            ],
            choice=choice,
            content=self._fetch(choice, quiet=False),
        )
        self.observe(self._follow_choice, "choice")
        self.show(picture_of_widget(self.content, plot.hides_idle))

    def _fetch(self, choice: core.Json, quiet: bool) -> str:
        plot = self._plot
        levels = [plot.level, *(level for level in plot.session.levels if level != plot.level)]
        chosen = {key: choice.get(key) for key in ("first", "last", "hide_idle")}
        return core.ask_for_text(
            "plot", plot.request(levels=levels, all_panels=True, **chosen), quiet
        )

    def _follow_choice(self, _change: object) -> None:
        try:
            self.content, status = self._fetch(self.choice, quiet=True), ""
        except Error as error:
            status = str(error)
        self.send({"status": status})
        if status:
            return
        # A subshell brings a choice while a cell runs, which may be using matplotlib's settings.
        if self._kernels_cells.running:
            _outdated.add(self)
        else:
            self.redraw_picture()

    def redraw_picture(self) -> None:
        self._replace_picture(picture_of_widget(self.content, bool(self.choice.get("hide_idle"))))


class LivePlot(BundleWidget):
    every_seconds = traitlets.Float().tag(sync=True)  # 0 once no more updates will come
    updates = traitlets.Int().tag(sync=True)

    def __init__(self, plot: Plot, every: float, window: float) -> None:
        request = plot.request(window_seconds=window, hide_idle=False)
        status = f"Live: the last {window:g} s at the {plot.level} level, every {every:g} s"
        super().__init__(
            kind="live",
            content=core.ask_for_text("plot", request),
            status=status,
            every_seconds=every,
        )
        self._seconds_to_redraw: float = REDRAW_AFTER_SECONDS
        # It goes on with a later recording, as after `%perfmonitor_start --profile`.
        self._request, self._recordings = request, plot.session.recordings
        self.show(picture_of_widget(self.content, hides_idle=False))
        _live.append(self)
        del _live[:-LIVE_PLOTS]
        link = core.start_detached("plot", socket.SOCK_STREAM)
        arguments = (link, every)
        threading.Thread(
            target=self._follow, args=arguments, name="jobvitals-live", daemon=True
        ).start()

    def _runs(self) -> bool:
        return self._recordings[-1].sampler is not None

    def _follow(self, link: socket.socket, every: float) -> None:
        """The work is done outside the kernel, so that the cells are not charged for it."""
        with link, link.makefile("rb") as answers, suppress(OSError):
            goes_on, ran_at = True, time.monotonic()
            while goes_on and self.comm is not None:
                time.sleep(every)
                ran_at = time.monotonic() if self._runs() else ran_at
                goes_on = self in _live and time.monotonic() - ran_at < every + RESTART_SECONDS
                request = self._request | {"recordings": [self._recordings[-1].held_path]}
                link.sendall(core.encode(request), socket.MSG_NOSIGNAL)
                answer = next((line for line in answers if line.startswith(b"{")), None)
                if answer is None:
                    break
                with self.hold_sync():
                    self.content, self.updates = answer.decode(), self.updates + 1
            link.shutdown(socket.SHUT_RDWR)  # forks hold copies of it
        with self.hold_sync():
            self.status, self.every_seconds = "No longer live", 0

    def redraw_picture(self, cell_seconds: float) -> None:
        has_ended = not self._runs()
        self._seconds_to_redraw -= cell_seconds
        if not has_ended and self._seconds_to_redraw > 0:
            return
        start, self._seconds_to_redraw = time.monotonic(), REDRAW_AFTER_SECONDS
        if has_ended:
            _live.remove(self)
        request = self._request | {"recordings": [self._recordings[-1].path]}
        content = core.ask_for_text("plot", request, quiet=True)
        self._replace_picture(picture_of_widget(content, hides_idle=False))
        took = time.monotonic() - start
        self._seconds_to_redraw = max(REDRAW_AFTER_SECONDS, REDRAW_AFTER_DRAWINGS * took)


_live: list[LivePlot] = []
_outdated: set[CellExplorer] = set()


def redraw_pictures(cell_seconds: float) -> None:
    """Call between cells, so that the drawing counts for none."""
    while _outdated:
        _outdated.pop().redraw_picture()
    for plot in list(_live):
        plot.redraw_picture(cell_seconds)
