"""The magics, in a real kernel."""

import os
import re
import time

from conftest import REPOSITORY
from pytest import approx

JUMPER_MAGICS = """perfmonitor_start perfmonitor_stop perfmonitor_fast_setup perfmonitor_resources
    perfmonitor_perfreport perfmonitor_enable_perfreports perfmonitor_disable_perfreports
    perfmonitor_plot perfmonitor_export_perfdata perfmonitor_export_cell_history
    perfmonitor_load_perfdata perfmonitor_load_cell_history export_session import_session
    show_cell_history start_write_script end_write_script perfmonitor_help"""
HOSTILE = "'</code><img src=x onerror=alert(1)>\\x1b[2J'"


def test_loading_is_light_and_every_magic_has_help(python):
    kernel = python.kernel()
    heavy = {"pandas", "numpy", "matplotlib", "anywidget"}
    assert not heavy & set(kernel.value("list(sys.modules)"))
    assert not (python.shell.folder / ".local/state").exists()
    listing = kernel.run("%perfmonitor_help").out
    manual = (REPOSITORY / "docs/notebooks.md").read_text()
    assert set(JUMPER_MAGICS.split()) <= set(re.findall(r"^%(\w+)", listing, re.MULTILINE))
    for magic in re.findall(r"^%(\w+)", listing, re.MULTILINE):
        usage = kernel.run(f"%{magic} --help").out
        assert usage.startswith(f"usage: %{magic}")
        for word in (f"%{magic}", *set(re.findall(r"--[a-z-]+", usage))):
            assert word in manual
    assert (
        f"CPU affinity: {sorted(os.sched_getaffinity(0))}"
        in kernel.run("%perfmonitor_resources").out
    )


def test_mistakes_are_named_and_do_not_stop_the_notebook(python):
    kernel = python.kernel()
    for line, cause in [
        ("%perfmonitor_perfreport", "nothing has been recorded"),
        ("%perfmonitor_export_perfdata", "nothing has been recorded"),
        ("%export_session", "nothing has been recorded"),
        ("%perfmonitor_plot", "nothing has been recorded"),
        ("%perfmonitor_stop", "not running"),
        ("%perfmonitor_start fast", "invalid float value: 'fast'"),
        ("%perfmonitor_start 0", "not a number of seconds from 0.01"),
        ("%perfmonitor_start nan", "not a number of seconds from 0.01"),
        ("%perfmonitor_start --monitor psutil", "invalid choice"),
        ("%perfmonitor_start --config nowhere", "no configuration folder"),
        ("%perfmonitor_start --output /nowhere/a.jvr", "No such file or directory"),
        ("%perfmonitor_start 0.5  # a comment\n%perfmonitor_start", "already running"),
        ("%perfmonitor_perfreport --cell 99", "there is no cell 99; the cells are 0 to"),
        ("%perfmonitor_perfreport --cell 3:1", "there is no cell 3:1"),
        ("%perfmonitor_perfreport --cell 1-3", "such as 5, 2:8"),
        ("%perfmonitor_perfreport --cell 0", "the monitor was not running"),
        ("%perfmonitor_perfreport --level slurm", "needs a Slurm job"),
        ("%perfmonitor_enable_perfreports --level slurm", "needs a Slurm job"),
        ("%perfmonitor_export_perfdata --file 'open", "no closing quotation"),
        ("%perfmonitor_export_perfdata --file a.xlsx", "must end in .csv or .json"),
        ("%perfmonitor_export_perfdata --file no/a.csv", "cannot write no/a.csv"),
        ("%perfmonitor_export_perfdata --name 1x", "cannot be the name of a variable"),
        ("%perfmonitor_load_perfdata absent.csv", "cannot read absent.csv"),
        ("%import_session absent.zip", "cannot read absent.zip"),
        ("%perfmonitor_plot --live 0", "--live takes seconds"),
        ("%perfmonitor_plot --live --save-jpeg a", "cannot be saved"),
        ("%perfmonitor_recover", "no recording in"),
        ("%end_write_script", "no script"),
    ]:
        assert cause in kernel.run(line, warns=True).err, line
    assert len(python.recordings) == 1


