"""A whole session as a folder or a zip, in JUmPER's layout, with our recordings beside its tables.

Members are read by name and never unpacked, so a zip cannot write anywhere.
"""

from __future__ import annotations

import dataclasses
import json
import math
import os
import platform
import re
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any

from jobvitals import imported, tables
from jobvitals.core import Json
from jobvitals.messages import Error, naming_os_errors
from jobvitals.nodes import LEVELS, NodeInfo
from jobvitals.recording import Recording
from jobvitals.session import CellHistory, Session

MANIFEST = "manifest.json"
HISTORY = "cell_history.csv"
OUR_MEMBER = re.compile(rf"perf_({'|'.join(LEVELS)})\.csv|recording_\d+\.jvr")

Reader = Callable[[str], bytes | None]


def _manifest(session: Session, schemas: Json, recordings: list[str], reporter: Json) -> Json:
    node = dataclasses.asdict(session.node)
    del node["node"]
    process = {"pid": os.getpid(), "uid": os.getuid(), "slurm_job": os.environ.get("SLURM_JOB_ID")}
    return {
        "version": "1.0",
        "app": {"name": "jobvitals", "version": version("jobvitals")},
        "monitor": {
            "interval": session.interval,
            **session.times,
            **node,
            **process,
            "os": os.name,
            "python": platform.python_version(),
        },
        "levels": session.levels,
        "schemas": schemas,
        "visualizer": {
            "default_metric_subsets": ["cpu", "mem", "io"]
            + ["gpu", "gpu_all"] * bool(node["num_gpus"]),
            "figsize": [5, 3],
            "io_window": max(1, round(1 / session.interval)),
            "last_state": {},
        },
        "reporter": reporter | {"thresholds": session.use((0, 0))["thresholds"]},
        "time_origin": "perf_counter",
        "timezone": time.tzname[0],
        "recordings": recordings,
    }


def _members(session: Session, reporter: Json) -> Iterator[tuple[str, bytes]]:
    columns, recordings = {}, []
    for level in session.levels:
        samples = session.perfdata(level)
        columns[level] = list(samples.columns)
        yield f"perf_{level}.csv", tables.encode(samples, "csv")
    history = session.history()
    yield HISTORY, tables.encode(history, "csv")
    for number, recording in enumerate([] if session.tables else session.recordings, 1):
        recordings.append(f"recording_{number}.jvr")
        yield recordings[-1], Path(recording.path).read_bytes()
    other_nodes: dict[str, dict[str, str]] = {}  # by the first node's recording, and by node
    count = len(recordings)
    for first, recording in zip(recordings, session.recordings, strict=False):
        for node, other in recording.other_nodes.items():
            count += 1
            name = other_nodes.setdefault(first, {})[node] = f"recording_{count}.jvr"
            yield name, Path(other.path).read_bytes()
    schemas = {"perf": columns, "cell_history": list(history.columns)}
    manifest = _manifest(session, schemas, recordings, reporter)
    manifest |= {"other_nodes": other_nodes} if other_nodes else {}
    yield MANIFEST, json.dumps(manifest, indent=2).encode()


