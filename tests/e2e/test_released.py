"""What users stored with release 5287dd1 opens whole, and gives the values that it gave then.

tests/data/5287dd1/README.md describes the files. Never make them again to get a test to pass."""

import gzip
import json
import re
import shutil
import subprocess

import points
import pytest
import released
from agents import Agent
from conftest import REPOSITORY, USER
from pytest import approx
from relay import PASS, Relay
from servers import Server

pytestmark = pytest.mark.reading

STORED = REPOSITORY / "tests/data/5287dd1"


def answers(name):
    return json.loads((STORED / f"answers/{name}.json").read_text())


def changes(then, now, path=""):
    """A line for each value of `then` that `now` lacks. Objects may have gained members."""
    if isinstance(then, dict) and isinstance(now, dict):
        for key, part in then.items():
            if key in now:
                yield from changes(part, now[key], f"{path}/{key}")
            else:
                yield f"{path}/{key} is gone"
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for place, pair in enumerate(zip(then, now, strict=True)):
            yield from changes(*pair, f"{path}/{place}")
    # The servers print 13 digits, and a sum's last ones depend on its order.
    elif now != (approx(then, rel=1e-11, abs=1e-9) if type(then) in (int, float) else then):
        yield f"{path} was {then!r}, and is {now!r}"


def assert_kept(then, now):
    assert then
    assert not (found := list(changes(then, now))), "\n".join(found)


