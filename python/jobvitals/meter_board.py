"""Memory that the kernel shares with the meter's presenter, which is another process."""

from __future__ import annotations

import ctypes
import mmap

NONE = -1
BLANK = {"text/plain": ""}
ADDRESSING_BYTES = 65536


class Board(ctypes.Structure):
    """Nothing locks it, since a thread that held a lock might then wait for the GIL."""

    cell: int  # the one that may have a meter now
    presented_cell: int  # the latest whose presenter has got through to the kernel
    # A page is a cell's output until it is cleared. The meter takes a new place on each.
    page: int
    shown_page: int
    is_captured: int  # an Output widget takes the cell's output, and cannot update a part of it
    addressing: bytes  # JSON: what it takes to write a message of this cell

    _fields_ = (
        ("cell", ctypes.c_int64),
        ("presented_cell", ctypes.c_int64),
        ("page", ctypes.c_int64),
        ("shown_page", ctypes.c_int64),
        ("is_captured", ctypes.c_int64),
        ("addressing", ctypes.c_char * ADDRESSING_BYTES),
    )


def map_board(descriptor: int) -> Board:
    return Board.from_buffer(mmap.mmap(descriptor, ctypes.sizeof(Board)))


def display_id(page: int) -> str:
    return f"jobvitals-meter-{page}"
