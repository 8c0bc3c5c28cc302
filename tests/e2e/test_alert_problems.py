"""Which problems `jobvitals alert` finds, as the real Alertmanager then lists them."""

import time
from datetime import datetime

import pytest
from alert_site import AHEAD, DAY, HOUR, MINUTE, Site, last
from alertmanager import Alertmanager
from pytest import approx

pytestmark = pytest.mark.reading

WEEK = 7 * DAY
LONG = {"seconds": WEEK, "step": 120}
FOR_GOOD = 10**6


def idle(minutes, seconds=3 * HOUR, **more):
    util = last(minutes * MINUTE, seconds, 0.9, 0)
    return {"seconds": seconds, "gpus": 1, "util": util} | more


def hung(minutes, until=HOUR):
    def is_hung(time):
        return until - minutes * MINUTE < time <= until

    delays = dict.fromkeys(("still", "stuck"), is_hung)
    return {"cores": lambda time: 4 * (not is_hung(time)), "split": {}, "delays": delays}


def leak(gib=5, since=0, until=HOUR, first=1):
    return lambda time, *_: first + gib * (min(max(time, since), until) - since) / (until - since)


def one_of_two(time, gpu):
    return 0.9 * (gpu == 0 or time < 20 * MINUTE)


def in_turn(time, gpu):
    return 0.9 * (time // (5 * MINUTE) % 2 == gpu)


def freed(time):
    return leak()(time) if time < HOUR - MINUTE else 1


WITH_A_GAP = [*range(0, 40 * MINUTE, 20), *range(50 * MINUTE, HOUR + 1, 20)]
GPU_AT_WORK = {"gpus": 1, "util": 0.9}
WARMING_UP = {"seconds": 20 * MINUTE, "gpu_memory": leak(60, until=10 * MINUTE, first=16)}
# The alerts of each job, and the job.
JOBS = {
    "healthy": ("", GPU_AT_WORK),
    "idle after hours of work": ("gpu-idle", idle(17)),
    "idle for too short a time": ("", idle(14)),
    "idle after a week of work": ("gpu-idle", idle(18, **LONG)),
    "idle for too short a part of a week": ("", idle(14, **LONG)),
    "at work again after a week of idling": ("", LONG | {"gpus": 1, "util": last(120, WEEK, 0, 1)}),
    "too young": ("", {"seconds": 14 * MINUTE, "gpus": 1, "util": 0}),
    "idle beside one busy core": ("gpu-idle", idle(30, cores=1)),
    "one idle GPU of two": ("gpu-idle", {"gpus": 2, "util": one_of_two}),
    "GPUs that take turns": ("", {"gpus": 2, "util": in_turn}),
    "idle through a gap": ("gpu-idle", idle(30, HOUR, times=WITH_A_GAP)),
    "idle mostly in a gap": ("", idle(21, HOUR, times=WITH_A_GAP)),
    "granted a GPU that it has freed": ("gpu-idle", idle(30, HOUR, gpu_memory=0)),
    "idle until its end": ("", idle(60, end={"exit_code": 0})),
    "hung": ("stalled", hung(17)),
    "hung for too short a time": ("", hung(12)),
    "hung and went on": ("", hung(30, until=HOUR - 2 * MINUTE)),
    "hung after a week": ("stalled", hung(18, until=WEEK) | LONG),
    "leaking": ("memory-growth", {"memory": leak()}),
    "leaking since lately": ("memory-growth", LONG | {"memory": leak(5, WEEK - HOUR, WEEK)}),
    "leaking far from its limit": ("", {"memory": leak(), "memory_limit": 512}),
    "leaking near its end": ("", {"memory": leak(), "request": {"time_limit_seconds": HOUR + 600}}),
    "done with growing": ("", {"memory": leak(until=HOUR - 17 * MINUTE)}),
    "grown and freed": ("", {"memory": freed}),
    "nearly full": ("memory-near-limit", {"memory": last(17 * MINUTE, HOUR, 4, 7.5)}),
    "nearly full for too short a time": ("", {"memory": last(12 * MINUTE, HOUR, 4, 7.5)}),
    "nearly full before": ("", {"memory": last(2 * MINUTE, HOUR, 7.5, 4)}),
    "filling a GPU": ("gpu-memory-near-limit", GPU_AT_WORK | {"gpu_memory": leak(60, first=16)}),
    "filling a GPU as it warms up": ("", GPU_AT_WORK | WARMING_UP),
    "reserving a GPU": ("", GPU_AT_WORK | {"gpu_memory": 76}),
}
IDS = {name: str(number) for number, name in enumerate(JOBS, 100)}


def fill(site):
    for name, (_, job) in JOBS.items():
        site.job(IDS[name], **job)
    site.job(1, until=site.now - HOUR, **idle(60))
    two = {"request": {"nodes": 2}}
    site.job(2, **GPU_AT_WORK, **two)
    site.job(2, host="n2", **idle(30, HOUR), **two)
    site.job(3, **hung(30), **two)
    site.job(3, host="n2", **hung(20), **two)
    site.job(4, **hung(30), **two)
    site.job(4, host="n2", cores=4, split={}, **two)
    site.job(5, **hung(30), **two)
    site.job(6, user="root", **idle(30, HOUR), **two)
    site.job(6, host="n2", **GPU_AT_WORK, **two)
    site.job(7, user="bob", **idle(30, HOUR), **two)
    site.job(7, host="n2", **GPU_AT_WORK, **two)
    for host, gib in {"holds": 20, "freed": 0}.items():
        gpu_memory = last(2 * MINUTE, HOUR, 20, gib)
        plain = {"slurm": None, "host": host, "gpu_memory": gpu_memory}
        site.job(host, seconds=HOUR + gib, gpus=1, util=last(30 * MINUTE, HOUR, 0.9, 0), **plain)

    site.node("n1", corrected={0: [-30 * MINUTE]})
    site.node("lost", lost={1: (-20 * MINUTE, FOR_GOOD)})
    site.node("both-lost", lost=dict.fromkeys((0, 1), (-2 * HOUR, FOR_GOOD)))
    site.node("restarted", until=site.now - 10 * MINUTE, lost={1: (-HOUR, FOR_GOOD)})
    site.node("restarted", site.now, lost={1: (-HOUR, FOR_GOOD)}, restart=-9 * MINUTE)
    site.node("just-lost", lost={1: (-2 * MINUTE, FOR_GOOD)})
    site.node("found", lost={1: (-HOUR, -4 * MINUTE)})
    site.node("ecc", errors={0: [-30 * MINUTE, -25 * MINUTE, -5 * MINUTE]})
    site.node("old-ecc", errors={0: [-2 * HOUR]})
    site.node("silent", until=site.now - 20 * MINUTE)
    site.node("late", until=site.now - 2 * MINUTE)
    site.node("retired", until=site.now - 8 * DAY)
    site.node("laptop", until=site.now - HOUR, is_agents=False)


@pytest.fixture(scope="module")
def written(shared_shell):
    site = Site(shared_shell)
    fill(site)
    return site


@pytest.fixture(scope="module", params=["folder", "old_clickhouse", "new_clickhouse"])
def alerts(request, written):
    flags = written.flags
    if request.param != "folder":
        database = request.getfixturevalue(request.param).database()
        database.push(written.shell, "--quiet", *written.folder.glob("*/*.jvr"))
        flags = database.flags
    with Alertmanager() as manager:
        dashboard = ("--dashboard", "https://hpc.example.org/jobs/")
        assert written.alert_once(manager, *dashboard, store=flags).stderr == ""
        return manager.alerts()


def seconds_of(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()


def test_a_job_has_an_alert_while_its_problem_holds_and_has_held_long_enough(alerts):
    found = {name: " ".join(key[0] for key in alerts if key[2] == job) for name, job in IDS.items()}
    assert found == {name: expected for name, (expected, _) in JOBS.items()}


def test_a_job_is_judged_over_all_its_nodes_and_only_while_it_runs(alerts):
    found = {key for key in alerts if key[2] in set("12345")}
    assert found == {("gpu-idle", "n2", "2"), ("stalled", "n1", "3")}
    evidence = alerts["stalled", "n1", "3"]["annotations"]["evidence"]
    assert "on any node. The last to stop was n2." in evidence


def test_an_alert_names_the_owner_that_the_dashboards_do(alerts):
    assert alerts["gpu-idle", "n1", "6"]["labels"]["user"] == "ada"
    assert "user" not in alerts["gpu-idle", "n1", "7"]["labels"]


def test_without_a_scheduler_a_gpu_is_idle_only_while_it_is_held(alerts):
    assert [key[:2] for key in alerts if key[1] in ("holds", "freed")] == [("gpu-idle", "holds")]


def test_hosts_have_alerts_for_lost_gpus_uncorrected_errors_and_silence(alerts):
    assert {key[:2] for key in alerts if not key[2]} == {
        ("gpu-lost", "lost"),
        ("gpu-lost", "both-lost"),
        ("gpu-lost", "restarted"),
        ("gpu-ecc-errors", "ecc"),
        ("host-silent", "silent"),
    }
    evidence = {key[1]: alert["annotations"]["evidence"] for key, alert in alerts.items()}
    assert evidence["lost"].startswith("GPU 1 (GPU-lost-1) has not answered for at least ")
    assert evidence["restarted"].startswith("GPU 1 has not answered")
    assert evidence["both-lost"].count("has not answered") == 2
    assert evidence["ecc"].startswith("GPU 0 (GPU-ecc-0) had 3 uncorrectable ECC errors in the")
    assert alerts["host-silent", "silent", None]["labels"].keys() == {"alertname", "host"}


def test_an_alert_has_its_labels_evidence_cure_and_link(alerts):
    job = IDS["one idle GPU of two"]
    alert = alerts["gpu-idle", "n1", job]
    assert alert["labels"] == {"alertname": "gpu-idle", "host": "n1", "job_id": job, "user": "ada"}
    said = alert["annotations"]
    assert said["summary"] == f"Job {job} (solver) on n1: A GPU stood idle"
    assert said["evidence"].startswith("GPU 1: under 5% busy for 100% of the time. This has lasted")
    assert said["link"] == f"https://hpc.example.org/jobs/?view=job&job={job}"
    assert alerts["gpu-lost", "lost", None]["generatorURL"].endswith("/jobs/?host=lost")
    growth = alerts["memory-growth", "n1", IDS["leaking"]]["annotations"]
    assert "it would fill its 8 GiB in another 24 min" in growth["evidence"]
    for each in alerts.values():
        assert all(each["annotations"][key] for key in ("summary", "evidence", "cure"))
        assert each["generatorURL"] == each["annotations"]["link"]
        assert seconds_of(each["endsAt"]) > time.time() + 30 * MINUTE


def test_an_alert_starts_when_its_problem_did(alerts, written):
    starts = {key: seconds_of(alert["startsAt"]) - written.now for key, alert in alerts.items()}
    idle_gpu = "gpu-idle", "n1", IDS["one idle GPU of two"]
    assert starts[idle_gpu] == approx(AHEAD - 40 * MINUTE, abs=MINUTE)
    assert starts["host-silent", "silent", None] == -20 * MINUTE
    assert starts["gpu-lost", "lost", None] == approx(-20 * MINUTE, abs=2 * MINUTE)


def test_after_and_findings_yaml_change_what_is_sent(written):
    written.shell.write("config/findings.yaml", "findings: {memory-growth: {enabled: false}}")
    with Alertmanager() as manager:
        written.alert_once(manager, "--after", "10m", "--config", "config")
        found = {(key[0], key[2]) for key in manager.alerts()}
    assert ("gpu-idle", IDS["idle for too short a time"]) in found
    assert ("stalled", IDS["hung for too short a time"]) in found
    assert "memory-growth" not in dict(found)