def test_every_kind_of_monitor_is_accepted(python):
    kernel = python.kernel()
    for kind in ("default", "native_c", "subprocess_python", "thread", "slurm_multinode"):
        cell = f"%perfmonitor_start --monitor {kind}\n%perfmonitor_stop"
        assert "stopped after" in kernel.run(cell, warns="slurm" in kind).out
    assert "check passed" in kernel.run("%perfmonitor_start --check-sanity 0.5").out


def test_automatic_reports_are_of_the_cell_that_ran(python):
    kernel = python.kernel()
    assert not kernel.run("%perfmonitor_fast_setup").shown
    (long,) = kernel.run("time.sleep(1.1)").shown
    assert "Cell 1 (In [3]), process level" in long["text/html"]
    assert "CPU-BOUND" not in long["text/html"]
    python.shell.write(".config/jobvitals/findings.yaml", "tags: {cpu_ratio: 0.01}")
    (short,) = kernel.run("burn(0.05)").shown
    shown = re.search(r"Cell 2 .*CPU-BOUND\nDuration .*, CPU time ([\d.]+) ms", short["text/plain"])
    assert 50 <= float(shown[1]) == approx(1000 * kernel.cells()[2]["cpu_seconds"], abs=1)
    assert not kernel.run("# nothing\n%perfmonitor_resources").shown
    assert kernel.run("%time burn(0.01)").shown
    assert "raised an exception" in kernel.run("1 / 0", fails=True).shown[0]["text/html"]
    kernel.run("%perfmonitor_enable_perfreports --level system --text --interval 2 --cell 1")
    assert "Cell 7 (In [9]), system level" in kernel.run("pass").out
    kernel.run("%perfmonitor_disable_perfreports")
    assert not kernel.run("pass").out
    assert "Cell 9 (In [11]), process" in kernel.run("%perfmonitor_perfreport --text").out
    assert "Cells 0 to 2 (3 cells)" in kernel.run("%perfmonitor_perfreport --text --cell :2").out


def test_a_magic_after_a_cells_code_shows_that_cell(python):
    kernel = python.kernel("%perfmonitor_fast_setup", "pass")
    kernel.run("pass", store_history=False)
    (report,) = kernel.run("burn(0.05)\n%perfmonitor_perfreport\n# done").shown
    assert "Cell 3 (In [4]), process" in report["text/plain"]
    before, after = kernel.run("%perfmonitor_perfreport\npass").shown
    assert "Cell 3 (In [4])," in before["text/plain"] and "Cell 4 (In" in after["text/plain"]
    assert "Cell 2, process" in kernel.run("pass\n%perfmonitor_perfreport --cell 2 --text").out
    kernel.run("%perfmonitor_stop\n%export_session s.zip\n%import_session s.zip")
    assert re.search(r"^ *3 +\[4\] ", kernel.run("%show_cell_history").shown[0]["text/plain"], re.M)


def test_profiling_can_be_added_to_a_running_monitor(python):
    kernel = python.kernel("%perfmonitor_start 0.25", "burn(0.05)")
    refused = kernel.unseen("%perfmonitor_start --profile --config absent", warns=True)
    assert "no configuration folder" in refused.err and "every 0.25 s" in refused.out
    assert "every 0.25 s" in kernel.run("%perfmonitor_start --profile", warns=None).out
    cell = "def nap(): time.sleep(1)\nnap()\n%perfmonitor_flame --text --kind python-wall"
    shown = kernel.run(cell, warns=None).out
    assert "Cell 3 (In [5]), python-wall" in shown and "nap (Cell 3)" in shown
    assert kernel.cells()[1]["cpu_seconds"] >= 0.05
    assert "already running" in kernel.run("%perfmonitor_start --profile", warns=True).err


