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

SHORTEST_INTERVAL = 0.1
# The sampler takes a longer silence for a hang.
LONGEST_SILENCE = 20
# A reading starts this long before the sample that is to hold it.
LONGEST_LEAD = 0.1
SETUP_WAIT = 0.5


def _injectable(order: core.Json) -> dict[str, Callable[[], Any]]:
    """The names are those that src/config/python_entry.c accepts."""

    def process() -> object:
        import psutil

        return psutil.Process(order["pid"])

    node = functools.cache(lambda: find_node_info(order["pid"]))
    return {
        "pid": lambda: order["pid"],
        "process": process,
        "uid": os.getuid,
        "slurm_job": lambda: os.environ.get("SLURM_JOB_ID", 0),
        "node_info": node,
        "num_cpus": lambda: node().num_cpus,
        "num_system_cpus": lambda: node().num_system_cpus,
        "cpu_handles": lambda: node().cpu_handles,
        "memory_limits": lambda: node().memory_limits,
        "interval": lambda: order["interval"],
        "levels": lambda: order["levels"],
    }


def _read(runners: list[Runner], levels: list[str], processes: Processes, patience: float) -> None:
    context = CollectionContext()
    context.processes = processes
    start = time.monotonic()
    ready = [runner for runner in runners if runner.wait(start)]
    for runner in ready:
        runner.start_snapshot(context)
        runner.wait(start + patience / 2)
    for runner in ready:
        runner.start_collecting(levels, context)
    for runner in ready:
        runner.wait(start + patience)


def serve(
    order: core.Json, send: Callable[[bytes], object], stops: Callable[[float], object]
) -> None:
    """`stops` waits for some seconds, and says whether it is time to end."""
    interval = max(order["interval"], SHORTEST_INTERVAL)
    injectable, processes = _injectable(order), Processes(order["pid"])
    runners = [Runner(name, entry, injectable) for name, entry in order["entries"].items()]
    first_tick = order["start"] - min(interval / 2, LONGEST_LEAD)
    due = time.monotonic()
    for runner in runners:
        runner.wait(due + SETUP_WAIT)
    try:
        while not stops(min(max(due - time.monotonic(), 0), LONGEST_SILENCE)):
            if time.monotonic() >= due:
                _read(runners, order["levels"], processes, min(interval * 0.8, LONGEST_SILENCE))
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
    order = json.loads(os.environ.pop("JOBVITALS_PYTHON_COLLECTORS"))
    order["pid"] = int(os.environ.get("JOBVITALS_PID") or os.getppid())
    with os.fdopen(os.dup(1), "wb") as sampler:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # collectors may print

        def send(line: bytes) -> None:
            sampler.write(line)
            sampler.flush()

        address = in_kernel.address_for(order)
        if not address:
            serve(order, send, time.sleep)
            return
        with socket.socket(socket.AF_UNIX) as kernel:
            kernel.connect(address)
            kernel.sendall(core.encode(order))
            for line in kernel.makefile("rb"):
                send(line)
