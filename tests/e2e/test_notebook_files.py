"""Exports, loads and sessions, to and from JUmPER."""

import csv
import io
import json
import pickle
import re
import shutil
import zipfile

from conftest import REPOSITORY
from pytest import approx
from skips import shared

IO = "io_read_count,io_write_count,io_read,io_write"
SAMPLES = f"time,cpu_util_avg,cpu_util_min,cpu_util_max,memory,{IO}"
HISTORY = "cell_index,raw_cell,start_time,end_time,duration,wallclock_start_time,wallclock_end_time"
AWKWARD = ["@staticmethod\ndef f(): pass", "'-'.join('é,\"')", "+1;-1", "None", "007.0"]


def write_session(shell, name, rows, extra="", **monitor):
    """Each of `rows` is one second of a cell of its own."""
    samples = [f"{2 * n + 1},{row}" for n, row in enumerate(rows)]
    cells = [f"{n},pass,{2 * n},{2 * n + 1},1,{2 * n},{2 * n + 1}" for n in range(len(rows))]
    shell.write(f"{name}/perf_process.csv", "\n".join([SAMPLES + extra, *samples]))
    shell.write(f"{name}/cell_history.csv", "\n".join([HISTORY, *cells]))
    monitor = {"interval": 2, "num_cpus": 4, "memory_limits": {"process": 10}} | monitor
    shell.write(f"{name}/manifest.json", json.dumps({"version": "1.0", "monitor": monitor}))


def test_jumpers_files_load_report_and_plot(python):
    jumpers = shared("data/jumper")
    shutil.copytree(jumpers, python.shell.folder / "j", copy_function=shutil.copyfile)
    expected = json.loads((jumpers / "perfdata.json").read_text())
    cells = json.loads((jumpers / "cell_history.json").read_text())
    kernel = python.kernel()
    loads = "%perfmonitor_load_perfdata j/perfdata.{0}\n"
    loads += "%perfmonitor_load_cell_history j/cell_history.{0}"
    for source in (loads.format("csv"), loads.format("json"), "%import_session j/session.zip"):
        kernel.run(source)
        assert kernel.rows("loaded_perfdata_df") == [approx(row) for row in expected]
        for key in ("raw_cell", "cell_magics", "duration"):
            assert kernel.value(f"list(loaded_cell_history_df[{key!r}])") == [c[key] for c in cells]
        report = kernel.run("%perfmonitor_perfreport --cell 2 --text").out
        assert re.search(
            r"Duration 1.89 s\n.*\nCPU Util .* 0 +30.1 .*Memory .* 0.257 +0.368", report, re.S
        )
        assert (
            "Disk writes" in kernel.run("%perfmonitor_plot --level process").shown[0]["text/plain"]
        )
    assert "23.5 GiB" in kernel.run("%perfmonitor_resources").out
    assert "system level" in kernel.run("%perfmonitor_perfreport --level system --text").out
    kernel.run("%export_session again\n%import_session again")
    assert kernel.samples() == [approx(row) for row in expected]


def test_exports_come_back_whole_here_and_in_jumper(python):
    kernel = python.kernel("%perfmonitor_start 0.1", "burn(0.3)", *AWKWARD, "%perfmonitor_stop")
    cells, samples = kernel.cells(), kernel.samples()
    report = kernel.unseen("%perfmonitor_perfreport --cell 1 --text").out
    for kind in ("csv", "json"):
        for what in ("perfdata", "cell_history"):
            kernel.unseen(f"%perfmonitor_export_{what} --file {what}.{kind}")
            kernel.unseen(f"%perfmonitor_load_{what} {what}.{kind}")
        assert kernel.rows("loaded_perfdata_df") == samples
        assert kernel.rows("loaded_cell_history_df") == cells
    with (python.shell.folder / "cell_history.csv").open() as file:
        assert not any(field.startswith(tuple("=+-@")) for row in csv.reader(file) for field in row)
    kernel.unseen("%export_session s.zip\n%export_session s\n%export_session")
    assert len(list(python.shell.folder.glob("jumper-session-*/manifest.json"))) == 1
    for name in ("s.zip", "s"):
        kernel.run(f"%import_session {name}")
        for got, wanted in zip(kernel.cells(), cells, strict=True):
            assert got == wanted | {key: approx(wanted[key]) for key in wanted if "time" in key}
        assert kernel.samples() == samples
        assert kernel.unseen("%perfmonitor_perfreport --cell 1 --text").out == report
    kernel.run("%perfmonitor_start")
    assert len(kernel.cells()) == len(cells) + 3

    python.jumper(
        f"""
        from jumper_extension.core.service import build_perfmonitor_service
        from jumper_extension.adapters import reporter  # ours has no such module
        service = build_perfmonitor_service()
        service.import_session("s.zip")
        assert len(service.monitor.nodes.view(level="process")) == {len(samples)}
        assert service.cell_history.data["raw_cell"][1] == "burn(0.3)"
        for kind in ("csv", "json"):
            (samples,) = service.load_perfdata("perfdata." + kind).values()
            (cells,) = service.load_cell_history("cell_history." + kind).values()
            assert (len(samples), len(cells)) == ({len(samples)}, {len(cells)})
        service.reporter.print(cell_range=(1, 1), level="process")
        service.plot_performance(["cpu"], (1, 1), "process", save_jpeg="theirs.jpg")
        """
    ).stdout.index("CPU Util")
    assert (python.shell.folder / "theirs.jpg").stat().st_size > 1000


