"""Real agents, started through a Shell."""

import itertools
import os
import signal
import time

from conftest import PATIENCE_SECONDS, wait_for

LOG_NUMBERS = itertools.count()


def leave_hourly_files(shell, hours):
    """Empty files of the node, which were last written so many hours ago."""
    files = [shell.write(f"store/n1/node-20190101T{hour:06}.000Z.jvr", "") for hour in hours]
    for hour, file in zip(hours, files, strict=True):
        os.utime(file, (time.time() - 3600 * hour,) * 2)
    return files


class Agent:
    """It records into STORE/HOST in the shell's folder, and finds no jobs unless given a pattern,
    since the machine's other processes are none of a test's business."""

    def __init__(self, shell, *flags, host="n1", store="store", interval=0.2, jobs="", **options):
        self.shell = shell
        self.folder = shell.folder / store / host
        self.log = shell.folder / f"agent-{next(LOG_NUMBERS)}.log"
        self.earlier = set(self.files("*"))
        words = ("agent", "--dir", store, "--host", host, "-i", interval, "--jobs", jobs, *flags)
        with self.log.open("w") as log:
            self.process = shell.start("jobvitals", *words, stderr=log, **options)

    @property
    def said(self):
        return self.log.read_text()

    def files(self, kind="node"):
        """Oldest first. A job's kind is job-ID."""
        return sorted(self.folder.glob(f"{kind}-*.jvr"))

    def wait_for(self, condition):
        def holds():
            assert self.process.poll() is None, self.said
            return condition()

        return wait_for(holds)

    def wait_for_samples(self, count=2, kind="node"):
        """Until this agent's own files have so many together."""
        self.wait_for(
            lambda: sum(map(self.shell.samples, set(self.files(kind)) - self.earlier)) >= count
        )
        return self

    def stop(self, status=0):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(PATIENCE_SECONDS) == status, self.said
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()
        return self
