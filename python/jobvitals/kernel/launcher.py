"""A script: becomes the kernel in its arguments, once its parent's sampler may read its stacks."""

import ctypes
import os
import signal
import sys

PR_SET_PTRACER = 0x59616D61
NOT_STARTED_STATUS = 127


def read_first_environment() -> dict[str, str]:
    """As this process got it. Python and IPython add to theirs: LC_CTYPE, TERM, PAGER and more."""
    with open("/proc/self/environ", "rb") as file:
        entries = os.fsdecode(file.read()).split("\0")
    pairs = (entry.partition("=") for entry in entries)
    return {name: value for name, _, value in pairs if name}


if __name__ == "__main__":
    # Yama's leave outlasts exec, and extends to the descendants of the process that is named.
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, *map(ctypes.c_ulong, (os.getppid(), 0, 0, 0)))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(sys.argv[1], sys.argv[1:], read_first_environment())
    except OSError as error:
        print(f"cannot run {sys.argv[1]}: {error.strerror}", file=sys.stderr)
        sys.exit(NOT_STARTED_STATUS)
