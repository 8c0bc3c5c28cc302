"""jobvitals push, against both real engines."""

import collections
import json
import os
import pty
import random
import re
import shutil
import struct
import zipfile

import jobs
import jvr
import points
import pytest
from clickhouse import PASSWORD, READER, WRITER
from conftest import REPOSITORY, wait_for
from pytest import approx
from relay import CUT, DROP_REPLY, PASS, TOO_LARGE, Relay

pytestmark = pytest.mark.reading

GOLDEN = REPOSITORY / "tests/data/format-1"
START = jvr.START_EPOCH_US // 10**6
NASTY = "x'); DROP TABLE samples; -- \\ \" `$HOME` {a:b} é"


def write_job(shell, name="job.jvr", **options):
    jvr.write_job(shell.folder / name, **options)
    return shell.folder / name


def write_series(shell, definitions, samples, name="job.jvr", meta=None, **options):
    meta = {"command": "solver", "host": "n1", "interval_seconds": 1} | (meta or {})
    jvr.write(shell.folder / name, meta, definitions, samples, **options)
    return shell.folder / name


def series_of(database, metric):
    sql = f"SELECT toUInt32(ts), value, duration FROM samples FINAL WHERE metric = '{metric}'"
    return [(t - START, v, d) for t, v, d in map(dict.values, database.rows(f"{sql} ORDER BY ts"))]


def test_two_live_jobs_of_one_host_stay_apart_however_often_they_are_pushed(shell, database):
    words = ("jobvitals", "run", "-i", 0.1, "-o")
    script = "until [ -e end ]; do sleep 0.1; done"
    first = shell.start(*words, "a.jvr", "bash", "-c", script, env=shell.fake_gpus("g"))
    wait_for(lambda: shell.samples("a.jvr") and shell.summary("a.jvr")["gpu_utilization_mean"])
    shell.run(*words, "b.jvr", "sleep", 0.3)
    shell.write("end", "")
    first.communicate()
    said = database.push(shell, "a.jvr", "b.jvr", "a.jvr").stderr
    expected = points.assert_holds_exactly(database, [shell.folder / f"{n}.jvr" for n in "ab"])
    assert f"b.jvr: sent {sum(key[3].startswith('sleep-') for key in expected)} points" in said

    jobs = {row["name"]: row for row in database.rows("SELECT * FROM jobs FINAL")}
    assert jobs.keys() == {"bash", "sleep"}
    summary, job = shell.summary("a.jvr"), jobs["bash"]
    for key in ("cpu_seconds", "memory_peak_bytes", "wall_seconds", "cpu_limit"):
        assert job[key] == json.loads(job["json"])[key] == approx(summary[key])
    assert (job["ended"], job["gpus"]) == (1, 1)
    assert job["gpu_busy_seconds"] == approx(summary["gpu_utilization_mean"] * job["gpu_seconds"])
    assert job["idle_gpu_seconds"] == approx(job["gpu_seconds"] - job["gpu_busy_seconds"])
    assert database.value("SELECT uniqExact(host) FROM hosts") == 1


def test_points_are_reduced_as_documented(shell, database):
    def real(value):
        return struct.unpack("<q", struct.pack("<d", value))[0]

    times = [0, 0.25, 0.5, 1.5015, 2.6, 60]
    counts, levels = [0, 10, 30, 130, 20, 594], [4, 8, 16, 1, 2, 3]
    reals = [real(value) for value in (1, 1, 1, float("nan"), float("inf"), 0.1)]
    definitions = [jvr.series("n_total"), jvr.series("level"), jvr.series("odd", 0)]
    samples = zip(times, zip(counts, levels, reals, strict=True), strict=True)
    file = write_series(shell, definitions, samples, meta={"interval_seconds": 0.5})
    database.push(shell, file)
    points.assert_holds_exactly(database, [file])
    assert series_of(database, "n_total:rate") == [(0, 60, 0.5), (1, 100, 1), (60, 10, 57.4)]
    assert series_of(database, "level") == [(0, 8, 1), (1, 1, 1), (2, 2, 1.0985), (60, 3, 0.5)]
    assert series_of(database, "odd") == [(0, 1, 1), (60, 0.1, 0.5)]


