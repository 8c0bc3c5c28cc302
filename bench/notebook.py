"""What the notebook layer costs in a real kernel, beside JUmPER. Run it as root.

JUmPER's collector renices all of its user's processes, so each kernel gets a spare user and a PID
namespace of its own.
"""

import argparse
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from jupyter_client.blocking.client import BlockingKernelClient

SPARE_UID = 64123
CPU_SECONDS = "sum(__import__('os').times()[2:4]) + __import__('time').process_time()"
WITHOUT_REPORTS = """
from jobvitals.extension import _loaded
_loaded[get_ipython()].adapter.service.settings.perfreports.enabled = False
"""
RESIDENT_MIB = "int(open('/proc/self/statm').read().split()[1]) / 256"


class Kernel:
    def __init__(self, client: BlockingKernelClient) -> None:
        self._client = client

    def run(self, source: str) -> float:
        """Returns the milliseconds from request to reply."""
        start = time.perf_counter()
        reply = self._client.execute_interactive(source, output_hook=lambda _: None)
        if reply["content"]["status"] != "ok":
            sys.exit(f"{source} failed: {reply['content']['evalue']}")
        return 1000 * (time.perf_counter() - start)

    def value(self, expression: str) -> float:
        reply = self._client.execute_interactive("", True, user_expressions={"it": expression})
        return float(reply["content"]["user_expressions"]["it"]["data"]["text/plain"])


@contextmanager
def started(home: Path, extension: str) -> Iterator[Kernel]:
    env = {"HOME": str(home), "PATH": os.environ["PATH"]}
    if extension == "jumper_extension":
        env["PYTHONPATH"] = str(home / "env/jumper")
    link = home / f"kernel-{time.monotonic_ns()}"
    apart = ["unshare", "--pid", "--fork", "--mount-proc"]
    apart += [f"--setuid={SPARE_UID}", f"--setgid={SPARE_UID}"]
    kernel = [f"{home}/env/bin/python", "-m", "ipykernel_launcher", "--transport=ipc"]
    kernel += ["-f", f"{link}.json", f"--ip={link}", "--HistoryManager.enabled=False"]
    with subprocess.Popen(
        [*apart, *kernel], env=env, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        time.sleep(3)
        client = BlockingKernelClient(connection_file=f"{link}.json")
        client.load_connection_file()
        client.start_channels(hb=False)
        try:
            client.wait_for_ready()
            yield Kernel(client)
        finally:
            client.stop_channels()
            # All of the namespace ends with its first process.
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
            for child in children.split():
                os.kill(int(child), signal.SIGKILL)


def added_by_cell(monitored: Kernel, plain: Kernel, cells: int) -> float:
    """The two take turns, so that the machine's noise falls on both."""
    pairs = [(monitored.run("pass"), plain.run("pass")) for _ in range(cells)]
    return statistics.median(first - second for first, second in pairs)


def measure_meter(kernel: Kernel, plain: Kernel) -> dict[str, float]:
    kernel.run("%perfmonitor_fast_setup")
    costs = {"With a report, ms": added_by_cell(kernel, plain, 100)}
    kernel.run(WITHOUT_REPORTS)  # but still with the meter
    costs["With a meter, ms"] = added_by_cell(kernel, plain, 300)
    used = []
    for side in (kernel, plain):
        before = side.value(CPU_SECONDS)
        side.run("__import__('time').sleep(10)")
        used.append(side.value(CPU_SECONDS) - before)
    costs["Added to a cell of 10 s, CPU ms"] = 1000 * (used[0] - used[1])
    return costs


def measure(home: Path, extension: str, seconds: float) -> dict[str, float]:
    with started(home, extension) as kernel, started(home, "") as plain:
        kernel.run("pass")
        cpu, resident = kernel.value(CPU_SECONDS), kernel.value(RESIDENT_MIB)
        kernel.run(f"%load_ext {extension}")
        costs = {
            "Loading, CPU ms": 1000 * (kernel.value(CPU_SECONDS) - cpu),
            "Loading, MiB": kernel.value(RESIDENT_MIB) - resident,
        }
        kernel.run("%perfmonitor_start")
        costs["Added to a cell, ms"] = added_by_cell(kernel, plain, 300)
        kernel.run("%perfmonitor_stop")
        kernel.run("%perfmonitor_start 0.01")
        time.sleep(2)
        resident = kernel.value(RESIDENT_MIB)
        time.sleep(seconds)
        costs[f"Growth in {seconds:g} s at 10 ms, MiB"] = kernel.value(RESIDENT_MIB) - resident
        if extension == "jobvitals":
            kernel.run("%perfmonitor_stop")
            costs |= measure_meter(kernel, plain)
        return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=15, help="over which growth is measured")
    options = parser.parse_args()
    if os.geteuid() != 0:
        print("Left out: keeping JUmPER to a user of its own needs root.")
        return
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        home = Path(folder)
        # JUmPER compiles its collector into its own package.
        subprocess.run(["cp", "-a", sys.prefix, home / "env"], check=True)
        subprocess.run(["chown", "-hR", str(SPARE_UID), home], check=True)
        with started(home, "jumper_extension") as kernel:
            kernel.run("%load_ext jumper_extension\n%perfmonitor_start")  # fills its caches
        rounds = [
            [measure(home, name, options.seconds) for name in ("jobvitals", "jumper_extension")]
            for _ in range(options.rounds)
        ]
    print(f"{'':<32}{'jobvitals':>10}{'JUmPER':>10}   ratio (range)")
    for key in rounds[0][0]:
        if key not in rounds[0][1]:
            print(f"{key:<32}{statistics.median(pair[0][key] for pair in rounds):>10.2f}")
            continue
        ours, theirs = (statistics.median(pair[side][key] for pair in rounds) for side in (0, 1))
        ratios = [pair[0][key] / pair[1][key] for pair in rounds]
        spread = f"{statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})"
        print(f"{key:<32}{ours:>10.2f}{theirs:>10.2f}   {spread}")


if __name__ == "__main__":
    main()
