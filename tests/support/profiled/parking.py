"""Blocks a thread, after printing the stack that Python itself says it has."""

import os
import sys

MAX_FRAMES = 1024


def fold(frame):
    names = []
    while frame:
        code = frame.f_code
        name = getattr(code, "co_qualname", code.co_name)
        names.append(f"{name}@{code.co_filename}:{frame.f_lineno};")
        frame = frame.f_back
    return "..." * (len(names) > MAX_FRAMES) + "".join(reversed(names[:MAX_FRAMES]))


def announce(stack):
    # This pid is right even in a PID namespace that has no /proc of its own.
    os.write(1, f"{os.readlink('/proc/self')} {stack}\n".encode(errors="surrogateescape"))


def park(outer=""):
    """Returns the next byte of standard input."""
    return announce(outer + fold(sys._getframe())) or os.read(0, 1)
