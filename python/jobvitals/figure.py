"""Draws the C program's panels with matplotlib."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from jobvitals.core import Json
from jobvitals.messages import Error

PANEL_INCHES = (5.6, 2.5)
MAX_PANELS = 64
LIMIT_COLOR = "#bd2c2c"
SHADE_COLOR = "#3d6fb4"
NARROWEST_LABELLED_SHARE = 0.02
LEGEND_LETTERS = 48

Points = NDArray[numpy.float64]


@contextmanager
def style() -> Iterator[None]:
    """Titles are users' text, so a $ in them is no formula."""
    settings: Any = {"text.parse_math": False, "text.usetex": False, "font.size": 9}
    # The picture is white, on which the letters of a user's dark style would not show.
    usual = matplotlib.rcParamsDefault
    settings |= {key: usual[key] for key in usual if key.endswith("color")}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def points(rows: Json, line: Json, key: str = "values") -> tuple[Points, Points]:
    """Two for each row, and one of NaN before it where it follows a gap."""
    times: list[float] = []
    values: list[float | None] = []
    for row, (end, value) in enumerate(zip(rows["ends"], line[key], strict=True)):
        start = rows["starts"].get(str(row))
        if start is not None:
            times += [start, start, end]
            values += [None, value, value]
        else:
            before = line[key][row - 1]
            times += [rows["ends"][row - 1], end]
            values += [value if line["steps"] or None in (before, value) else before, value]
    return numpy.array(times, dtype=float), numpy.array(values, dtype=float)


def _draw_curves(axes: Axes, level: Json, panel: Json) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = []
    for line in panel["lines"]:
        times, values = points(level["rows"], line)
        look = {"color": line["color"], "linewidth": 0.7 * line["width"], "linestyle": line["dash"]}
        entries.append((axes.plot(times, values, label=line["label"], **look)[0], line["label"]))
        if "lows" in line:
            least, most = (points(level["rows"], line, key)[1] for key in ("lows", "highs"))
            axes.fill_between(times, least, most, color=line["color"], alpha=0.2, linewidth=0)
    return entries


def _draw_areas(axes: Axes, level: Json, panel: Json) -> list[tuple[Artist, str]]:
    """A line with no value lies on the one below, which keeps a floor under those above it."""
    drawn = [points(level["rows"], line) for line in panel["lines"]]
    times, heights = drawn[0][0], numpy.array([values for _, values in drawn])
    floor = numpy.where(numpy.isnan(heights).all(axis=0), numpy.nan, 0)
    entries: list[tuple[Artist, str]] = []
    for line, height in zip(panel["lines"], numpy.nan_to_num(heights), strict=True):
        look = {"color": line["color"], "linewidth": 0, "label": line["label"]}
        entries.append((axes.fill_between(times, floor, floor + height, **look), line["label"]))
        floor = floor + height
    axes.set_axisbelow(True)
    return entries


def _draw_lines(axes: Axes, level: Json, panel: Json) -> None:
    entries = (_draw_areas if panel["stacks_lines"] else _draw_curves)(axes, level, panel)
    if panel["limit"] is not None:
        limit = axes.axhline(panel["limit"], color=LIMIT_COLOR, linestyle="dashed", linewidth=1)
        entries.append((limit, panel["limit_label"]))
    margin = (panel["y_max"] - panel["y_min"]) * 0.015
    axes.set(ylim=(panel["y_min"] - margin, panel["y_max"] + margin), ylabel=panel["unit"])
    if panel["y_max"] >= 1e4:
        axes.yaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid(axis="y", color="#e9ecf1")
    axes.legend(
        [artist for artist, _ in entries],
        [f" {label}" for _, label in entries],  # it would skip one that starts with _
        loc="upper left",
        bbox_to_anchor=(-0.02, 0),
        bbox_transform=axes.transAxes + ScaledTranslation(0, -0.38, axes.figure.dpi_scale_trans),
        ncols=4 if sum(len(label) for _, label in entries[:4]) < LEGEND_LETTERS else 2,
        frameon=False,
        handletextpad=0.3,
        columnspacing=1.2,
    )


def _draw_heat_map(axes: Axes, level: Json, panel: Json) -> None:
    lines = [line | {"steps": True} for line in panel["lines"]]
    times = points(level["rows"], lines[0])[0]
    heat = numpy.array([points(level["rows"], line)[1] for line in lines])
    # The stretch up to each point has that point's value, unless it is the first after a gap.
    heat = numpy.where(numpy.isnan(heat[:, :-1]), numpy.nan, heat[:, 1:])
    devices = numpy.arange(len(lines) + 1) - 0.5
    mesh = axes.pcolormesh(
        times, devices, heat, cmap="Blues", vmin=panel["y_min"], vmax=panel["y_max"]
    )
    axes.figure.colorbar(mesh, ax=axes, label=panel["unit"], pad=0.02)
    labelled = range(0, len(lines), math.ceil(len(lines) / 7))
    axes.set_yticks(labelled, [panel["lines"][device]["label"] for device in labelled])


def _shade_cells(axes: Axes, bands: list[Json], left: float, right: float, is_shaded: bool) -> None:
    for first, alpha in enumerate((0.14, 0.05) if is_shaded else ()):
        spans = [(b["from_seconds"], b["to_seconds"] - b["from_seconds"]) for b in bands[first::2]]
        look = {"color": SHADE_COLOR, "alpha": alpha, "linewidth": 0, "zorder": 0}
        axes.broken_barh(spans, (0, 1), transform=axes.get_xaxis_transform(), **look)  # type: ignore[arg-type]
    for band in bands:
        start, end = max(band["from_seconds"], left), band["to_seconds"]
        share = (end - start) / (right - left) / NARROWEST_LABELLED_SHARE
        if share >= len(str(band["cell"])):
            name = f"Cell {band['cell']}" if share > 5 else str(band["cell"])
            axes.text(
                (start + end) / 2,
                1.01,
                name,
                transform=axes.get_xaxis_transform(),
                ha="center",
                va="bottom",
                fontsize=8,
                color="#566273",
            )


def draw(level: Json, hides_idle: bool, figure: Figure | None = None) -> Figure:
    panels, length = level["panels"], max(level["rows"]["ends"][-1], 1e-3)
    start = min(level["from_seconds"] or 0, length - 1e-3)
    if len(panels) > MAX_PANELS:
        raise Error(f"one picture can have {MAX_PANELS} panels, not {len(panels)}")
    across = min(len(panels), 2)
    down = math.ceil(len(panels) / across)
    with style():
        figure = figure or Figure()
        figure.set_size_inches(PANEL_INCHES[0] * max(across, 1.5), PANEL_INCHES[1] * max(down, 1.2))
        figure.set_layout_engine("constrained")
        for position, panel in enumerate(panels, 1):
            axes = figure.add_subplot(down, across, position)
            (_draw_heat_map if panel["heat_map"] else _draw_lines)(axes, level, panel)
            _shade_cells(axes, level["bands"], start, length, not panel["heat_map"])
            axes.set_title(
                f"{panel['title']} ({level['name']})", loc="left", pad=14, weight="bold", size=10
            )
            axes.set(xlim=(start, length), xlabel="Seconds in cells" if hides_idle else "Seconds")
            axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
            axes.spines[["top", "right"]].set_visible(False)
    return figure
