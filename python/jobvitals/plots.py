"""The four ways to plot: interactive, direct, live, and to a file."""

from __future__ import annotations

import json
from dataclasses import dataclass

from jobvitals import core, output
from jobvitals.cells import CellRange
from jobvitals.messages import Error, warn
from jobvitals.session import Session

WHOLE_RECORDING_SECONDS = 1e12
LIVE_DEFAULTS = (2.0, 120.0)  # the interval and the window, in seconds
LIVE_METRICS = ["cpu_summary", "memory", "gpu_util_summary", "gpu_mem_summary"]


@dataclass
class Plot:
    session: Session
    metrics: list[str] | None
    span: CellRange | None
    level: str
    hides_idle: bool

    def request(self, **changes: object) -> core.Json:
        return self.session.request(self.span) | {
            "levels": [self.level],
            "metrics": ",".join(self.metrics) if self.metrics else None,
            "hide_idle": self.hides_idle,
            "window_seconds": 0 if self.span else WHOLE_RECORDING_SECONDS,
            **changes,
        }

    def choose_span(self) -> None:
        """As in JUmPER: from the newest cell that lasted an interval. Without cells, everything."""
        cells = self.session.cells
        if self.span:
            self.span = cells.check(self.span)
        elif cells:
            interval, times = self.session.interval, self.session.times
            long = [
                cell.index
                for cell in cells
                if cell.has_code
                and min(cell.end_time, times["stop_time"])
                - max(cell.start_time, times["start_time"])
                >= interval
            ]
            self.span = (long[-1] if long else cells.span[0], cells.span[1])
        else:
            self.hides_idle = False

    def fetch(self) -> core.Json:
        """The level, as web/src/model.ts describes it."""
        level = parse_first_level(core.ask_for_text("plot", self.request()))
        if not level["rows"]["ends"]:
            raise Error("those cells have no samples; choose others with --cell")
        drawn = {panel["key"] for panel in level["panels"]}
        empty = [key for key in level["chosen"] if key not in drawn]
        named = [key for key in empty if key in (self.metrics or [])]
        is_of_node = self.level != "system" and not all(key.startswith("gpu") for key in empty)
        hint = "; try --level system" if is_of_node else ""
        if not drawn:
            raise Error(f"the {self.level} level has no data for {', '.join(empty)}{hint}")
        if named:
            warn(f"the {self.level} level has no data for {', '.join(named)}{hint}")
        return level


def parse_first_level(answer: str) -> core.Json:
    level: core.Json = json.loads(answer)["levels"][0]
    lines = [line for panel in level["panels"] for line in panel["lines"]]
    for line in lines:
        if "same_as" in line:
            line.update(lines[line["same_as"]] | line)
    return level


def picture_of_widget(content: str, hides_idle: bool) -> output.Output:
    """The panels that a widget with this content shows at first."""
    from jobvitals import figure, figure_files

    level = parse_first_level(content)
    chosen = [panel for panel in level["panels"] if panel["key"] in level["chosen"]]
    level["panels"] = chosen[: figure.MAX_PANELS]
    if not (chosen and level["rows"]["ends"]):
        return {"text/plain": "[jobvitals] There were no samples to plot."}, {}
    drawing = figure.draw(level, hides_idle)
    return figure_files.as_picture(drawing, figure_files.list_titles(level))


def draw_direct(plot: Plot, jpeg: str | None, pickle: str | None) -> None:
    from jobvitals import figure, figure_files

    if not (jpeg or pickle or output.in_notebook()):
        raise Error("there is no notebook to draw in; give --save-jpeg FILE or --pickle FILE")
    level = plot.fetch()
    drawing = figure.draw(level, plot.hides_idle)
    if output.in_notebook():
        output.show(*figure_files.as_picture(drawing, figure_files.list_titles(level)))
    if jpeg:
        figure_files.save_jpeg(drawing, jpeg)
    if pickle:
        figure_files.save_pickle(plot, level, pickle)
