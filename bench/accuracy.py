"""What each monitor makes of work whose true cost is known, as a share of the truth."""

import argparse
import collections
import itertools
import json
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import peers
from harness import JOBVITALS, WORKLOAD, Words, is_apart, move_apart, spread, started

GIB = 2**30
# The workload's words, and its peak; without one, it prints its CPU time.
CASES = {
    "CPU: 800 children of 5 ms, waited for": ("waited-children 800 0.005", None),
    "CPU: the same, from threads": ("children-of-threads 400 0.005", None),
    "CPU: the same, orphaned": ("orphans 800 0.005", None),
    "Memory: 8 forks that share 1 GiB": ("forks-sharing 1024 4", GIB),
    "Memory: 8 forks that each copy 256 MiB": ("forks-copying 256 4", 9 * GIB // 4),
    "Memory: 1 GiB held for 100 ms": ("spike 1024 1", GIB),
}
# Leaves the others time to attach, and to take a last sample.
PADDED = 'echo $$ >root; sleep 2.$((RANDOM % 10)); "$@" >truth; sleep 1.5'


class Figures(NamedTuple):
    cpu_seconds: float
    peak_bytes: float


def read_jobvitals(folder: Path) -> Figures:
    words: Words = [JOBVITALS, "summary", "--json", folder / "job.jvr"]
    summary = json.loads(subprocess.check_output(words))
    return Figures(summary["cpu_seconds"], summary["memory_peak_bytes"])


def read_time(folder: Path) -> Figures:
    user, system, kib = map(float, (folder / "time").read_text().split())
    return Figures(user + system, 1024 * kib)


def read_pidstat(folder: Path) -> Figures:
    seconds, resident = 0.0, collections.Counter[str]()
    for line in (folder / "pidstat").read_text().splitlines():
        if line.startswith("#"):
            names = line.split()[1:]
        elif line.endswith("workload"):
            row = dict(zip(names, line.split(), strict=True))
            seconds += float(row["%CPU"]) / 100
            resident[row["Time"]] += 1024 * int(row["RSS"])
    return Figures(seconds, max(resident.values(), default=0))


def area(points: list[tuple[float, float]]) -> float:
    """Each value is a mean since the point before."""
    return sum((end - start) * mean for (start, _), (end, mean) in itertools.pairwise(points))


def read_psrecord(folder: Path) -> Figures:
    lines = (folder / "psrecord.log").read_text().splitlines()[1:]
    rows = [[float(word) for word in line.split()] for line in lines]
    return Figures(
        area([(row[0], row[1] / 100) for row in rows]), 2**20 * max(row[2] for row in rows)
    )


def read_jumper(folder: Path) -> Figures:
    ready, *records = map(json.loads, (folder / "JUmPER").read_text().splitlines())
    rows = [record["sample"] for record in records]
    cores = [(row["time"], row["cpu_util_avg"] * ready["num_cpus"] / 100) for row in rows]
    return Figures(area(cores), GIB * max(row["memory"] for row in rows))


READERS = {
    "jobvitals": read_jobvitals,
    "time": read_time,
    "pidstat": read_pidstat,
    "psrecord": read_psrecord,
    "JUmPER": read_jumper,
}


def watch(folder: Path, work: list[str]) -> list[str]:
    """Gives the names of the monitors, which leave their output in the folder."""
    run: Words = [JOBVITALS, "run", "--quiet", "-o", "job.jvr", "--"]
    timed = ["time", "-f", "%U %S %M", "-o", "time", "bash", "-c", PADDED, "-"]
    with subprocess.Popen([*run, *timed, WORKLOAD, *work], cwd=folder) as job, ExitStack() as stack:
        time.sleep(0.5)
        root = int((folder / "root").read_text())
        commands = {
            "pidstat": ["env", "S_TIME_FORMAT=ISO", *peers.pidstat("-C", "workload")],
            "psrecord": peers.psrecord(root, folder / "psrecord.log"),
        } | ({"JUmPER": peers.jumper(root, "process")} if is_apart() else {})
        for name, words in commands.items():
            output = stack.enter_context((folder / name).open("wb"))
            stack.enter_context(started(*words, output=output))
        job.wait()
    return ["jobvitals", "time", *commands]


def measure(work: str, peak_bytes: int | None) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        found = {name: READERS[name](folder) for name in watch(folder, work.split())}
        truth = peak_bytes or float((folder / "truth").read_text())
    return {
        name: (figures.peak_bytes if peak_bytes else figures.cpu_seconds) / truth
        for name, figures in found.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    move_apart()
    for label, (work, peak_bytes) in CASES.items():
        rounds = [measure(work, peak_bytes) for _ in range(options.rounds)]
        print(label)
        for name in rounds[0]:
            print(f"  {name:<12}{spread([each[name] for each in rounds], '.1%')}", flush=True)


if __name__ == "__main__":
    main()
