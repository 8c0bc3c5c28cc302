"""How large a real job's recording is, and how fast a day and ten days of it are read."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import points
from harness import BUILD, JOBVITALS, Words, spread, verdict
from simulated_nodes import Model

DAY_SECONDS = 86400
ROUNDS = 5
START = 20834 * DAY_SECONDS


def record(folder: Path, seconds: int) -> Path:
    """The demo's job, over and over: it shuffles, sorts and compresses."""
    job = f'while ((SECONDS < {seconds})); do "$0" --job; done'
    run: Words = [JOBVITALS, "run", "--quiet", "-o", "real.jvr", "--"]
    subprocess.run([*run, "bash", "-c", job, BUILD.parent / "scripts/demo"], cwd=folder, check=True)
    return folder / "real.jvr"


def report_size(recording: Path) -> None:
    _, series, samples = points.read(recording)
    values = sum(len(present) for *_, present in samples)
    size = recording.stat().st_size
    print(
        f"{len(samples)} samples of {len(series)} series take {size:,} bytes:"
        f" {size / values:.2f} a value, {verdict(size / values, 1.5)}",
        flush=True,
    )


def cost_of(*words: str | Path) -> tuple[float, float]:
    """Seconds, and the most MiB that were resident."""
    start = time.perf_counter()
    timed = subprocess.run(["time", "-f", "%M", *words], check=True, capture_output=True)
    return time.perf_counter() - start, int(timed.stderr.split()[-1]) / 1024


def report_speed(command: Words, goal_seconds: float, day: Path, ten_days: Path) -> None:
    rounds = [
        (
            cost_of(JOBVITALS, *command, day),
            cost_of(JOBVITALS, *command, ten_days),
            cost_of("sha256sum", day),
        )
        for _ in range(ROUNDS)
    ]
    seconds = [short[0] for short, _, _ in rounds]
    growths = [long[0] / short[0] for short, long, _ in rounds]
    most_mib = max(long[1] for _, long, _ in rounds)
    print(
        f"{command[0]}\n  a day: {spread(seconds)} s,"
        f" {spread([short[0] / peer[0] for short, _, peer in rounds])} times sha256sum;"
        f" {verdict(statistics.median(seconds), goal_seconds)}\n"
        f"  ten days: {spread(growths)} times as long, {verdict(statistics.median(growths), 10)};"
        f" {most_mib:.1f} MiB, {verdict(most_mib, 100)}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="of the real job")
    parser.add_argument("--keep", type=Path, help="where the recordings stay between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folder = options.keep or Path(scratch)
        day, ten_days = folder / "day.jvr", folder / "ten-days.jvr"
        if not ten_days.exists():
            model = Model(record(folder, options.seconds))
            model.write(day, "node", START, DAY_SECONDS)
            model.write(ten_days, "node", START, 10 * DAY_SECONDS)
        report_size(folder / "real.jvr")
        report_speed(["summary"], 0.2, day, ten_days)
        report_speed(["report", "-o", folder / "report.html"], 1, day, ten_days)


if __name__ == "__main__":
    main()
