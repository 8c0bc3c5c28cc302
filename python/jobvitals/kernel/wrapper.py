"""The kernel that the front end talks to. It decides which requests are the wrapped kernel's.

It is an IPython kernel only so that the magics can show their reports and widgets as usual.
"""

from __future__ import annotations

import asyncio
import os
import signal
import threading
from contextlib import suppress
from importlib import metadata
from typing import Any

from ipykernel.ipkernel import IPythonKernel

from jobvitals.core import Json
from jobvitals.kernel import assistance, lines, restart_note
from jobvitals.kernel.cell_runner import CellRunner
from jobvitals.kernel.front_end import FrontEnd
from jobvitals.kernel.keeper import Keeper
from jobvitals.kernel.link import Died
from jobvitals.kernel.process import SHUTDOWN_WAIT_SECONDS, Privacy
from jobvitals.kernel.specs import NAME, Choice
from jobvitals.messages import Error

NO_LANGUAGE = {"name": "text", "mimetype": "text/plain", "file_extension": ".txt"}
BANNER = "jobvitals: choose one of %list_kernels with %wrap_kernel NAME"
# It asks one kernel for all widgets. If it is refused, the front end asks for each by itself.
ALL_WIDGETS_TARGET = "jupyter.widget.control"


class WrapperKernel(IPythonKernel):
    implementation = NAME
    implementation_version = metadata.version("jobvitals")

    def set_up(self, choice: Choice | None, privacy: Privacy) -> None:
        assert self.session
        self._connection_file = privacy.connection_file
        self._front_end = FrontEnd(self.session, self.iopub_socket, self.stdin_socket)
        choice = restart_note.take(self._connection_file) or choice
        self._keeper = Keeper(choice, privacy, self._front_end)
        self._runner = CellRunner(self._keeper, self._front_end)
        self._wrapped_info: Json = {}
        for kind in ("comm_open", "comm_msg", "comm_close"):
            self.shell_handlers[kind] = self._route_comm

    def start(self) -> None:
        super().start()  # type: ignore[no-untyped-call]
        self._loop: asyncio.AbstractEventLoop = self.io_loop.asyncio_loop  # type: ignore[attr-defined]
        # ipykernel turns an interrupt_request into this signal too.
        signal.signal(signal.SIGINT, lambda *_: self._runner.interrupt(self._loop))

    def pre_handler_hook(self) -> None:
        """ipykernel would replace our handler of SIGINT here."""

    def post_handler_hook(self) -> None:
        """Likewise."""

    async def _ask(self, request: Json, **changes: Any) -> Json | None:
        """The wrapped kernel's reply, if it gives one."""
        kernel = self._keeper.kernel
        if not kernel or threading.current_thread() is not threading.main_thread():
            return None
        try:
            return await kernel.link.ask(request["msg_type"], request["content"] | changes, request)
        except Died:
            return None

    def _reply(self, stream: Any, client: Any, request: Json, content: Json) -> None:
        assert self.session
        kind = request["msg_type"].removesuffix("_request") + "_reply"
        self.session.send(stream, kind, {"status": "ok"} | content, request, client)

    async def kernel_info_request(self, stream: Any, ident: Any, parent: Json) -> None:
        if threading.current_thread() is threading.main_thread():
            with suppress(Error, KeyboardInterrupt):  # the first cell tries again, and says why
                await self._keeper.revive()
        if kernel := self._keeper.kernel:
            self._wrapped_info = kernel.info
        theirs = self._wrapped_info
        info = self.kernel_info | {
            "language_info": theirs.get("language_info", NO_LANGUAGE),
            "banner": theirs.get("banner", BANNER),
            "help_links": theirs.get("help_links", []),
            "supported_features": [],
            "debugger": False,
        }
        self._reply(stream, ident, parent, info)

    async def execute_request(self, stream: Any, ident: Any, parent: Json) -> None:
        self._request = parent
        self._front_end.note_cell(parent, ident, self.execution_count)
        await super().execute_request(stream, ident, parent)  # type: ignore[no-untyped-call]

    async def do_execute(
        self, code: str, silent: bool, store_history: bool = True, *_: Any, **__: Any
    ) -> Json:
        assert self.shell
        prompt = self.shell.execution_count
        is_counted = store_history and not silent and bool(code.strip())
        self.shell.execution_count += is_counted
        return await self._runner.run(self._request, prompt, silent, is_counted)

    async def complete_request(self, stream: Any, ident: Any, parent: Json) -> None:
        code, cursor = parent["content"]["code"], parent["content"]["cursor_pos"]
        reply = assistance.complete_argument(code, cursor, self._keeper.catalog)
        if not reply:
            theirs = await self._ask(parent, code=lines.blank_magics(code))
            reply = assistance.add_magic_names(code, cursor, theirs)
        self._reply(stream, ident, parent, reply)

    async def inspect_request(self, stream: Any, ident: Any, parent: Json) -> None:
        code, cursor = parent["content"]["code"], parent["content"]["cursor_pos"]
        reply = assistance.inspect(code, cursor)
        reply = reply or await self._ask(parent, code=lines.blank_magics(code))
        self._reply(stream, ident, parent, reply or {"found": False, "data": {}, "metadata": {}})

    async def is_complete_request(self, stream: Any, ident: Any, parent: Json) -> None:
        whole = parent["content"]["code"]
        code = "".join(line for line in lines.lines_of(whole) if not lines.parse_magic(line))
        reply = await self._ask(parent, code=code) if code.strip() else {"status": "complete"}
        self._reply(stream, ident, parent, reply or {"status": "unknown"})

    async def history_request(self, stream: Any, ident: Any, parent: Json) -> None:
        self._reply(stream, ident, parent, await self._ask(parent) or {"history": []})

    async def comm_info_request(self, stream: Any, ident: Any, parent: Json) -> None:
        target = parent["content"].get("target_name")
        ours = {
            name: {"target_name": comm.target_name}
            for name, comm in self.comm_manager.comms.items()
            if target in (None, comm.target_name)
        }
        theirs = (await self._ask(parent) or {}).get("comms") or {}
        self._reply(stream, ident, parent, {"comms": theirs | ours})

    async def _route_comm(self, stream: Any, ident: Any, parent: Json) -> None:
        kind, content, kernel = parent["msg_type"], parent["content"], self._keeper.kernel
        if content["comm_id"] in self.comm_manager.comms:
            getattr(self.comm_manager, kind)(stream, ident, parent)
        elif kind == "comm_open" and (not kernel or content["target_name"] == ALL_WIDGETS_TARGET):
            self._front_end.publish(
                "comm_close", {"comm_id": content["comm_id"], "data": {}}, parent
            )
        elif kernel and kernel.link.is_busy:  # the running cell may be waiting for this
            await kernel.link.tell(kind, content, parent)
        else:
            await self._ask(parent)

    async def do_shutdown(self, restart: bool) -> Json:
        """It runs in the control thread. If time runs out, the guard ends the wrapped kernel."""
        if restart and self._keeper.choice:
            restart_note.leave(self._connection_file, self._keeper.choice)
        ending = asyncio.run_coroutine_threadsafe(self._keeper.end(restart), self._loop)
        await asyncio.wait([asyncio.wrap_future(ending)], timeout=2 * SHUTDOWN_WAIT_SECONDS)
        # ipykernel's threads can wait for each other as it exits, and we have nothing left to save.
        last_resort = threading.Timer(SHUTDOWN_WAIT_SECONDS, os._exit, [0])
        last_resort.daemon = True
        last_resort.start()
        return {"status": "ok", "restart": restart}
