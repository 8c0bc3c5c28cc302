"""What the agent costs, beside node_exporter giving the same metrics at the same time."""

import argparse
import socket
import statistics
import subprocess
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, JOBVITALS, WORKLOAD, cpu_us, descendants, resident_mib, started

# Those of node_exporter's collectors whose metrics the agent has too.
SAME_COLLECTORS = """cpu cpufreq diskstats filesystem hwmon infiniband loadavg meminfo meminfo_numa
    netclass netdev netstat nfs pressure rapl sockstat stat thermal_zone vmstat zfs"""
SETTLING_SECONDS = 5


@dataclass
class Round:
    ours_us: float
    theirs_us: float
    resident_mib: float
    proportional_mib: float


def proportional_mib(pids: list[int]) -> float:
    """Pages that processes share count once between them."""
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups) / 1024


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def scrape(port: int) -> bytes:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://127.0.0.1:{port}/metrics") as reply:
        return bytes(reply.read())


def count_series(text: bytes) -> int:
    return sum(line.startswith(b"node_") for line in text.splitlines())


def measure(samples: int, jobs: int, flags: list[str]) -> Round:
    port = free_port()
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for _ in range(jobs):
            stack.enter_context(started(WORKLOAD, "idle-processes", "4", "3600"))
        words = ("agent", "--dir", folder, "--jobs", "workload", *flags)
        agent = stack.enter_context(started(JOBVITALS, *words))
        exporter = stack.enter_context(
            started(
                BUILD / "references/prometheus-node-exporter",
                f"--web.listen-address=127.0.0.1:{port}",
                "--web.disable-exporter-metrics",
                "--log.level=error",
                "--collector.disable-defaults",
                *(f"--collector.{name}" for name in SAME_COLLECTORS.split()),
            )
        )
        time.sleep(SETTLING_SECONDS)
        scrape(port)
        ours = [agent, *descendants(agent)]
        before, start = (cpu_us(ours), cpu_us([exporter])), time.monotonic()
        for sample in range(samples):
            text = scrape(port)
            time.sleep(max(0, start + sample + 1 - time.monotonic()))
        found = Round(
            (cpu_us(ours) - before[0]) / samples,
            (cpu_us([exporter]) - before[1]) / samples,
            resident_mib(ours),
            proportional_mib(ours),
        )
    own = subprocess.run([JOBVITALS, "metrics"], capture_output=True, check=True)
    print(f"  node_* series: {count_series(own.stdout)}, and {count_series(text)} of theirs")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to the agent.")
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    arguments, flags = parser.parse_known_args()
    for jobs in (0, 32):
        rounds = [measure(arguments.samples, jobs, flags) for _ in range(arguments.rounds)]
        ratios = [one.ours_us / one.theirs_us for one in rounds]
        print(
            f"{jobs} jobs: {statistics.median(one.ours_us for one in rounds):.0f} µs a sample, "
            f"node_exporter {statistics.median(one.theirs_us for one in rounds):.0f}; "
            f"ratio {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f}); "
            f"{max(one.resident_mib for one in rounds):.1f} MiB resident, "
            f"{max(one.proportional_mib for one in rounds):.1f} MiB proportional"
        )
    print("Goals: a ratio of 0.2 without jobs, and 20 MiB")


if __name__ == "__main__":
    main()
