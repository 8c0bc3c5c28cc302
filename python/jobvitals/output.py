"""Shows things where the user is: in a notebook, or as text."""

from __future__ import annotations

import html
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

ABSENT = "-"
Rows = Sequence[Sequence[str]]
# A bundle and its metadata.
Output = tuple[dict[str, Any], dict[str, Any]]
# Puts a bundle and its metadata in the place of an earlier output.
Place = Callable[[dict[str, Any], dict[str, Any] | None], None]

_vacant: list[Place] = []


def find_kernel() -> Any:
    ipython = sys.modules.get("IPython")
    return getattr(ipython and ipython.get_ipython(), "kernel", None)


def in_notebook() -> bool:
    return find_kernel() is not None


@contextmanager
def filling(places: list[Place]) -> Iterator[None]:
    """What the block shows goes to these places first. Each that is filled leaves the list."""
    global _vacant
    _vacant = places
    try:
        yield
    finally:
        _vacant = []


def show(
    bundle: dict[str, Any], metadata: dict[str, Any] | None = None, name: str | None = None
) -> None:
    """An output that has a name can be updated."""
    if _vacant and not name:
        _vacant.pop(0)(bundle, metadata)
    elif in_notebook():
        from IPython.display import display

        display(bundle, raw=True, metadata=metadata, display_id=name)
    else:
        print(bundle["text/plain"])


def update(name: str, bundle: dict[str, Any], metadata: dict[str, Any]) -> None:
    from IPython.display import update_display

    update_display(bundle, raw=True, metadata=metadata, display_id=name)


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text.replace("\r\n", "\n"))


def as_code(text: str) -> str:
    """MathJax leaves what is in <code> alone."""
    style = "white-space:pre-wrap;background:none;padding:0"
    return f'<code style="{style}">{html.escape(printable(text))}</code>'


def amount(value: float | None) -> str:
    if value is None or value != value:
        return ABSENT
    return (
        f"{value:.0f}"
        if abs(value) >= 100
        else f"{float(f'{value:.3g}'):.6f}".rstrip("0").rstrip(".")
    )


def seconds(value: float | None) -> str:
    if value is None or value != value:
        return ABSENT
    return f"{amount(round(value * 1000, 1))} ms" if value < 1 else f"{amount(value)} s"


def size(value: float | None) -> str:
    if value is None or value != value:
        return ABSENT
    power = min(max(int(value).bit_length() - 1, 0) // 10, 4)
    return f"{amount(value / 1024**power)} {['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}"


def text_table(rows: Rows, left: int) -> str:
    """The first row is the heading. The column `left` holds words, and the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            field.ljust(width) if at == left else field.rjust(width)
            for at, (field, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )
    return printable("\n".join(line.rstrip() for line in lines))


def html_table(rows: Rows, left: int) -> str:
    """Likewise, for fields that are HTML already."""

    def line(row: Sequence[str], tag: str) -> str:
        styles = ["text-align:right;white-space:nowrap"] * len(row)
        styles[left] = "text-align:left"
        fields = (
            f'<{tag} style="{style}">{field}</{tag}>'
            for field, style in zip(row, styles, strict=True)
        )
        return f"<tr>{''.join(fields)}</tr>"

    body = "".join(line(row, "td") for row in rows[1:])
    head = line(rows[0], "th")
    return f'<table style="margin:4px 0"><thead>{head}</thead><tbody>{body}</tbody></table>'
