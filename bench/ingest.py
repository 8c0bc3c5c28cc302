"""Loads simulated nodes into both ClickHouse engines through the real writer: how fast it goes, and
how much room it takes."""

import argparse
import os
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import clickhouse
from harness import JOBVITALS, WORKLOAD
from simulated_nodes import Model, load

ENGINES: dict[str, Any] = {"18.16": clickhouse.Server, "chdb": clickhouse.Chdb}
START = 20834 * 86400 + 3600
# Bursts of computing, writing and allocating, with pauses between them.
WORK = """while :; do "$0" burn 0.$((RANDOM % 10)); "$0" hold $((RANDOM % 400 + 1)) 1
dd if=/dev/urandom of=file bs=64k count=$((RANDOM % 99)) conv=fsync status=none; done"""


def record(folder: Path, seconds: int) -> Path:
    limit = ("timeout", str(seconds))
    work = subprocess.Popen(
        [*limit, "bash", "-c", WORK, WORKLOAD],
        cwd=folder,
        stdout=subprocess.DEVNULL,
    )
    words = ("agent", "--dir", str(folder), "--host", "real", "--jobs", "")
    subprocess.run([*limit, JOBVITALS, *words], check=False)
    work.wait()
    return next(folder.glob("real/node-*.jvr"))


def cpu_seconds(server: int) -> tuple[float, float]:
    """Of the writers that have ended, and of the server."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    fields = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()
    ticks = int(fields[11]) + int(fields[12])
    return usage.ru_utime + usage.ru_stime, ticks / os.sysconf("SC_CLK_TCK")


def merged_bytes(database: Any, table: str) -> int:
    """OPTIMIZE does nothing while a merge of the server's own is running."""
    parts = f"FROM system.parts WHERE database = '{database.name}' AND table = '{table}' AND active"
    while database.value(f"SELECT count() > uniqExact(partition) {parts}"):
        database.query(f"OPTIMIZE TABLE {table} FINAL")
        time.sleep(0.2)
    return int(database.value(f"SELECT sum(bytes_on_disk) {parts}"))


def measure(engine: Any, title: str, files: list[Path]) -> None:
    database = engine.database()
    before, start = cpu_seconds(engine.process.pid), time.monotonic()
    load(database.flags, files)
    wall = time.monotonic() - start
    writers, server = (b - a for a, b in zip(before, cpu_seconds(engine.process.pid), strict=True))
    count = database.value("SELECT count() FROM samples")
    samples, rollups, coarse = (
        merged_bytes(database, table) / count for table in ("samples", "rollups", "coarse_rollups")
    )
    print(
        f"  {title}: {count:,} points, at {count / wall:,.0f} and {len(files) / wall:.1f} files"
        f" a second; CPU per point: writer {1e6 * writers / count:.2f} µs, server"
        f" {1e6 * server / count:.2f} µs; bytes per point: {samples:.2f}, {rollups:.2f} in"
        f" rollups and {coarse:.3f} in coarse ones; load {os.getloadavg()[0]:.1f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--seconds", type=int, default=60, help="of each; the default is one flush")
    parser.add_argument("--recording", type=Path, help="a node's file (default: record 2 minutes)")
    parser.add_argument("--engine", choices=ENGINES, action="append")
    parser.add_argument("--data", default="/var/tmp", help="where the servers keep their tables")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        folder = Path(name)
        recording = arguments.recording or record(folder, 120)
        model = Model(recording)
        print(f"{len(model.ids)} series a node, of which {len(model.moving)} move", flush=True)
        loads = {
            "the real recording": [recording],
            "3 nodes for an hour": model.write_fleet(folder / "long", 3, START, 3600),
            f"{arguments.nodes} nodes for {arguments.seconds} s": model.write_fleet(
                folder / "wide", arguments.nodes, START, arguments.seconds
            ),
        }
        for kind in arguments.engine or ENGINES:
            print(kind)
            with ENGINES[kind](parent=arguments.data) as engine:
                for title, files in loads.items():
                    measure(engine, title, files)
    print("Goal: 2.5 bytes per point")


if __name__ == "__main__":
    main()
