"""The wrapper kernel around IPython and bash. tests/runtimes has R, and the slower cases."""

import json
import os
import re
import signal
import textwrap
from pathlib import Path

import pytest
from conftest import PATIENCE_SECONDS, wait_for
from kernels import PRELUDE, Python
from wrappers import Wrapper, add_kernel, contents, install, processes_in, text_of

MIB = 2**20


@pytest.fixture(scope="module")
def ipython(shared_shell, python_environment):
    """One wrapped IPython for all the tests that leave it running."""
    python = Python(shared_shell, python_environment)
    install(shared_shell)
    kernel = Wrapper(python, flags=())
    assert "%wrap_kernel NAME" in kernel.failure("1 + 1")
    set_up = "# set up\n%load_ext jobvitals\n%perfmonitor_start --profile\n%wrap_kernel python3"
    kernel.run(set_up, warns=None)  # that perf may not be used
    kernel.run(PRELUDE)
    yield kernel
    kernel.shut_down()
    wait_for(lambda: not processes_in(shared_shell.folder))
    assert "Traceback" not in (shared_shell.folder / "kernel.log").read_text()


def test_a_cell_gets_the_wrapped_kernels_figures_and_stacks(ipython):
    source = """
        def own(): return time.process_time() + sum(os.times()[2:4])
        start = own()
        held = b"x" * (200 * MIB); burn(0.3); del held
        subprocess.run(["dd", "if=/dev/zero", "of=/dev/null", "count=200000", "status=none"])
        print(own() - start, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """
    cpu_seconds, resident_bytes = map(float, ipython.run(source).out.split())
    flame = ipython.run("%perfmonitor_flame --text --kind python-wall").out
    assert re.search(r"burn \(Cell \d+\)", flame)
    ipython.run("%perfmonitor_plot --metrics mem")  # the wrapper works hard for this
    *_, worked, _, plotted = ipython.cells()
    assert cpu_seconds - 0.03 < worked["cpu_seconds"] < cpu_seconds + 0.2
    assert 200 * MIB < worked["memory_peak_bytes"] <= resident_bytes + 5 * MIB
    assert worked["io_write_bytes"] < 16384  # without IPython's history
    assert plotted["cpu_seconds"] < 0.1


def test_rich_output_passes_in_order_and_as_our_own(ipython):
    reply, published = ipython.exchange(
        "from IPython.display import *\n"
        "shown = display(HTML('<b>1</b>'), display_id='it'); shown.update(HTML('<b>2</b>'))\n"
        "clear_output(wait=True); print('said', flush=True); 6 * 7"
    )
    kinds = "execute_input display_data update_display_data clear_output stream execute_result"
    assert list(dict.fromkeys(one["msg_type"] for one in published)) == ["status", *kinds.split()]
    assert len({one["header"]["session"] for one in published}) == 1
    (update,) = contents(published, "update_display_data")
    assert (update["transient"], update["data"]["text/html"]) == ({"display_id": "it"}, "<b>2</b>")
    prompt = reply["execution_count"]
    assert contents(published, "execute_result")[0]["execution_count"] == prompt
    assert ipython.run(f"print(Out[{prompt}])").out == "42\n"
    assert ipython.ask("execute", "len?")["payload"][0]["source"] == "page"
    asked = ipython.ask("execute", "", silent=True, user_expressions={"sum": "1 + 2"})
    assert asked["user_expressions"]["sum"]["data"]["text/plain"] == "3"


def test_late_output_goes_to_its_own_cell(ipython):
    request = ipython.client.execute(
        "import asyncio\n"
        "async def later():\n"
        "    while not os.path.exists('now'): await asyncio.sleep(0.05)\n"
        "    print('late', flush=True)\n"
        "task = asyncio.create_task(later())"
    )
    ipython.until_idle(request)
    ipython.run("pass")
    ipython.shell.write("now", "")
    assert ipython.until_printed("late")[-1]["parent_header"]["msg_id"] == request


def test_an_error_ends_its_cell_and_the_queue(ipython):
    failing = ipython.client.execute("input(); 1 / 0\n%perfmonitor_stop", allow_stdin=True)
    queued = ipython.client.execute("print('ran')")
    ipython.client.get_stdin_msg(timeout=PATIENCE_SECONDS)
    ipython.client.input("")
    published = ipython.until_idle(failing) + ipython.until_idle(queued)
    assert [error["ename"] for error in contents(published, "error")] == ["ZeroDivisionError"]
    assert text_of(published) == ""
    assert ipython.reply_to(failing)["ename"] == "ZeroDivisionError"
    assert ipython.reply_to(queued)["status"] == "aborted"
    wait_for(lambda: ipython.ask("execute", "")["status"] == "ok")


