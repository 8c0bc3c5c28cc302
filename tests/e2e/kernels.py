"""Real IPython kernels, and scripts, of the ordinary user with the wheels installed."""

import json
import os
import re
import textwrap
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from conftest import IS_ROOT, PATIENCE_SECONDS, wait_for

SPARE_UID = 64123
PRELUDE = """
import multiprocessing, os, resource, subprocess, sys, time
MIB = 2**20
def burn(seconds):
    start = time.process_time()
    while time.process_time() - start < seconds:
        pass
"""


@dataclass
class Outcome:
    out: str = ""
    err: str = ""
    shown: list = field(default_factory=list)


class RunningCell:
    """Keeps a cell's outputs as a notebook does."""

    def __init__(self, client, source):
        self.client, self.outputs, self.updates = client, [], 0
        self.clears_at_next_output = False
        self.request = client.execute(textwrap.dedent(source).strip(), stop_on_error=False)

    def take(self):
        """False once the cell has ended."""
        message = self.client.get_iopub_msg(timeout=PATIENCE_SECONDS)
        kind, content = message["msg_type"], message["content"]
        if message["parent_header"].get("msg_id") != self.request:
            return True
        is_output = kind in ("stream", "display_data", "execute_result", "error")
        if kind == "clear_output" and content["wait"]:
            self.clears_at_next_output = True
        elif kind == "clear_output" or (is_output and self.clears_at_next_output):
            self.outputs.clear()
            self.clears_at_next_output = False
        if kind == "update_display_data":
            for output in self.outputs:
                if output.get("transient") == content["transient"]:
                    output.update(content)
                    self.updates += 1
        elif kind == "stream" and self.outputs and self.outputs[-1].get("name") == content["name"]:
            self.outputs[-1]["text"] += content["text"]
        elif is_output:
            self.outputs.append(content)
        return content.get("execution_state") != "idle"

    @property
    def texts(self):
        return [
            output.get("text") or output.get("ename") or output["data"]["text/plain"]
            for output in self.outputs
        ]

    def until_shown(self, pattern):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := re.search(pattern, "\n".join(self.texts))):
            assert self.take() and time.monotonic() < deadline, self.texts
        return found

    def finish(self):
        while self.take():
            pass
        return self.texts


class Kernel:
    def __init__(self, shell, history=False, **options):
        from jupyter_client import BlockingKernelClient

        link = shell.folder / f"kernel-{len(shell.started)}"
        words = ("-f", f"{link}.json", "--transport=ipc", f"--ip={link}")
        self.process = shell.start(
            "python",
            "-m",
            "ipykernel_launcher",
            f"--HistoryManager.enabled={history}",
            *words,
            **options,
        )
        path = Path(f"{link}.json")
        wait_for(lambda: path.exists() and path.read_text().endswith("}"))
        self.client = BlockingKernelClient(connection_file=str(path))
        self.client.load_connection_file()
        self.client.start_channels(hb=False)
        self.client.kernel_info(reply=True, timeout=PATIENCE_SECONDS)
        self.client.wait_for_ready(PATIENCE_SECONDS)
        self.unseen(PRELUDE)

    def run(self, source, warns=False, fails=False, **options):
        outcome = Outcome()

        def take(message):
            content = message["content"]
            if message["msg_type"] == "stream":
                outcome.out += content["text"] * (content["name"] == "stdout")
                outcome.err += content["text"] * (content["name"] == "stderr")
            elif message["msg_type"] in ("display_data", "execute_result"):
                outcome.shown.append(content["data"])

        reply = self.client.execute_interactive(
            textwrap.dedent(source).strip(),
            output_hook=take,
            stop_on_error=False,
            timeout=PATIENCE_SECONDS,
            **options,
        )["content"]
        assert (reply["status"] == "error") == fails, "\n".join(reply.get("traceback", []))
        assert warns in (None, bool(outcome.err)), outcome.err
        assert "Traceback" not in outcome.out + outcome.err
        return outcome

    def begin(self, source):
        return RunningCell(self.client, source)

    def unseen(self, source, **options):
        """Runs code that is no cell."""
        return self.run(source, silent=True, store_history=False, **options)

    def value(self, expression):
        return json.loads(self.unseen(f"import json; print(json.dumps({expression}))").out)

    def rows(self, table):
        return self.value(f"json.loads({table}.to_json(orient='records'))")

    def cells(self):
        self.unseen("%perfmonitor_export_cell_history")
        return self.rows("cell_history_df")

    def samples(self, flags=""):
        self.unseen(f"%perfmonitor_export_perfdata {flags}")
        return self.rows("perfdata_df")

    def wait_for_columns(self, *columns, without=(), flags=""):
        """The latest sample, once it has them all. Each collector and GPU has its own thread."""

        def latest():
            row = self.samples(flags)[-1]
            present = {column for column, value in row.items() if value is not None}
            return present >= set(columns) and not present & set(without) and row

        return wait_for(latest)


class Python:
    def __init__(self, shell, environment):
        self.shell = shell
        self.environment = environment
        self.kernels = []
        shell.env["PATH"] = f"{environment}/bin:{shell.env['PATH']}"
        shell.env.pop("XDG_STATE_HOME", None)  # so that recordings are where users find them
        shell.env["MPLCONFIGDIR"] = str(environment / "matplotlib")

    def kernel(self, *cells, extension="jobvitals", **options):
        self.kernels.append(Kernel(self.shell, **options))
        for cell in (f"%load_ext {extension}", *cells) if extension else ():
            self.kernels[-1].run(cell)
        return self.kernels[-1]

    def script(self, source, **options):
        self.shell.write("script.py", PRELUDE + textwrap.dedent(source))
        return self.shell.run("python", "script.py", **options)

    def jumper(self, source):
        """JUmPER's collector renices all of a user's processes, so it gets a user of its own."""
        if not IS_ROOT:
            pytest.skip("keeping JUmPER to a user and a PID namespace of its own needs root")
        self.shell.folder.chmod(0o777)
        user = (f"--setuid={SPARE_UID}", f"--setgid={SPARE_UID}")
        words = ("unshare", "--pid", "--fork", "--mount-proc", *user)
        env = {"PYTHONPATH": str(self.environment / "jumper"), "MPLCONFIGDIR": "jumper-matplotlib"}
        return self.shell.run(
            *words, "python", "-c", textwrap.dedent(source), as_root=True, env=env
        )

    @property
    def recordings(self):
        return sorted((self.shell.folder / ".local/state/jobvitals/notebooks").glob("*.jvr"))


def samplers_in(folder):
    """The pids of the processes of ours that were started in this folder."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_ours = Path(os.readlink(process / "exe")).name == "jobvitals"
            if is_ours and os.readlink(process / "cwd") == str(folder):
                found.append(int(process.name))
        except OSError:
            continue
    return found
