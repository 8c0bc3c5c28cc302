"""A made-up cluster whose recordings lead up to the present, in a folder or in ClickHouse."""

import time

import jobs
import jvr

MINUTE, HOUR, DAY = 60, 3600, 86400
# Recordings end so far ahead, so that they are still up to date however slowly a test runs.
AHEAD = 20 * MINUTE


def last(seconds, of, before, then):
    """A value of a job that is `of` seconds long, which changes for its last `seconds`."""
    return lambda time, *_: then if time > of - seconds else before


class Site:
    def __init__(self, shell, database=None):
        self.shell, self.database = shell, database
        self.folder = shell.folder / "store"
        self.folder.mkdir()
        self.flags = database.flags if database else ("--dir", "store")
        self.now = int(time.time())
        self.end = self.now + AHEAD
        self.written = []

    def place(self, host, name):
        path = self.folder / host / name
        path.parent.mkdir(exist_ok=True)
        self.written.append(path)
        return path.with_suffix(".new"), path

    def replace(self, new, path):
        """A recording that continues the one before grows, as a real one does."""
        content, old = new.read_bytes(), path.read_bytes() if path.exists() else None
        if old and content.startswith(old):
            with path.open("ab") as file:
                file.write(content[len(old) :])
            new.unlink()
        else:
            new.rename(path)

    def job(self, job, seconds=HOUR, host="n1", further=0, until=None, request=None, **course):
        """As jobs.write. It has run for `seconds` at `until`, and then goes on for `further`."""
        new, path = self.place(host, f"job-{job}.jvr")
        start = (until or self.end) - seconds
        slurm = {"job_id": str(job), "request": {"nodes": 1} | (request or {})}
        course = {"step": 20, "end": None, "user": "ada", "slurm": slurm} | course
        jobs.write(new, seconds + further, host=host, epoch_us=start * 10**6, **course)
        self.replace(new, path)

    def idle_job(self, job, **more):
        """Its GPU works again if it goes `further`."""
        util = lambda time, _: 0 if HOUR / 2 < time <= HOUR else 0.9  # noqa: E731
        self.job(job, gpus=1, util=util, **more)

    def node(
        self, host, until=None, lost=(), errors=(), corrected=(), is_agents=True, restart=None
    ):
        """Each of its two GPUs can have a time range in which it is `lost`, and the times of its
        `errors`. From the time of a `restart`, it is a second file, whose agent has not learnt the
        GPUs' UUIDs. Those times are in seconds from now."""
        until = until or self.end
        start = self.now + restart if restart else min(until, self.now) - 3 * HOUR
        meta = {"host": host, "mode": "node", "interval_seconds": 60}
        meta |= {"agent": {"version": "test"}} if is_agents else {}
        definitions, meta["gpus"] = [], []
        for gpu in range(2):
            labels = {"gpu": gpu, "uuid": f"unknown-{gpu}" if restart else f"GPU-{host}-{gpu}"}
            meta["gpus"].append({"index": gpu, "uuid": labels["uuid"], "name": "Model"})
            definitions.append(jvr.series("gpu_up", **labels))
            for kind in ("uncorrected", "corrected"):
                definitions.append(jvr.series("gpu_ecc_errors_total", kind=kind, **labels))

        def values(offset):
            for gpu in range(2):
                lost_from, lost_to = dict(lost).get(gpu, (0, 0))
                yield int(not lost_from < offset <= lost_to)
                for times in (errors, corrected):
                    yield 7 + sum(at <= offset for at in dict(times).get(gpu, ()))

        times = range(0, until - start + 1, 60)
        samples = ((time, list(values(start + time - self.now))) for time in times)
        new, path = self.place(host, "restarted.jvr" if restart else "node.jvr")
        jvr.write(new, meta, definitions, samples, end=None, epoch_us=start * 10**6)
        self.replace(new, path)

    def publish(self):
        if self.database and self.written:
            self.database.push(self.shell, "--quiet", *self.written)
        self.written = []

    def words(self, manager, *flags, store=None):
        return ("jobvitals", "alert", *(store or self.flags), "--alertmanager", manager.url, *flags)

    def alert_once(self, manager, *flags, store=None, **options):
        self.publish()
        return self.shell.run(*self.words(manager, "--once", *flags, store=store), **options)

    def start_alerting(self, manager, *flags, store=None):
        """Returns the process, and a function that gives all that it has printed."""
        self.publish()
        log = self.shell.folder / f"alert-{len(self.shell.started)}.log"
        with log.open("w") as output:
            words = self.words(manager, "--every", "1s", *flags, store=store)
            return self.shell.start(*words, stdout=output, stderr=output), log.read_text
