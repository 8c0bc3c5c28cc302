"""The wrapper kernel, installed and started as Jupyter would, by the ordinary user."""

import json
import os
import signal
from pathlib import Path

from conftest import PATIENCE_SECONDS, wait_for
from kernels import Kernel

KERNELS = ".local/share/jupyter/kernels"
BASH = {"argv": ["python", "-m", "bash_kernel", "-f", "{connection_file}"], "language": "bash"}


def add_kernel(shell, name, spec, folder=".jupyter-path/kernels"):
    shell.env["JUPYTER_PATH"] = str(shell.folder / ".jupyter-path")
    shell.write(f"{folder}/{name}/kernel.json", json.dumps({"display_name": name} | spec))


def install(shell):
    add_kernel(shell, "bash", BASH)
    shell.run("python", "-m", "jobvitals.kernel", "install", "--user")


def processes_in(folder):
    found = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if os.readlink(process / "cwd") == str(folder):
                found.add(int(process.name))
        except OSError:
            continue
    return found


def write_notebook(shell, kernel, *sources, title=None):
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": {"name": kernel, "display_name": title or kernel}},
        "cells": [blank | {"source": source} for source in sources],
    }
    shell.write("test.ipynb", json.dumps(notebook)).chmod(0o666)


def execute_notebook(shell, name="test.ipynb", **options):
    """Returns the notebook as nbconvert saves it."""
    flags = ("--to", "notebook", "--execute", "--output", "done", "--KernelManager.transport=ipc")
    shell.run("python", "-m", "nbconvert", *flags, name, **options)
    return json.loads((shell.folder / "done.ipynb").read_text())


class Wrapper(Kernel):
    def __init__(self, python, name="jobvitals", flags=("--transport=ipc", "--ip=link"), **options):
        from jupyter_client import BlockingKernelClient

        self.shell = shell = python.shell
        self.connection = shell.folder / "link.json"
        words = json.loads((shell.folder / KERNELS / name / "kernel.json").read_text())["argv"]
        words = [word.format(connection_file=self.connection) for word in words]
        words += [flag.replace("=link", f"={shell.folder}/link") for flag in flags]
        with (shell.folder / "kernel.log").open("a") as log:
            self.process = shell.start(*words, stdout=log, stderr=log, **options)
        wait_for(self._is_listening)
        self.client = BlockingKernelClient(connection_file=str(self.connection))
        self.client.load_connection_file()
        self.client.start_channels(hb=False)
        python.kernels.append(self)
        self.ask("kernel_info")
        self.client.wait_for_ready(PATIENCE_SECONDS)

    def _is_listening(self):
        assert self.process.poll() is None, (self.shell.folder / "kernel.log").read_text()
        return self.connection.exists() and self.connection.read_text().endswith("}")

    def ask(self, request, *arguments, **options):
        method = getattr(self.client, request)
        return method(*arguments, reply=True, timeout=PATIENCE_SECONDS, **options)["content"]

    def until(self, is_last):
        """All that the kernel publishes, up to that message."""
        seen = []
        while not seen or not is_last(seen[-1]):
            seen.append(self.client.get_iopub_msg(timeout=PATIENCE_SECONDS))
        return seen

    def until_idle(self, request):
        """What the kernel publishes for that request."""

        def is_its(message):
            return message["parent_header"].get("msg_id") == request

        seen = self.until(
            lambda one: is_its(one) and one["content"].get("execution_state") == "idle"
        )
        return list(filter(is_its, seen))

    def until_printed(self, text):
        return self.until(lambda message: text in message["content"].get("text", ""))

    def reply_to(self, request):
        while True:
            reply = self.client.get_shell_msg(timeout=PATIENCE_SECONDS)
            if reply["parent_header"]["msg_id"] == request:
                return reply["content"]

    def exchange(self, source):
        """Returns a cell's reply, and what it published."""
        request = self.client.execute(source, stop_on_error=False)
        published = self.until_idle(request)
        return self.reply_to(request), published

    def failure(self, source):
        reply, _ = self.exchange(source)
        assert reply["status"] == "error"
        return reply["evalue"]

    def send(self, kind, content, buffers=(), channel="shell"):
        message = self.client.session.msg(kind, content)
        message["buffers"] = list(buffers)
        getattr(self.client, f"{channel}_channel").send(message)
        return message["msg_id"]

    def interrupt(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def cells(self):
        self.unseen("%perfmonitor_export_cell_history --file cells.json")
        return json.loads((self.shell.folder / "cells.json").read_text())

    def shut_down(self, restart=False):
        self.client.shutdown(restart)
        assert self.process.wait(PATIENCE_SECONDS) == 0
        self.client.stop_channels()


def contents(published, kind):
    return [message["content"] for message in published if message["msg_type"] == kind]


def text_of(published):
    texts = (message["content"] for message in published)
    return "".join(one.get("text") or one.get("data", {}).get("text/plain", "") for one in texts)