def test_input_and_interrupts(ipython):
    request = ipython.client.execute("import getpass; print(getpass.getpass('Word?')); input()")
    prompt = ipython.client.get_stdin_msg(timeout=PATIENCE_SECONDS)
    assert prompt["content"] == {"prompt": "Word?", "password": True}
    assert prompt["parent_header"]["msg_id"] == request
    ipython.client.input("sésame")
    ipython.until_printed("sésame")
    ipython.client.get_stdin_msg(timeout=PATIENCE_SECONDS)
    ipython.interrupt()
    assert ipython.reply_to(request)["ename"] == "KeyboardInterrupt"
    wait_for(lambda: ipython.ask("execute", "")["status"] == "ok")

    source = "print('asleep', flush=True)\nwhile True: time.sleep(0.05)"
    request = ipython.client.execute(source, stop_on_error=False)
    ipython.until_printed("asleep")
    ipython.send("interrupt_request", {}, channel="control")
    assert ipython.reply_to(request)["ename"] == "KeyboardInterrupt"


def test_a_cell_ends_although_its_kernel_sends_no_reply(ipython):
    """ipykernel sends none if an interrupt comes just before or after the code."""
    source = """
        def interrupted(*_):
            del get_ipython().kernel.finish_metadata
            raise KeyboardInterrupt
        get_ipython().kernel.finish_metadata = interrupted
    """
    assert "without a reply" in ipython.failure(textwrap.dedent(source))
    assert ipython.run("print(MIB)").out == f"{MIB}\n"


def test_magics_and_code_share_a_cell(ipython):
    out = ipython.run(
        "%list_kernels\nprint('one')\n%perfmonitor_resources\n%env KIND=own\n"
        "for _ in [1]:\n    print('two')\n%perfmonitor_perfreport --text\n# the end"
    ).out
    order = r"(?s).*python3 .*wrapped now\none\n.*Resources.*KIND=own\ntwo\n.*Performance report.*"
    assert re.fullmatch(order, out)
    own_line = "%pwd"
    ipython.run(own_line)
    reported = re.search(r"Cell (\d+)", ipython.run("%perfmonitor_perfreport --text").out)[1]
    assert ipython.cells()[int(reported)]["raw_cell"] == own_line
    assert ipython.run("print(1)\n%load_ext jobvitals\n" * 3).out == "1\n1\n1\n"
    assert ipython.run("print('''\n%perfmonitor_stop\n''')").out == "\n%perfmonitor_stop\n\n"
    ipython.run("%%writefile kept\n%perfmonitor_stop\nrest")
    assert (ipython.shell.folder / "kept").read_text() == "%perfmonitor_stop\nrest\n"


def test_completion_inspection_and_completeness(ipython):
    def complete(code):
        return ipython.ask("complete", code)["matches"]

    ipython.run("get_ipython().Completer.use_jedi = False")  # it is slow
    assert complete("%perfmonitor_start\nbur") == ["burn"]
    assert complete("%perfmonitor_st") == ["%perfmonitor_start", "%perfmonitor_stop"]
    assert {"%pwd", "%perfmonitor_plot"} <= set(complete("%p"))
    assert complete("%wrap_kernel ba") == ["bash"]
    assert complete("%perfmonitor_plot --level sy") == ["system"]
    assert "seconds" in ipython.ask("inspect", "burn")["data"]["text/plain"]
    assert "--save" in ipython.ask("inspect", "%wrap_kernel", 3)["data"]["text/plain"]
    for code, status in (("%perfmonitor_stop\nif 1:", "incomplete"), ("%list_kernels", "complete")):
        assert ipython.reply_to(ipython.client.is_complete(code))["status"] == status
    assert ipython.ask("kernel_info")["language_info"]["name"] == "python"
    assert "use_jedi" in ipython.ask("history", hist_access_type="range")["history"][-1][2]


def test_comms_reach_the_kernel_that_owns_them(ipython):
    _, published = ipython.exchange(
        "import comm; echo = comm.create_comm('echo')\n"
        "echo.on_msg(lambda got: echo.send(got['content']['data'], buffers=got['buffers']))\n"
        "%perfmonitor_plot"
    )
    theirs, *_, ours = (opened["comm_id"] for opened in contents(published, "comm_open"))
    assert {theirs, ours} <= set(ipython.ask("comm_info")["comms"])
    request = ipython.send("comm_msg", {"comm_id": theirs, "data": {"n": 1}}, [b"\0\xff"])
    (echo,) = (one for one in ipython.until_idle(request) if one["msg_type"] == "comm_msg")
    assert (echo["content"]["data"], bytes(echo["buffers"][0])) == ({"n": 1}, b"\0\xff")
    request = ipython.send("comm_msg", {"comm_id": ours, "data": {"method": "request_state"}})
    (state,) = contents(ipython.until_idle(request), "comm_msg")
    assert state["data"]["state"]["kind"] == "explorer"


def test_the_wrapped_kernels_connection_is_private(ipython):
    source = "import ipykernel; print(ipykernel.get_connection_file())"
    path = Path(ipython.run(source).out.strip())
    assert [one.stat().st_mode & 0o777 for one in (path, path.parent)] == [0o600, 0o700]
    theirs, ours = (json.loads(one.read_text()) for one in (path, ipython.connection))
    assert theirs["ip"] == "127.0.0.1"
    assert len(theirs["key"]) >= 32
    assert theirs["key"] != ours["key"]


