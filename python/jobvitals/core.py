"""Runs the C program, which takes every measurement and works out every figure."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jobvitals.messages import Error, naming_os_errors, warn

Json = dict[str, Any]

PROGRAM = Path(__file__).parent / "bin" / "jobvitals"


def working_directory() -> str:
    """Unlike os.getcwd(), it has an answer for one that has been deleted."""
    return os.readlink("/proc/self/cwd")


def expanded(name: str | os.PathLike[str]) -> Path:
    return Path(os.path.expanduser(name))


def absolute(name: str | os.PathLike[str]) -> Path:
    return Path(working_directory(), expanded(name))


def run(*words: str, given: bytes = b"", quiet: bool = False) -> bytes:
    with naming_os_errors(f"run {PROGRAM}"):
        done = subprocess.run([PROGRAM, *words], input=given, capture_output=True)
    messages = done.stderr.decode(errors="replace").splitlines()
    if done.returncode or not done.stdout:
        cause = messages[0] if messages else f"{words[0]} ended with status {done.returncode}"
        raise Error(cause.removeprefix("jobvitals: "))
    for message in [] if quiet else messages:
        warn(message)
    return done.stdout


def encode(request: Mapping[str, object]) -> bytes:
    return json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n"


def ask_for_text(kind: str, request: Mapping[str, object], quiet: bool = False) -> str:
    return run("notebook", kind, given=encode(request), quiet=quiet).decode()


def ask(kind: str, /, **request: object) -> Json:
    answer: Json = json.loads(ask_for_text(kind, request))
    return answer


def ask_each(kind: str, requests: list[Json]) -> list[Json]:
    """One process answers them all."""
    answers = run("notebook", kind, given=b"".join(map(encode, requests)), quiet=True)
    return list(map(json.loads, answers.splitlines()))


def start_detached(
    kind: str, style: socket.SocketKind, env: Mapping[str, str] | None = None
) -> socket.socket:
    """Starts it outside our process tree, with the socket for all its standard streams."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, style)
    with theirs, naming_os_errors(f"run {PROGRAM}"):
        words = [str(PROGRAM), "notebook", "--detach", kind]
        link = theirs.fileno()
        subprocess.run(words, stdin=link, stdout=link, stderr=link, env=env)
    return ours


def start_child(kind: str, style: socket.SocketKind, env: Mapping[str, str]) -> socket.socket:
    """Likewise, but as our child. Its own session keeps a notebook's interrupts from it."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, style)
    with theirs, naming_os_errors(f"run {PROGRAM}"):
        words, link = [str(PROGRAM), "notebook", kind], theirs.fileno()
        child = subprocess.Popen(
            words, stdin=link, stdout=link, stderr=link, env=env, start_new_session=True
        )
    threading.Thread(target=child.wait, name="jobvitals-reaper", daemon=True).start()
    return ours
