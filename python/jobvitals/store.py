"""The folder of automatic recordings. They hold cells' source, so only their user may read them."""

from __future__ import annotations

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jobvitals.messages import Error, naming_os_errors, warn

KEPT_DAYS = 14
KEPT_COUNT = 200
KEPT_BYTES = 2**30
PATTERN = "notebook-*.jvr"


def folder() -> Path:
    state = os.environ.get("XDG_STATE_HOME", "")
    base = state if os.path.isabs(state) else os.path.expanduser("~/.local/state")
    return Path(base, "jobvitals", "notebooks")


def create_named(name: str) -> Path:
    path = Path(os.path.expanduser(name)).absolute()
    with naming_os_errors(f"write {name}"):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o600)
        os.close(descriptor)
        if not path.is_file():
            raise Error(f"{name} is not a plain file")
        path.chmod(0o600)
    return path


def _create_in(place: Path) -> Path:
    prefix = time.strftime("notebook-%Y%m%d-%H%M%S-")
    descriptor, name = tempfile.mkstemp(".jvr", prefix, place)
    os.close(descriptor)
    return Path(name)


def create_automatic() -> Path:
    """Compute nodes often have a read-only home, which must not prevent monitoring."""
    try:
        folder().mkdir(0o700, parents=True, exist_ok=True)
        prune()
        path = _create_in(folder())
        _flag_of(path).write_bytes(os.getcwdb())
    except OSError as error:
        with naming_os_errors("make a recording"):
            path = _create_in(Path(tempfile.gettempdir()))
        warn(f"cannot write in {folder()}: {error.strerror}; recording to {path}")
    return path


def _flag_of(path: Path) -> Path:
    """It is there until the monitor is stopped, and names the kernel's working directory."""
    return path.with_suffix(".open")


def note_stop(path: Path) -> None:
    if path.parent == folder():
        with suppress(OSError):
            _flag_of(path).unlink()


def hold(descriptor: int) -> None:
    """Keeps a finished recording from being pruned while it is open."""
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)


def _is_locked(path: Path, against: int) -> bool:
    try:
        with path.open("r+b") as file:
            fcntl.flock(file, against | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def is_being_written(path: Path) -> bool:
    return _is_locked(path, fcntl.LOCK_SH)


def newest_first() -> list[tuple[Path, os.stat_result]]:
    found = []
    for path in folder().glob(PATTERN):
        with suppress(OSError):
            found.append((path, path.stat()))
    return sorted(found, key=lambda item: -item[1].st_mtime)


def prune() -> None:
    total_bytes = 0
    for position, (path, status) in enumerate(newest_first()):
        total_bytes += status.st_size
        age_days = (time.time() - status.st_mtime) / 86400
        is_surplus = position >= KEPT_COUNT or (position > 0 and total_bytes > KEPT_BYTES)
        # Locks may not reach other nodes, but a recording in use there is fresh.
        is_due = age_days > KEPT_DAYS or (is_surplus and age_days > 1 / 24)
        if is_due and not _is_locked(path, fcntl.LOCK_EX):
            path.unlink(missing_ok=True)
            note_stop(path)


def take_abandoned() -> Iterator[Path]:
    """The recordings of kernels that ended in this directory without stopping, each only once."""
    with suppress(OSError):
        for flag in sorted(folder().glob("notebook-*.open"), reverse=True):
            path = flag.with_suffix(".jvr")
            if flag.read_bytes() != os.getcwdb() or not path.exists():
                continue
            if path.stat().st_size and not is_being_written(path):
                flag.unlink()
                yield path
