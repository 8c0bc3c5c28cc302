"""The wrapper kernel around the real R kernel, alone and under nbconvert.

They run as the tests' own user, since another may not reach the build.
"""

import os
import re
import signal

import pytest
from conftest import BUILD, PATIENCE_SECONDS, wait_for
from flames import folded
from wrappers import (
    Wrapper,
    add_kernel,
    contents,
    execute_notebook,
    install,
    processes_in,
    text_of,
    write_notebook,
)

MIB = 2**20
PRELUDE = """
own_cpu <- function() sum(proc.time()[c(1, 2, 4, 5)])
own <- function(file, key) {
    line <- grep(paste0("^", key, ":"), readLines(paste0("/proc/self/", file)), value = TRUE)
    as.numeric(gsub("[^0-9]", "", line))
}
spin <- function(seconds) {
    end <- own_cpu() + seconds
    while (own_cpu() < end) for (i in 1:1e5) i
}
"""


@pytest.fixture
def shell_with_r(python):
    program = BUILD / "runtimes/r-irkernel-1.3/bin/R"
    assert program.exists(), "run scripts/fetch-runtimes"
    install(python.shell)
    words = [str(program), "--slave", "-e", "IRkernel::main()", "--args", "{connection_file}"]
    add_kernel(python.shell, "ir", {"argv": words, "display_name": "R", "language": "R"})
    python.shell.env["LANG"] = "C.UTF-8"
    return python.shell


@pytest.fixture
def r(python, shell_with_r):
    kernel = Wrapper(python, as_root=True, perf=True)
    kernel.run("%wrap_kernel ir")
    kernel.run(PRELUDE)
    return kernel


def test_each_cell_has_the_figures_that_r_measured_of_itself(r):
    r.run("%perfmonitor_start")
    r.run("spin(0.01); own('io', 'write_bytes'); cat('')")  # R compiles what it runs first
    work = {
        "computing": "spin(1)",
        "waiting": "Sys.sleep(1)",
        "forking": "invisible(parallel::mclapply(1:2, function(k) spin(0.5), mc.cores = 2))\n"
        "while (length(parallel:::children()) || own_cpu() - start < 0.9) Sys.sleep(0.1)",
        "holding": "x <- numeric(5e7); rm(x); invisible(gc())",
        "writing": f"writeBin(raw(2^25), '{BUILD}/written'); unlink('{BUILD}/written')",
    }
    truths = {}
    for name, code in work.items():
        printed = r.run(
            f"start <- own_cpu(); before <- own('io', 'write_bytes')\n{code}\n"
            "cat(own_cpu() - start, own('io', 'write_bytes') - before,"
            " 1024 * (own('status', 'VmHWM') - own('status', 'RssFile')))"
        ).out
        truths[name] = list(map(float, printed.split()))
    cells = dict(zip(work, r.cells()[-len(work) :], strict=True))
    for name, (cpu_seconds, written_bytes, peak_bytes) in truths.items():
        cell = cells[name]
        print(name, truths[name], cell["cpu_seconds"], cell["memory_peak_bytes"])
        # The rest is IRkernel's own work around the code.
        assert cpu_seconds - 0.03 < cell["cpu_seconds"] < cpu_seconds + 0.15
        assert cell["io_write_bytes"] == pytest.approx(written_bytes, abs=MIB / 16)
        if name == "holding":
            assert cell["memory_peak_bytes"] == pytest.approx(peak_bytes, abs=5 * MIB)
    assert cells["writing"]["io_write_bytes"] >= 32 * MIB
    assert cells["writing"]["memory_peak_bytes"] < cells["holding"]["memory_peak_bytes"] - 250 * MIB


def test_the_flame_graph_has_rs_functions(r):
    r.run("%perfmonitor_start --profile --output job.jvr")
    out = r.run("fit <- function() spin(2)\nfit()\n%perfmonitor_flame --text").out
    assert re.search(r"spin \(\[R\]\)", out)
    r.run("%perfmonitor_stop")
    (r.shell.folder / "job.jvr").chmod(0o644)
    stacks = [frames for frames, _ in folded(r.shell, "--kind=native") if "fit ([R])" in frames]
    assert stacks
    callers = {tuple(frames[1 : frames.index("fit ([R])")]) for frames in stacks}
    assert callers == {("withVisible ([R])", "eval ([R])", "eval ([R])")}  # none of IRkernel's


