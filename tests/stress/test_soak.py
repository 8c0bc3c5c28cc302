"""A million ticks of the real programs, with the waits between them taken out."""

import subprocess
import time
from pathlib import Path

import jvr
from conftest import MIB
from exporters import ListeningAgent, get

TICKS = 1_000_000
# Ever new processes and names, some of which share their pages or are orphaned.
CHURN = """while [ ! -e done ]; do
    workload forks-sharing 4 0.05; workload orphans 2 0.001
    workload burn-under-name name$RANDOM 0.002; sleep 0.2
done >/dev/null"""


def held_by(monitor):
    """Bytes of memory and descriptors, with its helpers': the least of a few looks, since a tick
    has more open for a moment."""

    def look():
        children = Path(f"/proc/{monitor}/task/{monitor}/children").read_text().split()
        memory = descriptors = 0
        for process in (Path(f"/proc/{pid}") for pid in (monitor, *children)):
            try:
                status = (process / "status").read_text()
                if status.split()[1].startswith(("jobvitals", "jv-")):
                    descriptors += len(list((process / "fd").iterdir()))
                    memory += 1024 * int(status.partition("RssAnon:")[2].split()[0])
            except (FileNotFoundError, ProcessLookupError):
                continue
        time.sleep(0.05)
        return memory, descriptors

    return tuple(map(min, zip(*(look() for _ in range(40)), strict=True)))


def assert_flat(monitor, count_ticks, meanwhile=lambda: None):
    held = []
    for goal in (TICKS // 10, TICKS):
        while count_ticks() < goal:
            assert monitor.poll() is None
            meanwhile()
            time.sleep(2)
        held.append(held_by(monitor.pid))
    print(f"bytes and descriptors, after a tenth and at the end: {held}")
    # Two bytes a tick would show.
    assert held[1][0] <= held[0][0] + MIB
    assert held[1][1] <= held[0][1] + 4


def hurried(shell):
    return {"LD_PRELOAD": str(shell.programs / "libhurried_timer.so")}


def test_run_holds_memory_and_descriptors_flat(shell):
    words = ("jobvitals", "run", "--levels", "user", "-o", "job.jvr", "bash", "-c", CHURN)
    monitor = shell.start(*words, env=hurried(shell), stderr=subprocess.DEVNULL)
    assert_flat(monitor, shell.samples, lambda: time.sleep(10))
    shell.write("done", "")
    assert monitor.wait() == 0
    summary = shell.summary()
    assert (summary["samples"] >= TICKS, summary["missing"]) == (True, [])


def test_the_agent_does_so_over_rotations_scrapes_and_jobs(shell, target):
    shell.write("collectors.yaml", "collectors: {all: false, cpu: true, own: {command: echo 1}}")
    shell.bash("cp /bin/sleep soaked")
    agent = ListeningAgent(
        shell,
        *("--rotate", "2s", "--config", "."),
        scrape=[target("requests_total 1\n")],
        interval=1,
        jobs="soaked",
        env=hurried(shell),
    )
    counted = {}

    def count_ticks():
        for path in set(agent.files()[:-2]) - set(counted):
            counted[path] = jvr.read_end(path)["samples"]
        return sum(counted.values())

    def meanwhile():
        get(agent.url)
        shell.start("./soaked", 4)

    assert_flat(agent.process, count_ticks, meanwhile)
    assert len(agent.stop().files("job")) > 5
