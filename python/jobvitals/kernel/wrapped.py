"""A running wrapped kernel, and what we need to know of its language."""

from __future__ import annotations

import asyncio
import errno
import functools
import os
import re
import subprocess

from jobvitals.core import Json
from jobvitals.kernel.front_end import FrontEnd
from jobvitals.kernel.link import Died, Link
from jobvitals.kernel.process import KernelProcess, Privacy
from jobvitals.kernel.specs import Catalog, Choice
from jobvitals.messages import Error
from jobvitals.sampler import Target

# Julia may compile its packages first.
START_WAIT_SECONDS = 600
HISTORY_THREAD = "get_ipython().history_manager.save_thread.native_id"
UNFINISHED_BASH = re.compile(rb"unexpected end of file|unexpected EOF|delimited by end-of-file")


class WrappedKernel:
    def __init__(self, choice: Choice, process: KernelProcess, front_end: FrontEnd) -> None:
        self.choice, self.process, self._front_end = choice, process, front_end
        self.link = Link(process, front_end.pass_output, self._pass_prompt)
        self.target = Target(process.pid)
        self.info: Json = {}
        self._next_prompt = 1

    @classmethod
    async def start(
        cls, choice: Choice, catalog: Catalog, privacy: Privacy, front_end: FrontEnd
    ) -> WrappedKernel:
        try:
            return await cls._start_once(choice, catalog, privacy, front_end)
        except Error as error:
            # Its ports were free when they were chosen, but it takes them only later.
            if os.strerror(errno.EADDRINUSE) not in str(error):
                raise
        return await cls._start_once(choice, catalog, privacy, front_end)

    @classmethod
    async def _start_once(
        cls, choice: Choice, catalog: Catalog, privacy: Privacy, front_end: FrontEnd
    ) -> WrappedKernel:
        process = KernelProcess(choice.name, catalog.find(choice), catalog.manager, privacy)
        kernel = None
        try:
            await process.start()
            kernel = cls(choice, process, front_end)
            await asyncio.wait_for(kernel._get_acquainted(), START_WAIT_SECONDS)
            return kernel
        except BaseException as error:
            await (kernel or process).close()
            if not isinstance(error, Died | asyncio.TimeoutError):
                raise
            waited = f"gave no answer in {START_WAIT_SECONDS} s"
            cause = process.describe_end() if isinstance(error, Died) else waited
            text = f"the kernel {choice.name} did not start: it {cause}\n{process.last_words()}"
            raise Error(text.strip()) from None

    async def _get_acquainted(self) -> None:
        self.info = await self.link.greet()
        if self._is_ipython:
            thread = await self._evaluate("", HISTORY_THREAD)
            self.target.history_thread = int(thread) if thread.isdecimal() else None

    async def _evaluate(self, code: str, expression: str = "0") -> str:
        request = {"code": code, "silent": True, "user_expressions": {"it": expression}}
        reply = await self.link.ask("execute_request", request) or {}
        return str(
            reply.get("user_expressions", {}).get("it", {}).get("data", {}).get("text/plain")
        )

    async def _pass_prompt(self, message: Json) -> None:
        answer = functools.partial(self.link.answer_prompt, message)
        await self._front_end.pass_prompt(message, answer)

    @property
    def _is_ipython(self) -> bool:
        return self.info.get("implementation") == "ipython"

    @property
    def language(self) -> str:
        return str(self.info.get("language_info", {}).get("name", "")).lower()

    async def catch_up(self, prompt: int) -> None:
        """IPython's `Out[n]` and tracebacks must count the cells that had only our magics too."""
        if self._is_ipython and self._next_prompt < prompt:
            await self._evaluate(f"get_ipython().execution_count = {prompt}")
            self._next_prompt = prompt

    async def execute(self, content: Json, original: Json) -> Json:
        self._next_prompt += bool(content["store_history"] and content["code"].strip())
        reply = await self.link.ask("execute_request", content, original)
        if reply is None:
            raise Error(f"the kernel {self.choice.name} ended the cell without a reply")
        return reply

    async def is_unfinished(self, code: str) -> bool:
        """Whether the code ends inside a block, a string or the like."""
        if self.language == "bash":  # its kernel does not know
            env = {"PATH": os.environ.get("PATH", os.defpath)}
            given = code.encode(errors="replace")
            checked = subprocess.run(["bash", "-n"], input=given, capture_output=True, env=env)
            return bool(UNFINISHED_BASH.search(checked.stderr))
        # In Python, only an empty line ends an indented block.
        reply = await self.link.ask("is_complete_request", {"code": f"{code}\n\n"})
        return reply is not None and reply.get("status") == "incomplete"

    async def close(self) -> None:
        self.link.close()
        await self.process.close()
