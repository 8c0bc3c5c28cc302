"""Tells our magics' lines in a cell from the wrapped kernel's code."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from jobvitals.kernel.magics import MAGICS

CALL = re.compile(r"\s*%(\w+)(\?*)(?:\s+(.*?))?\s*", re.DOTALL)
LOADING = re.compile(r"\s*%(?:re)?load_ext\s+(jobvitals|jumper_extension)\s*(#.*)?\s*")
HASH_IS_CODE = ("c", "c++", "c#", "f#", "rust")


@dataclass(frozen=True)
class Magic:
    name: str
    arguments: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.arguments}".strip()


def lines_of(text: str) -> list[str]:
    """Unlike `splitlines`, it does not break a string at a form feed or the like."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def parse_magic(line: str) -> Magic | None:
    if loading := LOADING.fullmatch(line):
        return Magic("load_ext", loading[1])
    call = CALL.fullmatch(line)
    if not call or call[1] not in MAGICS:
        return None
    return Magic(call[1], "--help" if call[2] else call[3] or "")


def find_magics(text: str) -> list[Magic]:
    return list(filter(None, map(parse_magic, lines_of(text))))


def blank_magics(text: str) -> str:
    """Everything else keeps its position."""
    return "".join(
        re.sub(r"[^\n]", " ", line) if parse_magic(line) else line for line in lines_of(text)
    )


def has_code(text: str, language: str) -> bool:
    """Whether it has more than our magics and comments."""
    comment = "//" if language in HASH_IS_CODE else ("#", "//")
    lines = filter(None, map(str.strip, lines_of(blank_magics(text))))
    return not all(line.startswith(comment) for line in lines)


async def split(
    text: str, language: str, is_unfinished: Callable[[str], Awaitable[bool]]
) -> tuple[list[Magic | str], str]:
    """Returns the steps, and the text after a %wrap_kernel, which is in another language."""
    steps: list[Magic | str] = []
    code, lines = "", lines_of(text)
    for at, line in enumerate(lines):
        magic = parse_magic(line)
        if magic and has_code(code, language):
            # The body of a cell magic, such as %%writefile, goes on to the end of the code.
            is_body = code.lstrip().startswith("%%") and has_code("".join(lines[at:]), language)
            if is_body or line[0].isspace() or await is_unfinished(code):
                magic = None
            else:
                steps.append(code)
        if not magic:
            code += line
            continue
        steps.append(magic)
        code = ""
        if magic.name == "wrap_kernel":
            return steps, "".join(lines[at + 1 :])
    if has_code(code, language):
        steps.append(code)
    return steps, ""
