"""Completion and help for the lines that are our magics."""

from __future__ import annotations

import re

from jobvitals import arguments
from jobvitals.core import Json
from jobvitals.kernel.lines import parse_magic
from jobvitals.kernel.magics import MAGICS
from jobvitals.kernel.specs import Catalog


def _line_before(code: str, cursor: int) -> str:
    return code[:cursor].rpartition("\n")[2]


def _reply(word: str, cursor: int, choices: list[str]) -> Json:
    return {
        "status": "ok",
        "matches": sorted(choice for choice in choices if choice.startswith(word)),
        "cursor_start": cursor - len(word),
        "cursor_end": cursor,
        "metadata": {},
    }


def complete_argument(code: str, cursor: int, catalog: Catalog) -> Json | None:
    """None unless the cursor is among the arguments of one of our magics."""
    line = _line_before(code, cursor)
    magic, words = parse_magic(line), re.split(r"\s+", line.lstrip())
    if not magic or magic.name not in MAGICS or len(words) < 2:
        return None
    known = dict(MAGICS[magic.name][1])
    if "metavar" in known.get(words[-2], {}):
        return _reply(words[-1], cursor, list(known[words[-2]].get("choices", ())))
    kernels = list(catalog.all()) if magic.name == "wrap_kernel" else []
    return _reply(words[-1], cursor, kernels + [name for name in known if name.startswith("-")])


def add_magic_names(code: str, cursor: int, theirs: Json | None) -> Json:
    """Joins them to the wrapped kernel's completions, where both replace the same text."""
    word = _line_before(code, cursor).lstrip()
    ours = _reply(word, cursor, [f"%{name}" for name in MAGICS] if word else [])
    if not ours["matches"]:
        return theirs or ours
    if theirs and theirs.get("cursor_start") == ours["cursor_start"]:
        ours["matches"] = sorted({*ours["matches"], *theirs["matches"]})
    return ours


def inspect(code: str, cursor: int) -> Json | None:
    magic = parse_magic(_line_before(code, cursor) + code[cursor:].partition("\n")[0])
    if not magic or magic.name not in MAGICS:
        return None
    text = arguments.parser_of(magic.name).format_help()
    return {"status": "ok", "found": True, "data": {"text/plain": text}, "metadata": {}}
