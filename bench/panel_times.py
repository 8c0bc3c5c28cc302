"""How long the stores take for a panel: of one host over a day, and of 1,000 hosts up to 30 days.

panel_times.py [folder] [old] [new] [--keep DIR]. The last two are ClickHouse 18.16 and chdb."""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
import zlib
from pathlib import Path
from typing import Any

import clickhouse
import jvr
from harness import BUILD, JOBVITALS
from stores import Series, Store, difference

START = 20834 * 86400 + 7 * 3600
HOUR, DAY = 3600, 86400
ROUNDS = 5
CYCLE = 64
MODES = {"user": 70, "system": 8, "idle": 20, "iowait": 1, "softirq": 1}
MODES |= dict.fromkeys(("nice", "irq", "steal"), 0)
PANELS = ["gpu_utilization_score", "gpu_utilization", "network_bandwidth", "cpu_utilization"]
PANELS += ["cpu_modes", "cpu_each_core"]
HOSTS = 1000
FLEET_START = START + 5 * HOUR + DAY
MONTH = 30 * DAY


def node(cores: int, gpus: int, others: int) -> list[Series]:
    """Each `value` is the most that the series gains or holds in a second."""
    series = [
        Series("node_cpu_seconds_total", most, {"cpu": str(cpu), "mode": mode}, 0.01)
        for cpu in range(cores)
        for mode, most in MODES.items()
    ]
    series += [
        Series("node_cpu_mode_seconds_total", most * cores, {"mode": mode}, 0.01)
        for mode, most in MODES.items()
        if cores
    ]
    series += [Series(f"other_{n}" + "_total" * (n % 2), 50 ** (n % 4) - 1) for n in range(others)]
    series += [
        Series(f"node_network_{way}_bytes_total", 10**9, {"device": f"eth{n}"})
        for way in ("receive", "transmit")
        for n in range(min(others, 2))
    ]
    return series + [
        Series(name, 100, {"gpu": str(n), "uuid": f"GPU-{n:036}"}, 0.01)
        for n in range(gpus)
        for name in ("gpu_utilization_ratio", "gpu_sm_activity_ratio")
    ]


