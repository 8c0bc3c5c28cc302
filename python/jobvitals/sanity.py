"""`--check-sanity`: a short trial of the monitor."""

from __future__ import annotations

import dataclasses
import tempfile
import time

from jobvitals.messages import Error, say
from jobvitals.monitors import Monitor
from jobvitals.sampler import Options

SAMPLES = 4
INTERVAL = 0.05


def check(options: Options) -> None:
    trial = Monitor()
    with tempfile.TemporaryDirectory() as folder:
        trial.options = dataclasses.replace(options, output=f"{folder}/trial.jvr", all_nodes=False)
        trial.start(INTERVAL)
        try:
            start = time.thread_time()
            while time.thread_time() < start + SAMPLES * INTERVAL:
                pass
        finally:
            trial.stop()
        summary = trial.nodes.recordings[0].summary()
    checks = {
        f"fewer than {SAMPLES} samples": summary["samples"] >= SAMPLES,
        "too little CPU time": (summary["cpu_seconds"] or 0) >= 0.9 * SAMPLES * INTERVAL,
        "no memory": summary["memory_peak_bytes"],
        "no I/O counters": summary["io_write_bytes"] is not None,
    }
    if faults := [fault for fault, holds in checks.items() if not holds]:
        raise Error(f"sanity check failed: {', '.join(faults)}; `jobvitals doctor` says why")
    say(f"Sanity check passed: {summary['samples']} samples with CPU time, memory and I/O.")
