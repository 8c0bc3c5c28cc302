"""Finds the recording of a kernel that died in a cell."""

from __future__ import annotations

import shlex
import time
from pathlib import Path

from jobvitals import output, store
from jobvitals.messages import Error, naming_os_errors, say
from jobvitals.session import Session

SEARCHED_RECORDINGS = 50


def _has_died(session: Session) -> bool:
    return bool(session.cells) and session.cells.finished[-1].is_unfinished


def _open_if_died(path: Path) -> Session | None:
    try:
        session = Session.of_file(path)
    except Error:
        return None
    return session if _has_died(session) else None


def prepare_to_replace(path: Path) -> None:
    """Running a notebook again must not destroy the record of why it died, nor any other file."""
    if path.is_file() and not path.stat().st_size:
        return
    try:
        session = Session.of_file(path)
    except Error:
        raise Error(f"{path} is there and is no recording; use another name") from None
    if store.is_being_written(path):
        raise Error(f"another jobvitals is recording to {path}")
    if _has_died(session):
        kept = path.with_stem(time.strftime(f"{path.stem.replace('%', '%%')}-died-%Y%m%d-%H%M%S"))
        with naming_os_errors(f"rename {path}"):
            path.rename(kept)
        say(f"{path.name} was of a kernel that died, and is kept as {kept}")


def find_last_crash() -> Session:
    for path, _ in store.newest_first()[:SEARCHED_RECORDINGS]:
        if not store.is_being_written(path) and (session := _open_if_died(path.resolve())):
            return session
    raise Error(f"no recording in {store.folder()} is of a kernel that died in a cell")


def describe_crash(session: Session) -> str:
    cell = session.cells.finished[-1]
    summary = session.recordings[-1].summary()
    was_oom = summary["out_of_memory"]
    when = time.strftime(
        "%Y-%m-%d %H:%M:%S", time.localtime(cell.wallclock_start_time + cell.duration)
    )
    peak = session.use((cell.index, cell.index))["memory_peak_bytes"]
    text = f"At {when} a kernel {'ran out of memory' if was_oom else 'died'} in cell {cell.index}"
    held = f", holding at least {output.size(peak)} of {output.size(summary['memory_limit_bytes'])}"
    others = (
        " Its cgroup had an out-of-memory kill." if summary["oom_kills"] and not was_oom else ""
    )
    return f"{text}{held if peak else ''}.{others}"


def mention_last_crash() -> None:
    for session in filter(None, map(_open_if_died, store.take_abandoned())):
        name = shlex.quote(str(session.recordings[0].name))
        say(f"{describe_crash(session)} See it with: %perfmonitor_recover {name}")
