"""The size and speed of a day's report, beside `plot` and an empty page in the same run."""

import random
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import jvr
from harness import JOBVITALS
from playwright.sync_api import Browser, sync_playwright

DAY_SECONDS = 86400
ROUNDS = 5
AFTER_THE_NEXT_FRAME = (
    "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
)


def write_day(path: Path, cores: int, gpus: int) -> None:
    """Every value is noise, which is the worst case for the size."""
    level = {"level": "process"}
    counters = [jvr.series("job_core_seconds_total", 1e-3, cpu=n, **level) for n in range(cores)]
    counters += [jvr.series("job_cpu_seconds_total", 1e-3 * cores, **level)]
    counters += [jvr.series(f"job_io_{way}_bytes_total", 1e5, **level) for way in ("read", "write")]
    gauges = [jvr.series("job_memory_bytes", 1e7, **level)]
    for name, scale in {"gpu_utilization_ratio": 1e-3, "gpu_memory_used_bytes": 1e7}.items():
        gauges += [jvr.series(name, scale, uuid=f"GPU-{n}") for n in range(gpus)]
    meta = {
        "interval_seconds": 1,
        "levels": {"process": {"cpu_limit": cores}},
        "gpus": [
            {"index": n, "uuid": f"GPU-{n}", "name": "GPU", "job_position": n} for n in range(gpus)
        ],
    }

    def samples() -> Iterator[tuple[int, list[int]]]:
        totals = [0] * len(counters)
        for second in range(DAY_SECONDS + 1):
            totals = [total + int(1000 * random.random()) for total in totals]
            yield second, totals + [int(1000 * random.random()) for _ in gauges]

    jvr.write(path, meta, counters + gauges, samples())


def seconds_to_run(*words: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run([JOBVITALS, *words], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def seconds_to_draw(browser: Browser, path: Path) -> float:
    page = browser.new_page()
    page.goto(path.as_uri())
    milliseconds: float = page.evaluate(AFTER_THE_NEXT_FRAME)
    page.close()
    return milliseconds / 1000


def measure(browser: Browser, folder: Path, cores: int, gpus: int) -> None:
    day, page, empty = (folder / name for name in ("day.jvr", "day.html", "empty.html"))
    write_day(day, cores, gpus)
    empty.write_text("<!doctype html>")
    rounds = [
        (
            seconds_to_run("summary", day),
            seconds_to_run("report", "-o", page, day),
            seconds_to_run("plot", "-o", folder / "day.png", day),
            seconds_to_draw(browser, page),
            seconds_to_draw(browser, empty),
        )
        for _ in range(ROUNDS)
    ]
    summed, written, plotted, drawn, blank = map(statistics.median, zip(*rounds, strict=True))
    megabytes = page.stat().st_size / 1e6
    print(
        f"{cores} cores, {gpus} GPUs: summary in {summed:.2f} s; report of {megabytes:.1f} MB, "
        f"written in {written:.2f} s, {written / plotted:.2f} times `plot`; "
        f"drawn in {drawn:.2f} s, {drawn / blank:.1f} times an empty page. "
        f"Goals 5 MB and 1 s to draw: {'met' if megabytes <= 5 and drawn <= 1 else 'MISSED'}",
        flush=True,
    )


def main() -> None:
    print("\nThe report of 24 hours at 1 s")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for cores, gpus in [(8, 0), (128, 8)]:
            measure(browser, Path(folder), cores, gpus)


if __name__ == "__main__":
    main()
