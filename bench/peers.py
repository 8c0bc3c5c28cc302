"""The commands by which other monitors watch a job once a second."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from harness import BUILD, Words, is_apart

JUMPER_SOURCE = BUILD / "python-env/jumper/jumper_extension/monitor/backends/native_c"
MOST_PIDS_OF_TOP = 20
AS_ANY_USER = {"PIP_ROOT_USER_ACTION": "ignore"}


def fetch(package: str, version: str) -> Path:
    """Gives the folder that has its modules, and its commands in bin/."""
    folder = BUILD / "references" / package
    if not (folder / "bin").exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", str(folder)]
        subprocess.run([*pip, f"{package}=={version}"], check=True, env=os.environ | AS_ANY_USER)
    return folder


@cache
def build_jumper() -> Path:
    program = BUILD / "references/jumper_collector"
    sources = sorted(JUMPER_SOURCE.rglob("*.c"))
    flags = ["-O2", "-w", f"-I{JUMPER_SOURCE}", "-lm", "-ldl"]
    subprocess.run(["cc", "-o", program, *sources, *flags], check=True)
    return program


def jumper(root: int, levels: str = "user,process,system") -> Words:
    """Its C collector alone, without the kernel's thread that parses what it prints."""
    assert is_apart(), "it would renice this user's processes"
    return [build_jumper(), "--interval", "1", "--target-pid", str(root), "--levels", levels]


def psrecord(root: int, log: Path) -> Words:
    folder = fetch("psrecord", "1.4")
    command: Words = ["env", f"PYTHONPATH={folder}", folder / "bin/psrecord", str(root)]
    return [*command, "--include-children", "--include-io", "--interval", "1", "--log", log]


def pidstat(*choice: str) -> Words:
    return ["pidstat", "-u", "-r", "-d", "-h", *choice, "1"]


def top(job: list[int]) -> Words:
    choice = [f"-p{pid}" for pid in job] if len(job) <= MOST_PIDS_OF_TOP else []
    return ["top", "-b", "-d", "1", *choice]
