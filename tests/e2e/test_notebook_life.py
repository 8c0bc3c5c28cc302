"""What becomes of the sampler and its recording when the kernel, or the sampler, meets trouble."""

import os
import signal
import time

from conftest import MIB, USER, wait_for
from kernels import samplers_in

GREEDY = "hoard = []\nwhile True: hoard.append(b'x' * MIB); time.sleep(0.001)"


def test_the_next_kernel_sees_which_cell_ran_out_of_memory(python, group):
    folders, inside = group
    (folders["memory"] / "memory.limit_in_bytes").write_text(str(400 * MIB))
    kernel = python.kernel("%perfmonitor_start", "burn(0.1)", **inside)
    kernel.client.execute(GREEDY)
    assert kernel.process.wait() == -signal.SIGKILL
    wait_for(lambda: not samplers_in(python.shell.folder))

    kernel = python.kernel(extension=None)
    assert "ran out of memory in cell 2" in kernel.run("%load_ext jobvitals").out
    assert "while True: hoard" in kernel.run("%perfmonitor_recover").out
    *_, earlier, fatal = kernel.cells()
    assert (fatal["raw_cell"], earlier["cpu_seconds"] >= 0.1) == (GREEDY, True)
    assert 200 * MIB < fatal["memory_peak_bytes"] < 400 * MIB
    assert kernel.run("%perfmonitor_plot --metrics mem").shown
    assert "cell 2" not in kernel.run("%reload_ext jobvitals").out


def test_the_cell_is_known_even_if_the_sampler_is_killed_with_it(python):
    kernel = python.kernel("%perfmonitor_start")
    kernel.client.execute("time.sleep(600)  # the one")
    (recording,) = python.recordings
    wait_for(lambda: b"the one" in recording.read_bytes())
    for pid in (*samplers_in(python.shell.folder), kernel.process.pid):
        os.kill(pid, signal.SIGKILL)
    recovered = python.kernel().run(f"%perfmonitor_recover {recording}", warns=None).out
    assert "died in cell 1" in recovered
    assert "# the one" in recovered


def test_the_sampler_ends_with_its_kernel_though_a_fork_lives_on(python):
    kernel = python.kernel("%perfmonitor_start 600")
    kernel.run("import ctypes\nif not ctypes.PyDLL(None).fork(): ctypes.PyDLL(None).pause()")
    assert samplers_in(python.shell.folder)
    kernel.process.kill()
    try:
        wait_for(lambda: not samplers_in(python.shell.folder))
    finally:
        os.killpg(kernel.process.pid, signal.SIGKILL)
    assert python.shell.summary(*python.recordings)["complete"]


def test_the_kernel_is_left_as_it_was(python):
    kernel = python.kernel()
    state = "[os.nice(0), os.sched_getscheduler(0), resource.getrlimit(resource.RLIMIT_NOFILE)]"
    before = kernel.value(state)
    kernel.run("%perfmonitor_start")
    assert kernel.value(state) == before
    kernel.run("os.wait()", fails=True)  # it would wait for ever if the sampler were a child
    kernel.run("os.killpg(0, 2); time.sleep(60)", fails=True)
    kernel.run("os.chdir('/'); burn(0.05)")
    assert kernel.cells()[-1]["cpu_seconds"] >= 0.05
    kernel.run("%unload_ext jobvitals")
    wait_for(lambda: not samplers_in(python.shell.folder))
    kernel.run("%perfmonitor_start", warns=True, fails=True)


def test_a_stopped_or_dead_sampler_costs_only_figures(python):
    kernel = python.kernel("%perfmonitor_start", "burn(0.05)")
    (sampler,) = samplers_in(python.shell.folder)
    os.kill(sampler, signal.SIGSTOP)
    for _ in range(3):
        kernel.run("burn(0.05)")
    os.kill(sampler, signal.SIGCONT)
    kernel.cells()
    kernel.run("burn(0.05)")
    known = [cell["cpu_seconds"] is not None for cell in kernel.cells()]
    assert known == [True, True, False, False, False, True]
    os.kill(sampler, signal.SIGKILL)
    wait_for(lambda: not samplers_in(python.shell.folder))
    assert "the sampler has ended" in kernel.run("pass", warns=True).err
    kernel.run("%perfmonitor_start")
    kernel.run("burn(0.05)")
    cells = kernel.cells()
    assert min(cells[1]["cpu_seconds"], cells[-1]["cpu_seconds"]) >= 0.05


