"""The agent sends ClickHouse exactly its recordings' points, whatever goes wrong on the way."""

import collections
import os
import shutil
import time

import jvr
import points
import pytest
from agents import Agent, leave_hourly_files
from clickhouse import PASSWORD, WRITER, Server
from conftest import IS_ROOT, MIB, USER
from relay import CUT, DROP_REPLY, HANG, PASS, TOO_LARGE, Relay

OFTEN = ("--flush", "1s")


def recordings(agent):
    return sorted(agent.folder.glob("*.jvr"))


def count(database, table="samples", where="1"):
    has_table = database.has_table(table.split()[0])
    return has_table and database.value(f"SELECT count() FROM {table} WHERE {where}")


def leave_file(shell, job, hour=0, extra=b"", end=None):
    """As an agent would have, long ago."""
    meta = {"host": "n1", "interval_seconds": 1, "job": {"id": job}, "agent": {}}
    shell.bash("mkdir -p store/n1")
    path = shell.folder / f"store/n1/job-{job}-20200101T{hour:02}0000.000Z.jvr"
    samples = [(t, [t * t]) for t in range(70)]
    jvr.write(path, meta, [jvr.series("n_total")], samples, extra, end, 1_577_836_800 * 10**6)
    return path


def test_a_node_and_its_jobs_through_rotation_lost_replies_and_a_kill(shell, database):
    name = f"fit{os.getpid()}"
    shutil.copy("/bin/sleep", shell.folder / name)
    jobs = [shell.start(f"./{name}", 1000) for _ in range(2)]
    shell.write("gpu-users", f"{jobs[0].pid}\n")
    shell.write("config/findings.yaml", "findings: {all: {min_seconds: 0, min_coverage_ratio: 0}}")
    fates = {"samples": [HANG, PASS, DROP_REPLY], "rollups": [DROP_REPLY]}
    with Relay(database, lambda request: (fates.get(request.table) or [PASS]).pop()) as relay:
        flags = (*relay.flags, *OFTEN, "--rotate", "1s", "--config", "config")
        agent = Agent(shell, *flags, jobs=name, env=shell.fake_gpus("g"))
        agent.wait_for(lambda: relay.count(HANG))
        agent.kill()
        assert agent.said.count("cannot reach ClickHouse") == 1

        restart = int(time.time())
        agent = Agent(shell, *flags, jobs=name, env=shell.fake_gpus("g"))
        is_judged = f"toUInt32(first) > {restart} AND has(findings, 'gpu-underused')"
        agent.wait_for(lambda: count(database, "jobs", is_judged))
        jobs[0].kill()
        jobs[0].wait()
        agent.wait_for(lambda: count(database, "jobs", "ended"))
        assert agent.stop().said == ""
    points.assert_holds_exactly(database, recordings(agent))
    pushed = database.engine.database()
    pushed.push(shell, "--config", "config", *agent.files("job"))
    sql = "SELECT json FROM jobs FINAL ORDER BY source"
    assert database.rows(sql) == pushed.rows(sql)
    rows = database.rows("SELECT job, any(user) AS u, max(ended) AS e FROM jobs FINAL GROUP BY job")
    assert {(int(row["job"].split("-")[1]), row["u"], row["e"]) for row in rows} == {
        (jobs[0].pid, USER.pw_name, 1),
        (jobs[1].pid, USER.pw_name, 0),
    }
    assert database.rows("SELECT DISTINCT host, cpus FROM hosts") == [
        {"host": "n1", "cpus": os.cpu_count()}
    ]


