"""Parks threads in the kind of stack that the argument names."""

import importlib
import multiprocessing
import os
import sys
import threading

from parking import fold, park


def start(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def define(name, file, body="park()"):
    scope = {"park": park}
    exec(compile(f"def {name}():\n    return {body}\n", file, "exec"), scope)
    return scope.pop(name)


class Text(str):
    pass


class Outer:
    class Inner:
        def __init__(self, parks):
            if parks:
                park()


def construct():
    # Once this is hot, Python 3.13 puts a frame of its own under __init__.
    for turn in range(1000):
        Outer.Inner(turn == 999)


def generate():
    yield park()


def delegate():
    yield from generate()


async def inner():
    park()


async def outer():
    await inner()


def shapes():
    start(construct)
    start(lambda: sorted([1], key=lambda _: list(delegate())))
    start(lambda: outer().send(None))
    start(define("caf\xe9", "/\xfcber/\xe9.py"))
    start(define("\u51fd\u6570", "/\u03b1/not-utf8-\udcff.py"))
    start(define("\U00020000", "/\U0001f40d.py"))
    start(define("long", "long.py", "[" + "\n\nlen(''),\n" * 400 + "\n" * 300 + "park()]"))
    renamed = define("renamed", "renamed.py")
    renamed.__code__ = renamed.__code__.replace(co_filename=Text("subclass.py"))
    start(renamed)
    park()


def recurse(depth):
    return recurse(depth - 1) if depth else park()


def recursion():
    """Goes to the limit, one frame past it, and far past it."""
    sys.setrecursionlimit(10_000)
    for depth in (1020, 1021, 4000):
        recurse(depth)


def reuse():
    """Frees each function before the next is made, so that they share addresses."""
    for turn in range(10, 30):
        define(f"function_{turn}", f"file_{turn}.py")()


def worker():
    start(park)
    park()


def start_worker(method):
    multiprocessing.get_context(method).Process(target=worker).start()
    park()


def fork():
    start(start_worker, "fork")
    park()


def spawn():
    start_worker("spawn")


def subinterpreter():
    module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = importlib.import_module(module)
    code = f"import sys; sys.path.append({sys.path[0]!r}); import parking; parking.park(%r)"
    interpreters.run_string(interpreters.create(), code % fold(sys._getframe()))


def become():
    park()
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