def test_recordings_are_private_and_old_ones_are_pruned(python):
    kernel = python.kernel("%perfmonitor_start\n%perfmonitor_stop")
    (in_use,) = python.recordings
    assert (in_use.stat().st_mode & 0o777, in_use.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    ages = {"notebook-old.jvr": 15, "mine.jvr": 15, in_use.name: 15}
    ages |= {f"notebook-{n:03}.jvr": 1 + n / 1000 for n in range(205)}
    for name, days in ages.items():
        (in_use.parent / name).touch()
        os.chown(in_use.parent / name, USER.pw_uid, -1)
        os.utime(in_use.parent / name, (time.time() - days * 86400,) * 2)
    kernel.run("%perfmonitor_start")
    gone = set(ages) - {path.name for path in python.recordings}
    assert gone == {"notebook-old.jvr", *(f"notebook-{n}.jvr" for n in range(200, 205))}
    for path in python.recordings:
        path.unlink()
    assert kernel.cells()[0]["cpu_seconds"] is not None


def test_a_home_that_cannot_be_written_is_no_obstacle(python):
    env = {"XDG_STATE_HOME": "/proc/none", "TMPDIR": str(python.shell.folder)}
    source = (
        "import jobvitals\nwith jobvitals.monitor() as m: burn(0.05)\nassert m.summary['samples']"
    )
    assert "cannot write in /proc/none" in python.script(source, env=env).stderr
    assert next(python.shell.folder.glob("*.jvr")).stat().st_mode & 0o777 == 0o600


def test_a_named_recording_of_a_death_is_found_and_kept(python):
    start = (
        "os.makedirs('sub', exist_ok=True); os.chdir('sub')\n%perfmonitor_start --output ../a.jvr"
    )
    kernel = python.kernel(start, "x = b'x' * (200 * MIB)")
    kernel.client.execute("time.sleep(0.3); os.kill(os.getpid(), 9)")
    kernel.process.wait()
    wait_for(lambda: not samplers_in(python.shell.folder / "sub"))
    kernel = python.kernel(extension=None)
    assert "died in cell 2" in kernel.run("%load_ext jobvitals").out
    kernel.run("%perfmonitor_recover")
    assert min(row["memory"] for row in kernel.samples() if row["cell_index"] == 2) > 0.2
    assert "is kept as" in kernel.run("%perfmonitor_start --output a.jvr\n%perfmonitor_stop").out
    assert (
        "cell 2" in kernel.run(f"%perfmonitor_recover {next(python.shell.folder.glob('a-*'))}").out
    )
    notes = python.shell.write("notes.txt", "mine")
    notes.chmod(0o666)
    assert "is no recording" in kernel.run("%perfmonitor_start --output notes.txt", warns=True).err
    assert notes.read_text() == "mine"


def test_folders_that_vanish_take_no_samples_with_them(python):
    kernel = python.kernel("os.mkdir('gone'); os.mkdir('settings')")
    kernel.run("%perfmonitor_start --config settings\n%perfmonitor_stop\nos.rmdir('settings')")
    assert "is gone" in kernel.run("%perfmonitor_perfreport --cell 1", warns=True).err
    kernel.run("os.chdir('gone'); os.rmdir('../gone')\n%perfmonitor_start\nburn(0.05)")
    assert "Cell 3" in kernel.run("%perfmonitor_perfreport --text").out


def test_finished_blocks_leave_no_descriptor_open(python):
    python.script(
        """
        import gc, jobvitals
        gc.disable()
        counts = []
        for _ in range(5):
            with jobvitals.monitor(): pass
            counts.append(len(os.listdir("/proc/self/fd")))
        assert len(set(counts)) == 1, counts
        """
    )