@pytest.fixture
def stored(shell):
    """A shell whose user owns a fresh copy of the files."""
    shutil.copytree(STORED, shell.folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    subprocess.run(["chown", "-R", str(USER.pw_uid), shell.folder], check=True)
    return shell


@pytest.fixture
def released_database(database):
    """With the tables that the release made on such a server, and the rows that it sent."""
    folder, engine = STORED / "clickhouse", database.engine
    engine.query(f"CREATE DATABASE {database.name}")
    for statement in (folder / released.tables_file(engine)).read_text().split(";\n")[:-1]:
        database.query(statement)
    for table in released.TABLES:
        rows = gzip.decompress((folder / f"{table}.rowbinary.gz").read_bytes())
        engine.send(rows, database=database.name, query=f"INSERT INTO {table} FORMAT RowBinary")
    assert database.value("SELECT value FROM properties FINAL WHERE name = 'schema_version'") == "3"
    return database


def count_mig_board_once(job):
    """The release counted two boards and the two instances of a third as four GPUs."""
    seconds, activities = job["sm_seconds"] / 4, [0.05, 0.1, (0.07 + 0.09) / 2]
    job["sm_seconds"], job["sm_busy_seconds"] = 3 * seconds, sum(activities) * seconds
    job["gpu_sm_activity"] = sum(activities) / 3


def assert_served(name, shell, *flags, reads_mig_job=False):
    server = Server(shell, *flags)
    then, now = answers(name), released.read_store(server, **answers("span"))
    if reads_mig_job:
        count_mig_board_once(then["jobs"]["sh-1798605186721"])
    assert (now["hosts"].keys(), now["jobs"].keys()) == (then["hosts"].keys(), then["jobs"].keys())
    assert_kept(then, now)
    assert server.stop().said == ""


def test_only_a_new_member_is_no_change():
    then = {"a": [1, {"b": None}], "c": "text", "d": 1.5}
    assert list(changes(then, then | {"a": [1.0, {"b": None, "new": 2}]})) == []
    assert list(changes(then, {"a": [1, {"b": 0}], "d": 1.500001})) == [
        "/a/1/b was None, and is 0",
        "/c is gone",
        "/d was 1.5, and is 1.500001",
    ]
    assert list(changes([1], [1, 2])) == [" was [1], and is [1, 2]"]


@pytest.mark.parametrize("file", answers("recordings"))
def test_a_recording_has_its_summary_series_and_stacks(stored, file):
    assert_kept(answers("recordings")[file], released.read_recording(stored, file))
    assert "jobvitals-data" in stored.run("jobvitals", "report", "-o", "-", file).stdout


def test_the_nodes_of_a_job_add_up(stored):
    files = ["recordings/slurm-n1.jvr", "recordings/slurm-n2.jvr"]
    assert_kept(answers("nodes"), released.read_nodes(stored, files))


def test_the_logs_of_jobstats_are_drawn(stored):
    [(job, graphs)] = answers("jobstats").items()
    assert_kept(graphs, released.read_logs(stored, "jobstats", job))


def test_a_notebooks_exports_load(stored, python):
    assert_kept(answers("notebook"), released.read_notebook(python.kernel(), "notebook"))


@pytest.mark.parametrize("folder", ["agent", "recordings"])
def test_a_folder_is_served(stored, folder):
    assert_served(f"folder-{folder}", stored, "--dir", folder, reads_mig_job=folder == "recordings")


def test_saved_dashboards_are_shown_and_name_panels_of_the_library(stored):
    server = Server(stored, "--dir", "agent", "--dashboards", "dashboards")
    assert_kept(answers("dashboards"), released.read_dashboards(server))
    library = {panel["key"] for panel in server.get("library")["panels"]}
    assert all(set(saved["panels"]) <= library for saved in answers("dashboards").values())


def test_a_database_is_whole_after_the_step_of_an_upgrade(stored, released_database):
    released_database.push(stored, "--setup")
    assert_served("clickhouse", stored, *released_database.flags)
    retention = "SELECT value FROM properties FINAL WHERE name = 'retention_days'"
    assert released_database.value(retention) == "10000"
    for table in ("samples", "job_totals"):
        made = released_database.query(f"SHOW CREATE TABLE {table}")
        assert ("fsync_after_insert = 1" in made) == released_database.engine.is_modern


def test_a_migrated_job_has_a_summary_and_a_flame_by_its_id(stored, released_database):
    released_database.push(stored, "--setup")
    flags = released_database.flags
    listed = [
        json.loads(row["json"])
        for row in released_database.rows("SELECT json FROM job_totals FINAL")
    ]
    assert any(job["findings"] for job in listed)
    for job in listed:
        summary = stored.summary(*flags, "--job", job["job"])
        for key in ("cpu_seconds", "memory_peak_bytes", "wall_seconds"):
            assert summary[key] == approx(job[key])
        assert [f["evidence"] for f in summary["findings"]] == [
            f["evidence"] for f in job["findings"]
        ]
    job = stored.summary("recordings/profile.jvr")["job"]
    stacks = [
        stored.run("jobvitals", "flame", *way).stdout
        for way in ((*flags, "--job", job), ["recordings/profile.jvr"])
    ]
    assert stacks[0] and sorted(stacks[0].splitlines()) == sorted(stacks[1].splitlines())
    assert (
        "jobvitals-data"
        in stored.run("jobvitals", "report", "-o", "-", *flags, "--job", job).stdout
    )


def test_a_migration_that_was_cut_short_is_finished_by_the_next_push(stored, released_database):
    assert released_database.push(stored, "--setup").stderr == ""
    for table in ("job_files", "job_totals"):
        released_database.query(f"DROP TABLE {table}")
    released_database.query("INSERT INTO properties VALUES ('jobs_version', '3', 99)")
    released_database.push(stored, "recordings/gpus.jvr")
    count = released_database.value("SELECT count() FROM job_totals FINAL")
    assert count == len(answers("clickhouse")["jobs"])


def test_the_minutes_are_sorted_anew_whole_even_if_that_is_cut_short(stored, released_database):
    database = released_database
    row = "'up', 'live', '', '', 0, toStartOfMinute(now()), 1, 60, 60, 1, 1, 60"
    database.query(f"INSERT INTO rollups SELECT {row}")
    database.query("INSERT INTO properties VALUES ('rollup_retention_days', '9999', 1)")
    minutes = "SELECT * FROM rollups FINAL ORDER BY metric, host, labels, ts, source"
    before = database.query(minutes)

    def refuse_to_drop(request):
        return (403, b"Code: 497. No") if "DROP PARTITION" in (request.sql or "") else PASS

    with Relay(database, refuse_to_drop) as relay:
        stored.run("jobvitals", "push", "--setup", *relay.flags, status=1)
    assert database.has_table("rollups_schema3")
    database.push(stored, "--setup")
    assert database.query(minutes) == before and not database.has_table("rollups_schema3")
    made = database.query("SHOW CREATE TABLE rollups")
    assert "toStartOfHour" in made and ("TTL" in made) == database.engine.is_modern

    of_nodes = "sum(duration) FROM {} FINAL WHERE metric = 'node_load1' AND host IN ('n1', 'n2')"
    seconds = database.value(f"SELECT {of_nodes.format('rollups')} AND job = ''")
    coarse = database.query(f"SELECT {of_nodes.format('coarse_rollups')} GROUP BY span")
    assert seconds and list(map(float, coarse.split())) == approx([seconds] * 3)
    # An older agent goes on sending minutes for a while, and marks none of them.
    stale = (
        "SELECT ts FROM stale_hours WHERE host = 'live' GROUP BY ts, token HAVING sum(marks) != 0"
    )
    assert database.value(f"SELECT max(ts) > now() FROM ({stale})")


def add_minute(database, table, host, days_ago):
    """As an agent of the release does."""
    minute = f"toStartOfMinute(now()) - {days_ago * 86400}"
    database.query(
        f"INSERT INTO {table} SELECT 'up', '{host}', '', '', 0, {minute}, 1, 60, 60, 1, 1, 60"
    )


def test_minutes_of_older_agents_count_wherever_they_come_in_an_upgrade(stored, released_database):
    database, steps = released_database, []
    add_minute(database, "rollups", "before", 5)

    def interfere(request):
        """Inserts that began before the renaming end late, and then the last step fails."""
        if "INSERT INTO rollups (" in (request.sql or "") and not steps:
            steps.append(request)
            day = re.findall(r"= (\d{8}) ", request.sql)[0]
            of_day = f"FROM rollups_schema3 WHERE toYYYYMMDD(ts, 'UTC') = {day} LIMIT 1"
            database.query(
                "INSERT INTO rollups_schema3 SELECT 'up', 'same day', '', '', 0, ts, 1, 60, 60, 1, "
                f"1, 60 {of_day}"
            )
            add_minute(database, "rollups_schema3", "other day", 400)
        is_last = "INSERT INTO properties SELECT 'schema_version'" in (request.sql or "")
        return (403, b"Code: 497. No") if is_last else PASS

    with Relay(database, interfere) as relay:
        stored.run("jobvitals", "push", "--setup", *relay.flags, status=1)
    add_minute(database, "rollups", "meanwhile", 2)
    database.push(stored, "--setup")
    hosts = "SELECT DISTINCT host FROM coarse_rollups WHERE metric = 'up' AND labels = ''"
    assert set(database.query(hosts).splitlines()) == {
        "before",
        "same day",
        "other day",
        "meanwhile",
    }


def test_files_that_are_pushed_again_after_an_upgrade_count_once(stored, released_database):
    released_database.push(stored, *stored.folder.glob("recordings/*"))
    released_database.push(stored, *stored.folder.glob("agent/n1/job-*"))
    released_database.push(stored, *stored.folder.glob("agent/n2/*.jvr"))
    assert_served("clickhouse", stored, *released_database.flags, reads_mig_job=True)


def test_an_upgraded_agent_sends_what_its_cursor_has_not_confirmed(stored, released_database):
    def node_points():
        source = "FROM samples FINAL WHERE host = 'n1' AND job = ''"
        return points.fetch(released_database, "value, duration", source)

    files = sorted(stored.folder.glob("agent/n1/node-*"))
    assert len(node_points()) < len(points.of_files(files))
    with Relay(released_database) as relay:
        # A cursor holds for the database and the address that its first line names.
        cursor = stored.folder / "agent/n1/clickhouse.cursor"
        heading, positions = cursor.read_text().split("\n", 1)
        target = f"{released_database.name} {relay.url}"
        cursor.write_text(f"{heading.rsplit(' ', 2)[0]} {target}\n{positions}")
        agent = Agent(stored, *relay.flags, store="agent").wait_for_samples(1).stop()
    assert agent.said == "" and set(files) < set(agent.files())
    points.assert_same(node_points(), points.of_files(agent.files()))
    assert not any(b'job_id="' in sent.rows for sent in relay.requests if sent.table == "samples")
