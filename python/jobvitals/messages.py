"""What the user is told."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Error(Exception):
    """Something that the user can put right. Its text names the cause."""


def say(text: str) -> None:
    print(f"[jobvitals] {text}")


def warn(text: str) -> None:
    print(f"[jobvitals] {text.removeprefix('jobvitals: ')}", file=sys.stderr)


@contextmanager
def naming_os_errors(doing: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Error(f"cannot {doing}: {error.strerror or error}") from error


def only_warns(function: Callable[Arguments, Result]) -> Callable[Arguments, Result | None]:
    """Trouble with the monitor must not stop a notebook."""

    @functools.wraps(function)
    def guarded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result | None:
        try:
            return function(*args, **kwargs)
        except Error as error:
            warn(str(error))
            return None

    return guarded
