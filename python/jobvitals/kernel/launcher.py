"""A script: becomes the kernel in its arguments, once its parent's sampler may read its stacks."""

import ctypes
import os
import signal
import sys

PR_SET_PTRACER = 0x59616D61
NOT_STARTED_STATUS = 127

if __name__ == "__main__":
    # Yama's leave outlasts exec, and extends to the descendants of the process that is named.
    ctypes.CDLL(None).prctl(PR_SET_PTRACER, *map(ctypes.c_ulong, (os.getppid(), 0, 0, 0)))
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(sys.argv[1], sys.argv[1:])
    except OSError as error:
        print(f"cannot run {sys.argv[1]}: {error.strerror}", file=sys.stderr)
        sys.exit(NOT_STARTED_STATUS)
