"""How the alerts of `jobvitals alert` live and end, with the real Alertmanager."""

import base64
import re
import shutil
import signal
import socket
from types import SimpleNamespace

import pytest
import yaml
from agents import Agent
from alert_site import HOUR, MINUTE, Site
from alertmanager import Alertmanager, MailSink
from conftest import PATIENCE_SECONDS, REPOSITORY, wait_for
from relay import CUT, PASS, Relay
from units import verified_unit

pytestmark = pytest.mark.reading

IDLE = ("gpu-idle", "n1", "7")
OTHER = ("gpu-idle", "n2", "8")
SILENT = ("host-silent", "n3", None)
WORKS_AGAIN = {"further": 2 * MINUTE}


@pytest.fixture
def manager():
    with Alertmanager() as manager:
        yield manager


@pytest.fixture
def site(shell):
    return Site(shell)


@pytest.fixture(params=["folder", "old_clickhouse"])
def any_site(request, shell):
    is_folder = request.param == "folder"
    return Site(shell, None if is_folder else request.getfixturevalue(request.param).database())


def fill(site):
    site.idle_job(7)
    site.idle_job(8, host="n2", user="bob")
    site.node("n1")
    site.node("n2")
    site.node("n3", until=site.now - HOUR)


def updates(manager):
    return {key: alert["updatedAt"] for key, alert in manager.alerts().items()}


def renewed_by(action, manager):
    """The alerts that the action has sent again."""
    before = updates(manager)
    action()
    return {key for key, time in updates(manager).items() if time != before.get(key)}


def test_a_single_round_resolves_what_an_earlier_one_raised(any_site, manager):
    site = any_site
    fill(site)
    assert site.alert_once(manager).stdout.count("Firing: ") == 3
    before = manager.alerts()
    assert before.keys() == {IDLE, OTHER, SILENT}
    # Users silence alerts, and those have to end too.
    matcher = {"name": "job_id", "value": "7", "isRegex": False}
    times = {"startsAt": "2000-01-01T00:00:00Z", "endsAt": "2100-01-01T00:00:00Z"}
    manager.post("silences", {"matchers": [matcher], "createdBy": "ada", "comment": "ok"} | times)

    site.idle_job(7, **WORKS_AGAIN)
    site.node("n3")
    assert sorted(site.alert_once(manager).stdout.splitlines()) == [
        "Resolved: Job 7 (solver) on n1: A GPU stood idle [gpu-idle]",
        "Resolved: n3: A host has fallen silent [host-silent]",
    ]
    assert manager.alerts().keys() == {OTHER}
    assert manager.alerts()[OTHER]["startsAt"] == before[OTHER]["startsAt"]
    site.idle_job(8, host="n2", user="bob", end={"exit_code": 0})
    site.alert_once(manager)
    assert manager.alerts() == {}


def test_the_service_follows_growing_jobs_through_an_outage_of_alertmanager(any_site, manager):
    site = any_site
    # Both recordings are longer than one of ClickHouse's blocks.
    site.idle_job(7, step=4)
    site.idle_job(8, step=4, host="n2")
    process, said = site.start_alerting(manager)
    wait_for(lambda: manager.alerts().keys() == {IDLE, OTHER})
    manager.stop()
    wait_for(lambda: f"cannot reach Alertmanager at {manager.url}" in said())
    site.idle_job(7, step=4, **WORKS_AGAIN)
    site.publish()
    manager.start()
    wait_for(lambda: "Resolved: Job 7" in said())
    assert manager.alerts().keys() == {OTHER}
    assert said().count("cannot reach") == said().count("takes alerts again") == 1
    process.send_signal(signal.SIGTERM)
    assert process.wait(PATIENCE_SECONDS) == 0
    assert manager.alerts().keys() == {OTHER}


def test_clickhouse_gives_many_short_recordings_in_one_query(shell, old_clickhouse, manager):
    site = Site(shell, old_clickhouse.database())
    for job in range(1, 21):
        site.idle_job(job, step=5 * MINUTE)
    site.job(21, step=0.5, times=[at / 2 for at in range(2 * HOUR + 1)], gpus=1, util=0)
    assert site.written[-1].stat().st_size > 16 * 4096
    asked = []
    with Relay(site.database) as relay:
        relay.rule = lambda request: asked.append(request.sql) or PASS
        site.alert_once(manager, store=relay.flags)
    assert len(manager.alerts()) == 21
    assert sum("FROM recordings" in sql for sql in asked) == 2


def test_a_job_whose_recording_has_expired_is_judged_by_what_is_left(
    shell, old_clickhouse, manager
):
    site = Site(shell, old_clickhouse.database())
    site.idle_job(7)
    site.publish()
    site.database.query("TRUNCATE TABLE recordings")
    site.alert_once(manager)
    assert manager.alerts().keys() == {IDLE}