def test_output_input_completion_and_interrupts(r):
    reply, published = r.exchange("plot(1:3); data.frame(a = 'é'); message('note'); stop('no')")
    kinds = {kind for shown in contents(published, "display_data") for kind in shown["data"]}
    assert kinds >= {"image/png", "text/html"}
    assert "é" in text_of(published)
    assert (reply["status"], len(contents(published, "error"))) == ("error", 1)
    assert "spin" in r.ask("complete", "%perfmonitor_start\nspi")["matches"]
    assert r.ask("inspect", "mean")["found"]
    assert r.reply_to(r.client.is_complete("f <- function("))["status"] == "incomplete"
    assert r.ask("history", hist_access_type="tail", n=1)["history"] == []
    assert r.ask("comm_info")["comms"] == {}

    request = r.client.execute("cat(toupper(readline('Name? ')))")
    assert r.client.get_stdin_msg(timeout=PATIENCE_SECONDS)["content"]["prompt"] == "Name? "
    r.client.input("ada")
    assert text_of(r.until_idle(request)) == "ADA"

    request = r.client.execute("IRdisplay::display_text('busy'); spin(600)\n%perfmonitor_help")
    r.until(lambda message: message["msg_type"] == "display_data")
    r.interrupt()
    assert "perfmonitor" not in text_of(r.until_idle(request))
    assert r.reply_to(request)["status"] == "error"


def test_rs_own_percent_lines_and_strings_are_left_alone(r):
    out = r.run("cat((1\n%in% 1:2), '\n%perfmonitor_stop\n')\n%list_kernels\ncat(7 %% 4)").out
    assert re.fullmatch(r"(?s)TRUE \n%perfmonitor_stop\n.*ir +R +R, wrapped now.*3", out)


def test_a_crash_is_explained_and_monitoring_goes_on(r):
    r.run("%perfmonitor_start --output first.jvr")
    reply, published = r.exchange("spin(0.5); tools::pskill(Sys.getpid(), 11); Sys.sleep(600)")
    assert "The kernel ir was killed by signal 11" in reply["evalue"]
    assert "caught segfault" in reply["evalue"]
    assert "Performance report: Cell 3 (In [4])" in text_of(published)
    out = r.run("cat(exists('spin'), Sys.getpid())").out
    assert "first.jvr is complete" in out
    exists, pid = out.split()[-2:]
    assert exists == "FALSE"
    *_, fatal, after = r.cells()
    assert fatal["cpu_seconds"] >= 0.5 > after["cpu_seconds"]
    r.unseen("%perfmonitor_recover first.jvr")
    assert fatal["duration"] == pytest.approx(r.cells()[-1]["duration"], abs=0.001)
    r.unseen("%perfmonitor_start")
    assert r.run(
        "%perfmonitor_perfreport --cell 0:\n%perfmonitor_plot --metrics mem --cell 0:"
    ).shown

    os.kill(int(pid), signal.SIGKILL)
    wait_for(lambda: not os.path.exists(f"/proc/{pid}"))
    outcome = r.run("cat(1)", warns=True)
    assert "Since the last cell: The kernel ir was killed by signal 9" in outcome.err
    assert outcome.out == "1"


def test_a_saved_notebook_runs_again(shell_with_r):
    shell = shell_with_r
    sources = ("%wrap_kernel ir --save measured-r\n%perfmonitor_fast_setup", "plot(1:3)")
    write_notebook(shell, "jobvitals", *sources, "%perfmonitor_plot --metrics cpu")
    for name in ("test.ipynb", "done.ipynb"):
        cells = execute_notebook(shell, name, as_root=True)["cells"]
        assert [cell["execution_count"] for cell in cells] == [1, 2, 3]
        picture, report = (output["data"] for output in cells[1]["outputs"])
        assert "image/png" in picture
        assert "Cell 1 (In [2])" in "".join(report["text/html"])
        assert "image/png" in cells[2]["outputs"][0]["data"]
    write_notebook(shell, "measured-r", "cat(R.version$language)")
    done = execute_notebook(shell, as_root=True)
    assert done["metadata"]["language_info"]["name"] == "R"
    assert done["cells"][0]["outputs"][0]["text"] == ["R"]
    wait_for(lambda: not processes_in(shell.folder))