def test_a_cell_is_not_charged_for_ipythons_history(python):
    kernel = python.kernel("%perfmonitor_start", history=True)
    kernel.unseen("""
        def written(who):
            return int(open(f"/proc/{who}/io").read().split("write_bytes: ")[1].split()[0])
        def save_history():
            while get_ipython().history_manager.db_input_cache: time.sleep(0.01)
        before = written("self") - written("thread-self")""")
    kernel.run("save_history()")
    kernel.run("""
        own = -written("thread-self")
        open("file", "wb").write(bytes(2**20)); save_history()
        own += written("thread-self")""")
    assert kernel.value("written('self') - written('thread-self') - before") > 0
    idle, writing = (cell["io_write_bytes"] for cell in kernel.cells()[1:])
    # The history may also be writing at the moment that a cell starts or ends.
    assert idle == 0 and -65536 < writing - kernel.value("own") <= 1


def test_a_plot_before_any_code_is_live(python):
    kernel = python.kernel()
    kernel.run("%perfmonitor_fast_setup\n%perfmonitor_plot")
    kernel.run("%perfmonitor_start --profile", warns=None)
    kernel.run("pass")
    assert kernel.value("len(sys.modules['jobvitals.widgets']._live)") == 1
    assert "image/png" in kernel.run("%perfmonitor_plot").shown[1]
    kernel.unseen("from ipywidgets.widgets.widget import _instances as widgets")
    kinds = kernel.value("[one.kind for one in widgets.values() if hasattr(one, 'kind')]")
    assert kinds == ["live", "explorer"]


def test_tables_have_jumpers_columns_and_clocks(python):
    before = time.perf_counter(), time.time()
    kernel = python.kernel("%perfmonitor_start 0.1", "burn(0.3)\n%env A=b", "", "pass")
    cores = [f"cpu_util_{n}" for n in range(len(os.sched_getaffinity(0)))]
    io = ["io_read_count", "io_write_count", "io_read", "io_write"]
    expected = ["time", "cpu_util_avg", "cpu_util_min", "cpu_util_max", *cores, "memory", *io]
    for level in ("user", "process"):
        samples = kernel.samples(f"--level {level}")
        assert list(samples[0]) == [*expected, "cell_index"]
    assert kernel.value("list({str(kind) for kind in perfdata_df.dtypes[:-1]})") == ["float64"]
    assert before[0] < samples[0]["time"] < samples[-1]["time"] < time.perf_counter()
    start, busy, short = kernel.cells()
    assert (start["cell_magics"], busy["cell_magics"]) == (["perfmonitor_start 0.1"], ["env A=b"])
    assert before[1] < busy["wallclock_start_time"] < busy["wallclock_end_time"] < time.time()
    for cell in (busy, short):
        own = [row["time"] for row in samples if row["cell_index"] == cell["cell_index"]]
        assert own
        assert all(cell["start_time"] < moment <= cell["end_time"] for moment in own)


def test_all_works_after_a_stop_and_after_a_restart(python):
    kernel = python.kernel("%perfmonitor_start 0.1", "burn(0.2)", "%perfmonitor_stop", "burn(0.1)")
    for restarts in (False, True):
        if restarts:
            kernel.run("%perfmonitor_start 0.05")
            kernel.run("burn(0.1)\n%perfmonitor_stop\n%perfmonitor_start\nburn(0.1)")
        assert "CPU time 2" in kernel.run("%perfmonitor_perfreport --text --cell 1").out
        assert kernel.run("%perfmonitor_plot --metrics cpu --cell :").shown[0]["image/png"]
        kernel.run(f"%export_session {restarts}.zip")
    cells = kernel.cells()
    assert cells[3]["cpu_seconds"] is None
    assert 0.2 <= cells[8]["cpu_seconds"] < 0.3
    times = [row["time"] for row in kernel.samples()]
    assert times == sorted(times)
    assert times[0] < cells[1]["start_time"] < cells[8]["end_time"] < times[-1]