def test_the_wrapper_leaves_the_environment_alone_and_follows_the_directory(ipython):
    names = ipython.run("print(open('/proc/self/environ').read().replace('\\0', '\\n'))").out
    assert set(re.findall(r"(?m)^\w+", names)) == {*ipython.shell.env, "JPY_PARENT_PID"}
    ipython.run(
        "os.mkdir('sub'); os.chdir('sub')\n%perfmonitor_export_cell_history\nos.chdir('..')"
    )
    assert (ipython.shell.folder / "sub/cell_history_df.csv").exists()
    ipython.run("%perfmonitor_export_perfdata --node local")
    assert (ipython.shell.folder / "perfdata_df.csv").exists()


def test_a_kernel_that_cannot_be_wrapped_leaves_the_old_one_running(ipython):
    shell = ipython.shell
    assert "Traceback" not in (shell.folder / "kernel.log").read_text()
    add_kernel(shell, "absent", {"argv": ["no-such-program"]})
    add_kernel(shell, "broken", {"argv": ["sh", "-c", "echo no library >&2; exit 3"]})
    add_kernel(shell, "empty", {})
    remote = {"kernel_provisioner": {"provisioner_name": "gateway"}}
    add_kernel(shell, "remote", {"argv": ["true"], "metadata": remote})
    shell.write(".jupyter-path/kernels/garbled/kernel.json", "{")
    causes = {
        "": "required: NAME",
        "ruby": 'there is no kernel "ruby"',
        "jobvitals": "jobvitals' own kernel",
        "absent": "cannot run no-such-program",
        "broken": "exited with status 3\nno library",
        "empty": 'has no "argv"',
        "garbled": "cannot read the kernel.json of garbled",
        "remote": "remote",
        "bash --save python3": "there is a kernel python3 already",
        "bash --save ../up": "cannot name a kernel",
    }
    for words, cause in causes.items():
        assert cause in ipython.failure(f"%wrap_kernel {words}")
    assert ipython.run("print(MIB)").out == f"{MIB}\n"
    assert len(list(shell.folder.glob("jobvitals-*"))) == 1
    (shell.folder / ".jupyter-path/kernels/garbled/kernel.json").unlink()
    shell.write("kernel.log", "")  # Jupyter logs a traceback for that file


def test_wrapping_the_same_kernel_again_keeps_its_variables(ipython):
    assert ipython.run("%wrap_kernel python3\nprint(MIB)").out.endswith(f"{MIB}\n")


def test_a_script_gets_the_code_alone(ipython):
    ipython.run("%start_write_script out/steps.py")
    assert "Not run" in ipython.run("print(1 / 0)\n%perfmonitor_resources").out
    ipython.run("%end_write_script")
    assert (ipython.shell.folder / "out/steps.py").read_text() == "print(1 / 0)\n"
    assert "already" in ipython.run("%start_write_script out/steps.py", warns=True).err


def test_bash_is_measured_runs_out_of_memory_and_leaves_nothing(python, group):
    folders, inside = group
    shell = python.shell
    install(shell)
    kernel = Wrapper(python, **inside)
    kernel.run("%wrap_kernel bash\n%perfmonitor_enable_perfreports --text")
    source = """
        TIMEFORMAT='took %U %S'; time {
            for ((i = 0; i < 100000; i++)); do :; done
            dd if=/dev/zero of=/dev/null count=200000 status=none
        }
    """
    out = kernel.run(source).out
    cpu_seconds = sum(map(float, re.search(r"took (\S+) (\S+)", out).groups()))
    assert "Performance report: Cell 1 (In [2])" in out
    assert "%perfmonitor_stop" in kernel.run("cat <<END\n%perfmonitor_stop\nEND").out
    kernel.run("exec 3< <(dd if=/dev/zero bs=100M count=1); head -c1 <&3 >/dev/null")
    _, worked, idle, holding = kernel.cells()
    assert cpu_seconds - 0.03 < worked["cpu_seconds"] < cpu_seconds + 0.2
    assert 90 * MIB < holding["memory_peak_bytes"] - idle["memory_peak_bytes"] < 110 * MIB

    # bash's kernel survives the death of bash, so it is made the first to be killed.
    used = int((folders["memory"] / "memory.usage_in_bytes").read_text())
    (folders["memory"] / "memory.limit_in_bytes").write_text(str(used + 300 * MIB))
    greedy = "echo 1000 >/proc/$PPID/oom_score_adj; dd if=/dev/zero of=/dev/null bs=8G count=1"
    reply, published = kernel.exchange(greedy)
    assert reply["evalue"].startswith("The kernel bash ran out of memory, with a limit of")
    assert re.search(r"(?s)Performance report: Cell 4.*Peak memory.*never", text_of(published))

    (folders["memory"] / "memory.limit_in_bytes").write_text("-1")
    out = kernel.run("sleep 600 & echo file $(tr '\\0' ' ' </proc/$PPID/cmdline)").out
    assert "Performance report: Cell 5" in out
    connection = Path(re.search(r"file .* -f (\S+)", out)[1])
    assert json.loads(connection.read_text())["transport"] == "ipc"
    os.killpg(kernel.process.pid, signal.SIGKILL)
    wait_for(lambda: not processes_in(shell.folder) and not connection.parent.exists())