def test_a_folder_that_is_gone_or_empty_changes_no_alert(site, manager):
    fill(site)
    site.alert_once(manager)
    site.folder.rename(site.shell.folder / "away")

    def fail_with(cause):
        assert cause in site.alert_once(manager, status=1).stderr

    everything = {IDLE, OTHER, SILENT}
    assert renewed_by(lambda: fail_with("cannot read the folder"), manager) == everything
    site.folder.mkdir()
    assert renewed_by(lambda: fail_with("holds no recordings any more"), manager) == everything
    assert manager.alerts().keys() == everything


@pytest.mark.parametrize("closed", ["n1", "n1/job-7.jvr", "n1/node.jvr"])
def test_a_host_that_cannot_be_read_keeps_its_alerts_and_is_not_silent(site, manager, closed):
    fill(site)
    site.node("n1", until=site.now - 5 * HOUR)
    (site.folder / "n1/node.jvr").rename(site.folder / "n1/earlier.jvr")
    site.node("n1")
    site.alert_once(manager)
    site.idle_job(8, host="n2", user="bob", **WORKS_AGAIN)
    (site.folder / closed).chmod(0)
    said = site.alert_once(manager, status=1).stderr
    (site.folder / closed).chmod(0o755)
    assert f"cannot read {site.folder / closed}: Permission denied" in said
    assert manager.alerts().keys() == {IDLE, SILENT}


@pytest.mark.parametrize("table", ["properties", "recordings", "gpu_up"])
def test_a_failing_query_ends_no_alert(shell, old_clickhouse, manager, table):
    site = Site(shell, old_clickhouse.database())
    site.idle_job(7)
    site.node("n1", lost={0: (-HOUR, HOUR)})
    with Relay(site.database) as relay:
        site.alert_once(manager, store=relay.flags)
        relay.rule = lambda request: CUT if table in request.sql else PASS
        renewed = renewed_by(lambda: site.alert_once(manager, store=relay.flags, status=1), manager)
    assert renewed == manager.alerts().keys() == {IDLE, ("gpu-lost", "n1", None)}


def test_the_service_tells_of_an_unreadable_store_and_outlasts_both_being_down(site, manager):
    site.idle_job(7)
    unreadable = ("store-unreadable", socket.gethostname(), None)
    _, said = site.start_alerting(manager, "--after", "1s")
    wait_for(lambda: IDLE in manager.alerts())
    site.folder.rename(site.shell.folder / "away")
    wait_for(lambda: "stay as they are" in said())
    manager.stop()
    manager.start()
    wait_for(lambda: manager.alerts().keys() == {IDLE, unreadable})
    (site.shell.folder / "away").rename(site.folder)
    wait_for(lambda: manager.alerts().keys() == {IDLE})


def test_a_store_that_has_just_come_back_is_not_called_silent(site, manager):
    site.idle_job(7)
    for host in ("n1", "n2", "n3"):
        site.node(host, until=site.now - HOUR)
    away = site.folder.rename(site.shell.folder / "away")
    _, said = site.start_alerting(manager)
    wait_for(lambda: "stay as they are" in said())
    away.rename(site.folder)
    assert wait_for(manager.alerts).keys() == {IDLE}


def test_hosts_that_all_fall_silent_are_one_alert_and_get_time_to_catch_up(site, manager):
    fill(site)
    site.alert_once(manager)
    stopped = site.now - 20 * MINUTE
    site.idle_job(7, until=stopped)
    site.idle_job(8, host="n2", user="bob", until=stopped)
    for host, late in {"n1": 0, "n2": -40, "n4": -20}.items():
        site.node(host, until=stopped + late)
    site.alert_once(manager)
    store = ("store-silent", socket.gethostname(), None)
    assert manager.alerts().keys() == {IDLE, OTHER, SILENT, store}

    site.node("n4")
    site.alert_once(manager)
    assert manager.alerts().keys() == {IDLE, OTHER, SILENT}
    site.node("n1")
    site.idle_job(7)
    site.alert_once(manager)
    assert manager.alerts().keys() == {IDLE, SILENT, ("host-silent", "n2", None)}


def test_a_lost_gpu_does_not_count_as_cured_when_its_host_falls_silent(site, manager):
    site.node("n3", lost={0: (-2 * HOUR, HOUR)})
    site.alert_once(manager)
    site.node("n3", until=site.now - HOUR, lost={0: (-2 * HOUR, HOUR)})
    site.alert_once(manager)
    assert manager.alerts().keys() == {("gpu-lost", "n3", None), SILENT}
    # Nor when the host is back, and the store has only its first minutes.
    site.node("n3", site.now, lost={0: (-2 * HOUR, HOUR)}, restart=-2 * MINUTE)
    site.alert_once(manager)
    assert manager.alerts().keys() == {("gpu-lost", "n3", None)}
    site.node("n3", restart=-2 * MINUTE)
    site.alert_once(manager)
    assert manager.alerts() == {}


