"""Long ranges come from coarse rollups, and equal the folder's whatever state those are in."""

import random

import pytest
from agents import Agent
from conftest import READING_BUILD, Shell, public_folder
from relay import PASS, Relay
from store_world import MIDNIGHT, ODD_HOST, START, growth, noise
from stores import Recording, Series, Store, flatten
from test_stores import ACTIVITY, LOAD, RECEIVED, approx, of, term

pytestmark = pytest.mark.reading

ASK_STORE = READING_BUILD / "tests/ask_store"
HOUR = 3600
FIRST, LAST = MIDNIGHT - 2 * HOUR, MIDNIGHT + 14 * HOUR
# The first has whole half days, hours and spans of five minutes, with minutes and seconds around.
UNEVEN = {"from": FIRST + 1337, "to": LAST - 977}
WHOLE_SPANS = {"from": FIRST + 1500, "to": LAST - 900}
SCOPES = [UNEVEN, UNEVEN | {"step": HOUR}, WHOLE_SPANS | {"step": 1200, "gpus": ["1"]}]
COARSE = [
    of(RECEIVED, by=["host"]),
    of(RECEIVED, by=["device"]),
    of(ACTIVITY, term(LOAD, 2), across="mean", by=["host", "gpu"]),
    of(ACTIVITY, across="mean", by=["uuid"]),
    of(term(ACTIVITY, excludes=True, uuid=["MIG-a"]), "share", across="most"),
    of("job_memory_bytes", divisors=[term("job_memory_bytes", job_id=["1", "2"])], by=["job_id"]),
]
# These need to know the recording of a series, or only some of a board's instances.
FINE = [of(LOAD, by=["job_id"]), of(term(ACTIVITY, uuid=["MIG-a", "GPU-0"]), across="mean")]


def record(chance, host, first, last, job="", is_agents=True):
    def gauge(name, **labels):
        start = chance.randrange(FIRST, LAST) - START
        return Series(name, noise(chance.random(), absent=(start, start + 3 * HOUR)), labels, 0.01)

    received = RECEIVED.removesuffix(":rate")
    series = [gauge(ACTIVITY, gpu="1", uuid=uuid) for uuid in ("MIG-a", "MIG-b")]
    series += [gauge(name, gpu="0", uuid="GPU-0") for name in (ACTIVITY, LOAD)]
    series += [gauge(ACTIVITY, gpu="1")] * (chance.random() < 0.3)
    series += [
        Series(
            received, growth(chance.random(), since=-HOUR * 9), {"device": name}, stacked=stacked
        )
        for name, stacked in (("eth0", False), ('bond"0', chance.random() < 0.5))
    ]
    series += [gauge(name, level="process") for name in ("job_memory_bytes", "share") if job]
    interval = chance.choice([45, 60, 150])
    times = range(first + chance.randrange(60), last, interval)
    return Recording(host, series, times, interval, job, agent={} if is_agents else None)


def write_world(folder):
    """One host's agent is restarted twice, and the other has none. Runs overlap on both."""
    chance = random.Random(1)
    restart = MIDNIGHT + 5 * HOUR + 100
    spans = ((FIRST, MIDNIGHT + 400), (MIDNIGHT + 2 * HOUR, restart), (restart + 100, LAST))
    recordings = [record(chance, "n1", *span) for span in spans]
    for job in range(1, 11):
        first = chance.randrange(FIRST, LAST - HOUR)
        last = first + chance.randrange(HOUR, 6 * HOUR)
        host = ("n1", ODD_HOST)[job % 2]
        recordings.append(record(chance, host, first, last, str(job), is_agents=job % 4 == 0))
    return [each.write(folder / f"world/{n:02}.jvr") for n, each in enumerate(recordings)]


def panel(store, measures, scope):
    return [flatten(answer, scope) for answer in store.ask("panel", scope, measures=measures)]


