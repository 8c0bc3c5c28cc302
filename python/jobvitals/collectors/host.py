"""The process that the sampler starts for collectors written in Python.

It prints a line of JSON for each reading, which src/collect/custom/python_values.c takes.
"""

from __future__ import annotations

import functools
import json
import math
import os
import socket
import time
from collections.abc import Callable
from typing import Any

from jobvitals import core
from jobvitals.collectors import in_kernel
from jobvitals.collectors.context import CollectionContext, Processes
from jobvitals.collectors.runner import Runner
from jobvitals.nodes import find_node_info

SHORTEST_INTERVAL_SECONDS = 0.1
# The sampler takes a longer silence for a hang.
LONGEST_SILENCE_SECONDS = 20
# A reading starts this long before the sample that is to hold it.
LONGEST_LEAD_SECONDS = 0.1
SETUP_WAIT_SECONDS = 0.5


def _injectable(setup: core.Json) -> dict[str, Callable[[], Any]]:
    """The names are those that src/config/python_entry.c accepts."""

    def process() -> object:
        import psutil

        return psutil.Process(setup["pid"])

    node = functools.cache(lambda: find_node_info(setup["pid"]))
    return {
        "pid": lambda: setup["pid"],
        "process": process,
        "uid": os.getuid,
        "slurm_job": lambda: os.environ.get("SLURM_JOB_ID", 0),
        "node_info": node,
        "num_cpus": lambda: node().num_cpus,
        "num_system_cpus": lambda: node().num_system_cpus,
        "cpu_handles": lambda: node().cpu_handles,
        "memory_limits": lambda: node().memory_limits,
        "interval": lambda: setup["interval"],
        "levels": lambda: setup["levels"],
    }


def _read(runners: list[Runner], levels: list[str], processes: Processes, timeout: float) -> None:
    context = CollectionContext()
    context.processes = processes
    start = time.monotonic()
    ready = [runner for runner in runners if runner.wait(start)]
    for runner in ready:
        runner.start_snapshot(context)
        runner.wait(start + timeout / 2)
    for runner in ready:
        runner.start_collecting(levels, context)
    for runner in ready:
        runner.wait(start + timeout)


def serve(
    setup: core.Json, send: Callable[[bytes], object], stops: Callable[[float], object]
) -> None:
    """`stops` waits for some seconds, and says whether it is time to end."""
    interval = max(setup["interval"], SHORTEST_INTERVAL_SECONDS)
    injectable, processes = _injectable(setup), Processes(setup["pid"])
    runners = [Runner(name, entry, injectable) for name, entry in setup["entries"].items()]
    first_tick = setup["start"] - min(interval / 2, LONGEST_LEAD_SECONDS)
    due = time.monotonic()
    for runner in runners:
        runner.wait(due + SETUP_WAIT_SECONDS)
    try:
        while not stops(min(max(due - time.monotonic(), 0), LONGEST_SILENCE_SECONDS)):
            if time.monotonic() >= due:
                _read(
                    runners,
                    setup["levels"],
                    processes,
                    min(interval * 0.8, LONGEST_SILENCE_SECONDS),
                )
                due = first_tick + math.ceil((time.monotonic() - first_tick) / interval) * interval
            now, lifetime = time.monotonic(), 2 * interval + 1
            reading = {
                "values": [
                    value for runner in runners for value in runner.values_since(now - lifetime)
                ],
                "failures": {runner.name: runner.failure for runner in runners if runner.failure},
                "expires": now + lifetime,
            }
            send(core.encode(reading))
    finally:
        for runner in runners:
            runner.close()


def main() -> None:
    setup = json.loads(os.environ.pop("JOBVITALS_PYTHON_COLLECTORS"))
    setup["pid"] = int(os.environ.get("JOBVITALS_PID") or os.getppid())
    with os.fdopen(os.dup(1), "wb") as sampler:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # collectors may print

        def send(line: bytes) -> None:
            sampler.write(line)
            sampler.flush()

        address = in_kernel.address_for(setup)
        if not address:
            serve(setup, send, time.sleep)
            return
        with socket.socket(socket.AF_UNIX) as kernel:
            kernel.connect(address)
            kernel.sendall(core.encode(setup))
            for line in kernel.makefile("rb"):
                send(line)
