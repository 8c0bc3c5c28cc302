"""`jobvitals metrics`, beside Prometheus' own tools."""

import os
import re
import subprocess

import pytest
from amd_cards import write_amd_card
from conftest import IS_ROOT
from exporters import page_of, real_server, reference
from exposition import parse, values
from pytest import approx
from skips import shared

# Families whose series can only rise, though node_exporter does not name them so.
RISING = re.compile(r"_total$|^node_vmstat_|^node_netstat_(?!Tcp_CurrEstab|.*Forwarding)")
STEADY = re.compile(r"MemTotal|SwapTotal|mtu|network_up|filefd_max|filesystem_(size|readonly)")


def test_node_exporters_own_fixtures_give_node_exporters_figures(shell):
    archive = shared("data/node-exporter-fixtures.tar.gz")
    subprocess.run(["tar", "xf", archive, "-C", shell.folder], check=True)
    root = "node-exporter-fixtures"
    text = shell.run("jobvitals", "metrics", "--root", root).stdout
    ours = parse(text.replace(root, "collector/fixtures"))
    theirs = parse((shell.folder / root / "e2e-output.txt").read_text())
    names = {name for name, _ in theirs}
    common = {key: value for key, value in ours.items() if key[0] in names}
    assert len(common) >= 400
    assert common == approx({key: theirs.get(key) for key in common}, rel=1e-9)


@pytest.fixture
def scrape():
    flags = ["--collector.disable-defaults"]
    collectors = "cpu stat meminfo meminfo_numa loadavg filefd vmstat diskstats filesystem netdev"
    collectors += " netclass netstat sockstat pressure"
    flags += [f"--collector.{name}" for name in collectors.split()]
    flags += ["--collector.diskstats.device-exclude=^$", "--collector.netstat.fields=."]
    flags += ["--collector.netdev.device-exclude=^$"]
    flags += ["--collector.vmstat.fields=.", "--collector.filesystem.mount-points-exclude=^$"]
    with real_server("prometheus-node-exporter", *flags) as address:
        yield lambda: parse(page_of(address))


@pytest.mark.alone
def test_this_node_reads_as_debians_node_exporter_reads_it(shell, scrape):
    before = scrape()
    ours = parse(shell.run("jobvitals", "metrics").stdout)
    after = scrape()
    common = [key for key in ours if key in before and key in after]
    rising = [key for key in common if RISING.search(key[0])]
    steady = [key for key in common if STEADY.search(key[0])]
    assert len(rising) > 100
    assert len(steady) > 5
    # The kernel moves time between idle and iowait as it learns which it was.
    slack = {key: 1 if key[0] == "node_cpu_seconds_total" else 1e-6 for key in rising}
    assert [k for k in rising if not before[k] - slack[k] <= ours[k] <= after[k] + slack[k]] == []
    assert {key: ours[key] for key in steady} == approx({key: after[key] for key in steady})
    for name in ("node_cpu_seconds_total", "node_network_receive_bytes_total", "node_load1"):
        assert {key for key in ours if key[0] == name} == {key for key in after if key[0] == name}


def test_promtool_parses_it_and_objects_only_to_node_exporters_names(shell):
    shell.write("gpu-users", f"{os.getpid()}\n")
    text = shell.run("jobvitals", "metrics", env=shell.fake_gpus("gotml")).stdout
    words = [reference("promtool"), "check", "metrics"]
    check = subprocess.run(words, input=text, text=True, capture_output=True, check=False)
    # 3 is its status for matters of style; 1 is for text that it cannot parse.
    assert check.returncode in (0, 3)
    lints = (check.stdout + check.stderr).splitlines()
    assert [line for line in lints if not line.startswith("node_")] == []
    series = parse(text)
    assert values(series, "gpu_sm_activity_ratio", gpu="2") == [0.15]
    assert values(series, "gpu_info", name=r"Fake \"old\" GPU 80GB") == [1]
    assert values(series, "gpu_up", gpu="4") == [0]
    assert values(series, "gpu_process_memory_bytes", gpu="0", pid=str(os.getpid())) == [2**28]


