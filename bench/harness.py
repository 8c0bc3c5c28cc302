"""What the benchmarks share: starting processes, reading what they use, and printing ratios."""

import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

BUILD = Path(__file__).resolve().parents[1] / "build"
JOBVITALS = BUILD / "bin/jobvitals"
WORKLOAD = BUILD / "tests/workload"
WORK = BUILD / "bench/work"

# Monitors note their jobs as they would anywhere, but not in the history of whoever measures.
os.environ["XDG_STATE_HOME"] = str(BUILD / "bench/state")
os.environ["XDG_CACHE_HOME"] = str(BUILD / "bench/cache")

Words = Sequence[str | Path]


def cpu_us(pids: list[int]) -> float:
    """From the processes' CPU clocks, which include all their threads."""
    return sum(time.clock_gettime_ns((~pid << 3) | 2) for pid in pids) / 1e3


def resident_mib(pids: list[int]) -> float:
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGESIZE") / 2**20


def descendants(pid: int) -> list[int]:
    children = [int(n) for n in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
    return [found for child in children for found in (child, *descendants(child))]


@contextmanager
def started(*words: str | Path, output: int | IO[bytes] = subprocess.DEVNULL) -> Iterator[int]:
    process = subprocess.Popen(words, stdout=output, start_new_session=True)
    try:
        yield process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def move_apart() -> None:
    """Starts this script again in a PID namespace of its own, if it may. There top sees only the
    benchmark, and JUmPER, which renices all of its user's processes, can reach nothing else."""
    if is_apart():
        return
    user = [] if os.geteuid() == 0 else ["--map-current-user"]
    unshare = ["unshare", *user, "--pid", "--mount-proc", "--kill-child"]
    if subprocess.run([*unshare, "true"], check=False).returncode == 0:
        # The shell stays as the first process, and waits for orphans.
        shell = ["bash", "-c", 'BENCH_APART=1 "$@"; exit', "-"]
        os.execvp("unshare", [*unshare, *shell, sys.executable, *sys.argv])
    print("JUmPER is left out, since it needs a PID namespace of its own.")


def is_apart() -> bool:
    return "BENCH_APART" in os.environ and os.getppid() == 1


def spread(values: Sequence[float], form: str = ".3g") -> str:
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def verdict(figure: float, goal: float) -> str:
    return f"goal {goal:.3g}: {'met' if figure <= goal else 'MISSED'}"