def test_the_alerts_of_others_are_left_alone(site, manager):
    manager.post("alerts", [{"labels": {"alertname": "gpu-idle", "host": "elsewhere"}}])
    site.idle_job(7)
    site.alert_once(manager, "--label", "cluster=a")
    site.alert_once(manager, "--label", "cluster=b")
    shutil.copytree(site.folder, site.shell.folder / "copy")
    site.alert_once(manager, store=("--dir", "copy"))
    site.idle_job(7, **WORKS_AGAIN)
    site.alert_once(manager)
    site.alert_once(manager, "--label", "cluster=b", store=("--dir", f"{site.folder}/./"))
    left = [(alert["labels"]["host"], alert["labels"].get("cluster")) for alert in manager.listed()]
    assert sorted(left, key=str) == [("elsewhere", None), ("n1", "a"), ("n1", None)]


def test_each_alertmanager_gets_all_alerts_even_if_another_is_down(site, manager):
    for job in range(300):
        site.job(job + 1, 20 * MINUTE, step=5 * MINUTE, gpus=1, util=0)
    with Alertmanager() as second:
        manager.stop()
        said = site.alert_once(manager, "--alertmanager", second.url, status=1).stderr
        assert f"cannot reach Alertmanager at {manager.url}" in said
        assert len(second.alerts()) == 300


def test_a_password_comes_from_a_netrc_and_a_wrong_address_is_named(site):
    # The hash is bcrypt's of "sesame", at the least cost.
    users = {"jobvitals": "$2b$04$ZV1y2yYCKsLRmSeKJHDhWOD4q2ZYw1pI8nFnZFMxKIdDWdPR53I72"}
    site.idle_job(7)
    netrc = site.shell.write("netrc", "machine 127.0.0.1 login jobvitals password sesame\n")
    with Alertmanager(web={"basic_auth_users": users}) as manager:
        manager.headers["Authorization"] = f"Basic {base64.b64encode(b'jobvitals:sesame').decode()}"
        assert "--alertmanager-netrc names" in site.alert_once(manager, status=1).stderr
        site.alert_once(manager, "--alertmanager-netrc", netrc)
        assert manager.alerts().keys() == {IDLE}
        manager.url += "/api/v2/alerts"
        said = site.alert_once(manager, "--alertmanager-netrc", netrc, status=1).stderr
        assert "is not Alertmanager's API (status 404)" in said


def test_a_real_agents_job_and_gpus_raise_alerts_and_resolve_them(shell, manager):
    trainer = shell.folder.name[-8:].replace("_", "x")
    shutil.copy("/bin/sleep", shell.folder / trainer)
    job = shell.start(f"./{trainer}", 1000)
    shell.write("gpu-users", f"{job.pid}\n")
    shell.write("gpu-state", "load 0\n")
    agent = Agent(shell, "--rotate", "1s", interval=0.1, jobs=trainer, env=shell.fake_gpus("gL"))
    words = ("--dir", "store", "--alertmanager", manager.url, "--after", "1s")
    shell.start("jobvitals", "alert", *words)

    def names():
        return {name for name, _, job in manager.alerts() if not job or job.startswith(trainer)}

    for name in ("gpu-idle", "gpu-lost"):
        agent.wait_for(lambda name=name: name in names())
    shell.write("state", "load 90\n").rename(shell.folder / "gpu-state")
    agent.wait_for(lambda: "gpu-idle" not in names())
    agent.kill()
    wait_for(lambda: "host-silent" in names())


def test_a_gpu_that_hangs_and_a_driver_that_does_not_start_count_as_lost(shell, manager):
    nodes = {"hung": "gh", "mismatch": "mismatch", "stuck": "hang", "no-gpu": "", "sound": "gm"}
    for host, node in nodes.items():
        Agent(shell, host=host, interval=0.5, env=shell.fake_gpus(node)).wait_for_samples(1)
    words = ("--dir", "store", "--alertmanager", manager.url, "--after", "2s")
    shell.start("jobvitals", "alert", *words)
    expected = {
        "hung": "GPU 1 (GPU-01aaaaaa-",
        "mismatch": "version mismatch",
        "stuck": "it does not answer",
    }

    def has_only_those():
        alerts = manager.alerts().items()
        said = {key[1]: one["annotations"]["evidence"] for key, one in alerts if "gpu-lost" in key}
        return said.keys() == expected.keys() and all(expected[at] in said[at] for at in said)

    wait_for(has_only_those)


