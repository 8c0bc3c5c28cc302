"""The wrapped kernel's process: starts it, notices its end, and leaves nothing of it behind."""

from __future__ import annotations

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

import zmq
from jupyter_client.kernelspec import KernelSpec, KernelSpecManager
from jupyter_client.manager import AsyncKernelManager

from jobvitals import core, output
from jobvitals.kernel import launcher
from jobvitals.messages import Error, naming_os_errors

# Jupyter gives us 2.5 s for our own shutdown.
SHUTDOWN_WAIT_SECONDS = 2
LAST_WORDS_BYTES = 65536
LAST_WORDS_LINES = 4  # at each end
LAST_WORDS_LETTERS = 200
LAST_WORDS_WAIT_SECONDS = 0.5
NOTEBOOK_FOLDER = core.working_directory()

# It reads the kernel's pid, and waits for the end of its input, which comes even if we are killed.
GUARD = 'read -r pid; read -r _; [ -z "$pid" ] || kill -KILL "-$pid"; rm -rf -- "$1"'


@dataclass(frozen=True)
class Privacy:
    """How Jupyter has connected to us. The wrapped kernel is to be no more open than that."""

    connection_file: str
    transport: str
    is_encrypted: bool


class _Manager(AsyncKernelManager):
    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        words = super().format_kernel_cmd(extra_arguments)
        return [sys.executable, "-I", "-S", launcher.__file__, *words]


class KernelProcess:
    def __init__(
        self, name: str, spec: KernelSpec, specs: KernelSpecManager, privacy: Privacy
    ) -> None:
        provisioner = spec.metadata.get("kernel_provisioner", {}).get("provisioner_name")
        if provisioner not in (None, "local-provisioner"):
            raise Error(f"{name} is started by {provisioner}; only a local kernel can be measured")
        encrypts = privacy.is_encrypted and "curve" in spec.metadata.get("supported_encryption", ())
        uses_files = privacy.transport == "ipc" or (privacy.is_encrypted and not encrypts)
        # A socket's path must be short, and on a local filesystem.
        place = None if uses_files else os.path.dirname(privacy.connection_file)
        with naming_os_errors("make a folder for the kernel's connection"):
            folder = tempfile.mkdtemp(prefix="jobvitals-", dir=place)
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", GUARD, "jobvitals-guard", folder],
                stdin=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
        self.manager = _Manager(
            kernel_name=name,
            kernel_spec_manager=specs,
            connection_file=f"{folder}/kernel.json",
            transport="ipc" if uses_files else "tcp",
        )
        self.manager.ip = f"{folder}/socket" if uses_files else "127.0.0.1"
        if encrypts:
            self.manager.transport_encryption = "required"
        # Output must not be dropped while we are busy with a magic.
        self.manager.context.setsockopt(zmq.RCVHWM, 0)
        self.pid = 0
        self.status: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._last_words = b""
        self._log_reader: threading.Thread | None = None

    async def start(self) -> None:
        with naming_os_errors(f"start the kernel {self.manager.kernel_name}"):
            await self.manager.start_kernel(
                env=launcher.read_first_environment(), cwd=NOTEBOOK_FOLDER, stderr=subprocess.PIPE
            )
        child: subprocess.Popen[bytes] = self.manager.provisioner.process  # type: ignore[union-attr]
        self.pid = child.pid
        assert self._guard.stdin
        self._guard.stdin.write(f"{self.pid}\n".encode())
        self._log_reader = threading.Thread(target=self._copy_log, args=[child.stderr], daemon=True)
        self._log_reader.start()
        threading.Thread(target=self._await_end, daemon=True).start()

    def _copy_log(self, log: IO[bytes]) -> None:
        """It goes to Jupyter's log as usual. Its end may say why the kernel died."""
        with log:
            while part := os.read(log.fileno(), 65536):
                self._last_words = (self._last_words + part)[-LAST_WORDS_BYTES:]
                with suppress(OSError):
                    os.write(2, part)

    def _await_end(self) -> None:
        """It stays a zombie until `close`, so that the sampler can still read its counters."""
        with suppress(ChildProcessError, RuntimeError):  # it has been closed, or the loop has
            end = os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
            assert end
            status = end.si_status if end.si_code == os.CLD_EXITED else -end.si_status
            self.status.get_loop().call_soon_threadsafe(self.status.set_result, status)

    def enter_its_directory(self) -> None:
        """So that a file's name means the same to a magic as to the cell's code."""
        with suppress(OSError):
            os.chdir(f"/proc/{self.pid}/cwd")

    def forget_last_words(self) -> None:
        self._last_words = b""

    def last_words(self) -> str:
        if self._log_reader:
            self._log_reader.join(LAST_WORDS_WAIT_SECONDS)
        text = output.printable(self._last_words.decode(errors="replace"))
        lines = [line[:LAST_WORDS_LETTERS] for line in text.splitlines() if line.strip()]
        if len(lines) > 2 * LAST_WORDS_LINES:
            lines[LAST_WORDS_LINES:-LAST_WORDS_LINES] = ["..."]
        return "\n".join(lines)

    def describe_end(self) -> str:
        status = self.status.result()
        if status >= 0:
            return f"exited with status {status}"
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"

    async def interrupt(self) -> None:
        """By a signal or by a message, as its specification asks."""
        if self.pid and not self.status.done():
            await self.manager.interrupt_kernel()

    async def ask_to_end(self, restart: bool) -> None:
        if self.pid and not self.status.done():
            await self.manager.request_shutdown(restart)
            await asyncio.wait([self.status], timeout=SHUTDOWN_WAIT_SECONDS)

    async def close(self) -> None:
        """Kills what is left of its process group."""
        assert self._guard.stdin
        self._guard.stdin.close()
        self._guard.wait()
        if self.pid:
            await asyncio.wait([self.status], timeout=SHUTDOWN_WAIT_SECONDS)
            await self.manager.is_alive()  # which reaps it
        await self.manager.cleanup_resources()