def test_cells_inside_cells_and_odd_source_make_one_row_each(python):
    kernel = python.kernel("%perfmonitor_start", "%%capture\nburn(0.1)")
    kernel.run("import asyncio; await asyncio.sleep(0.1)")
    kernel.run("def (", fails=True)
    long = "x = '😀" + "é\x01" * 200000 + "'"
    kernel.run(long)
    kernel.run(f"y = {HOSTILE}")
    cells = kernel.cells()
    assert [cell["cell_index"] for cell in cells] == list(range(6))
    assert cells[1]["cpu_seconds"] >= 0.1 <= cells[2]["duration"]
    assert (cells[4]["raw_cell"], cells[4]["cpu_seconds"] > 0) == (long, True)
    (table,) = kernel.run("%show_cell_history").shown
    assert "<img" not in table["text/html"]
    assert "&lt;img" in table["text/html"]
    clock = time.strftime("%H:%M:%S", time.gmtime(cells[1]["wallclock_start_time"] - time.timezone))
    assert clock[2:] in table["text/plain"]


def test_gpus_are_reported_once_they_have_been_read_in_the_cell(python):
    env = python.shell.fake_gpus("gg")
    kernel = python.kernel("%perfmonitor_start 0.1", env=env)
    kernel.wait_for_columns("gpu_util_0", "gpu_util_1")
    kernel.run("time.sleep(1)")
    assert re.search(r"GPUs: 2\n.*80 GiB", kernel.run("%perfmonitor_resources").out)
    report = kernel.run("%perfmonitor_perfreport --text").out
    assert re.search(r"GPU Util .* 15 +15 +15 +100\nGPU Memory .* 1.5 +1.5 +1.5 +80", report)
    assert {row["gpu_util_1"] for row in kernel.samples()} - {None} == {20}
    assert "each GPU" in kernel.run("%perfmonitor_plot --level process").shown[0]["text/plain"]
    kernel.run("%perfmonitor_stop\n%perfmonitor_start 600")
    kernel.run("time.sleep(0.2)")
    assert "GPU" not in kernel.run("%perfmonitor_perfreport --text").out


def test_cells_become_a_script_that_replays_them(python):
    kernel = python.kernel("%perfmonitor_enable_perfreports --interval 0.1")
    kernel.run("%start_write_script out/my job.py")
    for cell in (
        "import time\ntext = '''\n%kept\n'''\nopen('ran', 'w').write(text)",
        "from __future__ import annotations\nif True:\n    %perfmonitor_export_cell_history",
        "!touch shell\n%time total = len(cell_history_df)",
        "time.sleep(0.3); print('total', total)",
        "raise SystemExit(3)",
    ):
        assert kernel.run(cell).out.startswith("[jobvitals] Not run")
    assert "Wrote 5 cells" in kernel.run("%end_write_script").out
    folder = python.shell.folder
    assert not (folder / "ran").exists()
    assert kernel.run("print('runs again')").out.startswith("runs again")
    printed = python.shell.run("python", "out/my job.py", status=3).stdout
    assert "total 1" in printed
    assert "Cell 3, process level" in printed
    assert ((folder / "ran").read_text(), (folder / "shell").exists()) == ("\n%kept\n", True)
    kernel.run("%perfmonitor_load_perfdata 'my job_perfdata.csv'")
    kernel.run("%perfmonitor_load_cell_history 'my job_cell_history.csv'")
    assert kernel.value("list(loaded_cell_history_df['duration'] >= 0.3)")[3:] == [True, False]


