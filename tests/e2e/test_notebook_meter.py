"""The live meter, in real kernels. test_jupyterlab.py looks at it in the browser."""

import re
import signal
import textwrap

from conftest import PATIENCE_SECONDS, wait_for

MIB = 2**20
REPORT = "[jobvitals] Performance report"
METER = r"\[jobvitals\] \d+:\d\d \| Memory"
# PyDLL keeps the GIL during its calls.
GATE = """
import ctypes, select, socket
os.mkfifo("gate")
gate = os.open("gate", os.O_RDWR)
def hold_gil():
    ctypes.PyDLL(None).read(gate, ctypes.create_string_buffer(1), 1)
def wait():
    while not select.select([gate], [], [], 0)[0]:
        time.sleep(0.1)
    os.read(gate, 1)
"""


def open_gate(python):
    (python.shell.folder / "gate").write_text("x")


def without_report(texts):
    return ["report" if text.startswith(REPORT) else text for text in texts]


def test_the_meter_moves_while_the_gil_is_held_and_gives_way_to_the_report(python):
    kernel = python.kernel(GATE, "%perfmonitor_fast_setup")
    assert sorted(without_report(kernel.begin("print(1)").finish())) == ["1\n", "report"]

    cell = kernel.begin("x = b'x' * 300 * MIB; hold_gil(); print('after')")
    cell.until_shown(rf"{METER} 3[1-9]\d MiB of .* Cores 0.0 of \d+")
    for _ in range(2):
        line = cell.texts[-1]
        cell.until_shown(rf"(?!{re.escape(line)}){METER}")
    assert len(cell.outputs) == 1
    open_gate(python)
    assert without_report(cell.finish()) == ["report", "after\n"]
    assert "jobvitals-meter" not in str(cell.outputs[0]["data"])
    kernel.unseen("%perfmonitor_export_perfdata --all-columns")
    assert {row["processes"] for row in kernel.rows("perfdata_df") if row["cell_index"] == 3} == {1}

    # The cell's own output can take the meter's place away, and a progress bar stays in one piece.
    cell = kernel.begin("""
        from IPython.display import clear_output
        print("\\rbar 1", end="", flush=True); wait(); print("\\rbar 2", end="", flush=True); wait()
        clear_output(); print("cleared", flush=True); wait(); clear_output(); 1 / 0
    """)
    cell.until_shown(rf"{METER}.* sleeping")
    open_gate(python)
    cell.until_shown(rf"^{METER}.*\n\rbar 1\rbar 2$")
    open_gate(python)
    cell.until_shown(rf"(?s)(?=.*cleared).*{METER}")
    open_gate(python)
    assert sorted(filter(None, without_report(cell.finish()))) == ["ZeroDivisionError", "report"]

    # An animation's frame stays until its next one, and its last one stays for good.
    cell = kernel.begin("""
        for frame in ("first", "second"):
            display(frame); clear_output(wait=True); wait()
    """)
    for frame in ("first", "second"):
        cell.until_shown(rf"(?s)(?=.*{frame}).*{METER}")
        open_gate(python)
    assert sorted(filter(None, without_report(cell.finish()))) == ["'second'", "report"]
    cell = kernel.begin("print(1, end=''); clear_output(wait=True); print(2, end='')")
    assert sorted(filter(None, without_report(cell.finish()))) == ["2", "report"]
    # A clearing that is meant for an Output widget must reach it while that takes the output.
    source = """
        from ipywidgets import Output
        with Output():
            with Output():
                pass
            clear_output(wait=True)
    """
    kinds = []
    kernel.client.execute_interactive(
        textwrap.dedent(source),
        output_hook=lambda message: kinds.append(message["msg_type"]),
        timeout=PATIENCE_SECONDS,
    )
    assert "comm_msg" in kinds[kinds.index("clear_output") :]

    kernel.run("%perfmonitor_enable_perfreports --no-meter")
    assert without_report(kernel.begin("time.sleep(3); 7").finish()) == ["7", "report"]
    kernel.client.shutdown()
    assert kernel.process.wait(PATIENCE_SECONDS) == 0


def test_the_meter_names_the_wait_and_warns_of_a_gpu_that_fills(python):
    kernel = python.kernel(GATE, "%perfmonitor_fast_setup", env=python.shell.fake_gpus("gg"))
    cell = kernel.begin("""
        server = socket.create_server(("127.0.0.1", 0))
        subprocess.Popen("head -c 1 gate >/dev/null", shell=True, pass_fds=[server.fileno()])
        client = socket.create_connection(server.getsockname())
        server.close()
        try:
            client.recv(1)
        except ConnectionError:
            pass
        start = time.monotonic()
        while not os.path.exists("enough"):
            with open("next", "w") as file:
                file.write(f"gib {int(10 + time.monotonic() - start)}\\n")
            os.rename("next", "gpu-state")
            time.sleep(0.1)
    """)
    cell.until_shown(r"GPUs 15% \| GPU 1 memory 2 GiB of 80 GiB \| waiting for the network$")
    open_gate(python)
    cell.until_shown(r"! GPU \d memory will be full in about \d+ (s|min)$")
    python.shell.write("enough", "")
    assert without_report(cell.finish()) == ["report"]


def test_the_meter_warns_before_the_kernel_is_killed_and_its_last_line_stays(python, group):
    folders, inside = group
    (folders["memory"] / "memory.limit_in_bytes").write_text(str(600 * MIB))
    kernel = python.kernel("%perfmonitor_fast_setup", **inside)
    cell = kernel.begin("""
        hoard, start = [], time.monotonic()
        while not os.path.exists("enough"):
            hoard += [b"x" * MIB for _ in range(int(6 * (time.monotonic() - start)) - len(hoard))]
            time.sleep(0.05)
        while True:
            hoard.append(b"x" * MIB)
    """)
    cell.until_shown(r"MiB of 600 MiB .*! Memory will be full in about \d+ (s|min)")
    python.shell.write("enough", "")
    assert kernel.process.wait() == -signal.SIGKILL
    wait_for(lambda: not (folders["memory"] / "inner/cgroup.procs").read_text())
    while kernel.client.iopub_channel.msg_ready():
        cell.take()
    assert re.fullmatch(f"{METER}.* of 600 MiB.*", *cell.texts)