def test_no_growth_is_lost_when_the_wall_clock_is_set_back(shell, old_clickhouse):
    database = old_clickhouse.database()
    file = write_series(shell, [jvr.series("n_total")], [(0, [0]), (1, [10])], end=None)
    with file.open("ab") as out:
        for t in range(2, 6):
            head = jvr.unsigned(t) + jvr.signed(jvr.START_EPOCH_US - 3 * 10**6)
            out.write(jvr.record(jvr.KEY_FRAME, head + jvr.difference(t * 10**6, [10 * t], None)))
    database.push(shell, file)
    assert series_of(database, "n_total:rate") == [(1, 10, 4), (2, 10, 1)]


def test_a_series_that_is_defined_twice_is_one(shell, database):
    definitions = [jvr.series("level", a=1, b=2), jvr.series("level", b=2, a=1)]
    database.push(shell, write_series(shell, definitions, [(0, [1, 3]), (1, [2, 6])]))
    assert series_of(database, "level") == [(0, 2, 2), (1, 4, 2)]
    assert database.value("SELECT sum(total) FROM rollups FINAL") == 12


def test_golden_and_notebook_recordings(shell, database):
    files = [shutil.copy(path, shell.folder) for path in sorted(GOLDEN.glob("*.jvr"))]
    files.append(zipfile.ZipFile(GOLDEN / "session.zip").extract("recording_1.jvr", shell.folder))
    assert database.push(shell, "--quiet", *files).stderr == ""
    points.assert_holds_exactly(database, [shell.folder / file for file in files])
    assert database.value("SELECT count() FROM jobs FINAL") == len(files) == 4

    for kind, flag in (("native", "native"), ("python-running", "python-cpu")):
        expected, found = collections.Counter(), collections.Counter()
        folded = shell.run("jobvitals", "flame", "--kind", flag, "stacks.jvr").stdout
        for line in folded.splitlines():
            stack, count = line.rsplit(" ", 1)
            expected[stack.count(";") + 1] += int(count)
        for row in database.rows(
            "SELECT length(frames) AS depth, weight / period AS samples FROM"
            f" (SELECT stack_id, weight, period FROM profile FINAL WHERE kind = '{kind}') AS p"
            " ALL INNER JOIN (SELECT stack_id, frames FROM stacks FINAL) AS s USING stack_id"
        ):
            found[row["depth"]] += row["samples"]
        assert expected and found == approx(expected)


def test_names_stay_data(shell, database):
    stacks = jvr.stacks([(0.5, 3, [NASTY, (NASTY, NASTY, NASTY, 7, 0)]), (0.7, 2, [NASTY, "f"])])
    definitions = [jvr.series(NASTY, z=NASTY, job_id="9", run="1")]
    meta = {"host": NASTY, "command": NASTY, "profile": {"frequency_hz": 100}}
    file = write_series(shell, definitions, [(0, [1]), (1, [2])], meta=meta, extra=b"".join(stacks))
    database.push(shell, file)
    points.assert_holds_exactly(database, [file])
    job = f"{NASTY}-{START}000"
    assert database.rows("SELECT job, host, name FROM jobs") == [
        {"job": job, "host": NASTY, "name": NASTY}
    ]
    assert database.rows("SELECT frames, files, lines FROM stacks ORDER BY lines") == [
        {"frames": [NASTY, "f"], "files": ["", ""], "lines": [0, 0]},
        {"frames": [NASTY, NASTY], "files": ["", NASTY], "lines": [0, 7]},
    ]
    rows = database.rows("SELECT host, job, toUInt32(ts), weight FROM profile ORDER BY weight")
    assert [list(row.values()) for row in rows] == [[NASTY, job, START, w] for w in (0.02, 0.03)]


def test_a_growing_recording_is_completed_by_the_next_push(shell, database):
    times = [step / 4 for step in range(280)]
    definitions = [jvr.series("job_cpu_seconds_total", level="process"), jvr.series("level")]
    for count, end in ((130, None), (len(times), jvr.EXITED)):
        samples = [(t, [i * i, i % 7]) for i, t in enumerate(times[:count])]
        file = write_series(shell, definitions, samples, end=end)
        said = database.push(shell, file).stderr
        assert ("the end record is missing" in said) == (end is None)
        points.assert_holds_exactly(database, [file])
        assert database.rows("SELECT ended, cpu_seconds FROM jobs FINAL") == [
            {"ended": end is not None, "cpu_seconds": (count - 1) ** 2}
        ]


