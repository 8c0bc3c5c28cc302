"""Each store's filters, groups, folded arrays and CSV, against sums that are made here from its
plain list of the same random jobs."""

import collections
import csv
import dataclasses
import io
import math
import random
import time
from urllib.parse import urlencode

import pytest
from pytest import approx
from servers import Server
from stores import Recording, Series
from user_world import RANGE, START, job

pytestmark = pytest.mark.reading

FACETS = ("user", "account", "partition", "state", "finding", "array")
SUMS = ("wall_seconds", "cpu_seconds", "granted_core_seconds", "idle_core_seconds", "waste")
SUMS += ("gpu_seconds", "gpu_busy_seconds", "idle_gpu_seconds")
WEIGHTS = {
    "core_efficiency": lambda one: one["cpu_seconds"] + one["idle_core_seconds"],
    "memory_efficiency": lambda one: one["memory_limit_bytes"] * one["wall_seconds"],
    "gpu_utilization": lambda one: one["gpu_seconds"],
}
FILTERS = [{}, {"user": "o'hara"}, {"account": ""}, {"state": "running"}, {"state": "unknown"}]
FILTERS += [{"finding": "low-cpu", "partition": "gpu"}, {"finding": ""}, {"finding": "low"}]
FILTERS += [{"array": "900", "host": "n2"}]
REQUEUED, RUNNING = "700", "701"
ALWAYS = {"from": START - 600, "to": START + 5 * 86400}


def random_job(chance, number):
    """There are few different loads, so that jobs tie."""
    slurm = chance.choice([{}, {"account": "physics"}, {"account": "é", "partition": "gpu"}])
    slurm |= chance.choice([{}, {}, {"state": "TIMEOUT"}])
    slurm |= chance.choice([{}, {"array_task": f"{chance.choice([900, 901, number])}_{number}"}])
    one = job(
        str(number),
        chance.choice(["ada", "bob", "o'hara"]),
        host=chance.choice(["n1", "n2"]),
        cores=chance.choice([0, 1, 4]),
        exit_code=chance.randrange(2),
        **slurm,
    )
    if chance.random() < 0.3:
        del one.meta["gpus"], one.meta["levels"]["slurm"]["memory_limit_bytes"]
    kills = Series("job_oom_kills_total", lambda t: int(t > START), {"level": "slurm"})
    series = one.series + [kills] * (number % 4 == 0)
    return dataclasses.replace(one, series=series, end=one.end if number % 11 else None)


def job_without_findings():
    one = job("702", "ada", cores=2.8)
    del one.meta["gpus"], one.meta["levels"]["slurm"]["memory_limit_bytes"]
    return dataclasses.replace(one, series=one.series[:1])


def running_job():
    """Its next sample is not due for a day."""
    times = [int(time.time()) - 86400, int(time.time())]
    cpu = Series("job_cpu_seconds_total", lambda t: t - times[0], {"level": "slurm"})
    meta = job(RUNNING, "ada").meta
    return Recording("n1", [cpu], times, 86400, RUNNING, agent={}, meta=meta, end=None)


@pytest.fixture(scope="module")
def files(shared_shell):
    chance = random.Random(1)
    recordings = [random_job(chance, number) for number in range(95, 134)]
    recordings.append(job_without_findings())
    recordings += [running_job(), job(REQUEUED, "ada"), job(REQUEUED, "ada", first=1000)]
    return [one.write(shared_shell.folder / f"jobs/{n}.jvr") for n, one in enumerate(recordings)]


@pytest.fixture(scope="module")
def folder_server(shared_shell, files):
    server = Server(shared_shell, "--dir", "jobs")
    yield server
    server.stop()


@pytest.fixture(scope="module", params=["folder", "old", "new"])
def server(request, shared_shell, files, folder_server):
    if request.param == "folder":
        yield folder_server
        return
    database = request.getfixturevalue(f"{request.param}_clickhouse").database()
    # So the requeued job has two rows, of which only the later may count.
    database.push(shared_shell, *files[:-1])
    database.query("SYSTEM STOP MERGES job_totals")
    database.push(shared_shell, files[-1])
    server = Server(shared_shell, *database.flags)
    yield server
    server.stop()


@pytest.fixture(scope="module")
def all_jobs(folder_server):
    jobs = folder_server.get("jobs", **ALWAYS)["jobs"]
    assert len(jobs) == 42 and any(len(values(one, "finding")) > 1 for one in jobs)
    return sorted(jobs, key=lambda one: (-one["waste"], one["job"]))


def values(one, facet):
    if facet == "host":
        return one["hosts"]
    if facet == "finding":
        return {finding["id"] for finding in one["findings"]} or {""}
    if facet != "state":
        return [one[facet] or ""]
    by_code = {None: one["state"], 0: "completed"}.get(one["exit_code"], "failed")
    return [(one["scheduler_state"] or by_code).lower()]


