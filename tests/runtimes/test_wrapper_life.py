"""The wrapper kernel's cases that each need a kernel of their own, and so are too slow for CI."""

import json
import os
import signal
from pathlib import Path

from conftest import wait_for
from wrappers import KERNELS, Wrapper, add_kernel, install, processes_in, text_of

IPYTHON = ["python", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
CONNECTION = "import ipykernel; print(ipykernel.get_connection_info())"


def test_a_kernel_that_wants_a_message_is_interrupted_by_one(python):
    install(python.shell)
    add_kernel(python.shell, "polite", {"argv": IPYTHON, "interrupt_mode": "message"})
    kernel = Wrapper(python)
    kernel.run("""
        %wrap_kernel polite
        import os, time
        def answer(*request): open("asked", "w").close()
        get_ipython().kernel.control_handlers["interrupt_request"] = answer
    """)
    source = "print('busy', flush=True)\nwhile not os.path.exists('asked'): time.sleep(0.05)"
    request = kernel.client.execute(source)
    kernel.until_printed("busy")
    kernel.interrupt()
    assert kernel.reply_to(request)["status"] == "ok"


def test_a_start_that_hangs_can_be_interrupted(python):
    install(python.shell)
    add_kernel(python.shell, "mute", {"argv": ["sh", "-c", "touch started; sleep 600"]})
    kernel = Wrapper(python)
    request = kernel.client.execute("%wrap_kernel mute")
    wait_for((python.shell.folder / "started").exists)
    kernel.interrupt()
    assert kernel.reply_to(request)["ename"] == "KeyboardInterrupt"
    wait_for(lambda: processes_in(python.shell.folder) == {kernel.process.pid})


def test_a_kernel_whose_port_was_taken_gets_other_ports(python):
    install(python.shell)
    python.shell.write(
        "rival.py",
        "import json, os, socket, sys\n"
        "if not os.path.exists('taken'):\n"
        "    open('taken', 'w').close()\n"
        "    port = json.load(open(sys.argv[-1]))['shell_port']\n"
        "    os.set_inheritable(socket.create_server(('127.0.0.1', port)).detach(), True)\n"
        "os.execvp(sys.argv[1], sys.argv[1:])",
    )
    add_kernel(python.shell, "unlucky", {"argv": ["python", "rival.py", *IPYTHON]})
    assert Wrapper(python, flags=()).run("%wrap_kernel unlucky\nprint(1)").out.endswith("1\n")
    assert "Address already in use" in (python.shell.folder / "kernel.log").read_text()


def test_a_restart_wraps_the_same_kernel_anew(python):
    shell = python.shell
    install(shell)
    add_kernel(shell, "elsewhere", {"argv": IPYTHON}, folder="site")
    kernel = Wrapper(python)
    assert "elsewhere" in kernel.run("%list_kernels site\n%wrap_kernel elsewhere --save mine").out
    kernel.run("import atexit; atexit.register(open, 'ended', 'w'); kept = 1")
    connection = kernel.connection.read_text()
    kernel.shut_down(restart=True)
    assert (shell.folder / "ended").exists()
    assert not processes_in(shell.folder)

    shell.write("link.json", connection).chmod(0o666)
    kernel = Wrapper(python)
    assert kernel.run("print('kept' in dir())").out == "False\n"
    kernel.shut_down()
    assert not list(shell.folder.glob("*.jobvitals"))
    kernel.connection.unlink(missing_ok=True)
    assert Wrapper(python, "mine").run("print(2 ** 3)").out == "8\n"


def test_a_busy_kernel_that_ignores_its_shutdown_is_ended(python):
    install(python.shell)
    kernel = Wrapper(python)
    kernel.client.execute("%wrap_kernel bash\n%perfmonitor_start\nkill -STOP $PPID")

    def is_stopped(pid):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")

    kernel.until_printed("Monitoring started")
    wait_for(lambda: any(map(is_stopped, processes_in(python.shell.folder))))
    kernel.shut_down()
    wait_for(lambda: not processes_in(python.shell.folder))


def test_monitoring_moves_to_the_next_wrapped_kernel(python):
    install(python.shell)
    kernel = Wrapper(python)
    kernel.run("%perfmonitor_start\n%wrap_kernel python3")
    first = int(kernel.run("import os; held = b'x' * 2**29; print(os.getpid())").out)
    kernel.run("%wrap_kernel bash")
    assert not os.path.exists(f"/proc/{first}")
    kernel.run("true")
    _, holding, _, small = kernel.cells()
    assert holding["memory_peak_bytes"] > 2**29 > 4 * small["memory_peak_bytes"]
    kernel.run("%perfmonitor_export_perfdata\n%export_session saved\n%import_session saved")
    assert kernel.run("wc -l <perfdata_df.csv").out.strip().isdecimal()


def test_a_flood_of_output_arrives_whole(python):
    install(python.shell)
    kernel = Wrapper(python)
    kernel.run("%wrap_kernel bash")
    _, published = kernel.exchange("seq 900")
    assert text_of(published).split() == [str(n) for n in range(1, 901)]


def test_an_encrypted_connection_stays_closed_to_others(python):
    import zmq
    from jupyter_client.connect import write_connection_file

    shell = python.shell
    install(shell)
    add_kernel(shell, "plain", {"argv": IPYTHON})
    public, secret = zmq.curve_keypair()
    path = shell.folder / "link.json"
    write_connection_file(str(path), key=b"key", curve_publickey=public, curve_secretkey=secret)
    path.chmod(0o666)
    kernel = Wrapper(python, flags=())
    kernel.run("%wrap_kernel python3")
    assert "curve_secretkey" in json.loads(kernel.run(CONNECTION).out)
    kernel.run("%wrap_kernel plain")
    assert json.loads(kernel.run(CONNECTION).out)["transport"] == "ipc"


def test_a_wrapper_that_is_killed_in_a_cell_can_be_recovered(python):
    install(python.shell)
    kernel = Wrapper(python)
    kernel.run("%wrap_kernel bash\n%perfmonitor_start")
    kernel.client.execute("echo asleep; sleep 600")
    kernel.until_printed("asleep")
    os.killpg(kernel.process.pid, signal.SIGKILL)
    wait_for(lambda: not processes_in(python.shell.folder))
    kernel.connection.unlink()
    kernel = Wrapper(python)
    assert "a kernel died in cell 1" in kernel.run("%list_kernels").out
    assert "sleep 600" in kernel.run("%perfmonitor_recover").out


def test_installing_for_others(python):
    shell = python.shell
    words = ("python", "-m", "jobvitals.kernel", "install")
    shell.run(*words, "--prefix", "env")
    assert (shell.folder / "env/share/jupyter/kernels/jobvitals").stat().st_mode & 0o777 == 0o755
    assert not (shell.folder / KERNELS).exists()
    assert "not allowed with" in shell.run(*words, "--user", "--sys-prefix", status=2).stderr
    refusal = shell.run(*words, "--prefix", "/proc/none", status=1).stderr
    assert refusal.startswith("jobvitals: cannot install the kernel jobvitals: ")
