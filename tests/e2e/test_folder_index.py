"""The index of a folder's jobs spares `serve` and `jobs` work, and never changes their answers."""

import itertools
import json
import os
import random
import re
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jvr
import pytest
from servers import Server
from user_world import RANGE, START, job

pytestmark = [pytest.mark.reading, pytest.mark.quick]

NO_INDEX = {"XDG_CACHE_HOME": os.devnull}


def write(shell, number, user="ada", **more):
    return job(str(number), user, **more).write(shell.folder / f"jobs/n1/{number}.jvr")


@pytest.fixture
def indexes(shell):
    for number in range(100, 110):
        write(shell, number, cores=number % 5)
    return shell.folder / ".cache/jobvitals/indexes"


def listed_by_command(shell, **options):
    return json.loads(shell.run("jobvitals", "jobs", "--dir", "jobs", "--json", **options).stdout)[
        "jobs"
    ]


def listed_by_server(shell, **options):
    """The range starts while the jobs run, so that the ends of their files matter."""
    server = Server(shell, "--dir", "jobs", **options)
    jobs = server.get("jobs", start=START + 60, end=START + 1000)["jobs"]
    assert server.stop().said == ""
    return jobs


@pytest.fixture(params=[listed_by_command, listed_by_server])
def listed(request, shell):
    return lambda **options: request.param(shell, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def damage(path, chance):
    whole = path.read_bytes()
    at, noise = chance.randrange(len(whole) + 1), chance.randbytes(chance.randrange(1, 40))
    kinds = [whole[:at], whole[at:], whole[:at] + noise + whole[at + len(noise) :], noise + whole]
    path.write_bytes(chance.choice(kinds))


def test_a_second_list_comes_from_a_private_index(shell, indexes, listed):
    first = listed()
    before = contents(indexes)
    assert len(first) == 10 and len(before) == 3 and all(before.values())
    # Whatever is read from a recording is appended to the index.
    assert listed() == first and contents(indexes) == before
    modes = {stat.S_IMODE(path.stat().st_mode) for path in indexes.iterdir()}
    assert (stat.S_IMODE(indexes.stat().st_mode), modes) == (0o700, {0o600})
    assert len(list((shell.folder / "jobs").rglob("*"))) == 11


def test_an_indexed_job_is_not_read_again(shell, indexes):
    def bytes_read():
        server = Server(shell, "--dir", "jobs")
        assert len(server.get("jobs", **RANGE)["jobs"]) == 10
        counts = Path(f"/proc/{server.process.pid}/io").read_text()
        server.stop()
        return int(re.findall(r"rchar: (\d+)", counts)[0])

    large = job("100", "ada")
    large.meta["padding"] = "x" * 2**20
    large.write(shell.folder / "jobs/n1/100.jvr")
    assert bytes_read() - bytes_read() > 2**20


def test_the_answer_follows_the_files_and_the_thresholds(shell, indexes, listed):
    before = {one["job"]: one for one in listed()}
    rewritten = shell.folder / "jobs/n1/101.jvr"
    old = rewritten.stat()
    write(shell, 101, "bob", cores=1)
    os.utime(rewritten, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert (rewritten.stat().st_size, rewritten.stat().st_ino) == (old.st_size, old.st_ino)
    (shell.folder / "jobs/n1/102.jvr").unlink()
    job("103", "ada", host="n2").write(shell.folder / "jobs/n2/103.jvr")
    after = {one["job"]: one for one in listed()}
    assert (after["101"]["user"], after["103"]["hosts"]) == ("bob", ["n1", "n2"])
    assert set(before) - set(after) == {"102"} and after["100"]["findings"]
    shell.write(".config/jobvitals/findings.yaml", "findings: {all: {min_seconds: 1000}}")
    assert not any(one["findings"] for one in listed())


def test_a_damaged_index_changes_no_answer(indexes, listed):
    right, chance = listed(), random.Random(1)
    for _ in range(6):
        for path in sorted(indexes.iterdir()):
            damage(path, chance)
        assert listed() == right


def test_what_was_read_during_an_input_error_is_not_indexed(shell, listed):
    # Records of an unknown type, so that the file's start and its end take separate reads.
    *samples, end = job("100", "ada").parts()
    padding = jvr.record(63, bytes(2**16))
    shell.write(
        "jobs/n1/100.jvr", b"".join([*samples[:6], padding, *samples[6:], padding * 3, end])
    )
    right, failed = listed(env=NO_INDEX), shell.folder / "failed"
    for number in itertools.count(1):
        cache = {"XDG_CACHE_HOME": str(shell.folder / f"cache{number}")}
        preload = {"LD_PRELOAD": str(shell.programs / "libfailing_read.so")}
        listed(env=cache | preload | {"FAILING_READ": str(number)})
        assert listed(env=cache) == right, number
        if not failed.exists():
            break
        failed.unlink()
    assert number > 4


def test_a_server_goes_on_while_its_index_and_its_folder_change(shell, indexes):
    server, chance = Server(shell, "--dir", "jobs"), random.Random(1)
    growing = shell.folder / "jobs/n1/200.jvr"
    growing.touch()
    for count, part in enumerate(job("200", "ada").parts()):
        with growing.open("ab") as file:
            file.write(part)
        for path in sorted(indexes.iterdir()):
            damage(path, chance)
        with ThreadPoolExecutor(4) as pool:
            replies = list(pool.map(lambda _: server.get("jobs", **RANGE)["jobs"], range(4)))
        walls = {one["job"]: one["wall_seconds"] for one in replies[0]}
        assert (len(walls), walls["200"], replies) == (11, min(count, 12) * 10, [replies[0]] * 4)
    assert replies[0] == listed_by_server(shell, env=NO_INDEX)
    server.stop()


def test_an_index_that_others_could_read_or_write_is_not_used(indexes, listed):
    right = listed()
    for opened in ([indexes], list(indexes.iterdir())):
        indexes.chmod(0o700)
        for path in indexes.iterdir():
            path.write_bytes(b"")
        for path in opened:
            path.chmod(path.stat().st_mode | stat.S_IRGRP)
        assert listed() == right and not any(contents(indexes).values())


def test_deleted_jobs_and_unused_indexes_are_dropped(shell, indexes, listed):
    files = [write(shell, number) for number in range(1000, 1080)]
    listed()
    before = sum(map(len, contents(indexes).values()))
    unused = indexes / "0-rows.index"
    unused.touch()
    os.utime(unused, (0, 0))
    for path in files:
        path.unlink()
    write(shell, 2000)
    assert len(listed()) == 11 and not unused.exists()
    assert sum(map(len, contents(indexes).values())) < before / 5


def test_a_limit_on_the_size_of_files_does_not_end_the_command(shell, indexes):
    lines = shell.bash("ulimit -f 1; jobvitals jobs --dir jobs --json").stdout
    assert json.loads(lines)["jobs"] == listed_by_command(shell)