def test_a_clock_that_is_set_back_replaces_no_point(shell, database):
    """It is set back into recorded time while one agent runs, and again before the next starts.
    Then it is set back to a time that has no points."""

    def start():
        env = {"LD_PRELOAD": str(shell.programs / "libstepped_clock.so"), "CLOCK_BEHIND": "behind"}
        return Agent(shell, *database.flags, *OFTEN, "--rotate", "1s", jobs=name, env=env)

    def wait_for_files(more):
        wanted = len(agent.files()) + more
        agent.wait_for(lambda: len(agent.files()) >= wanted)

    def integrals(found):
        sums = collections.defaultdict(lambda: [0, 0])
        for (*series, _), (value, duration) in found:
            sums[tuple(series)][0] += value * duration
            sums[tuple(series)][1] += duration
        return sums

    name, behind = f"fit{os.getpid()}", shell.write("behind", "")
    shutil.copy("/bin/sleep", shell.folder / name)
    shell.start(f"./{name}", 1000)
    agent = start().wait_for_samples(10, "job")
    os.truncate(behind, 3)
    wait_for_files(3)
    agent.stop()
    os.truncate(behind, 5)
    agent = start()
    wait_for_files(2)
    os.truncate(behind, 7200)
    wait_for_files(3)
    assert agent.stop().said == ""

    recorded = [point for file in recordings(agent) for point in points.of_file(file).items()]
    repeated = collections.Counter(key for key, _ in recorded) - collections.Counter(
        dict(recorded).keys()
    )
    assert {bool(job) for *_, job, _ in repeated} == {False, True}
    found = points.fetch(database, "value, duration", "FROM samples FINAL")
    points.assert_same(integrals(found.items()), integrals(recorded))
    free = {key: point for key, point in recorded if key[-1] < time.time() - 3600}
    assert len({key[-1] for key in free}) >= 2
    points.assert_same({key: found.get(key) for key in free}, free)
    whole = shell.summary(*agent.files("job"))
    assert whole["wall_seconds"] == max(
        shell.summary(f)["wall_seconds"] for f in agent.files("job")
    )


def test_the_server_is_killed_and_comes_back(shell, old_clickhouse):
    with Server() as server:
        database = server.database()
        agent = Agent(shell, *database.flags, *OFTEN)
        agent.wait_for(lambda: count(database))
        server.stop()
        agent.wait_for(lambda: "cannot reach ClickHouse" in agent.said)
        server.start()
        agent.wait_for(lambda: "takes data again" in agent.said)
        points.assert_holds_exactly(database, recordings(agent.stop()))


def test_an_outage_is_told_once_and_its_backlog_is_sent_once_at_the_next_start(shell, database):
    old = leave_file(shell, "old")
    with Relay(database, lambda _: CUT) as relay:
        agent = Agent(shell, *relay.flags, *OFTEN)
        agent.wait_for(lambda: len(relay.requests) >= 2)
        first, last = agent.wait_for_samples().stop().said.splitlines()
        assert "cannot reach ClickHouse" in first and "2 recording(s) are not sent in full" in last

        relay.rule = lambda _: PASS
        agent = Agent(shell, *relay.flags, "--flush", "1h")
        agent.wait_for(lambda: count(database, where="job = 'old'") == len(points.of_file(old)))
        agent.wait_for_samples().stop()
        points.assert_holds_exactly(database, recordings(agent))
        relay.requests.clear()
        agent = Agent(shell, *relay.flags).wait_for_samples(1).stop()
        assert relay.count(PASS) and not any(b'job_id="old"' in r.rows for r in relay.requests)
    points.assert_holds_exactly(database, recordings(agent))


@pytest.mark.parametrize("cursor", ["garbled", "of another database"])
def test_a_cursor_that_does_not_fit_only_costs_time(shell, old_clickhouse, cursor):
    database, file = old_clickhouse.database(), leave_file(shell, "old")
    heading = "jobvitals cursor 1 {} " + database.url
    lines = {
        "garbled": f"{heading.format(database.name)}\n1 x\0\n\n1 0 0 {file.name[:-3]}",
        "of another database": f"{heading.format('other')}\n1 0 0 {file.name}\n",
    }
    shell.write("store/n1/clickhouse.cursor", lines[cursor])
    draft = shell.write("store/n1/clickhouse.cursor.1.part", "")
    agent = Agent(shell, *database.flags).wait_for_samples(1).stop()
    points.assert_holds_exactly(database, recordings(agent))
    assert agent.said == "" and not draft.exists()


