"""What a round of `jobvitals alert` costs for a cluster, from each store to the real Alertmanager.

Each host has 8 GPUs and two jobs, with an hour of samples. A twentieth of the jobs have idle GPUs,
which work again in the minute that is added before the second round."""

import argparse
import json
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import clickhouse
import jobs
import jvr
from alertmanager import Alertmanager
from harness import JOBVITALS, Words, cpu_us, resident_mib, verdict

STORES = {"folder": nullcontext, "old": clickhouse.Server, "new": clickhouse.Chdb}
HOUR, MINUTE, STEP = 3600, 60, 10
GPUS, JOBS_OF_HOST, IDLE_EVERY = 8, 2, 20
# The recordings end so far ahead, so that their jobs still run however long loading them takes.
AHEAD = 30 * MINUTE


def write_node(path: Path, seconds: int, start: int) -> None:
    series = []
    for gpu in range(GPUS):
        series.append(jvr.series("gpu_up", gpu=gpu, uuid=f"GPU-{gpu}"))
        series.append(
            jvr.series("gpu_ecc_errors_total", gpu=gpu, uuid=f"GPU-{gpu}", kind="uncorrected")
        )
    meta = {"mode": "node", "interval_seconds": STEP, "agent": {"version": "bench"}}
    meta["gpus"] = [{"index": gpu, "uuid": f"GPU-{gpu}"} for gpu in range(GPUS)]
    samples = ((at, [1, 0] * GPUS) for at in range(0, seconds + 1, STEP))
    jvr.write(path, meta, series, samples, end=None, epoch_us=start * 10**6)


def write_job(path: Path, seconds: int, start: int, is_idle: bool) -> None:
    def load(at: int, _: int) -> float:
        return 0 if is_idle and at <= HOUR else 0.6 + at % 37 / 100

    course = {"gpus": GPUS // JOBS_OF_HOST, "util": load, "gpu_memory": 40, "split": {}}
    course |= {"end": None, "user": "ada", "epoch_us": start * 10**6}
    jobs.write(path, seconds, STEP, **course)  # type: ignore[no-untyped-call]


def copier(path: Path) -> Callable[..., bytes]:
    """Gives the recording with other metadata, which is quicker than writing each anew."""
    meta = jvr.read_meta(path)
    head = jvr.HEADER + jvr.record(jvr.META, json.dumps(meta).encode())
    content = path.read_bytes()
    assert content.startswith(head)
    return lambda **more: (
        jvr.HEADER + jvr.record(jvr.META, json.dumps(meta | more).encode()) + content[len(head) :]
    )


def grow_cluster(folder: Path, hosts: int, start: int, seconds: int) -> list[Path]:
    model = folder / "model"
    write_node(model, seconds, start)
    node, kinds, files = copier(model), [], {}
    for is_idle in (False, True):
        write_job(model, seconds, start, is_idle)
        kinds.append(copier(model))
    for number in range(hosts * JOBS_OF_HOST):
        host = f"n{number // JOBS_OF_HOST:04}"
        slurm = {"job_id": str(number + 1), "request": {"nodes": 1}}
        files[folder / host / "node.jvr"] = node(host=host)
        job = kinds[number % IDLE_EVERY == 0]
        files[folder / host / f"job-{number + 1}.jvr"] = job(host=host, slurm=slurm)
    for path, content in files.items():
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.write(content[file.tell() :])
    return list(files)


def measure(name: str, engine: Any, folder: Path, hosts: int) -> None:
    flags = engine.database().flags if engine else ("--dir", folder)
    servers = [engine.process.pid] if engine else []
    start = int(time.time()) + AHEAD - HOUR

    def store(seconds: int) -> None:
        files = grow_cluster(folder, hosts, start, seconds)
        if engine:
            # It warns of each file that has no end yet.
            words: Words = [JOBVITALS, "push", *flags, *files]
            pushed = subprocess.run(words, capture_output=True, text=True, check=False)
            assert pushed.returncode == 0, pushed.stderr[-2000:]

    def time_round(process: Any, which: str, word: str) -> None:
        began, own, server = time.monotonic(), cpu_us([process.pid]), cpu_us(servers)
        process.send_signal(signal.SIGCONT)
        for _ in range(0, hosts * JOBS_OF_HOST, IDLE_EVERY):
            line = process.stdout.readline()
            assert line.startswith(word) and "[gpu-idle]" in line, line
        wall = time.monotonic() - began
        process.send_signal(signal.SIGSTOP)
        print(
            f"{name}, {which} round: {wall:.1f} s, {verdict(wall, MINUTE)}; CPU: alert"
            f" {(cpu_us([process.pid]) - own) / 1e6:.1f} s, server"
            f" {(cpu_us(servers) - server) / 1e6:.1f} s; {resident_mib([process.pid]):.0f} MiB;"
            f" load {os.getloadavg()[0]:.1f}",
            flush=True,
        )

    store(HOUR)
    with Alertmanager() as manager:  # type: ignore[no-untyped-call]
        words: Words = [JOBVITALS, "alert", *flags, "--alertmanager", manager.url, "--every", "3s"]
        with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
            try:
                time_round(process, "first", "Firing")
                store(HOUR + MINUTE)
                time_round(process, "second", "Resolved")
            finally:
                process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hosts", type=int, default=1000)
    parser.add_argument("--store", choices=STORES, action="append")
    arguments = parser.parse_args()
    for name in arguments.store or STORES:
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder, STORES[name]() as engine:
            measure(name, engine, Path(folder), arguments.hosts)


if __name__ == "__main__":
    main()
