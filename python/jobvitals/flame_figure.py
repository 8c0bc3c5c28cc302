"""Draws a flame graph with matplotlib, for the saved notebook."""

from __future__ import annotations

import colorsys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from jobvitals import figure
from jobvitals.core import Json
from jobvitals.output import printable

WIDTH_INCHES = 11.2
ROW_INCHES = 0.2
TITLE_ROWS = 1.6
LETTERS_ACROSS = 165
MOST_ROWS = 60
NARROWEST_SHARE = 0.002
GREY = (0.85, 0.87, 0.9)
# Where a slice has each kind's counts. web/src/flame-model.ts describes the model.
COUNTS = {
    "native": ["native"],
    "python-cpu": ["running"],
    "python-wall": ["running", "waiting"],
    "mixed": ["mixed"],
    "python-gil": ["gil"],
    "python-tasks": ["tasks"],
    "memory": ["to_peak"],
}


@dataclass
class Call:
    function: int
    amount: float = 0
    callees: dict[int, Call] = field(default_factory=dict)


def _build_tree(flame: Json) -> Call:
    """The model has a node for each line, and the picture a box for each function."""
    amounts: dict[int, float] = defaultdict(float)
    for part in flame["slices"]:
        for key in COUNTS[flame["kind"]]:
            pairs = part.get(key, [])
            for node, amount in zip(pairs[::2], pairs[1::2], strict=True):
                amounts[node] += max(amount, 0)
    nodes = flame["nodes"]
    calls = [Call(nodes[0][1])]
    for parent, function, _ in nodes[1:]:
        calls.append(calls[parent].callees.setdefault(function, Call(function)))
    for node in reversed(range(len(nodes))):
        calls[node].amount += amounts[node]
        if node:
            amounts[nodes[node][0]] += amounts[node]
    return calls[0]


def _place(call: Call, left: float, row: int, whole: float) -> Iterator[tuple[Call, float, int]]:
    for callee in sorted(call.callees.values(), key=lambda callee: -callee.amount):
        if callee.amount and callee.amount >= NARROWEST_SHARE * whole and row < MOST_ROWS:
            yield callee, left, row
            yield from _place(callee, left, row + 1, whole)
        left += callee.amount / (whole or 1)


def _color(flame: Json, function: int) -> tuple[float, float, float]:
    """As in the widget: warm, but violet for native code among Python's and green for Linux's."""
    *texts, role = flame["functions"][function]
    _, file, module = (flame["strings"][text] or "" for text in texts)
    if role:
        return GREY
    hue = 245 if flame["kind"] == "mixed" and (module or not file) else 4
    hue = 130 if module == "[kernel]" else hue + zlib.crc32((file or module).encode()) % 38
    return colorsys.hls_to_rgb((hue + function % 10) / 360, 0.72, 0.88)


def draw(flame: Json, title: str) -> Figure:
    root = _build_tree(flame)
    placed = list(_place(root, 0, 0, root.amount))
    rows = 1 + max((row for *_, row in placed), default=0)
    with figure.style():
        drawing = Figure(figsize=(WIDTH_INCHES, (rows + TITLE_ROWS) * ROW_INCHES))
        axes = drawing.add_axes((0.005, 0, 0.99, 1), xlim=(0, 1), ylim=(rows, -TITLE_ROWS))
        axes.set_axis_off()
        axes.text(0, -TITLE_ROWS / 2, title, weight="bold", size=10, va="center")
        boxes = []
        for call, left, row in placed:
            right = left + call.amount / root.amount
            boxes.append([(left, row), (right, row), (right, row + 1), (left, row + 1)])
            name = printable(flame["strings"][flame["functions"][call.function][0]] or "?")
            room = int((right - left) * LETTERS_ACROSS) - 1
            if room >= 3:
                label = name if len(name) <= room else f"{name[: room - 1]}…"
                axes.text(left + 0.003, row + 0.55, label, size=8, family="monospace", va="center")
        colors = [_color(flame, call.function) for call, *_ in placed]
        axes.add_collection(
            PolyCollection(boxes, facecolors=colors, edgecolors="white", linewidths=0.6)
        )
    return drawing