def test_what_was_written_for_jumper_runs(python):
    kernel = python.kernel(
        "%load_ext jobvitals", "%perfmonitor_start", extension="jumper_extension"
    )
    assert len(kernel.cells()) == 2
    python.script(
        """
        from jumper_extension.adapters.data import NodeDataStore, NodeInfo
        from jumper_extension.core.service import (
            build_perfmonitor_magic_adapter, build_perfmonitor_service)

        adapter = build_perfmonitor_magic_adapter(plots_disabled=True, display_disabled=True)
        adapter.perfmonitor_start("0.1")
        adapter.on_pre_run_cell("burn(0.1)", [], False); burn(0.1); adapter.on_post_run_cell("")
        with adapter.monitored(): burn(0.2)
        service = adapter.service
        history = service.export_cell_history(name="h")["h"]
        assert list(history["cpu_seconds"].round(1)) == [0.1, 0.2]
        assert service.monitor.running and service.monitor.interval == 0.1
        assert service.export_perfdata("a.json") == {} and len(service.cell_history) == 2
        assert len(service.monitor.nodes.view(level="system", slice_=(0, 1))) == 2
        adapter.close()
        assert not service.monitor.running and len(service.monitor.data.view()) > 3

        class Own:
            running, nodes = False, NodeDataStore()
            def start(self, interval): self.interval, self.running = interval, True
            def stop(self): self.running = False

        service, own = build_perfmonitor_service(), Own()
        service.start_monitoring(0.5, monitor=own)
        with service.monitored():
            for node, memory in (("a", 1), ("b", 2)):
                own.nodes.register_node(NodeInfo(node, 2, 2, 0, 0, "", {"process": 1.6}))
                row = {"time": time.perf_counter(), "memory": memory, "cpu_util_avg": 10 * memory}
                own.nodes.add_sample(node, "process", row)
        assert service.export_perfdata()["perfdata_df"].values[0, 1:].tolist() == [3, 15, 0]
        service.show_perfreport(text=True)
        """
    ).stdout.index("MEMORY-BOUND")


def test_the_monitor_and_the_magics_of_jumpers_guides_can_be_imported_and_used(python):
    out = python.script(
        """
        from IPython.core.interactiveshell import InteractiveShell
        from jumper_extension.adapters.data import PerformanceData
        from jumper_extension.core.service import build_perfmonitor_magic_adapter
        from jumper_extension.ipython.extension import load_ipython_extension
        from jumper_extension.ipython.magics import PerfmonitorMagics

        class Own:
            running, data, num_cpus, memory_limits = False, None, 2, {"process": 3.2}
            def start(self, interval):
                self.interval, self.running, self.start_time = interval, True, time.perf_counter()
                self.data = PerformanceData(2, 2, 1)
            def stop(self): self.running = False

        shell, own = InteractiveShell.instance(), Own()
        magics = PerfmonitorMagics(shell, build_perfmonitor_magic_adapter())
        shell.register_magics(magics)
        shell.events.register("pre_run_cell", magics.pre_run_cell)
        shell.events.register("post_run_cell", magics.post_run_cell)
        magics.magic_adapter.service.start_monitoring(0.5, monitor=own)
        def sample():
            now = time.perf_counter() - own.start_time
            own.data.add_sample("process", now, [10, 30], 3, [50], [0], [1.5], [1, 2, 3, 4])
        shell.push({"sample": sample})
        shell.run_cell("sample()", store_history=True)
        magics.perfmonitor_export_perfdata("--name table")
        (row,) = shell.user_ns["table"].to_dict("records")
        wanted = {"cpu_util_avg": 20, "cpu_util_1": 30, "gpu_mem_0": 1.5, "io_write": 4}
        assert row.items() >= (wanted | {"cell_index": 0}).items(), row
        shell.run_line_magic("perfmonitor_perfreport", "--text")
        own.data.export("own.json")
        assert own.data.load("own.json")["memory"].tolist() == [3]
        """
    ).stdout
    assert "Cell 0 (In [1]), process level  MEMORY-BOUND" in out


def test_a_script_with_spawned_workers_and_an_early_exit_saves_its_tables(python):
    kernel = python.kernel("%start_write_script s.py")
    kernel.client.is_complete("for _ in range(2):")
    assert kernel.client.get_shell_msg()["content"]["status"] == "incomplete"
    assert kernel.value("1 + 1") == 2
    kernel.run("%perfmonitor_start 0.05\n%matplotlib inline\ndisplay('shown')")
    kernel.run(
        """
        if __name__ == "__main__":
            import multiprocessing
            with multiprocessing.get_context("spawn").Pool(1) as pool: pool.map(abs, [1])
            raise SystemExit
        """
    )
    assert "not in the script" in kernel.run("%end_write_script\npass", warns=True).err
    done = python.shell.run("python", "s.py")
    assert (done.stderr, done.stdout.count("every 0.05 s"), "shown" in done.stdout) == ("", 1, True)
    assert "SystemExit" in (python.shell.folder / "s_cell_history.csv").read_text()