def test_amd_gpus_have_the_same_names_and_units(shell):
    sensors = {"power1_average": 312_000_000, "temp1_input": 61_000, "freq1_input": 1_700_000_000}
    write_amd_card(
        shell, 1, "0000:c1:00.0", gpu_busy_percent=87, mem_info_vram_used=2**33, **sensors
    )
    write_amd_card(shell, 2, "0000:03:00.0", power1_input=90_000_000, temp2_input=45_000)
    series = parse(shell.run("jobvitals", "metrics", "--root", "root").stdout)
    expected = {
        "gpu_utilization_ratio": ([], [0.87]),
        "gpu_memory_used_bytes": ([], [2**33]),
        "gpu_power_watts": ([90], [312]),
        "gpu_temperature_celsius": ([45], [61]),
        "gpu_core_clock_hertz": ([], [1.7e9]),
    }
    for name, (first, second) in expected.items():
        assert values(series, name, gpu="0", uuid="GPU-abc2") == first
        assert values(series, name, gpu="1", uuid="GPU-abc1") == second


@pytest.mark.parametrize("vram", [None, 0])
def test_an_amd_gpu_without_memory_of_its_own_has_that_which_it_shares(shell, vram):
    shared = {"mem_info_gtt_total": 2**37, "mem_info_gtt_used": 2**30, "gpu_busy_percent": 50}
    write_amd_card(shell, 0, "0000:01:00.0", mem_info_vram_total=vram, **shared)
    write_amd_card(shell, 1, "0001:01:00.0", mem_info_vram_used=2**33, **shared)
    write_amd_card(shell, 2, "platform/amdgpu_xcp_0", mem_info_vram_total=None)
    series = parse(shell.run("jobvitals", "metrics", "--root", "root").stdout)
    assert values(series, "gpu_up") == [1, 1]
    assert values(series, "gpu_utilization_ratio") == [0.5, 0.5]
    for gpu, used, total in (("0", 2**30, 2**37), ("1", 2**33, 2**36)):
        assert values(series, "gpu_memory_used_bytes", gpu=gpu) == [used]
        assert values(series, "gpu_memory_total_bytes", gpu=gpu) == [total]


def with_dead_mount(shell, command):
    """Runs it beside a FUSE mount whose server never answers, as a dead NFS server does not."""
    if not IS_ROOT or not os.path.exists("/dev/fuse"):
        pytest.skip("mounting needs root and /dev/fuse")
    options = "fd=9,rootmode=40000,user_id=0,group_id=0"
    mount = f"mkdir dead; exec 9<>/dev/fuse; mount -i -t fuse -o {options} server dead"
    return shell.run("unshare", "-m", "bash", "-ec", f"{mount}; {command}; true", as_root=True)


def test_a_dead_mount_is_an_error_of_that_mount_alone(shell):
    series = parse(with_dead_mount(shell, "jobvitals metrics").stdout)
    assert values(series, "node_filesystem_device_error", device="server") == [1]
    assert values(series, "node_filesystem_size_bytes", device="server") == []
    assert values(series, "node_filesystem_size_bytes", mountpoint="/")[0] > 0


def test_a_dead_mount_stalls_neither_a_jobs_samples_nor_its_end(shell):
    shell.write("collectors.yaml", "collectors: {filesystem: {enabled: true, interval: 0}}")
    with_dead_mount(shell, "jobvitals run --config . -i 0.1 -o job.jvr sleep 2")
    summary = shell.summary()
    assert summary["complete"]
    assert summary["samples"] > 5 * summary["wall_seconds"]
    errors = [row for row in shell.series() if row["metric"] == "node_filesystem_device_error"]
    assert {row["value"] for row in errors if '"server"' in row["labels"]} == {1}


def test_a_root_without_proc_or_sys_is_refused(shell):
    assert "cannot use ./proc" in shell.run("jobvitals", "metrics", "--root", ".", status=1).stderr


def test_a_hung_gpu_is_down_beside_those_that_work(shell):
    series = parse(shell.run("jobvitals", "metrics", env=shell.fake_gpus("Hg")).stdout)
    assert [values(series, "gpu_up", gpu=number) for number in "01"] == [[0], [1]]


def test_counters_are_unsigned_and_names_that_print_alike_are_one_series(shell):
    line = b"e%c: %d" + b" 0" * 15 + b"\n"
    shell.write("root/proc/net/dev", b"a\nb\n" + line % (0xE8, 5) + line % (0xE9, 2**64 - 616))
    series = parse(shell.run("jobvitals", "metrics", "--root", "root").stdout)
    assert values(series, "node_network_receive_bytes_total") == [2.0**64]
