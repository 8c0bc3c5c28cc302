"""Tells the wrapper that follows a restart which kernel to wrap. It gets our connection file."""

from __future__ import annotations

import dataclasses
import json
import os
from contextlib import suppress
from pathlib import Path

from jobvitals.kernel.specs import Choice


def _path_beside(connection_file: str) -> Path:
    return Path(f"{connection_file}.jobvitals")


def leave(connection_file: str, choice: Choice) -> None:
    with suppress(OSError):
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(_path_beside(connection_file), flags, 0o600), "w") as file:
            json.dump(dataclasses.asdict(choice), file)


def take(connection_file: str) -> Choice | None:
    path = _path_beside(connection_file)
    with suppress(OSError, ValueError, TypeError):
        # The folder may be /tmp, and the note says what to run.
        if path.lstat().st_uid == os.getuid():
            text = path.read_text()
            path.unlink()
            return Choice(**json.loads(text))
    return None