def test_tags_follow_jumpers_rules(python):
    cases = {
        (10, 7.9, 79, 63): [],
        (71, 1, 50, 1): ["CPU-BOUND"],
        (24, 1, 50, 1): ["CPU-BOUND"],  # one thread, on four cores
        (18, 9.9, 85, 72): ["MEMORY-BOUND", "GPU-MEMORY-BOUND", "GPU-UTIL-BOUND", "CPU-BOUND"],
        (99, 1, 5, 0.2): ["GPU-ALLOCATED-BUT-NOT-USED", "CPU-BOUND"],
        (1, 1, 0, 0.1): [],
    }
    rows = [f"{cpu},0,0,{memory},0,0,0,0,{gpu},{held},{held}" for cpu, memory, gpu, held in cases]
    write_session(python.shell, "s", rows, ",gpu_util_avg,gpu_mem_avg,gpu_mem_max", gpu_memory=80)
    kernel = python.kernel("%import_session s")
    for cell, tags in enumerate(cases.values()):
        title = kernel.run(f"%perfmonitor_perfreport --text --cell {cell}").out.splitlines()[0]
        assert title.split("  ")[1:] == tags


def test_files_as_people_save_them_load_alike_or_name_the_cause(python):
    clean = f"{SAMPLES}\n1.5,10.25,0,20,0.5,1,2,3,4\n2.5,30,0,60,0.75,1,2,3,4\n"
    alike = [
        "\ufeff" + clean.replace("\n", "\r\n"),
        clean.replace(",", ";").replace(".", ","),
        clean.replace(",", "\t"),
        "\n" + clean.replace(",", " , ").replace("\n", ",,\n") + ",,,\n\n",
        clean.replace("time,", "Time,").replace("\n", "\r"),
    ]
    refused = {
        clean.encode("utf-16"): "not UTF-8",
        clean.replace("memory", "mem"): "lacks the columns memory",
        clean.replace("0.75", "n/a"): 'row 2: memory is "n/a"',
        clean.replace(",3,", ',"1,234",'): "not a number like",
        clean.replace("2.5,", ","): "row 2: time is missing",
        clean + "1,2,3,4,5,6,7,8,9,10\n": "line 4",
        "": "not a table",
        "sep=;\n" + clean.replace(",", ";"): 'names of its columns, not "sep=;"',
        "My run\n" + clean: 'names of its columns, not "My run"',
    }
    kernel = python.kernel("%perfmonitor_start")
    tables = []
    for content in (clean, *alike):
        python.shell.write("a.csv", content)
        kernel.run("%perfmonitor_load_perfdata a.csv")
        tables.append(kernel.rows("loaded_perfdata_df"))
    assert tables == [tables[0]] * len(tables)
    assert tables[0][0]["cpu_util_avg"] == 10.25
    python.shell.write("a.csv", f"{SAMPLES.upper()},CPU_UTIL_0,Own\n1,1,0,2,0.5,1,2,3,4,5,6\n")
    kernel.run("%perfmonitor_load_perfdata a.csv")
    assert kernel.rows("loaded_perfdata_df")[0].items() >= {"cpu_util_0": 5, "Own": 6}.items()
    for content, cause in refused.items():
        python.shell.write("a.csv", content)
        assert cause in kernel.run("%perfmonitor_load_perfdata a.csv", warns=True).err
    for content, cause in {"[{": "not JSON", "{}": "array", "[" * 10**6: "not JSON"}.items():
        python.shell.write("a.json", content)
        assert cause in kernel.run("%perfmonitor_load_cell_history a.json", warns=True).err


def test_an_older_jumpers_lifetime_totals_are_plotted_as_rates(python):
    totals = {1: 100, 2: 100, 4: 300, 5: 310}
    steps = {1: 1, 2: 1, 4: 2, 5: 1}
    rows = [f"{t},1,0,{total / steps[t]},0,0,1,1,1" for t, total in totals.items()]
    header = f"time,memory,{IO},cpu_util_avg,cpu_util_min,cpu_util_max"
    python.shell.write("old.csv", "\n".join([header, *rows]))
    kernel = python.kernel()
    assert "older JUmPER" in kernel.run("%perfmonitor_load_perfdata old.csv", warns=True).err
    kernel.run("%perfmonitor_plot --metrics io_write_count --pickle p")
    drawn = kernel.value(
        "__import__('pickle').load(open('p.pkl', 'rb'))['figure_dict']['data'][0]['y']"
    )
    assert {value for value in drawn if value is not None} == {100, 10}


