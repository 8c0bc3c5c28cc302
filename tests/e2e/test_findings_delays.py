"""The rules about delays, on made-up recordings. test_diagnosis.py has real loads."""

import jobs
import pytest
from conftest import REPOSITORY
from pytest import approx

pytestmark = [pytest.mark.reading, pytest.mark.quick]

TWO_NODES = {"job_id": "7", "request": {"nodes": 2}}
HOURS = {"seconds": 4 * 3600, "step": 10, "end": {"exit_code": 143, "signal": 15}}


def waiting(share, *causes, cores=0.5, **more):
    """A serial job that waits for all the time in which it does not run."""
    delays = dict.fromkeys(causes, 1 - cores)
    return {"cores": cores, "split": {share: 1 - cores}, "delays": delays} | more


def hung(from_s, *causes, until_s=None, **more):
    def is_hung(time):
        return from_s < time <= (until_s or time)

    delays = dict.fromkeys(causes or ("still", "stuck"), is_hung)
    return {"cores": lambda time: 4 * (not is_hung(time)), "split": {}, "delays": delays} | more


def crowded(queued, spinning):
    return {"cores": 4, "split": {"spinning": spinning}, "delays": {"run_queue": queued}}


def in_kernel(cause, cores):
    return {"cores": 1, "split": {"system": cores}, "delays": {cause: cores}, "calls": 1e6}


def at_lock(cores, *causes):
    return {"cores": 1, "split": {"locks": cores}, "delays": dict.fromkeys(causes, cores)}


def stacked(cores):
    return {"cores": 1, "split": {}, "delays": {"stacked": cores, "run_queue": cores}}


# For each rule: a job that gives it, its speed-up, and a near job that does not give it.
CASES = {
    "stalled": (hung(35), None, hung(37)),
    "oversubscribed": (crowded(2, 1), 1.33, crowded(1.5, 1)),
    "stacked-threads": (stacked(0.3), 1.3, stacked(0.2)),
    "gil-bound": (at_lock(0.3, "locks", "gil"), 1.3, at_lock(0.2, "locks", "gil")),
    "lock-contention": (at_lock(0.4, "locks"), 1.4, at_lock(0.3, "locks")),
    "cores-taken": (waiting("core_taken", cores=0.7), 1.43, waiting("core_taken", cores=0.8)),
    "sync-bound": (waiting("storage", "sync"), 2, waiting("storage", "sync", cores=0.8)),
    "small-files": (in_kernel("files", 0.3), 1.43, in_kernel("files", 0.2)),
    "small-io": (in_kernel("small_calls", 0.25), 1.5, in_kernel("small_calls", 0.15)),
    "swapping": (waiting("storage", "paging", swap=1), 2, waiting("storage", "paging", swap=0)),
    "network-bound": (waiting("network"), 2, waiting("network", cores=0.75)),
    "io-bound": (waiting("storage", cores=0.4), 2.5, waiting("storage", cores=0.6)),
}


def found(shell, **job):
    jobs.write(shell.folder / "job.jvr", **job)
    return {finding["id"]: finding for finding in shell.summary()["findings"]}


@pytest.mark.parametrize("rule", CASES)
def test_a_cause_is_found_past_its_threshold_with_its_cost_and_without_its_symptoms(shell, rule):
    job, speedup, near = CASES[rule]
    assert rule not in found(shell, **near)
    findings = found(shell, **job)
    assert [key for key in findings if key != "serial-on-many-cores"] == [rule]
    assert ("serial-on-many-cores" in findings) == (rule == "cores-taken")
    assert findings[rule]["speedup"] == approx(speedup, abs=0.01)
    assert "nan" not in findings[rule]["evidence"] + findings[rule]["advice"]


@pytest.mark.parametrize(("files", "syncs"), [(0.3, 0.6), (0.6, 0.3)])
def test_the_costlier_of_two_causes_comes_first(shell, files, syncs):
    job = {"split": {"storage": 0.9}, "delays": {"files": files, "sync": syncs}, "cores": 0.1}
    order = ["small-files", "sync-bound"]
    assert list(found(shell, **job)) == (order if files > syncs else order[::-1])


def test_a_second_cause_is_named_if_it_would_stand_out_after_the_firsts_cure(shell):
    def causes(syncs, files):
        job = {"split": {"storage": syncs + files}, "delays": {"files": files, "sync": syncs}}
        return list(found(shell, **job, cores=1 - syncs - files, limit=1))

    assert causes(0.4, 0.16) == ["sync-bound", "small-files"]
    assert causes(0.4, 0.14) == ["sync-bound"]
    assert causes(0.85, 0.12) == ["sync-bound"]


def test_threads_that_switch_because_they_sync_are_not_too_many(shell):
    job = {"cores": 1, "limit": 1, "split": {"system": 0.8}}
    delays = {"run_queue": 2, "switching": 0.3}
    assert list(found(shell, **job, delays=delays)) == ["oversubscribed"]
    assert list(found(shell, **job, delays=delays | {"sync": 0.4})) == ["sync-bound"]


