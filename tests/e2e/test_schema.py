"""Making, migrating, expiring and sharding the database; and TLS."""

import ssl
import subprocess
import time

import jvr
import points
import pytest
from clickhouse import Server
from conftest import wait_for
from relay import PASS, Relay
from services import reserve_port

pytestmark = pytest.mark.reading

TABLES = ("samples", "rollups", "stacks", "profile", "jobs", "hosts")
DAY = 86400


def write_job(shell, name="job.jvr", host="n1", days_ago=0):
    stacks = b"".join(jvr.stacks([(0.5, 3, ["solver", f"on_{host}"])]))
    meta = {"command": "solver", "host": host, "interval_seconds": 1, "profile": {}}
    epoch_us = (int(time.time()) - days_ago * DAY) * 10**6
    samples = [(t, [t * t]) for t in range(5)]
    jvr.write(
        shell.folder / name, meta, [jvr.series("n_total")], samples, stacks, epoch_us=epoch_us
    )
    return shell.folder / name


def property_of(database, name):
    return database.value(f"SELECT value FROM properties FINAL WHERE name = '{name}'")


def is_changing(database, tables):
    sql = f"SELECT table FROM system.mutations WHERE database = '{database.name}' AND NOT is_done"
    return any(row["table"] in tables for row in database.rows(sql))


def test_many_writers_start_at_once(shell, database):
    files = [write_job(shell, f"{n}.jvr", f"n{n}") for n in range(6)]
    flags = (*database.flags, "--retention", 30, "-q")
    for process in [shell.start("jobvitals", "push", *flags, file) for file in files]:
        assert (process.communicate()[1], process.returncode) == ("", 0)
    points.assert_holds_exactly(database, files)
    assert property_of(database, "retention_days") == "30"


def test_an_older_schema_is_migrated_and_a_newer_one_refused(shell, database):
    old, new = write_job(shell, "old.jvr", "n1"), write_job(shell, "new.jvr", "n2")
    database.push(shell, "--retention", 30, old)
    latest = int(property_of(database, "schema_version"))
    for table in (*TABLES[2:], "properties"):
        database.query(f"RENAME TABLE {table} TO former_{table}")
    database.query("CREATE TABLE properties AS former_properties")
    database.query("INSERT INTO properties VALUES ('schema_version', '1', 1)")
    database.query("INSERT INTO properties VALUES ('retention_days', '30', 1)")

    database.push(shell, new)
    points.assert_holds_exactly(database, [old, new])
    assert int(property_of(database, "schema_version")) == latest
    assert all(database.value(f"SELECT count() FROM {table}") for table in TABLES)
    assert ("TTL" in database.query("SHOW CREATE TABLE profile")) == database.engine.is_modern

    database.query("INSERT INTO properties VALUES ('schema_version', '99', 99)")
    said = database.push(shell, write_job(shell, host="n3"), status=1).stderr
    assert f"schema version 99, which is newer than this jobvitals knows ({latest})" in said
    points.assert_holds_exactly(database, [old, new])


def test_a_dropped_table_is_made_again(shell, old_clickhouse):
    database, file = old_clickhouse.database(), write_job(shell)
    database.push(shell, "--setup")
    database.query("DROP TABLE samples")
    database.push(shell, file)
    points.assert_holds_exactly(database, [file])


def test_retention_drops_old_days_and_says_what_it_will_not_take(shell, database):
    ages = {"recent": 0, "old": 10, "ancient": 100}
    files = [write_job(shell, f"{host}.jvr", host, days) for host, days in ages.items()]

    def hosts(table):
        return {row["host"] for row in database.rows(f"SELECT DISTINCT host FROM {table}")}

    database.push(shell, *files)
    assert hosts("samples") == set(ages)
    database.push(shell, "--setup", "--retention", 5, "--rollup-retention", 50)
    wait_for(lambda: not is_changing(database, (*TABLES, "coarse_rollups")))
    for table in (*TABLES[:4], "coarse_rollups") if database.engine.is_modern else ():
        database.query(f"OPTIMIZE TABLE {table} FINAL")  # the server would do so within hours
    wait_for(lambda: hosts("samples") == hosts("profile") == {"recent"})
    wait_for(lambda: hosts("rollups") == hosts("coarse_rollups") == {"recent", "old"})
    assert database.value("SELECT uniqExact(stack_id) FROM stacks") == 1
    assert hosts("jobs") == set(ages)

    said = database.push(shell, *files, status=1).stderr
    assert said.count("4 points were not sent: they are older than the 5 days") == 2
    assert hosts("samples") == hosts("profile") == {"recent"}
    database.push(shell, "--retention", "forever", "--rollup-retention", "forever", *files)
    points.assert_holds_exactly(database, files)
    assert "TTL" not in database.query("SHOW CREATE TABLE samples")


