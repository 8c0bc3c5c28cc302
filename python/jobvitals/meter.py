"""The kernel's part in the live meter: it says where the line goes, and then takes its place."""

from __future__ import annotations

import ctypes
import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import zmq

from jobvitals import core, output
from jobvitals.iopub_relay import AWAITED_TOPIC, Frames, Send, relay_of
from jobvitals.messages import naming_os_errors
from jobvitals.meter_board import ADDRESSING_BYTES, BLANK, NONE, Board, display_id, map_board

# The package's __init__.py would import all that the presenter does not need.
PRESENTER = """
import sys, types
package = sys.modules["jobvitals"] = types.ModuleType("jobvitals")
package.__path__, sys.path = [sys.argv[2]], [path for path in sys.path if path] + sys.argv[3:]
from jobvitals.meter_presenter import main
main()
"""
# In JSON.
REDRAWS_LINE = re.compile(rb"\\r(?!\\n)")
CAPTURE = re.compile(rb'"state": ?\{"msg_id": ?"([^"]*)"')
COMM_ID = re.compile(rb'"comm_id": ?"([^"]*)"')
WAITS = re.compile(rb'"wait": ?true')
OUTPUT = re.compile(rb'"msg_type": ?"(stream|display_data|execute_result|error)"')


def _open_nameless_file() -> int:
    """Python lacks memfd_create if it was built for an old glibc, as conda's is."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("jobvitals-meter")
    with naming_os_errors("make the live meter's file"), tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class Meter:
    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel
        self._relay = relay_of(kernel.iopub_thread)
        self._pid = os.getpid()
        self._descriptor = _open_nameless_file()
        os.ftruncate(self._descriptor, ctypes.sizeof(Board))
        self._board = map_board(self._descriptor)
        self._board.cell = self._board.presented_cell = self._board.shown_page = NONE
        self._board.page = int.from_bytes(os.urandom(6), "big")  # it names the line's place
        self._parent: core.Json = {}
        self._last_topic = ""
        self._has_cell = False
        self._captors: set[bytes] = set()  # Output widgets, which may be nested
        self._held_clearing: Frames | None = None
        session = kernel.session
        self._addressing = {
            "address": self._relay.address,
            "key": session.key.hex(),
            "digest": session.signature_scheme.removeprefix("hmac-"),
            "header": session.msg_header("display_data") | {"date": None},
        }

    @property
    def presenter_command(self) -> list[str]:
        board = f"/proc/{self._pid}/fd/{self._descriptor}"
        folders = [os.path.dirname(__file__), os.path.dirname(zmq.__path__[0])]
        return [sys.executable, "-c", PRESENTER, board, *folders]

    def open(self, cell: int) -> None:
        board, self._parent = self._board, self._kernel.get_parent().get("header", {})
        self._last_topic = f"{AWAITED_TOPIC}{os.urandom(8).hex()}"
        addressing = self._addressing | {"parent": self._parent, "last_topic": self._last_topic}
        text = json.dumps(addressing, default=lambda date: date.isoformat()).encode()
        if not self._parent or self._is_inside_other_meter() or len(text) >= ADDRESSING_BYTES:
            return
        board.addressing, board.shown_page, board.is_captured = text, NONE, False
        board.presented_cell = NONE
        board.page += 1
        self._captors, self._held_clearing = set(), None
        board.cell, self._has_cell = cell, True
        self._relay.inspector = self._inspect

    def _is_inside_other_meter(self) -> bool:
        """A cell's code may build a service of its own."""
        other = getattr(self._relay.inspector, "__self__", self)
        return other is not self and other._parent == self._parent

    def _inspect(self, frames: Frames, send: Send) -> None:
        """Follows what the cell's own output does to the meter's place."""
        board = self._board
        at = next((at for at, frame in enumerate(frames) if frame == b"<IDS|MSG>"), len(frames))
        header, parent, _, content = [*map(bytes, frames[at + 2 : at + 6]), b"", b"", b"", b""][:4]
        if str(self._parent.get("msg_id")).encode() not in parent:
            send(frames)
            return
        if b'"comm_msg"' in header and (capture := CAPTURE.search(content)):
            note = self._captors.add if capture[1] else self._captors.discard
            note(b"".join(COMM_ID.findall(content)))
            board.is_captured = bool(self._captors)
        if b'"clear_output"' in header and not board.is_captured:
            # A front end clears at the next output, which must not be our line or report.
            self._held_clearing = frames
            if not WAITS.search(content):
                self._clear(send)
            return
        if self._held_clearing and OUTPUT.search(header) and not board.is_captured:
            self._clear(send)
        # A meter that came later would cut a progress bar's line in two.
        if b'"stream"' in header and self._lacks_place and REDRAWS_LINE.search(content):
            board.shown_page = board.page
            send(
                self._kernel.session.serialize(
                    self._message("display_data", BLANK), b"display_data"
                )
            )
        send(frames)

    def _clear(self, send: Send) -> None:
        clearing, self._held_clearing = self._held_clearing, None
        if clearing:
            # The presenter's message may get out at any time between these two.
            self._board.page += 1
            send(clearing)
            self._board.page += 1

    @property
    def _lacks_place(self) -> bool:
        board = self._board
        return board.cell != NONE and board.shown_page != board.page and not board.is_captured

    def _message(self, kind: str, bundle: core.Json, metadata: core.Json | None = None) -> Any:
        session = self._kernel.session
        place = {"display_id": display_id(self._board.shown_page)}
        content = {"data": bundle, "metadata": metadata or {}, "transient": place}
        return session.msg(kind, content, parent=self._parent)

    def _replace_line(self, bundle: core.Json, metadata: core.Json | None = None) -> None:
        message = self._message("update_display_data", bundle, metadata)
        self._kernel.session.send(self._kernel.iopub_socket, message, ident=b"display_data")

    @contextmanager
    def giving_way(self, keeps_line: bool) -> Iterator[None]:
        """For after the sample at the cell's end. The block's first output replaces the line.

        Jupyter has no message that removes one output, so without such an output it is left blank.
        """
        board, cell = self._board, self._board.cell
        had_cell, self._has_cell = self._has_cell and os.getpid() == self._pid, False
        if had_cell:
            board.cell = NONE
            if board.presented_cell == cell:
                self._relay.await_topic(self._last_topic)
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            self._relay.await_own_messages()
            self._relay.inspector = None
        has_line = had_cell and board.shown_page != NONE and not keeps_line
        is_stale = has_line and board.shown_page != board.page
        places: list[output.Place] = [self._replace_line] if has_line and not is_stale else []
        try:
            with output.filling(places):
                yield
        finally:
            if places or is_stale:
                self._replace_line(BLANK)
            if had_cell:
                self._clear(self._kernel.iopub_socket.send_multipart)
