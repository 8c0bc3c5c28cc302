"""Collectors written in Python, as JUmPER declares them."""

import json
import socket

import pytest
from conftest import MIB, wait_for

JUMPER = "jumper_extension.monitor.metrics."
CLASSES = """
import os, time
from jumper_extension.monitor.metrics.common import CollectorBackend

class Probe(CollectorBackend):
    name = "probe"
    def __init__(self, pid, process, uid, slurm_job, node_info, settings):
        assert (process.pid, uid, slurm_job) == (pid, os.getuid(), 0)
        assert node_info.cpu_handles == sorted(os.sched_getaffinity(0))
        assert repr(list(settings.values())) == "[2, 0.5, True, '7', None, [1, 'a']]"
        self.pid, self.setups = pid, 0
    def setup(self):
        self.setups += 1
        print("noise")
        return True
    def snapshot(self, context):
        context["shared"] = 5
    def collect(self, level, context):
        assert self.pid in context["process_pids"] <= set(context.get("cpu"))
        return {"rss": context["rss"][self.pid], "letters": len(level), "setups": self.setups}

class Naming:
    def __init__(self, prefix): self.prefix = prefix
    def transform(self, raw, level): return {self.prefix + key: raw[key] for key in raw}

class Devices:
    def collect(self, level, context):
        # A reading goes on without a collector that is slow to start or to take its snapshot.
        return [1, context.get("shared", float("nan"))], [10, 30]

class Fixed:
    def __init__(self, then=None): self.then, self.calls = then, 0
    def collect(self, level, context):
        self.calls += level == "system"
        if self.calls > 2 and self.then:
            exec(self.then)
        return 42
"""


def entry(target, handler="ScalarHandler", settings=None, **naming):
    handler = handler if "." in handler else f"{JUMPER}handlers.{handler}"
    return {"_target_": target, "handler": {"_target_": handler, **naming}, **(settings or {})}


def configure(shell, **entries):
    shell.write(".config/jobvitals/mine.py", CLASSES)
    shell.write(".config/jobvitals/collectors.yaml", json.dumps({"collectors": entries}))


def test_the_whole_protocol_reaches_tables_plots_and_the_recording(python):
    probe = {
        "inject": ["pid", "process", "uid", "slurm_job", "node_info"],
        "settings": {"n": 2, "x": 0.5, "on": True, "text": "7", "none": None, "list": [1, "a"]},
    }
    configure(
        python.shell,
        cpu=entry(
            f"{JUMPER}cpu.psutil.PsutilCpuCollector",
            "PerDeviceAggregateHandler",
            prefix="cpu_util_",
        ),
        probe=entry("mine.Probe", "mine.Naming", probe, prefix="probe_"),
        fans=entry(
            "mine.Devices", "PerDeviceMultiAggregateHandler", prefix="fan_", metrics=["a", "b"]
        ),
        off=entry("mine.Fixed", settings={"enabled": False}, column="off"),
    )
    kernel = python.kernel("%perfmonitor_start 0.1")
    kernel.wait_for_columns("probe_rss")
    row = kernel.wait_for_columns("fan_a_1", "probe_rss", flags="--level user")
    assert (row["probe_letters"], row["probe_setups"], row["probe_rss"] > MIB) == (4, 1, True)
    assert [row[f"fan_{name}"] for name in ("a_0", "a_1", "a_avg", "b_max")] == [1, 5, 3, 30]
    assert "off" not in row
    kernel.run("time.sleep(0.3)")
    # Not the latest sample: while the kernel exports, the program that reads for it is its child.
    in_cell = [row for row in kernel.samples("--all-columns") if row["cell_index"] == 1]
    assert {row["processes"] for row in in_cell} == {1}
    titles = kernel.run("%perfmonitor_plot --metrics custom").shown[0]["text/plain"]
    assert set(titles.split("; ")) == {
        "fan_a",
        "fan_b",
        "probe_rss",
        "probe_letters",
        "probe_setups",
    }
    kernel.run("%perfmonitor_stop")
    rows = python.shell.export("--level", "system", file=python.recordings[0])
    assert {row["probe_letters"] for row in rows} - {None} == {6}


