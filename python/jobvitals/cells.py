"""The cells that have run, numbered from 0."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from jobvitals.core import Json
from jobvitals.messages import Error

CellRange = tuple[int, int]

# So that a message to the sampler fits in one packet, however it is escaped.
RECORDED_SOURCE_BYTES = 20000
RECORDED_MAGICS = 20
RECORDED_MAGIC_LETTERS = 200

SHARES = (
    "computing",
    "system",
    "spinning",
    "storage",
    "network",
    "locks",
    "core_taken",
    "no_work",
    "unknown",
)
FIGURES = (
    "cpu_seconds",
    "memory_peak_bytes",
    "io_read_bytes",
    "io_write_bytes",
    *(f"time_split_{share}" for share in SHARES),
)


@dataclass(slots=True)
class Cell:
    index: int
    source: str
    magics: list[str]
    start_time: float = field(default_factory=time.perf_counter)
    end_time: float = 0
    wallclock_start_time: float = field(default_factory=time.time)
    prompt: int | None = None  # the n of `In [n]`, once it has ended
    has_failed: bool = False
    is_unfinished: bool = False
    imported_figures: Json | None = None
    has_other_code: bool | None = None  # said by a wrapper kernel, whose cells are not IPython's

    @property
    def duration(self) -> float:
        return self.end_time - self.start_time

    @property
    def name(self) -> str:
        return f"Cell {self.index}" + ("" if self.prompt is None else f" (In [{self.prompt}])")

    def ends_with(self, magic: str) -> bool:
        """Whether it runs code, and after that only magics, among them this one."""
        lines = self.source.splitlines()
        is_call = re.compile(rf"%{magic}\b").match
        first = next((at for at, line in enumerate(lines) if is_call(line.strip())), None)
        return self.has_code and first is not None and is_only_magics("\n".join(lines[first:]))

    @property
    def has_code(self) -> bool:
        if self.has_other_code is not None:
            return self.has_other_code
        return not is_only_magics(self.source)

    @property
    def headline(self) -> str:
        return next(filter(None, map(str.strip, self.source.splitlines())), "")

    def describe_start(self) -> Json:
        source = self.source.encode(errors="replace")[:RECORDED_SOURCE_BYTES]
        magics = [magic[:RECORDED_MAGIC_LETTERS] for magic in self.magics[:RECORDED_MAGICS]]
        return {
            "index": self.index,
            "source": source.decode(errors="ignore").replace("\0", "?"),
            "magics": [magic.replace("\0", "?") for magic in magics],
        }


def is_only_magics(source: str) -> bool:
    """`%time f()` and the like run code, so they do not count."""
    lines = filter(None, map(str.strip, source.splitlines()))
    return all(re.match(r"#|%(?!(time|timeit|run|prun|sx|system)\b)\w", line) for line in lines)


class Cells:
    def __init__(self, cells: list[Cell] | None = None) -> None:
        self.finished = cells or []
        self.running: Cell | None = None

    def __len__(self) -> int:
        return len(self.finished)

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.finished)

    def within(self, span: CellRange) -> list[Cell]:
        return [cell for cell in self if span[0] <= cell.index <= span[1]]

    @property
    def span(self) -> CellRange:
        if not self.finished:
            raise Error("no cell has finished yet")
        return self.finished[0].index, self.finished[-1].index

    def check(self, given: tuple[int | None, int | None]) -> CellRange:
        first, last = self.span
        span = (given[0] or 0, last if given[1] is None else given[1])
        if not (0 <= span[0] <= span[1] <= last and self.within(span)):
            asked = span[0] if span[0] == span[1] else f"{span[0]}:{span[1]}"
            raise Error(f"there is no cell {asked}; the cells are {first} to {last}")
        return span

    def parse(self, text: str) -> CellRange:
        match = re.fullmatch(r"(\d{1,9})|(\d{0,9}):(\d{0,9})", text.strip(), re.ASCII)
        if not match:
            raise Error(f'"{text}" is not a cell or a range of cells, such as 5, 2:8, :5 or 3:')
        only, first, last = match.groups()
        return self.check((int(only or first or 0), int(only or last or self.span[1])))
