"""Lets the sampler read our stacks where Yama would allow that only to an ancestor."""

from __future__ import annotations

import ctypes

PR_SET_PTRACER = 0x59616D61

_libc = ctypes.CDLL(None)


def allow(pid: int) -> None:
    """It lasts until that process ends. Without Yama the call fails, and is not needed."""
    _libc.prctl(PR_SET_PTRACER, *map(ctypes.c_ulong, (pid, 0, 0, 0)))