def test_a_small_cause_does_not_hide_the_other_waits_for_storage(shell):
    job = {"split": {"storage": 0.95}, "delays": {"files": 0.3}, "cores": 0.05}
    assert list(found(shell, **job)) == ["io-bound", "small-files"]


def test_a_real_job_that_swapped_is_told_how_much_memory_it_needs(shell):
    shell.write("job.jvr", (REPOSITORY / "tests/data/swap/job.jvr").read_bytes())
    (finding,) = shell.summary()["findings"]
    assert finding["id"] == "swapping"
    assert "in storage.py. Up to 47.4 MiB of it was in swap" in finding["evidence"]
    assert "at least 140 MiB" in finding["advice"]


def test_a_finding_says_where_and_when(shell):
    def syncs(time):
        return 0.9 * (20 < time <= 50)

    job = {"cores": lambda time: 1 - syncs(time), "split": {"storage": syncs}}
    places = {("sync", "sync", "db", "writer", "/scratch/a"): syncs}
    places["sync", "sync", "logger", "", "/home"] = 0.01
    finding = found(shell, **job, delays={"sync": syncs}, places=places)["sync-bound"]
    assert (finding["from_seconds"], finding["to_seconds"]) == (20, 50)
    assert (
        "45% of its time, most of it in db's thread writer, under /scratch/a" in finding["evidence"]
    )
    assert "at least 1.8 times as fast" in finding["evidence"]


def test_the_gain_from_idle_cores_is_no_floor(shell):
    assert "about 2 times as fast" in found(shell, **stacked(1))["stacked-threads"]["evidence"]


def test_a_lock_that_costs_the_kernels_time_gives_a_floor(shell):
    job = {"cores": 2, "split": {"system": 0.8}, "delays": {"locks": 1}}
    hot = found(shell, **job)["lock-contention"]
    assert hot["speedup_is_floor"]
    assert "at least 2 times as fast" in hot["evidence"]
    assert not found(shell, **at_lock(1, "locks"))["lock-contention"]["speedup_is_floor"]


def test_a_spin_lock_is_named(shell):
    job = {"cores": 4, "split": {"spinning": 2}, "delays": {"locks": 2}}
    places = {("locks", "spin_lock", "solver", "", ""): 2}
    evidence = found(shell, **job, places=places)["lock-contention"]["evidence"]
    assert "threads of solver spun for 50% of their time" in evidence


def test_kernel_time_without_a_cause_goes_with_the_main_cause(shell):
    job = {"cores": 1, "split": {"system": 0.75}, "delays": {"files": 0.3, "small_calls": 0.25}}
    findings = found(shell, **job)
    assert findings["small-files"]["speedup"] == approx(1 / (1 - 0.5), abs=0.01)
    assert findings["small-io"]["speedup"] == approx(1 / (1 - 0.25), abs=0.01)


def test_a_short_stage_that_is_all_delay_counts_double(shell):
    def stage(share, until_s):
        def waits(time):
            return time <= until_s

        job = {"cores": lambda time: 1 - waits(time), "limit": 1, "split": {share: waits}}
        return found(shell, **job, delays={"sync": waits} if share == "storage" else {})

    assert stage("storage", 8)["sync-bound"]["speedup"] == approx(60 / 52, abs=0.01)
    assert "sync-bound" not in stage("storage", 7)
    assert "cores-taken" not in stage("core_taken", 14)


def test_more_threads_than_cores_are_no_problem_while_they_cost_nothing(shell):
    assert list(found(shell, **crowded(12, 0))) == ["cpu-bound"]
    assert list(found(shell, **crowded(4, 0.4))) == ["cpu-bound"]
    assert list(found(shell, **crowded(12, 0.4))) == ["oversubscribed"]


def test_spinning_is_no_good_use_of_cores(shell):
    findings = found(shell, **crowded(0, 3))
    assert list(findings) == ["serial-on-many-cores"]
    assert "of which 3 only spun" in findings["serial-on-many-cores"]["evidence"]


def test_time_that_may_have_spun_is_not_called_well_used(shell):
    job = {"cores": 4, "split": {"unknown": 4}, "delays": {"undetermined": 4}}
    assert found(shell, **job) == {}
    job["delays"]["run_queue"] = 4
    assert "could not be measured" in found(shell, **job)["oversubscribed"]["evidence"]


def test_a_job_whose_cores_were_taken_is_not_told_to_use_more(shell):
    assert list(found(shell, cores=1, split={"core_taken": 3})) == ["cores-taken"]


def test_a_client_of_the_jobs_own_busy_server_does_not_wait_for_the_network(shell):
    assert "network-bound" not in found(shell, cores=1, split={"network": 0.9})


def test_a_wait_costs_nothing_while_a_gpu_works(shell):
    job = in_kernel("files", 0.6) | {"gpus": 1}
    assert "small-files" not in found(shell, **job, util=0.95)
    assert "small-files" in found(shell, **job, util=0.55)


