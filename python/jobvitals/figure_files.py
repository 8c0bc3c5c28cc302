"""Where a figure goes: into the notebook, a JPEG or a pickle."""

from __future__ import annotations

import base64
import io
import math
import pickle
from pathlib import Path

from matplotlib.figure import Figure

from jobvitals import figure, output
from jobvitals.core import Json, expanded
from jobvitals.messages import say
from jobvitals.plots import Plot
from jobvitals.tables import replacing

SCREEN_DPI = 96
FILE_DPI = 144
PLOTLY_DASHES = {"solid": "solid", "dashed": "dash", "dotted": "dot"}


def as_picture(drawing: Figure, description: str) -> output.Output:
    """It needs no kernel, script or trust to be seen again."""
    picture = io.BytesIO()
    with figure.style():
        drawing.savefig(picture, format="png", dpi=FILE_DPI, facecolor="white")
    return (
        {"image/png": base64.b64encode(picture.getvalue()).decode(), "text/plain": description},
        {"image/png": {"width": round(drawing.get_figwidth() * SCREEN_DPI)}},
    )


def list_titles(level: Json) -> str:
    return "; ".join(panel["title"] for panel in level["panels"])


def _ending_in(name: str, *suffixes: str) -> Path:
    return expanded(name if name.lower().endswith(suffixes) else name + suffixes[0])


def save_jpeg(drawing: Figure, name: str) -> None:
    path = _ending_in(name, ".jpg", ".jpeg")
    with replacing(path) as file, figure.style():
        drawing.savefig(
            file, format="jpeg", dpi=FILE_DPI, facecolor="white", pil_kwargs={"quality": 92}
        )
    say(f"Saved the plot as {path}")


def _describe_for_plotly(level: Json) -> Json:
    """What plotly.graph_objects.Figure takes. It needs no plotly to make."""
    panels = level["panels"]
    traces = []
    layout: Json = {
        "grid": {"rows": len(panels), "columns": 1, "pattern": "coupled"},
        "height": 300 * len(panels),
    }
    for number, panel in enumerate(panels, 1):
        axis = str(number) if number > 1 else ""
        title = f"{panel['title']} ({panel['unit']})".replace("&", "&amp;").replace("<", "&lt;")
        layout[f"yaxis{axis}"] = {
            "title": {"text": title},
            "range": [panel["y_min"], panel["y_max"]],
        }
        for line in panel["lines"]:
            times, values = figure.points(level["rows"], line)
            traces.append(
                {
                    "type": "scatter",
                    "mode": "lines",
                    "name": line["label"].replace("&", "&amp;").replace("<", "&lt;"),
                    "x": times.tolist(),
                    "y": [None if math.isnan(y) else y for y in values.tolist()],
                    "yaxis": f"y{axis}",
                    "line": {
                        "color": line["color"],
                        "width": line["width"],
                        "dash": PLOTLY_DASHES[line["dash"]],
                    },
                }
            )
    return {"data": traces, "layout": layout}


def save_pickle(plot: Plot, level: Json, name: str) -> None:
    """With the keys that either of JUmPER's backends gives."""
    from matplotlib import pyplot

    samples = plot.session.perfdata(plot.level)
    if plot.span:
        cells = plot.session.cells.within(plot.span)
        samples = samples[samples["time"].between(cells[0].start_time, cells[-1].end_time)]
        samples = samples[samples["cell_index"].notna()] if plot.hides_idle else samples
    # Only a figure of pyplot's returns to it when unpickled, so that pyplot.show() shows it.
    with pyplot.ioff():
        drawing = figure.draw(level, plot.hides_idle, pyplot.figure())
    content = {
        "figure": drawing,
        "axes": [axes for axes in drawing.axes if axes.get_title("left")],
        "figure_dict": _describe_for_plotly(level),
        "metrics": [panel["key"] for panel in level["panels"]],
        "metric_subsets": list(dict.fromkeys(panel["subset"] for panel in level["panels"])),
        "processed_data": samples.reset_index(drop=True),
        "cell_range": plot.span,
        "level": plot.level,
        "show_idle": not plot.hides_idle,
    }
    path = _ending_in(name, ".pkl")
    try:
        with replacing(path) as file:
            pickle.dump(content, file)
    finally:
        pyplot.close(drawing)
    say(f"Saved the figure and its data as {path}")