def test_a_refused_or_unreadable_file_holds_no_other_up(shell, old_clickhouse):
    database = old_clickhouse.database()
    jobs = ("before", "unwanted", "after")
    before, unwanted, after = (leave_file(shell, job, hour) for hour, job in enumerate(jobs))
    junk = shell.write("store/n1/node-20200101T000000.000Z.jvr", "hello")
    shell.write("store/n1/node-20200101T010000.000Z.jvr", "")
    refusal = (500, b"Code: 469. DB::Exception: Constraint violated")
    with Relay(database, lambda request: refusal if b"unwanted" in request.rows else PASS) as relay:
        agent = Agent(shell, *relay.flags, *OFTEN)
        agent.wait_for(lambda: count(database, where="job = 'after'"))
        found = points.fetch(database, "value, duration", "FROM samples FINAL WHERE job != ''")
        points.assert_same(found, points.of_files([before, after]))
        relay.rule = lambda _: PASS
        agent.wait_for(lambda: count(database, where="job = 'unwanted'"))
        said = agent.stop().said.splitlines()
    assert len(said) == 3 and "1 recording(s) are not sent in full" in said[2]
    assert f"{junk.name} is set aside" in said[0] and "is not a jobvitals recording" in said[0]
    assert f"{unwanted.name} is set aside" in said[1] and "Constraint violated" in said[1]
    points.assert_holds_exactly(database, set(recordings(agent)) - {junk})


def test_inserts_fit_a_proxy_and_a_modern_server_gathers_them_before_it_confirms(shell, database):
    for number in range(60):
        leave_file(shell, f"j{number}")
    with Relay(database, lambda request: TOO_LARGE if request.size > 12000 else PASS) as relay:
        agent = Agent(shell, *relay.flags).wait_for_samples(1).stop()
    assert agent.said == "" and relay.count(TOO_LARGE)
    points.assert_holds_exactly(database, recordings(agent))
    assert count(database, "job_totals FINAL") == 60
    inserts = [request.parameters for request in relay.requests if request.table]
    settings = {(each.get("async_insert"), each.get("wait_for_async_insert")) for each in inserts}
    assert settings == {("1", "1") if database.engine.is_modern else (None, None)}


def test_a_file_that_is_set_aside_is_tried_again_at_the_stop(shell, old_clickhouse):
    database = old_clickhouse.database()
    leave_file(shell, "old")
    refusal = (500, b"Code: 1. DB::Exception: Out of sorts")
    with Relay(database, lambda request: refusal if b'"old"' in request.rows else PASS) as relay:
        agent = Agent(shell, *relay.flags, "--flush", "1h")
        agent.wait_for(lambda: "is set aside" in agent.said)
        relay.rule = lambda _: PASS
        agent.wait_for_samples(1).stop()
    points.assert_holds_exactly(database, recordings(agent))


def test_an_agent_sets_its_retention_once_for_each_database(shell, old_clickhouse):
    database = old_clickhouse.database()
    sql = "SELECT name, value FROM properties FINAL WHERE name LIKE '%retention_days' ORDER BY name"
    agent = Agent(shell, *database.flags, *OFTEN, "--retention", 30, "--rollup-retention", 90)
    agent.wait_for(lambda: count(database, "hosts"))
    database.query("DROP TABLE properties")
    database.push(shell, "--setup", "--rollup-retention", 365)
    database.query("DROP TABLE samples")
    agent.stop()
    assert database.query(sql).split() == ["retention_days", "30", "rollup_retention_days", "365"]


