"""GPUs, against tests/support/fake_nvml.c: GPU N is (N + 1) * 10% busy and holds N + 1 GiB."""

import pytest
from conftest import GIB, wait_for
from pytest import approx

UUID_TAIL = "aaaaaa-0000-1111-2222-333333333333"


def record(shell, node, visible=None, script="sleep 0.4"):
    env = shell.fake_gpus(node) | ({} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
    return shell.record(script, "-i", 0.1, env=env)[0]


def test_each_gpu_has_its_load_and_memory(shell):
    summary = record(shell, "g1")
    assert [gpu["utilization_mean"] for gpu in summary["gpus"]] == approx([0.1, 0.2])
    # Only the newer call leaves out what the driver reserves.
    assert [gpu["memory_peak_bytes"] for gpu in summary["gpus"]] == [GIB, 2.5 * GIB]
    row = shell.export()[-1]
    assert [row[f"gpu_util_{key}"] for key in ("0", "1", "min", "avg", "max")] == [
        10,
        20,
        10,
        15,
        20,
    ]
    assert (row["gpu_band_1"], row["gpu_mem_0"]) == (10, 1)


@pytest.mark.parametrize(
    ("node", "visible", "indices"),
    [
        ("gggg", None, [0, 1, 2, 3]),
        ("gggg", "2,3", [2, 3]),
        ("gggg", "3, 1,3", [3, 1]),
        ("gggg", "1,7,2", [1]),
        ("gggg", f"GPU-02{UUID_TAIL},GPU-00", [2, 0]),
        ("gggg", "GPU-0", []),
        ("gggg", "", []),
        ("gggg", "NoDevFiles", []),
        ("ppgg", "1", [3]),
    ],
)
def test_only_the_jobs_gpus_are_the_jobs(shell, node, visible, indices):
    assert [gpu["index"] for gpu in record(shell, node, visible)["gpus"]] == indices
    row = shell.export()[-1]
    loads = [row[f"gpu_util_{n}"] for n in range(4) if f"gpu_util_{n}" in row]
    assert loads == [10 * (index + 1) for index in indices]
    assert shell.export("--level", "system")[-1]["gpu_util_max"] == 40


def test_attaching_follows_the_targets_own_choice_of_gpus(shell):
    job = shell.start("workload", "report-signals", env={"CUDA_VISIBLE_DEVICES": "2"}, stdin=-1)
    job.stdout.readline()
    words = ("record", "-i", 0.1, "--pid", job.pid, "-o", "job.jvr")
    shell.start("jobvitals", *words, env=shell.fake_gpus("ggg"))
    wait_for(shell.samples)
    assert [gpu["index"] for gpu in wait_for(lambda: shell.summary()["gpus"])] == [2]


def test_a_mig_instance_has_memory_and_no_load_rather_than_none(shell):
    summary = record(shell, "gm", f"MIG-01{UUID_TAIL}")
    (gpu,) = summary["gpus"]
    assert (gpu["index"], gpu["utilization_mean"], gpu["memory_total_bytes"]) == (1, None, 10 * GIB)
    assert summary["unavailable"]["gpu_utilization_ratio"] == "GPU 1 (MIG): Not Supported"
    assert shell.export()[-1]["gpu_util_0"] is None


def test_a_lost_gpu_costs_only_its_own_metrics(shell):
    summary = record(shell, "lg")
    assert [gpu["utilization_mean"] for gpu in summary["gpus"]] == [None, approx(0.2)]
    assert "GPU is lost" in summary["unavailable"]["gpu_memory_used_bytes"]


@pytest.mark.parametrize(
    ("node", "cause"),
    [("mismatch", "version mismatch"), ("hang", "not answered"), ("", "no NVIDIA")],
)
def test_a_driver_that_does_not_start_costs_only_the_gpu_metrics(shell, node, cause):
    summary = record(shell, node)
    assert cause in summary["unavailable"]["gpu_utilization_ratio"]
    assert (summary["gpus"], summary["complete"], summary["processes_peak"]) == ([], True, 1)


def test_a_driver_that_hangs_later_leaves_a_gap_and_holds_up_nothing(shell):
    summary = record(shell, "h", script="sleep 2")
    loads = [row["gpu_util_0"] for row in shell.export()]
    assert 10 in loads
    assert loads[-3:] == [None] * 3
    assert "did not answer" in summary["unavailable"]["gpu_utilization_ratio"]