def write(session: Session, path: Path, reporter: Json) -> None:
    session.check_level(session.levels[0])
    if path.suffix.lower() == ".zip":
        with (
            tables.replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            for name, content in _members(session, reporter):
                archive.writestr(name, content)
        return
    with naming_os_errors(f"write in {path}"):
        path.mkdir(parents=True, exist_ok=True)
        earlier = set(filter(OUR_MEMBER.fullmatch, os.listdir(path)))
        replaces_a_session = (path / MANIFEST).exists()
        if replaces_a_session and b'"monitor"' not in (path / MANIFEST).read_bytes():
            raise Error(f"{path / MANIFEST} is not a session's; use another folder")
        for name, content in _members(session, reporter):
            mode = 0o600 if name.endswith(".jvr") else 0o666
            start = rb'.*"monitor"' if name == MANIFEST else b""
            with tables.replacing(path / name, mode, start) as file:
                file.write(content)
            earlier.discard(name)
        for name in earlier if replaces_a_session else []:
            (path / name).unlink()


def _get(owner: object, key: str, kind: Any, default: Any) -> Any:
    """Null stands for unknown, as in JUmPER's own manifests."""
    value = owner.get(key) if isinstance(owner, dict) else None
    if value is None:
        return default
    is_number = isinstance(value, int | float)
    if not isinstance(value, kind) or (
        is_number and not (0 <= value < 1e15 and math.isfinite(value))
    ):
        raise Error(f"{MANIFEST}: {key} cannot be {json.dumps(value)[:40]}")
    return value


def _get_numbers(owner: object, key: str) -> dict[str, float]:
    numbers = _get(owner, key, dict, {})
    known = (name for name in numbers if numbers[name] is not None)
    return {name: _get(numbers, name, int | float, 0) for name in known}


def _node_of(monitor: Json) -> NodeInfo:
    return NodeInfo(
        num_cpus=int(_get(monitor, "num_cpus", int | float, 0)),
        num_system_cpus=int(_get(monitor, "num_system_cpus", int | float, 0)),
        num_gpus=int(_get(monitor, "num_gpus", int | float, 0)),
        gpu_memory=_get(monitor, "gpu_memory", int | float, 0.0),
        gpu_name=_get(monitor, "gpu_name", str, ""),
        memory_limits=_get_numbers(monitor, "memory_limits"),
        cpu_handles=_get(monitor, "cpu_handles", list, []),
    )


def _read_recordings(read: Reader, names: list[object]) -> list[Recording]:
    """None at all if one is missing, since the tables have all the samples."""
    recordings = []
    for name in dict.fromkeys(map(str, names)):
        content = read(name) if OUR_MEMBER.fullmatch(name) else None
        if content is None:
            return []
        recordings.append(Recording.scratch())
        with naming_os_errors("write a temporary file"):
            Path(recordings[-1].path).write_bytes(content)
        try:
            recordings[-1].cells()
        except Error as error:
            raise Error(str(error).replace(recordings[-1].path, name)) from None
    return recordings


def _read_members(source: Path, read: Reader) -> Session:
    content = read(MANIFEST)
    if content is None:
        raise Error(f"{source} is not a session: it has no {MANIFEST}")
    manifest = tables.parse_json(MANIFEST, content)
    if not isinstance(manifest, dict) or str(manifest.get("version", 1)).split(".")[0] != "1":
        raise Error(f"{source}: {MANIFEST} is not an object of version 1")
    content = read(HISTORY)
    cells = imported.cells_of(tables.parse_history(HISTORY, content)) if content else CellHistory()
    names = _get(manifest, "recordings", list, [])
    if recordings := _read_recordings(read, names):
        for name, first in zip(dict.fromkeys(map(str, names)), recordings, strict=True):
            nodes = _get(manifest.get("other_nodes"), name, dict, {})
            others = _read_recordings(read, list(nodes.values()))
            first.other_nodes = dict(zip(nodes, others, strict=False))
        session = Session(cells)
        session.recordings = recordings
        recorded = {cell.index: cell for recording in recordings for cell in recording.cells()}
        for cell in cells:
            cell.has_failed = cell.index in recorded and recorded[cell.index].has_failed
    else:
        samples = {}
        for level in LEVELS:
            if (content := read(f"perf_{level}.csv")) is not None:
                samples[level] = tables.parse_samples(f"perf_{level}.csv", content)
        monitor = _get(manifest, "monitor", dict, {})
        interval = _get(monitor, "interval", int | float, None)
        session = imported.session_of(samples, cells, _node_of(monitor), interval)
    session.thresholds = _get_numbers(manifest.get("reporter"), "thresholds")
    return session


def _read_zip(path: Path, archive: zipfile.ZipFile) -> Session:
    """A zipped folder has its name before each member's."""
    manifests = [name for name in archive.namelist() if PurePosixPath(name).name == MANIFEST]
    prefix = min(manifests, key=len, default="").removesuffix(MANIFEST)

    def read(name: str) -> bytes | None:
        if prefix + name not in archive.namelist():
            return None
        tables.check_size(name, archive.getinfo(prefix + name).file_size)
        return archive.read(prefix + name)

    return _read_members(path, read)


def read(path: Path) -> Session:
    if path.is_dir():
        return _read_members(
            path,
            lambda name: tables.read_bytes(str(path / name)) if (path / name).exists() else None,
        )
    if path.suffix.lower() == ".jvr":
        return Session.of_file(path)
    try:
        with naming_os_errors(f"read {path}"), zipfile.ZipFile(path) as archive:
            return _read_zip(path, archive)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise Error(f"{path} is not a session's folder, .zip or .jvr: {error}") from None
