"""Flame graphs of cells."""

import re

import pytest
from conftest import wait_for
from pytest import approx

pytestmark = pytest.mark.alone

WORK = """
def spin(seconds):
    start = time.process_time()
    while time.process_time() - start < seconds: sum(range(2000))
def most(): spin(2.8)
def rest(): spin(1.2)
def brief(): spin(0.3)
def worker(_): spin(0.5)
"""


def shares(kernel, flags=""):
    """Of each function, with what it calls."""
    table = kernel.run(f"%perfmonitor_flame --text {flags}").out
    return {name: int(share) for share, name in re.findall(r"(\d+)%  (\S+) \(.*\)$", table, re.M)}


def test_each_cell_shows_its_own_code_even_where_perf_is_denied(python):
    kernel = python.kernel(WORK + "\nimport os; os.environ['JOBVITALS_PTRACE'] = 'off'")
    told = kernel.run("%perfmonitor_start --profile", warns=None).err
    for cell in (
        "most(); rest()",
        "brief()",
        "with multiprocessing.get_context('fork').Pool(1) as pool: pool.map(worker, [0])",
        "def nap(): time.sleep(0.3)\nnap()",
    ):
        told += kernel.run(cell, warns=None).err
    assert "perf_event" in told
    split = shares(kernel, "--cell 2")
    assert (split["most"], split["rest"]) == (approx(70, abs=5), approx(30, abs=5))
    assert not {"brief", "BaseEventLoop.run_forever"} & set(split)
    assert {"most", "rest", "brief"} & set(shares(kernel, "--cell 3")) == {"brief"}
    assert shares(kernel, "--cell 4")["worker"] > 70
    assert shares(kernel, "--kind python-wall")["nap"] > 80
    assert "perf_event" in kernel.run("%perfmonitor_flame --kind native", warns=True).err
    assert "without a profile" in kernel.run("%perfmonitor_flame --cell 0", warns=True).err
    kernel.run("%perfmonitor_stop\n%export_session s.zip\n%import_session s.zip")
    assert shares(kernel, "--cell 2") == split
    shown, picture = kernel.run("%perfmonitor_flame --cell 2").shown
    assert "image/png" in picture
    assert "&lt;module&gt; (Cell 2)" in shown["text/html"]
    assert "spin (Cell 0)" in shown["text/plain"]


def test_a_cell_has_native_stacks_through_ptrace(python):
    kernel = python.kernel(WORK)
    kernel.run("%perfmonitor_start --profile", warns=None)

    def has_native_stacks():
        kernel.run("most()", warns=None)
        return "_PyEval" in kernel.run("%perfmonitor_flame --kind native --text", warns=None).out

    wait_for(has_native_stacks)


def test_a_block_can_be_profiled(python):
    source = """
import jobvitals
with jobvitals.monitor(profile=True) as m: most()
print([top["name"] for top in m.summary["profile"]["kinds"]["python-cpu"]["top_functions"]][0])
"""
    assert python.script(WORK + source).stdout == "spin\n"


def test_what_the_kernel_does_for_a_cell_shows_and_its_idle_threads_do_not(python):
    kernel = python.kernel()
    kernel.run("%perfmonitor_start --profile-stack 65536", warns=None)
    kernel.run(
        """
        exec(compile("def draw(): sum(range(2 * 10**7))", "/lib/backend.py", "exec"))
        get_ipython().events.register("post_execute", draw)  # as matplotlib does
        """,
        warns=None,
    )
    kernel.unseen("get_ipython().events.unregister('post_execute', draw)")
    assert shares(kernel, "--kind python-cpu")["draw"] > 70
    kernel.run("import zmq.utils.garbage as g; g.gc.start()", warns=None)
    kernel.run("time.sleep(0.3)", warns=None)
    assert not any("Garbage" in name for name in shares(kernel, "--kind python-wall"))


def test_a_cell_shows_the_memory_that_it_added(python):
    kernel = python.kernel()
    kernel.run("%perfmonitor_start --profile", warns=None)
    kernel.run("first = b'x' * (100 << 20)", warns=None)
    kernel.run("def load(): return b'y' * (200 << 20)\nsecond = load()", warns=None)
    table = kernel.run("%perfmonitor_flame --kind memory --text", warns=None).out
    mib, share = re.search(r"(\d+) MiB +(\d+)%  load \(Cell \d+:1\)", table).groups()
    assert int(mib) == approx(200, abs=30) and int(share) > 80


def test_a_cell_shows_its_own_tasks_and_not_the_kernels(python):
    kernel = python.kernel(WORK)
    kernel.run("%perfmonitor_start --profile", warns=None)
    kernel.run(
        """
        import asyncio
        async def poll(): await asyncio.sleep(1)
        await asyncio.gather(poll(), poll())
        spin(0.5)
        """,
        warns=None,
    )
    tasks = kernel.run("%perfmonitor_flame --kind python-tasks --text").out
    assert re.search(r"sleep +poll \(Cell \d+:\d\)", tasks) and "kernel" not in tasks
    assert "spin (Cell 0:" in kernel.run("%perfmonitor_flame --kind python-gil --text").out
