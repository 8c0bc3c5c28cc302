"""Passes the wrapped kernel's output and prompts to the front end, signed as our own."""

from __future__ import annotations

import asyncio
from collections import OrderedDict
from typing import Any

import zmq.asyncio
from jupyter_client.session import Session

from jobvitals.core import Json
from jobvitals.kernel import link

REMEMBERED_REQUESTS = 1000


class FrontEnd:
    def __init__(self, session: Session, iopub: Any, stdin: zmq.Socket[bytes]) -> None:
        self._session, self._iopub = session, iopub
        self._stdin = zmq.asyncio.Socket.shadow(stdin.underlying)
        self._prompts: OrderedDict[str, int] = OrderedDict()  # the n of `In [n]`, by request
        self._client: Any = None  # who sent the latest cell
        self._answer: link.Handler | None = None
        self._reader: asyncio.Task[None] | None = None

    def note_cell(self, request: Json, client: Any, prompt: int) -> None:
        self._client, self._answer = client, None
        self._prompts[request["header"]["msg_id"]] = prompt
        if len(self._prompts) > REMEMBERED_REQUESTS:
            self._prompts.popitem(last=False)

    def publish(self, kind: str, content: Json, parent: Json, **more: Any) -> None:
        self._session.send(self._iopub, kind, content, parent, ident=kind.encode(), **more)

    async def pass_output(self, message: Json) -> None:
        kind, content, parent = message["msg_type"], message["content"], message["parent_header"]
        if kind == "execute_result" and parent.get("msg_id") in self._prompts:
            content["execution_count"] = self._prompts[parent["msg_id"]]
        # R writes an empty object as [].
        metadata = message["metadata"] or {}
        self.publish(kind, content, parent or {}, metadata=metadata, buffers=message["buffers"])

    async def pass_prompt(self, message: Json, answer: link.Handler) -> None:
        self._answer = answer
        self._reader = self._reader or asyncio.create_task(
            link.read_each(self._session, self._stdin, self._take_answer)
        )
        prompt = self._session.msg("input_request", message["content"], message["parent_header"])
        await link.send(self._session, self._stdin, prompt, self._client)

    async def _take_answer(self, message: Json) -> None:
        answer, self._answer = self._answer, None
        if answer:
            await answer(message["content"])