def passing(jobs, filters):
    return [one for one in jobs if all(v in values(one, key) for key, v in filters.items())]


def counts(jobs, facet):
    return dict(collections.Counter(value for one in jobs for value in values(one, facet)))


def totals(jobs):
    def add(numbers):
        known = [number for number in numbers if number is not None]
        return math.fsum(known) if known else None

    found = {"jobs": len(jobs)} | {key: add(one[key] for one in jobs) for key in SUMS}
    for key, weigh in WEIGHTS.items():
        known = [one for one in jobs if one[key] is not None]
        found[key] = add(one[key] * weigh(one) for one in known)
        found[key] = found[key] and found[key] / add(map(weigh, known))
    return approx(found, rel=1e-9)


def figures(group):
    return {key: group[key] for key in ("jobs", *SUMS, *WEIGHTS)}


def main_finding(jobs):
    findings = next((one["findings"] for one in jobs if one["findings"]), [{"id": None}])
    return next((f for f in findings if f.get("severity") == "problem"), findings[0])["id"]


@pytest.mark.parametrize("filters", FILTERS, ids=urlencode)
def test_counts_and_folded_arrays_are_of_all_jobs_however_few_are_listed(server, all_jobs, filters):
    jobs = passing(all_jobs, filters)
    reply = server.get("jobs", **ALWAYS, **filters, fold=1, choices=1, limit=4)
    assert reply["matched"] == len(jobs) and (jobs or filters == {"finding": "low"})
    assert reply["choices"] == {facet: counts(jobs, facet) for facet in FACETS[:-1]}
    rows = collections.defaultdict(list)
    for one in jobs:
        rows[one["array"] or one["job"] + " alone"].append(one)
    worst = sorted(rows.values(), key=lambda row: (-sum(j["waste"] for j in row), row[0]["job"]))
    assert reply["jobs"] == [row[0] for row in worst[:4] if len(row) == 1]
    for array, tasks in zip(reply["arrays"], [r for r in worst[:4] if len(r) > 1], strict=True):
        assert (array["task"], array["states"]) == (tasks[0], counts(tasks, "state"))
        assert (figures(array), array["finding"]) == (totals(tasks), main_finding(tasks))
        assert array["memory_peak_bytes"] == max(one["memory_peak_bytes"] for one in tasks)


@pytest.mark.parametrize("by", FACETS)
def test_a_group_adds_up_all_its_jobs(server, all_jobs, by):
    groups = server.get("jobs", **ALWAYS, by=by)["groups"]
    assert {group[by] or "": group["jobs"] for group in groups} == counts(all_jobs, by)
    assert groups == sorted(groups, key=lambda group: -group["waste"])
    for group in groups:
        jobs = passing(all_jobs, {by: group[by] or ""})
        assert figures(group) == totals(jobs)
        assert by == "finding" or group["finding"] == main_finding(jobs)
    [first] = server.get("jobs", **ALWAYS, by=by, limit=1)["groups"]
    assert figures(first) == approx(figures(groups[0]))


def test_the_export_is_the_same_from_each_store(server, folder_server, all_jobs):
    path = f"/api/jobs.csv?{urlencode(ALWAYS)}"
    text = server.ask(path).text
    assert [row["job"] for row in csv.DictReader(io.StringIO(text))] == [j["job"] for j in all_jobs]
    assert text == folder_server.ask(path).text


def test_a_job_is_not_listed_for_the_time_between_its_attempts(server):
    def is_listed(start, end):
        jobs = server.get("jobs", start=START + start, end=START + end)["jobs"]
        return REQUEUED in [one["job"] for one in jobs]

    assert is_listed(120, 1000) and is_listed(121, 1001) and is_listed(1120, 1200)
    assert not (is_listed(121, 1000) or is_listed(-9, 0) or is_listed(1121, 1200))


def test_an_export_of_too_many_jobs_is_refused_but_their_totals_are_given(shell, new_clickhouse):
    database = new_clickhouse.database()
    database.push(shell, job("1", "ada").write(shell.folder / "job.jvr"))
    database.query(
        "INSERT INTO job_totals (job, user, recorded_from, recorded_to, waste) "
        f"SELECT concat('x', toString(number)), 'bob', {START}, {START}, 1 FROM numbers(100000)"
    )
    server = Server(shell, *database.flags)
    assert "more than 100000 rows" in server.get("jobs.csv", 400, **RANGE)["error"]
    assert server.ask(f"/api/jobs.csv?{urlencode(RANGE)}&user=ada").text.count("\n") == 2
    bob, _ = csv.DictReader(
        io.StringIO(server.ask(f"/api/jobs.csv?{urlencode(RANGE)}&by=user").text)
    )
    assert (bob["user"], float(bob["jobs"]), float(bob["waste"])) == ("bob", 100000, 100000)
    server.stop()
