"""Uses CPU time in the way that the argument names. Tests know the lines marked with a name."""

import os
import sys
import threading
import time

from parking import announce

# Ends a script that its test has lost.
DEADLINE = time.monotonic() + 120


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(range(200))


def seventy(seconds):
    spin(0.7 * seconds)  # seventy


def thirty(seconds):
    spin(0.3 * seconds)  # thirty


def mixed():
    announce("")
    while time.monotonic() < DEADLINE:
        seventy(0.013)
        thirty(0.013)


def finished():
    os.read(0, 1)


def without_gil(random):
    os.readv(random, [bytearray(2**21)] * 1000)


def wants_gil(lock):
    lock.acquire()
    os.read(0, 1)


def holds_gil():
    while time.monotonic() < DEADLINE:
        pass


def crowded():
    """Two busy threads share one core, while a third never gets the GIL."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    sys.setswitchinterval(1000)
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=wants_gil, args=(lock,), daemon=True).start()
    random = os.open("/dev/urandom", os.O_RDONLY)
    threading.Thread(target=without_gil, args=(random,), daemon=True).start()
    announce("")
    lock.release()
    holds_gil()


def sleeper():
    os.read(0, 1)
    finished()


def beside_sleeper():
    threading.Thread(target=sleeper, daemon=True).start()
    announce("")
    holds_gil()


def leaf(number):
    return number + 1


def numbers(count):
    for number in range(count):
        yield leaf(number)


def restless():
    """Changes its stack far faster than it can be read."""
    announce("")
    while time.monotonic() < DEADLINE:
        sum(numbers(40_000))
        # These end before they can be read. With the GIL the next one takes the same address and
        # stands in; without it most of their samples are lost, so they get a fifth of the time.
        for _ in range(100):
            sum(numbers(100))


globals()[sys.argv[1]]()