def test_a_hang_after_hours_is_found_with_each_threads_wait_and_hides_the_time_limit(shell):
    job = hung(4 * 3600 - 400, **HOURS)
    places = {("still", "mutex", "solver", name, ""): job["delays"]["still"] for name in "ab"}
    places["still", "socket", "fetch", "", "10.0.0.1:80"] = lambda time: time < 30
    slurm = {"job_id": "7", "request": {"nodes": 1, "time_limit_seconds": 4 * 3600}}
    findings = found(shell, **job, places=places, slurm=slurm)
    assert list(findings) == ["stalled"]
    assert findings["stalled"]["from_seconds"] == approx(4 * 3600 - 400, abs=45)
    evidence = findings["stalled"]["evidence"]
    assert evidence.endswith("solver's thread a for a mutex; solver's thread b for a mutex.")
    assert "stalled" not in found(shell, **hung(4 * 3600 - 200, **HOURS))


@pytest.mark.parametrize("limit_s", [4 * 3600, 24 * 3600])
def test_a_job_that_hung_keeps_its_request(shell, limit_s):
    slurm = {"job_id": "7", "request": {"nodes": 1, "time_limit_seconds": limit_s}}
    jobs.write(shell.folder / "job.jvr", **hung(3600, **HOURS), slurm=slurm)
    summary = shell.summary()
    assert summary["next_run"]["time_seconds"] == limit_s
    assert summary["next_run"]["memory_bytes"] == summary["memory_limit_bytes"]


def test_a_wait_that_a_timer_may_end_must_last_longer(shell):
    assert "stalled" not in found(shell, **hung(4 * 3600 - 800, "still", **HOURS))
    assert "stalled" in found(shell, **hung(4 * 3600 - 1000, "still", **HOURS))


def test_a_short_gap_in_the_recording_does_not_end_a_hang(shell):
    assert "stalled" in found(shell, **hung(20), times=[*range(45), *range(50, 61)])
    times = [*range(101), *range(200, 221)]
    assert "stalled" not in found(shell, **hung(20), times=times)


def test_a_job_that_went_on_did_not_hang(shell):
    assert "stalled" not in found(shell, **hung(5, until_s=55))


def test_a_wait_that_ends_in_an_answer_and_success_was_no_hang(shell):
    job = hung(5, until_s=59) | {"cores": 0.01}
    assert "stalled" in found(shell, **job)
    job["received"] = lambda time: 100 * (time == 60)
    assert "stalled" not in found(shell, **job)
    assert "stalled" in found(shell, **job, end=HOURS["end"])


def test_a_long_job_that_went_on_for_a_minute_did_not_hang(shell):
    job = hung(100_000, until_s=199_900, **HOURS | {"seconds": 200_000, "step": 20})
    assert "stalled" not in found(shell, **job)


def test_syncs_under_a_lock_are_the_cause_and_not_the_lock(shell):
    job = {"split": {"storage": 0.8, "locks": 1}, "delays": {"sync": 0.8, "locks": 1}}
    assert list(found(shell, **job, cores=0.2, limit=2)) == ["sync-bound"]


@pytest.mark.parametrize(
    ("more", "severity"),
    [({}, "note"), ({"memory_limit": 16}, "problem"), ({"end": {"exit_code": 1}}, "problem")],
)
def test_growth_far_below_the_limit_is_a_note_after_success(shell, more, severity):
    job = {"memory": lambda time: 2 + time / 20, "memory_limit": 32} | more
    assert found(shell, **job)["memory-growth"]["severity"] == severity


def test_a_thread_may_sleep_while_its_gpu_works(shell):
    assert "stalled" not in found(shell, **hung(5), gpus=1, util=1)


def test_a_job_hangs_only_if_all_its_nodes_do(shell):
    def is_stalled(*files):
        return any(finding["id"] == "stalled" for finding in shell.summary(*files)["findings"])

    for name, host, from_s in (("a", "n1", 5), ("b", "n2", 20), ("busy", "n2", 99)):
        jobs.write(shell.folder / name, **hung(from_s), host=host, slurm=TWO_NODES)
    assert (is_stalled("a", "b"), is_stalled("a", "busy"), is_stalled("a")) == (True, False, False)
    assert "The last to stop was n2" in shell.summary("a", "b")["findings"][0]["evidence"]


def test_the_split_of_nodes_adds_up_and_is_null_where_none_was_recorded(shell):
    jobs.write(shell.folder / "a", **waiting("storage"), host="n1", slurm=TWO_NODES)
    jobs.write(shell.folder / "b", cores=4, split={}, host="n2", slurm=TWO_NODES)
    jobs.write(shell.folder / "old", cores=4, host="n2", slurm=TWO_NODES)

    def split(*files):
        return {key: share for key, share in shell.summary(*files)["time_split"].items() if share}

    assert split("a", "b") == approx({"computing": 4.5 / 8, "storage": 0.5 / 8, "no_work": 3 / 8})
    assert split("a", "old")["unknown"] == approx(0.5)
    assert shell.summary("old")["time_split"] is None
