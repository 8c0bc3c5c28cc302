"""How fast the Jobs view is answered: from a folder of 50,000 job files, and from ClickHouse with
5 million jobs. It also times `jobvitals jobs` and `summary --job` on that folder."""

import argparse
import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from harness import JOBVITALS, Words, cpu_us, spread, verdict
from ingest import ENGINES
from many_jobs import record_job
from reading import cost_of
from simulated_nodes import Model

GOAL_SECONDS = 0.5
GOAL_MIB = 200
ROUNDS = 5
CLIENTS = 20
DAY = 86400
END = 20800 * DAY
FIRST_ID = 1000000
HOSTS, USERS, ACCOUNTS, PARTITIONS = 100, 500, 60, 6
# Of each 100 jobs, the first 40 are the tasks of an array.
BLOCK, TASKS = 100, 40
STATES = ("COMPLETED",) * 7 + ("FAILED", "TIMEOUT", "CANCELLED")
TOKEN = "of-the-benchmark"
VIEW = {"choices": 1, "limit": 1000}
QUESTIONS: dict[str, dict[str, Any]] = {
    "as it opens": {"fold": 1},
    "by user": {"by": "user"},
    "failed jobs of one partition": {"fold": 1, "state": "failed", "partition": "p1"},
    "one user's own": {"fold": 1, "viewer": "user7"},
}


def write_folder(model: Model, folder: Path, count: int) -> None:
    """A month of jobs, each with a file in its host's folder."""
    chance = random.Random(1)
    hosts = [f"node{number:03}" for number in range(HOSTS)]
    for host in hosts:
        (folder / host).mkdir(parents=True)
    for number in range(count):
        job, task = FIRST_ID + number, number % BLOCK
        user = random.Random(job - task if task < TASKS else job).randrange(USERS)
        slurm = {"job_id": str(job), "requested": {}, "account": f"account{user % ACCOUNTS}"}
        slurm |= {"partition": f"p{user % PARTITIONS}", "state": chance.choice(STATES)}
        slurm |= {"array_task": f"{job - task}_{task}"} if task < TASKS else {}
        model.meta |= {"slurm": slurm, "job": {"id": str(job), "user": f"user{user}"}}
        for level in model.meta["levels"].values():
            level |= {"cpu_limit": chance.randint(1, 128), "cpu_limit_source": "cgroup"}
        host = chance.choice(hosts)
        start = END - 30 * DAY + number * 30 * DAY // count
        model.write(folder / host / f"job-{job}.jvr", host, start, 60)


def multiply_jobs(database: Any, count: int) -> None:
    """Replaces the rows that `push` wrote by a year of copies, which differ in their ids, times,
    filters and figures."""
    task, first = f"number % {BLOCK}", f"{END - 365 * DAY} + intDiv(number * {365 * DAY}, {count})"
    user = f"intHash32(number - if({task} < {TASKS}, {task}, 0)) % {USERS}"
    texts = {"job": f"toString({FIRST_ID} + number)", "user": f"concat('user', toString({user}))"}
    texts["account"] = f"concat('account', toString({user} % {ACCOUNTS}))"
    texts["partition"] = f"concat('p', toString({user} % {PARTITIONS}))"
    own = texts | {"recording": texts["job"], "label": texts["job"]}
    own["array_id"] = f"if({task} < {TASKS}, toString({FIRST_ID} + number - {task}), '')"
    own |= dict.fromkeys(("first", "start", "recorded_from"), first)
    own |= dict.fromkeys(("last", "recorded_to"), f"{first} + intHash32(number) % 7200")
    factor = "(1 + intHash32(number) % 100000 / 1000)"
    listing = "model.json"
    for key, value in texts.items():
        listing = f"""replaceOne({listing}, concat('"{key}":"', model.{key}, '"'),
                                 concat('"{key}":"', {value}, '"'))"""
    for table, special in (
        ("job_totals", {"json": listing}),
        ("job_files", {"json": "''", "signals": "[]"}),
    ):
        columns = [
            (own | special).get(name, f"model.{name}" + f" * {factor}" * (kind == "Float64"))
            for name, kind, *_ in map(str.split, database.query(f"DESCRIBE {table}").splitlines())
        ]
        database.query(f"CREATE TABLE models ENGINE = Memory AS SELECT * FROM {table} FINAL")
        database.query(f"TRUNCATE TABLE {table}")
        models = database.value("SELECT count() FROM models")
        for start in range(0, count, 100000):
            database.query(
                f"INSERT INTO {table} SELECT {', '.join(columns)} "
                f"FROM numbers({start}, {min(count - start, 100000)}) AS copy JOIN "
                "(SELECT *, row_number() OVER (ORDER BY job) - 1 AS place FROM models) AS model "
                f"ON intHash64(number) % {models} = place"
            )
        database.query("DROP TABLE models")
    while database.value("SELECT count() FROM system.merges"):
        time.sleep(1)


