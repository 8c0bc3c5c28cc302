"""What `jobvitals run` costs, beside pidstat watching the same processes at the same time."""

import argparse
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parents[1] / "build"
SETTLING_SECONDS = 2.5
LIFETIME_SECONDS = "3600"


@dataclass
class Cost:
    """Microseconds of CPU time for each sample."""

    ours: float
    pidstat: float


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
def started(*words: str | Path) -> Iterator[int]:
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        yield process.pid
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def monitored(mode: str, count: int, interval: str) -> Iterator[tuple[list[int], list[int]]]:
    """Gives the monitor's own processes, and the job's."""
    with tempfile.TemporaryDirectory() as folder:
        run = [str(BUILD / "bin/jobvitals"), "run", "-i", interval, "-o", f"{folder}/job.jvr"]
        with started(*run, BUILD / "tests/workload", mode, str(count), LIFETIME_SECONDS) as monitor:
            time.sleep(SETTLING_SECONDS)
            witness, *job = descendants(monitor)
            yield [monitor, witness], job


def measure(mode: str, count: int, samples: int) -> Cost:
    with (
        monitored(mode, count, "1") as (ours, job),
        started("pidstat", "-u", "-r", "-d", "-h", "-p", ",".join(map(str, job)), "1") as pidstat,
    ):
        time.sleep(SETTLING_SECONDS - 0.25)
        before = cpu_us(ours), cpu_us([pidstat])
        time.sleep(samples)
        return Cost((cpu_us(ours) - before[0]) / samples, (cpu_us([pidstat]) - before[1]) / samples)


def report_cpu(label: str, goal: float, costs: list[Cost]) -> None:
    ratios = [cost.ours / cost.pidstat for cost in costs]
    ratio = statistics.median(ratios)
    print(
        f"{label:<28}{statistics.median(cost.ours for cost in costs):>10.0f}"
        f"{statistics.median(cost.pidstat for cost in costs):>10.0f}"
        f"   {ratio:.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
        f"   {goal:<5}{'met' if ratio <= goal else 'MISSED'}",
        flush=True,
    )


def report_memory(seconds: int) -> None:
    with monitored("idle-processes", 1, "0.01") as (ours, _):
        first = resident_mib(ours)
        time.sleep(seconds)
        last = resident_mib(ours)
    print(
        f"\nResident with 1 process, helper included: {first:.2f} MiB, and {last:.2f} MiB "
        f"{100 * seconds} samples later. Goal 5 MiB: {'met' if last <= 5 else 'MISSED'}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--samples", type=int, default=15, help="in each round")
    options = parser.parse_args()
    print(f"{'CPU us per sample':<28}{'jobvitals':>10}{'pidstat':>10}   {'ratio (range)':<25}goal")
    for label, mode, count, goal in [
        ("1 process, idle", "idle-processes", 1, 1.5),
        ("1 process, busy", "one-busy", 1, 1.5),
        ("500 processes, 1 busy", "one-busy", 500, 0.1),
    ]:
        costs = [measure(mode, count, options.samples) for _ in range(options.rounds)]
        report_cpu(label, goal, costs)
    report_memory(options.rounds * options.samples)


if __name__ == "__main__":
    main()