def test_a_zip_writes_nothing_and_a_bad_one_changes_nothing(python):
    shell = python.shell
    write_session(shell, "s", ["50,0,0,1,0,0,0,0"] * 2)
    members = {f"folder/{path.name}": path.read_text() for path in (shell.folder / "s").iterdir()}

    def import_zip(changes, **expectation):
        with zipfile.ZipFile(shell.folder / "s.zip", "w") as archive:
            for name, content in (members | changes).items():
                archive.writestr(name, content)
            if "huge" in changes:
                archive.getinfo("folder/perf_process.csv").file_size = 2**40
        return kernel.run("%import_session s.zip", **expectation)

    kernel = python.kernel(env={"TMPDIR": str(shell.folder)})
    escapes = ["../escaped", "folder/../../escaped", f"{shell.folder}/escaped"]
    manifest = json.loads(members["folder/manifest.json"]) | {"recordings": escapes}
    import_zip(dict.fromkeys(escapes, "x") | {"folder/manifest.json": json.dumps(manifest)})
    assert not [*shell.folder.rglob("escaped"), *shell.folder.parent.glob("escaped")]
    for changes, cause in [
        ({"huge": ""}, "over 2 GiB"),
        ({"folder/manifest.json": '{"version": "2.0"}'}, "version 1"),
        ({"folder/manifest.json": '{"monitor": {"interval": "1s"}}'}, 'interval cannot be "1s"'),
        ({"folder/perf_process.csv": SAMPLES}, "no samples"),
        (
            {
                "folder/manifest.json": '{"recordings": ["recording_1.jvr"]}',
                "folder/recording_1.jvr": "x",
            },
            "recording_1.jvr",
        ),
    ]:
        assert cause in import_zip(changes, warns=True).err
        assert len(kernel.cells()) == 2
    assert "not a session" in kernel.run("%import_session s/manifest.json", warns=True).err


def test_a_stored_session_opens_whole(python):
    shutil.copy(REPOSITORY / "tests/data/format-1/session.zip", python.shell.folder)
    with zipfile.ZipFile(python.shell.folder / "session.zip") as archive:
        archive.extract("recording_1.jvr", python.shell.folder)
        cells = list(csv.DictReader(archive.read("cell_history.csv").decode().splitlines(True)))
        samples = list(csv.DictReader(archive.read("perf_process.csv").decode().splitlines()))
    kernel = python.kernel()
    for name in ("session.zip", "recording_1.jvr"):
        kernel.run(f"%import_session {name}")
        for got, stored in zip(kernel.cells(), cells, strict=True):
            assert got["raw_cell"] == stored["raw_cell"]
            for key in ("duration", "cpu_seconds", "memory_peak_bytes", "io_write_bytes"):
                assert got[key] == approx(float(stored[key]))
        for got, stored in zip(kernel.samples(), samples, strict=True):
            assert got == approx(
                {key: float(text) if text else None for key, text in stored.items()}
            )


def test_an_export_keeps_a_files_mode_and_spares_anothers_manifest(python):
    kernel = python.kernel("%perfmonitor_start", "%perfmonitor_export_cell_history --file h.csv")
    (python.shell.folder / "h.csv").chmod(0o600)
    kernel.run("%perfmonitor_export_cell_history --file h.csv")
    assert (python.shell.folder / "h.csv").stat().st_mode & 0o777 == 0o600
    manifest = python.shell.write("manifest.json", "{}")
    assert "not a session's" in kernel.run("%export_session .", warns=True).err
    assert manifest.read_text() == "{}"


def test_an_export_replaces_only_its_own_kind(python):
    kernel = python.kernel("%perfmonitor_start", "pass", "%perfmonitor_stop")
    plot = "%perfmonitor_plot --level process --metrics memory"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("manifest.json", "{}")
    for magic, name, foreign in [
        ("%perfmonitor_export_perfdata --file", "data.csv", b"a,b\n1,2\n"),
        ("%perfmonitor_export_cell_history --file", "data.json", b'{"monitor": "val_loss"}'),
        ("%perfmonitor_export_perfdata --file", "rows.json", b'[{"a": 1}]'),
        ("%export_session", "data.zip", packed.getvalue()),
        (f"{plot} --pickle", "model.pkl", pickle.dumps({"configure": 1})),
        (f"{plot} --save-jpeg", "photo.jpg", b"text"),
    ]:
        path = python.shell.write(name, foreign)
        assert "will not replace" in kernel.run(f"{magic} {name}", warns=True).err
        assert path.read_bytes() == foreign
        path.unlink()
        kernel.run(f"{magic} {name}\n{magic} {name}")


def test_a_script_replaces_only_an_earlier_script(python):
    kernel = python.kernel("%perfmonitor_start")

    def write_script(cell, warns=False):
        kernel.run("%start_write_script job.py")
        kernel.run(cell)
        kernel.run("%end_write_script", warns=warns)
        return (python.shell.folder / "job.py").read_text()

    assert "first = 1" in write_script("first = 1")
    assert "second = 2" in write_script("second = 2")
    python.shell.write("job.py", "print('mine')")
    assert write_script("third = 3", warns=True) == "print('mine')"
