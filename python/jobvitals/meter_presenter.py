"""The process that shows one cell's meter. The sampler starts it, and sends it the readings.

It writes Jupyter's messages itself, since jupyter_client is slow to import and large.
"""

from __future__ import annotations

import hmac
import json
import os
import sys
import time
from typing import Any

import zmq

from jobvitals import meter_line
from jobvitals.meter_board import BLANK, NONE, display_id, map_board

READING_BYTES = 65536
CONNECT_WAIT_MS = 5000
LAST_MESSAGE_WAIT_MS = 1000


class Presenter:
    def __init__(self, board_path: str, cell: int) -> None:
        self._cell = cell
        self._board = map_board(os.open(board_path, os.O_RDWR))
        self._addressing: dict[str, Any] = {}
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.XPUB)

    def connect(self) -> bool:
        """False if the cell has no meter, or has ended meanwhile."""
        addressing = self._board.addressing
        if self._board.cell != self._cell:
            return False
        self._addressing = json.loads(addressing)
        self._socket.connect(self._addressing["address"])
        # What is sent before the relay's subscription has come would be dropped.
        if not self._socket.poll(CONNECT_WAIT_MS):
            return False
        self._board.presented_cell = self._cell
        return True

    def _send(self, kind: str, page: int, line: dict[str, str], topic: str = "") -> None:
        to = self._addressing
        header = to["header"] | {
            "msg_id": os.urandom(16).hex(),
            "msg_type": kind,
            "date": time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime()),
        }
        place = {"display_id": display_id(page)}
        content = {"data": line, "metadata": {}, "transient": place}
        parts = [json.dumps(part).encode() for part in (header, to["parent"], {}, content)]
        key = bytes.fromhex(to["key"])
        signature = hmac.new(key, b"".join(parts), to["digest"]).hexdigest() if key else ""
        self._socket.send_multipart(
            [(topic or kind).encode(), b"<IDS|MSG>", signature.encode(), *parts]
        )

    def show(self, reading: meter_line.Reading) -> None:
        board, line = self._board, meter_line.present(reading)
        page, shown = board.page, board.shown_page
        if board.cell != self._cell:
            return
        if page == shown:
            self._send("update_display_data", page, line)
        elif not board.is_captured:
            board.shown_page = page
            if shown != NONE:  # in case that it came just after its page was cleared
                self._send("update_display_data", shown, BLANK)
            self._send("display_data", page, line)

    def finish(self) -> None:
        """Tells the kernel that no more will follow. Clients ignore it: it updates no output."""
        self._send("update_display_data", NONE, BLANK, self._addressing["last_topic"])

    def close(self) -> None:
        self._socket.close(LAST_MESSAGE_WAIT_MS)
        self._socket.context.term()


def main() -> None:
    if not (packet := os.read(0, READING_BYTES)):
        return
    try:
        presenter = Presenter(sys.argv[1], json.loads(packet)["cell"])
    except FileNotFoundError:  # the kernel has ended
        return
    if presenter.connect():
        while packet:
            presenter.show(json.loads(packet))
            packet = os.read(0, READING_BYTES)
        presenter.finish()
    presenter.close()
