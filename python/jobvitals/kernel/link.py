"""The messages to and from the wrapped kernel."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

import zmq.asyncio
from jupyter_client.session import Session

from jobvitals.core import Json
from jobvitals.kernel.process import KernelProcess

GREETING_PAUSE_SECONDS = 0.1
CHECK_PAUSE_SECONDS = 1
LAST_OUTPUT_WAIT_MS = 50
# For a request's reply once the kernel is idle, or the reverse. Kernels ignore requests that they
# do not know, and may drop their status in a flood of output.
STRAGGLER_WAIT_SECONDS = 5
FIRST_SIGN_WAIT_SECONDS = 30
# These tell of the wrapped kernel's own state. The front end is told ours.
PRIVATE_OUTPUT = ("status", "execute_input", "iopub_welcome", "shutdown_reply", "debug_event")

Handler = Callable[[Json], Awaitable[None]]


class Died(Exception):
    """The wrapped kernel ended before it had answered."""


async def send(
    session: Session, socket: zmq.asyncio.Socket, message: Json, to: Any = None, buffers: Any = ()
) -> None:
    await socket.send_multipart([*session.serialize(message, to), *buffers])


async def read_each(session: Session, socket: zmq.asyncio.Socket, take: Handler) -> None:
    while True:
        frames = await socket.recv_multipart()
        try:
            await take(session.deserialize(session.feed_identities(frames)[1]))
        except Exception:
            logging.getLogger(__name__).exception("jobvitals: dropped a bad message")
        await asyncio.sleep(0)  # a flood of output must not hold up an interrupt


@dataclass
class _Request:
    wants_reply: bool
    reply: Json | None = None
    state: str | None = None
    heard_at: float = field(default_factory=time.monotonic)
    is_done: asyncio.Event = field(default_factory=asyncio.Event)

    def note_news(self) -> None:
        self.heard_at = time.monotonic()
        if self.state == "idle" and (self.reply is not None or not self.wants_reply):
            self.is_done.set()


class Link:
    def __init__(self, process: KernelProcess, on_output: Handler, on_prompt: Handler) -> None:
        self._process, self._on_output = process, on_output
        manager = process.manager
        self._session = manager.session
        # The kernel sends a prompt to the socket that has the name of the one that asked.
        self._shell: Any = manager.connect_shell(self._session.bsession)
        self._stdin: Any = manager.connect_stdin(self._session.bsession)
        self._iopub: Any = manager.connect_iopub()
        self._requests: dict[str, _Request] = {}
        self._has_heard_output = False
        routes: tuple[tuple[Any, Handler], ...] = (
            (self._shell, self._take_reply),
            (self._iopub, self._take_output),
            (self._stdin, on_prompt),
        )
        self._readers = [asyncio.create_task(read_each(self._session, *route)) for route in routes]

    @property
    def is_busy(self) -> bool:
        return bool(self._requests)

    async def _take_reply(self, message: Json) -> None:
        if request := self._requests.get(message["parent_header"].get("msg_id")):
            request.reply = message["content"]
            request.note_news()

    async def _take_output(self, message: Json) -> None:
        self._has_heard_output = True
        if message["msg_type"] not in PRIVATE_OUTPUT:
            await self._on_output(message)
        if request := self._requests.get(message["parent_header"].get("msg_id")):
            if message["msg_type"] == "status":
                request.state = message["content"]["execution_state"]
            request.note_news()

    async def tell(self, kind: str, content: Json, original: Json | None = None) -> str:
        """The front end's message lends its id, so that output finds its cell, however late."""
        message = self._session.msg(kind, content, metadata=original and original["metadata"])
        if original:
            message["header"] |= {
                key: original["header"][key]
                for key in ("msg_id", "session", "username")
                if key in original["header"]
            }
        await send(self._session, self._shell, message, buffers=(original or {}).get("buffers", ()))
        return str(message["header"]["msg_id"])

    async def ask(self, kind: str, content: Json, original: Json | None = None) -> Json | None:
        """Returns the reply, if there is one, once the request's output has been passed on."""
        name = await self.tell(kind, content, original)
        request = self._requests[name] = _Request(kind.endswith("_request"))
        done = asyncio.create_task(request.is_done.wait())
        try:
            while not done.done():
                await self._wait(done, CHECK_PAUSE_SECONDS)
                if kind == "execute_request" and await self._has_lost_reply(request):
                    break
                may_take_long = request.state == "busy" or kind == "execute_request"
                is_working = request.reply is None and may_take_long
                has_begun = request.state or request.reply is not None
                wait = STRAGGLER_WAIT_SECONDS if has_begun else FIRST_SIGN_WAIT_SECONDS
                if not is_working and time.monotonic() > request.heard_at + wait:
                    break
        finally:
            done.cancel()
            del self._requests[name]
        return request.reply

    async def _has_lost_reply(self, request: _Request) -> bool:
        """An interrupt just before or after a cell's code makes ipykernel send none."""
        if request.state != "idle" or request.reply is not None:
            return False
        # Replies come in order, so a later one proves that this one is not merely slow.
        return await self.ask("kernel_info_request", {}) is not None and request.reply is None

    async def _wait(self, done: asyncio.Future[Any], seconds: float) -> None:
        ends = [done, self._process.status]
        await asyncio.wait(ends, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
        if self._process.status.done() and not done.done():
            raise Died

    async def pass_last_output(self) -> None:
        while await self._iopub.poll(LAST_OUTPUT_WAIT_MS):
            await asyncio.sleep(0)

    async def greet(self) -> Json:
        """Returns the kernel's description of itself, once its output reaches us too."""
        while True:
            name = await self.tell("kernel_info_request", {})
            request = self._requests[name] = _Request(wants_reply=True)
            done = asyncio.create_task(request.is_done.wait())
            try:
                while request.reply is None:
                    await self._wait(done, GREETING_PAUSE_SECONDS)
            finally:
                done.cancel()
                del self._requests[name]
            if self._has_heard_output:
                return request.reply

    async def answer_prompt(self, prompt: Json, content: Json) -> None:
        await send(self._session, self._stdin, self._session.msg("input_reply", content, prompt))

    def close(self) -> None:
        for reader in self._readers:
            reader.cancel()
        for socket in (self._shell, self._stdin, self._iopub):
            socket.close(linger=0)
