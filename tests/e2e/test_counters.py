"""The counter code on the real kernel, with software events from tests/support/software_pmu.c."""

from pathlib import Path

import pytest
from conftest import IS_ROOT, wait_for
from pytest import approx


@pytest.fixture
def counted(shell):
    is_closed = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2
    if is_closed and not IS_ROOT:
        pytest.skip("kernel.perf_event_paranoid denies counters to ordinary users")
    env = {"LD_PRELOAD": str(shell.programs / "libsoftware_pmu.so")}
    return {"env": env, "perf": True, "as_root": is_closed}


def total(shell, metric):
    return [row["value"] for row in shell.series() if row["metric"] == metric][-1]


def test_all_descendants_are_counted(shell, counted):
    script = "workload burn 0.5 & workload burn 0.5; workload hold 200 0.1; wait"
    summary, _ = shell.record(script, "--counters", "-i", 0.2, **counted)
    cycles, faults = total(shell, "cpu_cycles_total"), total(shell, "cpu_instructions_total")
    # This clock also runs while a hypervisor has taken the core away.
    assert 0.9 < cycles / 1e9 / summary["cpu_seconds"] < 1.8
    assert faults > 100
    assert summary["instructions_per_cycle"] == approx(faults / cycles)
    assert "cpu_instructions_per_cycle" not in summary["unavailable"]
    assert "memory_bandwidth_bytes_per_second" in summary["unavailable"]


def test_a_running_process_can_be_counted(shell, counted):
    job = shell.start("workload", "burn", 100, as_root=counted["as_root"])
    words = ("record", "--counters", "-i", 0.1, "--pid", job.pid, "-o", "job.jvr")
    monitor = shell.start("jobvitals", *words, **counted)
    wait_for(lambda: shell.samples() > 10)
    monitor.terminate()
    monitor.communicate()
    assert 0.9 < total(shell, "cpu_cycles_total") / 1e9 / shell.summary()["cpu_seconds"] < 1.8


def test_counters_are_off_unless_asked_for(shell, counted):
    shell.write("collectors.yaml", "collectors: {all: true}")
    summary, _ = shell.record("true", "--config", ".", **counted)
    assert summary["instructions_per_cycle"] is None
    assert "cpu_cycles_total" not in {row["metric"] for row in shell.series()}
    summary, _ = shell.record("true", **counted)
    assert "--counters" in summary["unavailable"]["cpu_l2_hit_ratio"]


def test_denied_counters_cost_only_themselves(shell):
    summary, _ = shell.record("workload burn 0.1", "--counters")
    assert (summary["instructions_per_cycle"], summary["cpu_seconds"] > 0.09) == (None, True)
    assert "--counters" not in summary["unavailable"]["cpu_instructions_per_cycle"]