class Server:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout
        self.pid, self.url = process.pid, re.findall(r"http://\S+/", process.stdout.readline())[0]

    def fetch(self, route: str, viewer: str = "admin", **arguments: Any) -> bytes:
        headers = {"Authorization": f"Bearer {TOKEN}", "X-User": viewer}
        with urlopen(Request(f"{self.url}api/{route}?{urlencode(arguments)}", None, headers)) as r:
            return bytes(r.read())

    def open_view(self, days: int, viewer: str = "admin", **more: Any) -> bytes:
        return self.fetch("jobs", viewer, **VIEW, **more, **{"from": END - days * DAY, "to": END})

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


@contextmanager
def serving(*flags: str | Path) -> Iterator[Server]:
    words = [JOBVITALS, "serve", "--listen", "127.0.0.1:0", "--timeout", "600", *flags]
    words += ["--user-header", "X-User", "--admin", "admin"]
    env = os.environ | {"JOBVITALS_TOKEN": TOKEN}
    with subprocess.Popen(words, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()


def time_questions(server: Server, days: int, pids: list[int]) -> None:
    for name, question in QUESTIONS.items():
        seconds, before_us = [], cpu_us(pids)
        for _ in range(ROUNDS):
            start = time.monotonic()
            reply = server.open_view(days, **question)
            seconds.append(time.monotonic() - start)
        print(
            f"  {days} days, {name} ({json.loads(reply)['matched']:,} jobs): {spread(seconds)} s,"
            f" {verdict(statistics.median(seconds), GOAL_SECONDS)};"
            f" CPU {(cpu_us(pids) - before_us) / 1e6 / ROUNDS:.2f} s",
            flush=True,
        )


def time_clients(server: Server) -> None:
    slowest = []
    with ThreadPoolExecutor(CLIENTS) as pool:
        for _ in range(ROUNDS):
            start = time.monotonic()
            list(pool.map(lambda _: server.open_view(30, fold=1), range(CLIENTS)))
            slowest.append(time.monotonic() - start)
    print(
        f"  the last of {CLIENTS} clients at once: {spread(slowest)} s,"
        f" {verdict(statistics.median(slowest), GOAL_SECONDS)}"
    )


def time_folder(folder: Path, count: int) -> None:
    for index in ("as it is found", "as the first server left it"):
        start = time.monotonic()
        with serving("--dir", folder) as server:
            server.open_view(30, fold=1)
            print(f"  from the start, with the index {index}: {time.monotonic() - start:.3g} s")
            time_questions(server, 30, [server.pid])
            time_clients(server)
            print(f"  {server.peak_mib():.0f} MiB, {verdict(server.peak_mib(), GOAL_MIB)}")
    for command in (["jobs"], ["summary", "--job", str(FIRST_ID + count - 1)]):
        # Without a PATH, no scheduler is asked.
        words: Words = ["env", "PATH=/nonexistent", JOBVITALS, *command, "--dir", folder]
        first, *later = (cost_of(*words) for _ in range(1 + ROUNDS))
        print(
            f"  {' '.join(command)}: the first time {first[0]:.3g} s;"
            f" then {spread([each[0] for each in later])} s and {later[0][1]:.0f} MiB",
            flush=True,
        )


def time_clickhouse(flags: tuple[str, ...], pid: int) -> None:
    with serving(*flags) as server:
        for days in (1, 30, 365):
            time_questions(server, days, [server.pid, pid])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50000, help="0 leaves the folder out")
    parser.add_argument("--jobs", type=int, default=5000000, help="0 leaves ClickHouse out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        work = Path(name)
        os.environ["XDG_CACHE_HOME"] = str(work / "cache")
        model = Model(record_job(work), scenes=100)
        for count in (arguments.files // 10, arguments.files) if arguments.files else ():
            print(f"A folder of {count:,} job files", flush=True)
            write_folder(model, work / str(count), count)
            time_folder(work / str(count), count)
        if arguments.jobs:
            print(f"ClickHouse with {arguments.jobs:,} jobs of a year", flush=True)
            write_folder(model, work / "models", 2 * BLOCK)
            with ENGINES["chdb"](parent=name) as engine:
                database, files = engine.database(), (work / "models").glob("*/*.jvr")
                subprocess.run([JOBVITALS, "push", "--quiet", *database.flags, *files], check=True)
                multiply_jobs(database, arguments.jobs)
                time_clickhouse(database.flags, engine.process.pid)


if __name__ == "__main__":
    main()