def pretending(old, new):
    """A relay's rule, for a server that answers as if it had been asked otherwise."""

    def rule(request):
        request.sql = request.sql and request.sql.replace(old, new)
        return PASS

    return rule


def test_a_writer_whose_clock_is_ahead_expires_nothing(shell, old_clickhouse):
    database = old_clickhouse.database()
    files = [write_job(shell, f"{host}.jvr", host, days_ago=100) for host in ("n1", "n2")]
    database.push(shell, files[0])
    with Relay(database, pretending("now()", f"(now() - {100 * DAY})")) as relay:
        shell.run("jobvitals", "push", *relay.flags, "--retention", 5, files[1])
    points.assert_holds_exactly(database, files)


def test_the_retention_outlasts_an_upgrade_and_waits_for_no_table(shell, new_clickhouse):
    database = new_clickhouse.database()
    with Relay(database, pretending("version()", "'21.8.1'")) as relay:
        shell.run("jobvitals", "push", *relay.flags, "--retention", 5, write_job(shell))
    assert "TTL" not in database.query("SHOW CREATE TABLE samples")
    database.query("SYSTEM STOP MERGES samples")  # as slow to change as a huge one
    database.push(shell, "--setup")
    assert "toIntervalDay(6)" in database.query("SHOW CREATE TABLE samples")
    assert is_changing(database, ["samples"])
    database.push(shell, "--setup", "--retention", "forever")
    assert not is_changing(database, ["samples"])


def test_a_host_keeps_its_first_and_last_time_in_any_order(shell, database):
    files = [write_job(shell, f"{days}.jvr", days_ago=days) for days in (5, 0, 9, 3)]
    database.push(shell, *files)
    database.query("OPTIMIZE TABLE hosts FINAL")
    seconds = [key[-1] for key in points.of_files(files)]
    sql = "SELECT count(), toUInt32(min(first)), toUInt32(max(last)) FROM hosts"
    assert list(database.rows(sql)[0].values()) == [2, min(seconds) - 1, max(seconds)]


