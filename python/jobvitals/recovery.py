"""Finds the recording of a kernel that died in a cell."""

from __future__ import annotations

import time
from pathlib import Path

from jobvitals import output, store
from jobvitals.messages import Error, say
from jobvitals.session import Session

SEARCHED_RECORDINGS = 50


def _open_if_died(path: Path) -> Session | None:
    try:
        session = Session.of_file(path)
    except Error:
        return None
    return session if session.cells and session.cells.finished[-1].is_unfinished else None


def find_last_death() -> Session:
    for path, _ in store.newest_first()[:SEARCHED_RECORDINGS]:
        if not store.is_being_written(path) and (session := _open_if_died(path)):
            return session
    raise Error(f"no recording in {store.folder()} is of a kernel that died in a cell")


def describe_death(session: Session) -> str:
    cell = session.cells.finished[-1]
    summary = session.recordings[-1].summary()
    was_oom = any(finding["id"] == "out-of-memory" for finding in summary["findings"])
    when = time.strftime(
        "%Y-%m-%d %H:%M:%S", time.localtime(cell.wallclock_start_time + cell.duration)
    )
    peak = session.use((cell.index, cell.index))["memory_peak_bytes"]
    text = f"At {when} a kernel {'ran out of memory' if was_oom else 'died'} in cell {cell.index}"
    if peak is None:
        return f"{text}."
    return f"{text}, holding at least {output.size(peak)} of {output.size(summary['memory_limit_bytes'])}."


def mention_last_death() -> None:
    for session in filter(None, map(_open_if_died, store.take_abandoned())):
        say(
            f"{describe_death(session)} See it with: %perfmonitor_recover {session.recordings[0].name}"
        )