def test_a_signal_ends_a_round_that_waits_for_a_server(site, manager):
    site.idle_job(7)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(PATIENCE_SECONDS)
        first = SimpleNamespace(url=f"http://127.0.0.1:{mute.getsockname()[1]}")
        process, said = site.start_alerting(first, "--alertmanager", manager.url)
        with mute.accept()[0]:
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE_SECONDS) == 0
    assert (said(), manager.alerts()) == ("", {})


def test_the_route_in_deploy_mails_each_owner_and_else_the_administrators(site):
    config = yaml.safe_load((REPOSITORY / "deploy/alertmanager.yml").read_text())
    fill(site)
    site.idle_job(9, host="n2", user="eve@example.com, bob")

    def subjects():
        return {(*recipients, mail["Subject"]) for recipients, mail in list(sink.mails)}

    with MailSink() as sink:
        config["global"] |= {"smtp_smarthost": sink.address, "smtp_require_tls": False}
        config["route"] |= {"group_wait": "0s", "group_interval": "200ms"}
        with Alertmanager(config) as manager:
            site.alert_once(manager)
            mail, *_ = wait_for(lambda: sink.to("ada@example.org"))
            assert mail["Subject"] == "Job 7 (solver) on n1: A GPU stood idle"
            assert not mail.get_body(["html"])
            text, said = mail.get_body(["plain"]).get_content(), manager.alerts()[IDLE]
            assert all(said["annotations"][key] in text for key in ("evidence", "cure", "link"))

            site.idle_job(7, **WORKS_AGAIN)
            site.alert_once(manager)
            wait_for(lambda: len(subjects()) >= 5)
    assert sorted(subjects()) == [
        ("ada@example.org", "Job 7 (solver) on n1: A GPU stood idle"),
        ("ada@example.org", "Resolved: Job 7 (solver) on n1: A GPU stood idle"),
        ("bob@example.org", "Job 8 (solver) on n2: A GPU stood idle"),
        ("hpc-admins@example.org", "Job 9 (solver) on n2: A GPU stood idle"),
        ("hpc-admins@example.org", "n3: A host has fallen silent"),
    ]


def test_the_route_in_deploy_lets_a_stall_explain_idle_gpus(site):
    config = yaml.safe_load((REPOSITORY / "deploy/alertmanager.yml").read_text())
    site.idle_job(7, cores=0, split={}, delays={"still": 1, "stuck": 1})
    with MailSink() as sink:
        config["global"] |= {"smtp_smarthost": sink.address}
        with Alertmanager(config) as manager:
            site.alert_once(manager)
            wait_for(lambda: manager.alerts()[IDLE]["status"]["inhibitedBy"])
            assert not manager.alerts()["stalled", "n1", "7"]["status"]["inhibitedBy"]
            labels = {"alertname": "gpu-idle", "host": "far", "job_id": "7", "cluster": "other"}
            manager.post("alerts", [{"labels": labels}])
            assert not manager.alerts()["gpu-idle", "far", "7"]["status"]["inhibitedBy"]


def test_the_unit_in_deploy_is_valid_and_its_command_works(site, manager):
    text = verified_unit(site.shell, "jobvitals-alert.service").read_text()
    site.idle_job(7)
    variables = {"JOBVITALS_STORE": "--dir store", "JOBVITALS_ALERTMANAGER": manager.url}
    [command] = re.findall("^ExecStart=(.*)", text, re.M)
    site.shell.bash(command, env=variables | {"JOBVITALS_OPTIONS": "--once"})
    assert manager.alerts().keys() == {IDLE}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--alertmanager URL", "give either --dir DIR or --clickhouse URL"),
        ("--dir . --clickhouse URL --alertmanager URL", "give either --dir DIR or --clickhouse"),
        ("--dir .", "give --alertmanager URL"),
        ("--dir . --alertmanager 127.0.0.1:1", "starts with neither http:// nor https://"),
        ("--dir . --alertmanager http://ada:secret@127.0.0.1:1", "must not hold a user"),
        ("--dir . --alertmanager URL --dashboard hpc", '--dashboard: "hpc" is no URL'),
        ("--dir . --alertmanager URL --after 15", "--after: "),
        ("--dir . --alertmanager URL --after 8d", "at most 7d"),
        ("--dir . --alertmanager URL --every 1h", "at most 30m"),
        ("--dir . --alertmanager URL --label 1st=a", "is not NAME=VALUE"),
        ("--dir . --alertmanager URL --label host=a", "jobvitals sets host itself"),
    ],
)
def test_a_mistake_in_the_options_is_named(shared_shell, flags, cause):
    words = flags.replace("URL", "http://127.0.0.1:1").split()
    said = shared_shell.run("jobvitals", "alert", "--once", *words, status=2).stderr
    assert cause in said
    assert "secret" not in said