def certify(folder, name):
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test"
    words = ("-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate)
    subprocess.run([*request.split(), *words], check=True, capture_output=True)
    return certificate, key


@pytest.fixture(scope="module")
def shards(old_clickhouse, tmp_path_factory):
    """Two servers that make up the cluster "pair". The first speaks TLS too."""
    certificate, key = certify(tmp_path_factory.mktemp("tls"), "IP:127.0.0.1")
    holders = [reserve_port() for _ in range(3)]
    *ports, tls_port = (holder.getsockname()[1] for holder in holders)
    shard = "<shard><replica><host>127.0.0.1</host><port>{}</port></replica></shard>"
    cluster = f"<remote_servers><pair>{''.join(map(shard.format, ports))}</pair></remote_servers>"
    tls = f"""<https_port>{tls_port}</https_port><openSSL><server>
        <certificateFile>{certificate}</certificateFile><privateKeyFile>{key}</privateKeyFile>
        <verificationMode>none</verificationMode></server></openSSL>"""
    extras = [f"<tcp_port>{port}</tcp_port>{cluster}" for port in ports]
    with Server(extras[0] + tls) as first, Server(extras[1]) as second:
        first.tls_port, first.certificate = tls_port, certificate.read_text()
        yield first, second
    for holder in holders:
        holder.close()


def test_tls_is_verified(shell, shards):
    server, file = shards[0], write_job(shell)
    database = server.database()
    shell.write("ca.pem", server.certificate)

    flags = ("--clickhouse", f"https://127.0.0.1:{server.tls_port}", file)
    assert "--clickhouse-ca names an authority" in database.push(shell, *flags, status=1).stderr

    elsewhere = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    elsewhere.load_cert_chain(*certify(shell.folder, "DNS:elsewhere.invalid"))
    with Relay(database, tls=elsewhere) as relay:
        words = (*relay.flags, "--clickhouse-ca", "certificate.pem", file)
        assert "subject name" in database.push(shell, *words, status=1).stderr
    assert not database.has_table("samples")
    database.push(shell, "--clickhouse-ca", "ca.pem", *flags)
    points.assert_holds_exactly(database, [file])


def test_each_host_has_one_shard_whichever_server_takes_it(shell, shards):
    first = shards[0].database()
    second = shards[1].database(first.name)
    files = [write_job(shell, f"{n}.jvr", f"n{n}") for n in range(6)]
    first.push(shell, "--cluster", "pair", "--shard", second.url, "--retention", 30, *files)
    points.assert_holds_exactly(second, files)
    second.query("DROP TABLE hosts_local")
    second.push(shell, *files)
    points.assert_holds_exactly(first, files)
    for table, key in zip(
        TABLES, ("host", "host", "stack_id", "host", "host", "host"), strict=True
    ):
        counts = [
            side.value(f"SELECT uniqExact({key}) FROM {table}_local") for side in (first, second)
        ]
        assert all(counts) and sum(counts) == len(files), table
    assert property_of(second, "retention_days") == "30"


def test_each_shard_sorts_its_minutes_anew_and_gets_their_coarse_rollups(shell, shards):
    first = shards[0].database()
    second = shards[1].database(first.name)
    files = [write_job(shell, f"{n}.jvr", f"n{n}", days_ago=1 + n % 2) for n in range(6)]
    flags = ("--cluster", "pair", "--shard", second.url)
    first.push(shell, *flags, *files)
    of_schema3 = "PARTITION BY toYYYYMMDD(ts, 'UTC') ORDER BY (metric, host, labels, ts, source)"
    for side in (first, second):
        for table in ("coarse_rollups", "coarse_rollups_local", "stale_hours", "stale_hours_local"):
            side.query(f"DROP TABLE {table}")
        side.query("RENAME TABLE rollups_local TO sorted")
        side.query(
            f"CREATE TABLE rollups_local ENGINE = ReplacingMergeTree(points) {of_schema3}"
            " AS SELECT * FROM sorted"
        )
        side.query("RENAME TABLE properties TO former")
        side.query("CREATE TABLE properties AS former")
        side.query(
            "INSERT INTO properties VALUES ('schema_version', '3', 3), ('cluster', 'pair', 1)"
        )

    def send_as_older_agent(request):
        """It names the first server, which is not done yet, and its host is on the second."""
        if "RENAME TABLE" in (request.sql or ""):
            second.query(f"INSERT INTO rollups_local SELECT {late}")
        return PASS

    late = "'late', 'n3', '', '', 0, toDateTime('2020-01-01 12:00:00', 'UTC'), 1, 16, 60, 1, 1, 60"
    with Relay(first, send_as_older_agent) as relay:
        shell.run("jobvitals", "push", "--setup", *relay.flags, *flags)
    assert first.value("SELECT count() FROM coarse_rollups FINAL WHERE metric = 'late'") == 3
    for table in ("rollups_local", "coarse_rollups_local"):
        second.query(f"ALTER TABLE {table} DROP PARTITION 20200101")
    points.assert_holds_exactly(second, files)
    totals = "SELECT host, sum(total) AS n FROM coarse_rollups_local FINAL GROUP BY host, span"
    sides = [side.rows(totals) for side in (first, second)]
    assert all(sides) and [row["n"] for rows in sides for row in rows] == [16] * 3 * len(files)
    for side in (first, second):
        assert "toStartOfHour" in side.query("SHOW CREATE TABLE rollups_local")


def test_an_insert_is_not_confirmed_while_a_shard_is_not_set_up_or_down(shell, shards):
    database = shards[0].database()
    files = [write_job(shell, f"{n}.jvr", f"n{n}") for n in range(6)]
    said = database.push(shell, "--cluster", "pair", *files, status=1).stderr
    assert "set every shard up" in said
    database.push(shell, "--setup", "--cluster", "pair", "--shard", shards[1].url)
    shards[1].stop()
    with (shell.folder / "log").open("w") as log:
        push = shell.start("jobvitals", "push", *database.flags, *files, stderr=log)
    wait_for(
        lambda: "trying again" in (shell.folder / "log").read_text() or push.poll() is not None
    )
    shards[1].start()
    said = (shell.folder / "log").read_text()
    assert "trying again" in said
    if push.wait():  # the shard was too slow to start
        database.push(shell, *files)
    points.assert_holds_exactly(database, files)


def test_sharding_needs_the_cluster_and_a_new_database(shell, shards):
    database = shards[0].database()
    said = database.push(shell, "--setup", "--cluster", "trio", status=1).stderr
    assert 'has no cluster "trio" in its remote_servers' in said
    database.push(shell, "--setup")
    said = database.push(shell, "--setup", "--cluster", "pair", status=1).stderr
    assert 'exists, and is not sharded over "pair"' in said