def test_bad_files_do_not_stop_the_rest(shell, old_clickhouse):
    database = old_clickhouse.database()
    intact = write_job(shell, "intact.jvr")
    damaged = bytearray((GOLDEN / "job.jvr").read_bytes())
    cut = damaged.index(jvr.record(jvr.SAMPLE, b"")[:2], len(damaged) // 3)
    damaged[cut : cut + 8] = bytes(8)
    shell.write("damaged.jvr", bytes(damaged))
    shell.write("text.jvr", "hello")
    shell.write("bare.jvr", jvr.HEADER)
    write_series(shell, [jvr.series("level")], [(0, [1])], "far.jvr", epoch_us=2**62)
    names = ("none.jvr", "text.jvr", ".", "bare.jvr", "far.jvr", "damaged.jvr", "intact.jvr")
    said = database.push(shell, *names, status=1).stderr
    for words in (
        "cannot read none.jvr: No such file",
        "text.jvr is not a jobvitals recording",
        "bare.jvr: sent 0 points",
        "far.jvr: 1 points were not sent: their time is not from 1970",
        "damaged bytes were skipped",
        "4 of 7 files were not sent in full",
    ):
        assert words in said
    found = points.fetch(database, "value, duration", "FROM samples FINAL WHERE host = 'node7'")
    points.assert_same(found, points.of_file(intact))
    assert database.value("SELECT count() FROM samples FINAL WHERE host != 'node7'") > 100


def test_a_long_recording_goes_in_bounded_batches_with_progress(shell, old_clickhouse):
    database, noise = old_clickhouse.database(), random.Random(1)
    definitions = [jvr.series("level", 1e-3, cpu=n) for n in range(100)]
    rows = [[noise.getrandbits(40) for _ in definitions] for _ in range(2500)]
    file = write_series(shell, definitions, enumerate(rows))
    screen, terminal = pty.openpty()
    with Relay(database) as relay:
        shell.run("jobvitals", "push", *relay.flags, file, stderr=terminal)
    os.close(terminal)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    assert shown.count("file 1 of 1: ") >= relay.count(PASS) > 1
    assert "100%, 250000 points" in shown
    assert max(request.size for request in relay.requests) < 2.5 * 2**20
    total = approx(sum(map(sum, rows)) / 1000, rel=1e-12)
    for figures in ("count(), sum(value) FROM samples", "sum(points), sum(total) FROM rollups"):
        assert list(database.rows(f"SELECT {figures} FINAL")[0].values()) == [250000, total]


def test_rows_that_are_too_large_for_a_proxy_go_in_smaller_requests(shell, database):
    noise = random.Random(1)
    definitions = [jvr.series("level", 1e-3, cpu=n) for n in range(800)]
    rows = [[noise.getrandbits(40) for _ in definitions] for _ in range(3)]
    stacks = jvr.stacks([(0.5, 1, ["main", noise.randbytes(20).hex()]) for _ in range(3000)])
    options = {"meta": {"profile": {"frequency_hz": 100}}, "extra": b"".join(stacks)}
    file = write_series(shell, definitions, zip((0, 60, 120), rows, strict=True), **options)
    with Relay(database, lambda request: TOO_LARGE if request.size > 20000 else PASS) as relay:
        assert shell.run("jobvitals", "push", "-q", *relay.flags, file).stderr == ""
        assert relay.count(TOO_LARGE) == 1
        tables = ("samples", "rollups", "stacks", "profile", "recordings")
        assert all(relay.count(PASS, table) > 1 for table in tables)
        relay.rule = lambda request: TOO_LARGE if request.table else PASS
        assert (
            "HTTP status 413" in shell.run("jobvitals", "push", *relay.flags, file, status=1).stderr
        )
    points.assert_holds_exactly(database, [file])
    assert [database.value(f"SELECT count() FROM {t}") for t in ("stacks", "profile")] == [3000] * 2


def test_a_recording_of_more_days_than_an_insert_may_span(shell, new_clickhouse):
    database = new_clickhouse.database()
    samples = [(day * 86400, [day]) for day in range(102)]
    file = write_series(shell, [jvr.series("level")], samples, meta={"interval_seconds": 86400})
    database.push(shell, file)
    points.assert_holds_exactly(database, [file])


def test_lost_replies_and_cut_connections_are_tried_again(shell, database):
    fates = {"samples": [DROP_REPLY], "rollups": [(500, b"Code: 745. Overloaded"), DROP_REPLY]}
    file = write_job(shell)
    with Relay(database, lambda request: (fates.get(request.table) or [PASS]).pop()) as relay:
        said = shell.run("jobvitals", "push", *relay.flags, file).stderr
    assert said.count("trying again") == 1 and relay.count(DROP_REPLY, "rollups") == 1
    points.assert_holds_exactly(database, [file])


def test_a_refused_file_does_not_stop_the_rest(shell, old_clickhouse):
    database = old_clickhouse.database()
    bad, good = write_job(shell, "bad.jvr", command="unwanted"), write_job(shell)
    refusal = (500, b"Code: 469. DB::Exception: Constraint violated")
    with Relay(database, lambda request: refusal if b"unwanted" in request.rows else PASS) as relay:
        said = shell.run("jobvitals", "push", *relay.flags, bad, good, status=1).stderr
    assert f"bad.jvr: ClickHouse at {relay.url} says: Code: 469" in said
    points.assert_holds_exactly(database, [good])


def test_small_files_share_their_inserts_unless_one_is_refused(shell, old_clickhouse):
    """Their days alternate, as those of files in the order of their names do."""
    database, names = old_clickhouse.database(), [f"{number:02}.jvr" for number in range(60)]
    for number, name in enumerate(names):
        epoch_us = jvr.START_EPOCH_US + (number % 2 * 86400 + 100 * number) * 10**6
        jobs.write(shell.folder / name, 3, epoch_us=epoch_us, host=f"n{number:02}")
    refusal = (500, b"Code: 469. DB::Exception: Constraint violated")
    with Relay(database) as relay:
        said = shell.run("jobvitals", "push", *relay.flags, *names).stderr
        assert re.findall(r"(\S+): sent [1-9]", said) == names
        assert relay.count(PASS) == relay.count(PASS, "job_totals") == 1
        assert database.value("SELECT count() FROM job_totals FINAL") == len(names)

        relay.rule = lambda request: (
            refusal if b"\x03n01" in request.rows and request.table == "samples" else PASS
        )
        said = shell.run("jobvitals", "push", *relay.flags, *names[:3], status=1).stderr
        assert re.findall(r"(\S+): sent ", said) == ["00.jvr", "02.jvr"]
        assert re.findall(r"(\S+): ClickHouse at", said) == ["01.jvr"]

        relay.rule = lambda request: (401, b"") if request.table == "job_files" else PASS
        said = shell.run("jobvitals", "push", *relay.flags, *names[:3], status=1).stderr
        assert "stopped at file 1 of 3" in said and ": sent " not in said


def test_many_files_go_in_the_order_of_their_days(shell, old_clickhouse):
    names = [f"{number:03}.jvr" for number in range(100)]
    for number, name in enumerate(names):
        epoch_us = jvr.START_EPOCH_US + number % 2 * 86400 * 10**6
        meta = {"host": name, "mode": "node"}
        write_series(shell, [jvr.series("level")], [(0, [1])], name, meta, epoch_us=epoch_us)
    said = old_clickhouse.database().push(shell, *names).stderr
    assert re.findall(r"(\S+): sent 1 ", said) == names[::2] + names[1::2]


def test_a_refusal_loses_nothing_that_was_read_while_the_server_worked(shell, old_clickhouse):
    """A batch is full with 50 days, so the long file's end and the next file are in a second."""
    database, days = old_clickhouse.database(), [(day * 86400, [1]) for day in range(55)]
    long = write_series(shell, [jvr.series("unwanted")], days, "long.jvr", {"host": "n2"})
    first, last = (write_job(shell, f"{name}.jvr", command=name) for name in ("first", "last"))
    refusal = (500, b"Code: 469. DB::Exception: Constraint violated")
    with Relay(database, lambda request: refusal if b"unwanted" in request.rows else PASS) as relay:
        said = shell.run("jobvitals", "push", *relay.flags, first, long, last, status=1).stderr
    assert re.findall(r"(\w+)\.jvr: (sent|ClickHouse)", said) == [
        ("first", "sent"),
        ("long", "ClickHouse"),
        ("last", "sent"),
    ]
    points.assert_holds_exactly(database, [first, last])


def test_passwords(shell, old_clickhouse):
    database, file = old_clickhouse.database(), write_job(shell)
    shell.write("right", f"\ufeff{PASSWORD}\r\n")
    wrong = {"CLICKHOUSE_USER": WRITER, "CLICKHOUSE_PASSWORD": "hunter2"}
    said = database.push(shell, file, env=wrong, status=1).stderr
    assert 'the password of user "writer" is wrong' in said and "hunter2" not in said
    said = database.push(shell, "--clickhouse-user", WRITER, file, status=1).stderr
    assert 'needs a password for user "writer"' in said
    flags = ("--clickhouse-password-file", "right", file)
    said = database.push(shell, "--clickhouse-user", READER, *flags, status=1).stderr
    assert "readonly" in said and PASSWORD not in said
    assert not database.has_table("samples")
    database.push(shell, *flags, env=wrong)
    database.push(shell, file, env=wrong | {"CLICKHOUSE_PASSWORD": f"{PASSWORD}\r"})
    points.assert_holds_exactly(database, [file])

    for encoding in ("utf-16", "utf-16-le", "utf-16-be"):
        shell.write("wide", PASSWORD.encode(encoding))
        said = database.push(shell, "--clickhouse-password-file", "wide", file, status=1).stderr
        assert "the password in wide is not UTF-8 text" in said
    said = database.push(shell, "--clickhouse-password", "hunter2", file, status=1).stderr
    assert "not the password itself" in said and "hunter2" not in said


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        ((302, b""), "redirects, which is not followed"),
        ((200, b"<html>It works</html>"), "is not ClickHouse"),
        ((502, b"\x1b[2J no way for hunter2"), "HTTP status 502: ?[2J no way for *******"),
        ((503, b"Authorization: Basic ZGVmYXVsdDpodW50ZXIy."), f"Basic {'*' * 20}."),
        ((500, b"Code: 164. No table hunter2"), "says: Code: 164. No table hunter2"),
        (CUT, "cannot reach ClickHouse at http://127.0.0.1:"),
    ],
    ids=["redirect", "web-server", "echo", "header", "own-words", "cut"],
)
def test_answers_that_are_of_no_use(shell, old_clickhouse, answer, words):
    with Relay(old_clickhouse.database(), lambda _: answer) as relay:
        env = {"CLICKHOUSE_PASSWORD": "hunter2"}
        result = shell.run("jobvitals", "push", *relay.flags, "--setup", env=env, status=1)
    assert words in result.stderr and len(relay.requests) == 1