class Hour:
    """An hour of an agent's samples, made quickly: their noise repeats after each key frame."""

    def __init__(self, series: list[Series], interval: int = 1) -> None:
        self.series, self.interval = series, interval
        draws = [[random.randint(0, s.value) for s in series] for _ in range(CYCLE)]
        values, cycle = draws[-1], []
        state = [(value, True) for value in values]
        for drawn in draws:
            values = [v * s.is_counter + d for s, v, d in zip(series, values, drawn, strict=True)]
            cycle.append(difference(interval * 10**6, values, state))
        self.first = draws[-1]
        self.gains = [last - first for last, first in zip(values, self.first, strict=True)]
        self.samples = [
            jvr.record(jvr.SAMPLE, bytes([(n + 1) % 256]) + cycle[n % CYCLE]) for n in range(256)
        ]
        count = HOUR // interval // CYCLE + 1
        self.keys = [self.key(n) for n in range(count)]

    def key(self, cycles: int) -> bytes:
        values = [first + cycles * gain for first, gain in zip(self.first, self.gains, strict=True)]
        payload: bytes = difference(cycles * CYCLE * self.interval * 10**6, values, [])
        return payload

    def write(self, path: Path, host: str, start: int, job: str = "") -> None:
        plain = b"".join(series.definition() for series in self.series)
        meta = {"host": host, "mode": "node", "interval_seconds": self.interval}
        meta |= {"agent": {"continues": True}} | (
            {"mode": "run", "job": {"id": job}} if job else {}
        )
        indices = {int(each.labels["gpu"]) for each in self.series if "gpu" in each.labels}
        meta["gpus"] = [{"index": n, "uuid": f"GPU-{n:036}"} for n in sorted(indices)]
        described = jvr.record(jvr.META, json.dumps(meta).encode()) + jvr.record(
            jvr.SERIES, jvr.unsigned(0) + jvr.unsigned(len(plain)) + zlib.compress(plain)
        )
        epoch, parts = jvr.signed(start * 10**6 - 500000), [jvr.HEADER, described]
        for index in range(HOUR // self.interval + 1):
            if index:
                parts.append(self.samples[(index - 1) % 256])
            if index % CYCLE == 0:
                key = jvr.unsigned(index) + epoch + self.keys[index // CYCLE]
                parts.append(jvr.record(jvr.KEY_FRAME, key))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join([*parts, described, jvr.record(jvr.END, b"{}")]))


def write_data(folder: Path) -> None:
    if folder.joinpath("fleet").exists():
        return
    large = Hour(node(128, 8, 460))
    for hour in range(24):
        large.write(folder / f"day/node-{hour:02}.jvr", "large", START + hour * HOUR)
    # The fleet page reads no samples, so one a minute gives the same work as one a second.
    gpus = node(0, 8, 0)
    rest = [each for each in node(1, 0, 0) if "cpu" not in each.labels]
    rest += [Series(f"node_memory_Mem{kind}_bytes", 2**36) for kind in ("Total", "Available")]
    whole, copies = Hour(gpus + rest, 60), Hour(gpus, 60)
    for host in range(HOSTS):
        whole.write(folder / f"fleet/{host}.jvr", f"node{host:04}", FLEET_START)
        copies.write(folder / f"fleet/job-{host}.jvr", f"node{host:04}", FLEET_START, str(host))


def mark_stale(database: Any, hosts: str, hour: int, marks: int = 1) -> None:
    database.query(
        f"INSERT INTO stale_hours SELECT DISTINCT {hour}, host, 1, {marks} FROM hosts WHERE {hosts}"
    )


def add_month(database: Any) -> None:
    """Repeats the fleet's hour, which has 2.5 million minutes, for the 30 days before it and for
    half an hour after it. Of those 1.8 billion rows and their coarse rollups, it adds only what
    lies in the hours or days that the page reads, since the index passes over the rest. The last
    half hour is as agents leave it: stale, and in several parts."""
    ours = "host LIKE 'node%' AND ts >= " + f"{FLEET_START} AND ts < {FLEET_START + HOUR}"
    series = "metric, host, labels, job, stacked"

    def copy_minutes(shift: int, first: int, end: int) -> None:
        database.query(
            f"INSERT INTO rollups SELECT {series}, ts + {shift}, source, total, duration, least,"
            f" most, points FROM rollups WHERE {ours}"
            f" AND toMinute(ts) >= {first} AND toMinute(ts) < {end}"
        )

    def copy_coarse(span: int, shifts: range) -> None:
        hours = max(span // HOUR, 1)
        database.query(
            f"INSERT INTO coarse_rollups SELECT {span}, {series}, ts + arrayJoin({list(shifts)}),"
            f" of_board, total * {hours}, duration * {hours}, points"
            f" FROM coarse_rollups FINAL WHERE span = {min(span, HOUR)} AND {ours}"
        )

    copy_minutes(HOUR - MONTH, 0, 60)
    copy_coarse(300, range(HOUR - MONTH, HOUR - MONTH + 1))
    copy_coarse(HOUR, range(HOUR - MONTH, DAY // 2 - MONTH, HOUR))
    copy_coarse(DAY // 2, range(-MONTH, 0, DAY // 2))
    # A real day has so many rows that it ends up in one part, with a file for each column.
    if database.engine.is_modern:
        database.query("ALTER TABLE coarse_rollups MODIFY SETTING min_bytes_for_wide_part = 0")
    database.query("OPTIMIZE TABLE coarse_rollups FINAL")
    database.query(f"SYSTEM STOP MERGES {database.name}.rollups")
    for first, end in ((0, 20), (20, 28), (28, 31), (30, 32)):
        copy_minutes(HOUR, first, end)
    mark_stale(database, "host LIKE 'node%'", FLEET_START + HOUR)


def cpu_seconds(pids: list[int]) -> float:
    fields = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf("SC_CLK_TCK")


def time_once(store: Store, requests: list[Any], pids: list[int]) -> tuple[float, float]:
    """Milliseconds of wall time and of CPU time."""
    pids = [store.process.pid, *pids]
    before, start = cpu_seconds(pids), time.perf_counter()
    answers = [store.send(request) for request in requests]
    spent = 1000 * (time.perf_counter() - start), 1000 * (cpu_seconds(pids) - before)
    assert "'values'" in str(answers) and "'error'" not in str(answers), answers
    return spent


def report(name: str, words: list[Any], requests: list[Any], pids: list[int]) -> None:
    with Store(BUILD / "tests/ask_store", *words) as store:
        store.ask("left_out")
        first, *rest = (time_once(store, requests, pids) for _ in range(1 + ROUNDS))
    wall, cpu = map(statistics.median, zip(*rest, strict=True))
    print(f"| {name} | {first[0]:.0f} | {first[1]:.0f} | {wall:.0f} | {cpu:.0f} |", flush=True)


def request_for(measures: list[Any], is_score: bool, scope: dict[str, Any]) -> Any:
    """A score's range starts within a minute, so that it needs samples too."""
    exact = {"step": 0, "from": scope["from"] + 17} if is_score else {}
    return {"ask": "panel", "measures": measures, "quiet": True} | scope | exact


def measure_host(label: str, words: list[Any], pids: list[int]) -> None:
    day = {"from": START, "to": START + DAY, "step": 300, "hosts": ["large"]}
    with Store(BUILD / "tests/ask_store", *words) as store:
        panels = store.ask("library")
    every = [request_for(panels[key], key.endswith("_score"), day) for key in PANELS]
    for key, request in zip(PANELS, every, strict=True):
        report(f"{label}, one host, 24 h: {key}", words, [request], pids)
    report(f"{label}, one host, 24 h: those at once", words, [every], pids)


def measure_fleet(label: str, words: list[Any], pids: list[int]) -> None:
    hour = {"from": FLEET_START, "to": FLEET_START + HOUR, "step": 60}
    for by in ([], ["host"]):
        load = {"terms": [{"metric": "gpu_utilization_ratio"}], "across": "mean", "by": by}
        name = f"{label}, 8,000 GPUs, 1 h: {'a line for each host' if by else 'one line'}"
        report(name, words, [request_for([load], False, hour)], pids)
    now = FLEET_START + HOUR + 32 * 60
    for name, scope in (
        ("a past hour", hour),
        ("the last hour", {"from": now - HOUR, "to": now}),
        ("30 past days", {"from": FLEET_START + HOUR - MONTH, "to": FLEET_START + HOUR}),
        ("the last 30 days", {"from": now - MONTH, "to": now}),
    ):
        report(f"{label}, fleet page: {name}", words, [{"ask": "fleet"} | scope], pids)


def main() -> None:
    engines = {"old": clickhouse.Server, "new": clickhouse.Chdb}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stores", nargs="*", default=["folder", *engines])
    parser.add_argument("--keep", type=Path, help="where the recordings stay between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        folder = options.keep or Path(scratch)
        write_data(folder)
        print("| ms | First: wall | CPU | Again: wall | CPU |\n|---|---|---|---|---|")
        if "folder" in options.stores:
            measure_host("Folder", [folder / "day"], [])
        for name in (name for name in engines if name in options.stores):
            with engines[name]() as engine:
                database, files = engine.database(), sorted(folder.glob("*/*.jvr"))
                push = [JOBVITALS, "push", *database.flags, *files]
                subprocess.run(push, check=True, capture_output=True)
                version = engine.query("SELECT version()").strip()
                target = (version, [database.url, database.name], [engine.process.pid])
                # As while its agent runs, the host's last hour has no coarse rollups yet.
                mark_stale(database, "host = 'large'", START + DAY - HOUR)
                measure_host(*target)
                mark_stale(database, "host = 'large'", START + DAY - HOUR, -1)
                add_month(database)
                measure_fleet(*target)


if __name__ == "__main__":
    main()