@pytest.fixture(scope="module")
def lab(programs):
    shell = Shell(programs, public_folder())
    shell.files = write_world(shell.folder)
    # Late data ends a node's file that was sent while it grew, and replaces what runs had seen.
    growing = shell.files[2].read_bytes()
    shell.early = [shell.write("early.jvr", growing[: len(growing) // 2]), *shell.files[3:-2]]
    shell.run("chmod", "-R", "a+rX", ".", as_root=True)
    yield shell
    shell.close()


def assert_equals_folder(lab, database, measures=COARSE, scopes=SCOPES):
    with (
        Store(ASK_STORE, lab.folder / "world") as folder,
        Store(ASK_STORE, database.url, database.name) as store,
    ):
        for scope in scopes:
            expected = panel(folder, measures, scope)
            assert all(expected)
            assert panel(store, measures, scope) == [approx(each) for each in expected]


def stale_hours(database):
    sql = "SELECT toUInt32(ts) AS hour FROM stale_hours GROUP BY ts, host, token"
    return {row["hour"] for row in database.rows(f"{sql} HAVING sum(marks) != 0")}


def refusing(words):
    """A relay's rule."""
    return lambda request: (400, b"Code: 62. No") if words in (request.sql or "") else PASS


def push_without_renewal(lab, database, *files):
    with Relay(database, refusing("INSERT INTO coarse_rollups")) as relay:
        said = lab.run("jobvitals", "push", "-q", *relay.flags, *files, status=1).stderr
    assert "the coarse rollups were not renewed" in said and stale_hours(database)


def assert_server_made_lines_equal(lab, database, measures, scopes):
    """By the SQL that Grafana has too, which the store falls back on."""
    with Relay(database, refusing("any(labels)")) as relay:
        relay.name = database.name
        assert_equals_folder(lab, relay, measures, scopes)
    assert sum(request.fate != PASS for request in relay.requests) == len(scopes)


def test_late_data_counts_at_once_and_after_the_renewal(lab, database):
    database.push(lab, *lab.early)
    assert not stale_hours(database)
    database.query(f"SYSTEM STOP MERGES {database.name}.coarse_rollups")
    database.push(lab, *lab.files[:2])
    push_without_renewal(lab, database, lab.files[2], *lab.files[-2:])
    assert_equals_folder(lab, database)
    assert_server_made_lines_equal(lab, database, COARSE[2:3], SCOPES[:1])

    database.push(lab, "--setup")
    assert not stale_hours(database)
    assert_equals_folder(lab, database)
    assert_equals_folder(lab, database, FINE[:1], SCOPES[:1])
    assert_equals_folder(lab, database, FINE[1:], SCOPES[:1])

    # Whole spans need no finer rows.
    for table in ("rollups", "samples"):
        database.query(f"TRUNCATE TABLE {table}")
    assert_equals_folder(lab, database, scopes=[WHOLE_SPANS, WHOLE_SPANS | {"step": 12 * HOUR}])
    assert_server_made_lines_equal(lab, database, COARSE, [WHOLE_SPANS | {"step": HOUR}])


def test_grafanas_sql_finds_the_stale_hours_itself(lab, new_clickhouse):
    database = new_clickhouse.database()
    database.push(lab, *lab.files[:2], *lab.files[3:])
    push_without_renewal(lab, database, lab.files[2])
    between = f"ts >= {FIRST + 1500} AND ts < {min(stale_hours(database))}"
    database.query(f"ALTER TABLE rollups DELETE WHERE {between} SETTINGS mutations_sync = 1")
    measure, steps = of(ACTIVITY, across="mean"), {"from": FIRST, "to": LAST, "step": HOUR}
    with (
        Store(ASK_STORE, lab.folder / "world") as folder,
        Store(ASK_STORE, database.url, database.name) as store,
    ):
        for scope, more in ((UNEVEN, {}), (steps, {"step": str(HOUR), "widens": True})):
            texts = {key: str(second) for key, second in UNEVEN.items()}
            rows = database.rows(store.ask("sql", texts | more, measure=measure)["measure"])
            found = {((), row["t"], key): row[key] for row in rows for key in ("value", "covered")}
            assert found == approx(folder.measure(measure, scope))


def test_a_host_that_is_far_behind_does_not_have_the_others_minutes_read(lab, database):
    database.push(lab, *lab.files[:2], *lab.files[3:])
    database.query("TRUNCATE TABLE rollups")
    with_n1 = [lab.files[n] for n in (0, 1, 2, *range(4, len(lab.files), 2))]
    push_without_renewal(lab, database, *with_n1)
    assert database.query("SELECT DISTINCT host FROM rollups") == "n1\n"
    assert_equals_folder(lab, database, scopes=[WHOLE_SPANS])


def test_minutes_that_come_during_a_renewal_stay_stale(lab, old_clickhouse):
    database = old_clickhouse.database()
    push_without_renewal(lab, database, *lab.early)
    meanwhile = []

    def interfere(request):
        """Before the marks are cancelled, another writer does the same, and then minutes come."""
        if request.table == "stale_hours" and not meanwhile:
            meanwhile.append(database.push(lab, "--setup"))
            push_without_renewal(lab, database, *lab.files)
        return PASS

    with Relay(database, interfere) as relay:
        lab.run("jobvitals", "push", "--setup", *relay.flags)
    assert meanwhile
    assert_equals_folder(lab, database, scopes=SCOPES[:1])


def test_an_agent_renews_the_hours_that_another_writer_left(shell, old_clickhouse):
    database, long_ago = old_clickhouse.database(), 20000 * 86400
    times = range(long_ago, long_ago + 2 * HOUR, 60)
    dead = Recording("dead", [Series("up", lambda _: 1)], times, 60, agent={})
    push_without_renewal(shell, database, dead.write(shell.folder / "dead.jvr"))
    agent = Agent(shell, *database.flags)
    agent.wait_for(lambda: not {long_ago, long_ago + HOUR} & stale_hours(database))
    assert agent.stop().said == ""
    sql = "SELECT sum(total) FROM coarse_rollups FINAL WHERE host = 'dead' GROUP BY span"
    assert database.query(sql).split() == [str(2 * HOUR)] * 3


def test_a_dropped_table_of_stale_hours_hides_no_minutes(lab, old_clickhouse):
    database = old_clickhouse.database()
    push_without_renewal(lab, database, *lab.files)
    database.query("DROP TABLE stale_hours")
    database.push(lab, "--setup")
    assert_equals_folder(lab, database, scopes=SCOPES[:1])


def test_a_dropped_table_of_coarse_rollups_is_filled_again(lab, old_clickhouse):
    database = old_clickhouse.database()
    database.push(lab, *lab.files)
    database.query("DROP TABLE coarse_rollups")
    database.push(lab, "--setup")
    assert not stale_hours(database)
    assert_equals_folder(lab, database, scopes=SCOPES[:1])