def test_a_full_spool_drops_the_oldest_and_says_so_only_if_they_were_not_sent(
    shell, old_clickhouse
):
    database, padding = old_clickhouse.database(), jvr.record(99, bytes(MIB))
    files = [leave_file(shell, f"j{hour}", hour, padding) for hour in range(4)]
    for hour, file in enumerate(files):
        os.utime(file, (time.time() - 3600 * (9 - hour),) * 2)
    with Relay(database, lambda _: CUT) as relay:
        agent = Agent(shell, *relay.flags, *OFTEN, "--max-size", "3M")
        agent.wait_for(lambda: "dropped" in agent.said)
        assert (
            f"full (--max-size): dropped the oldest 2 recording(s), up to {files[1].name}"
            in agent.said
        )
        relay.rule = lambda _: PASS
        kept = recordings(agent.wait_for_samples(1).stop())
        assert kept[:2] == files[2:]
        points.assert_holds_exactly(database, kept)
        agent = Agent(shell, *relay.flags, "--max-size", "1M").wait_for_samples(1).stop()
    assert agent.said == "" and not any(file.exists() for file in files)


def test_a_file_that_was_not_sent_outlasts_its_age_and_the_files_that_were(shell, old_clickhouse):
    database, padding = old_clickhouse.database(), jvr.record(99, bytes(MIB))
    unsent, sent = leave_file(shell, "unwanted", 0, padding), leave_file(shell, "j", 1, padding)
    os.utime(unsent, (time.time() - 3600 * 30,) * 2)
    expected = points.of_file(unsent)
    refusal = (500, b"Code: 469. DB::Exception: Constraint violated")
    with Relay(database, lambda request: refusal if b"unwanted" in request.rows else PASS) as relay:

        def run(*flags):
            leave_hourly_files(shell, range(30))
            return Agent(shell, *relay.flags, "--max-age", "1d", *flags).wait_for_samples(1).stop()

        run()
        assert "dropped" not in run("--max-size", "2M").said
        assert unsent.exists() and not sent.exists()
        relay.rule = lambda _: PASS
        run()
        run()
    assert not unsent.exists()
    assert count(database, "samples FINAL", "job = 'unwanted'") == len(expected)


def test_a_wrong_password_says_so_and_no_collector_sees_one(shell, old_clickhouse):
    database = old_clickhouse.database()
    command = "sh -c 'env >seen; echo 1'"
    shell.write(
        "config/collectors.yaml",
        f'collectors:\n  spy: {{command: "{command}", handler: per_device, prefix: spy_}}\n',
    )
    flags = (*database.flags, "--clickhouse-user", WRITER, "--config", "config")
    agent = Agent(shell, *flags, env={"CLICKHOUSE_PASSWORD": "hunter2"})
    seen = shell.folder / "seen"
    environment = agent.wait_for(lambda: seen.exists() and seen.read_text())
    agent.wait_for(lambda: 'the password of user "writer" is wrong' in agent.said)
    environment += shell.run("cat", f"/proc/{agent.process.pid}/environ").stdout
    assert "hunter2" not in agent.stop().said + environment
    assert not any(b"hunter2" in path.read_bytes() for path in agent.folder.iterdir())
    agent = Agent(shell, *flags, env={"CLICKHOUSE_PASSWORD": PASSWORD}).wait_for_samples(1).stop()
    points.assert_holds_exactly(database, recordings(agent))


def test_stacks_are_followed_as_they_come(shell, old_clickhouse):
    if not IS_ROOT:
        pytest.skip("profiling the whole node needs root")
    database, name = old_clickhouse.database(), f"fit{os.getpid()}"
    shutil.copy(shell.programs / "workload", shell.folder / name)
    job = shell.start("nice", f"./{name}", "burn", 100)
    flags = (*database.flags, *OFTEN, "--profile", "--rotate", "2s")
    agent = Agent(shell, *flags, jobs=name, perf=True, as_root=True)
    agent.wait_for(lambda: count(database, "profile", f"job LIKE '{name}-{job.pid}-%'"))
    job.kill()
    agent.wait_for(lambda: len(agent.files()) > 1)
    pushed = old_clickhouse.database()
    pushed.push(shell, *agent.stop().files(), as_root=True)
    for sql in (
        "SELECT * FROM profile FINAL ORDER BY kind, ts, source, stack_id",
        "SELECT * FROM stacks FINAL ORDER BY stack_id, ts",
    ):
        assert database.rows(sql) == pushed.rows(sql)
