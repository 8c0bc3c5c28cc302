"""The folder of automatic recordings. They hold cells' source, so only their user may read them."""

from __future__ import annotations

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jobvitals.core import working_directory
from jobvitals.messages import naming_os_errors, warn

KEPT_DAYS = 14
KEPT_COUNT = 200
KEPT_BYTES = 2**30
PATTERN = "notebook-*.jvr"
LOADED_IN = os.fsencode(working_directory())


def folder() -> Path:
    state = os.environ.get("XDG_STATE_HOME", "")
    base = state if os.path.isabs(state) else os.path.expanduser("~/.local/state")
    return Path(base, "jobvitals", "notebooks")


def _new_name(place: Path) -> Path:
    return place / time.strftime(f"notebook-%Y%m%d-%H%M%S-{os.urandom(4).hex()}.jvr")


def _create(path: Path) -> Path:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))
    return path


def _running_marker_of(entry: Path) -> Path:
    """A file that exists until the monitor is stopped, and names the kernel's directory."""
    return entry.with_suffix(".open")


def create_named(path: Path) -> Path | None:
    """Returns its entry in our folder: a link, by which the next kernel can find it."""
    with naming_os_errors(f"write {path}"):
        if not path.exists():
            _create(path.resolve())
        path.chmod(0o600)
    with suppress(OSError):
        folder().mkdir(0o700, parents=True, exist_ok=True)
        entry = _new_name(folder())
        entry.symlink_to(path)
        _running_marker_of(entry).write_bytes(LOADED_IN)
        return entry
    return None


def create_automatic() -> Path:
    """Compute nodes often have a read-only home, which must not prevent monitoring."""
    try:
        folder().mkdir(0o700, parents=True, exist_ok=True)
        prune()
        path = _create(_new_name(folder()))
        _running_marker_of(path).write_bytes(LOADED_IN)
    except OSError as error:
        with naming_os_errors("make a recording"):
            path = _create(_new_name(Path(tempfile.gettempdir())))
        warn(f"cannot write in {folder()}: {error.strerror}; recording to {path}")
    return path


def note_stop(entry: Path | None) -> None:
    if entry and entry.parent == folder():
        with suppress(OSError):
            _running_marker_of(entry).unlink(missing_ok=True)
            if entry.is_symlink():
                entry.unlink()


def protect_from_pruning(descriptor: int) -> None:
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
            found.append((path, path.stat() if path.exists() else path.lstat()))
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
            if flag.read_bytes() != LOADED_IN or not path.exists():
                continue
            if path.stat().st_size and not is_being_written(path):
                flag.unlink()
                yield path.resolve()