def test_proxy_variables_are_not_used(shell, old_clickhouse):
    database = old_clickhouse.database()
    with Relay(database, lambda _: CUT) as relay:
        database.push(shell, "--setup", env={"http_proxy": relay.url, "ALL_PROXY": relay.url})
    assert database.has_table("samples") and not relay.requests


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("f.jvr", "give --clickhouse URL"),
        ("--clickhouse URL", "give a recording"),
        ("--clickhouse URL --setup f.jvr", "--setup takes no recording"),
        ("--clickhouse ADDRESS f.jvr", "must be like http://HOST:8123"),
        ("--clickhouse URLx f.jvr", "its port is no number"),
        ("--clickhouse http://127.0.0.1:65536 f.jvr", "its port is no number"),
        ("--clickhouse http://[::1 f.jvr", "it names no host"),
        ("--clickhouse http://me:hunter2@ADDRESS f.jvr", "must not hold a user, a password"),
        ("--clickhouse URL/?password=hunter2 f.jvr", "must not hold a user, a password"),
        ("--clickhouse URL --password=hunter2 f.jvr", "unknown option --password=..."),
        ("--clickhouse URL --clickhouse-database a;b f.jvr", "letters, digits and _"),
        ("--clickhouse URL --retention 0 f.jvr", "a number of days from 1"),
        ("--clickhouse URL --cluster a'b f.jvr", "letters, digits, _ and -"),
        ("--clickhouse URL --shard URL f.jvr", "--shard needs --cluster"),
    ],
)
def test_usage(shell, old_clickhouse, flags, words):
    flags = flags.replace("URL", "http://ADDRESS")
    flags = flags.replace("ADDRESS", f"127.0.0.1:{old_clickhouse.port}").split()
    said = shell.run("jobvitals", "push", *flags, status=2).stderr
    assert words in said and "hunter2" not in said