def test_jumpers_network_entry_works(python):
    columns = ["net_bytes_sent", "net_bytes_recv", "net_packets_sent", "net_packets_recv"]
    target = f"{JUMPER}network.psutil.PsutilNetworkCollector"
    configure(
        python.shell,
        network=entry(target, "CumulativeRateHandler", {"inject": []}, columns=columns),
    )
    kernel = python.kernel("%perfmonitor_start 0.1")
    assert kernel.wait_for_columns("net_bytes_recv")["net_bytes_recv"] == 0

    def shows_traffic():
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            link.bind(("127.0.0.1", 0))
            for _ in range(50):
                link.sendto(bytes(60000), link.getsockname())
        return any((row["net_bytes_recv"] or 0) > MIB for row in kernel.samples("--level system"))

    wait_for(shows_traffic)
    assert kernel.run("%perfmonitor_plot --metrics net_vs_disk_read --level system").shown


@pytest.mark.parametrize(("module", "flags"), [("__main__", ""), ("made", "--monitor thread")])
def test_a_collector_can_run_in_the_kernel(python, module, flags):
    configure(python.shell, loss=entry(f"{module}.Loss", column="loss"))
    kernel = python.kernel(
        "class Loss:\n  def collect(self, level, context): return loss\nloss = 0.25",
        "sys.modules['made'] = sys.modules['__main__']",
        f"%perfmonitor_start 0.1 {flags}",
    )
    assert kernel.wait_for_columns("loss")["loss"] == 0.25
    kernel.run("%perfmonitor_stop\nimport threading")
    wait_for(lambda: "jobvitals" not in kernel.value("str(threading.enumerate())"))


def test_one_that_fails_or_hangs_costs_only_its_own_columns(python):
    def fixed(name, then=None):
        return entry("mine.Fixed", settings={"then": then}, column=name)

    configure(
        python.shell,
        hangs=fixed("hangs", "open('hung', 'w'); time.sleep(600)"),
        fails=fixed("fails", "open('failed', 'w'); 1 / 0"),
        absent=entry("nowhere.Thing", column="absent"),
        good=fixed("good"),
    )
    kernel = python.kernel("%perfmonitor_start 0.1")
    wait_for(lambda: all((python.shell.folder / name).exists() for name in ("hung", "failed")))
    row = kernel.wait_for_columns("good", without=("hangs", "fails"))
    assert (row["good"], "absent" in row) == (42, False)
    complaints = kernel.run("pass", warns=True).err
    assert "collector fails: ZeroDivisionError" in complaints
    assert "collector absent: ModuleNotFoundError: No module named 'nowhere'" in complaints
    kernel.run("pass")


def test_they_work_for_commands_too_but_not_from_the_working_directory(python):
    shell = python.shell
    configure(
        shell, good=entry("mine.Fixed", column="good"), near=entry("near.Fixed", column="near")
    )
    shell.write("near.py", CLASSES)
    summary, _ = shell.record_until(
        lambda: 42 in shell.column("good") and "near" in shell.summary()["unavailable"], "-i", 0.1
    )
    assert "No module named 'near'" in summary["unavailable"]["near"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{_target_: a.B}", "needs a handler"),
        ("{_target_: B, handler: {_target_: a.H}}", "a module and a class"),
        ("{_target_: a.B, handler: {_target_: a.H}, inject: [nodeinfo]}", "did you mean node_info"),
        ("&a {_target_: a.B, handler: {_target_: a.H}, me: *a}", "deep"),
        (f"{{_target_: a.B, handler: {{_target_: a.H}}, x: {'x' * 10**5}}}", "100000 bytes"),
    ],
    ids=range(5),
)
def test_a_mistake_names_its_line(shell, text, cause):
    shell.write(".config/jobvitals/collectors.yaml", f"collectors:\n  mine: {text}")
    complaint = shell.run("jobvitals", "metrics", status=1).stderr
    assert "collectors.yaml:2:" in complaint
    assert cause in complaint
