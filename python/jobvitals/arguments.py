"""The magics: their names, purposes and arguments."""

from __future__ import annotations

import argparse
import shlex
from typing import Any, NoReturn

from jobvitals.messages import Error
from jobvitals.nodes import LEVELS

MONITORS = ("default", "native_c", "subprocess_python", "thread", "slurm_multinode")
BACKENDS = ("matplotlib", "plotly")
STACK_KINDS = (
    "mixed",
    "python-cpu",
    "python-wall",
    "python-gil",
    "python-tasks",
    "native",
    "memory",
)

Argument = tuple[str, dict[str, Any]]


def _value(name: str, metavar: str, help: str, **more: Any) -> Argument:
    return name, {"metavar": metavar, "help": help, **more}


def _switch(name: str, help: str, **more: Any) -> Argument:
    return name, {"action": "store_true", "help": help, **more}


CELL = _value("--cell", "R", "5, 2:8, :5 or 3:, counted from 0 and inclusive")
LEVEL = _value("--level", "LEVEL", f"{', '.join(LEVELS)} (default process)", choices=LEVELS)
NODE = _value("--node", "NAME", "one of the nodes that --monitor slurm_multinode records")
TEXT = _switch("--text", "plain text, not HTML")
FILE = _value("--file", "F", "write this .csv or .json file")
NAME = _value("--name", "NAME", "without --file, the variable to set")
SOURCE = _value("file", "FILE", "a .csv or .json file, of ours or JUmPER's")

MAGICS: dict[str, tuple[str, list[Argument]]] = {
    "perfmonitor_start": (
        "start monitoring",
        [
            _value(
                "interval", "INTERVAL", "seconds between samples (default 1)", nargs="?", type=float
            ),
            _value(
                "--monitor",
                "KIND",
                f"{', '.join(MONITORS)}. One sampler serves them all; "
                "thread runs collectors written in Python inside the kernel, "
                "and slurm_multinode records all nodes of a Slurm job",
                choices=MONITORS,
                default="default",
            ),
            _switch("--check-sanity", "make a short trial first"),
            _value("--output", "FILE", "keep the recording under this name"),
            _value("--config", "DIR", "a further folder with collectors.yaml or plots.yaml"),
            _switch("--profile", "also sample stacks, for %%perfmonitor_flame"),
            _value("--profile-stack", "BYTES", "the same, for deeper native stacks", type=int),
            _switch("--counters", "also count instructions, cache hits and memory traffic"),
        ],
    ),
    "perfmonitor_stop": ("stop monitoring, and keep the samples", []),
    "perfmonitor_fast_setup": (
        "start monitoring, with a live meter and a report for each cell",
        [],
    ),
    "perfmonitor_resources": ("show the CPUs, memory and GPUs", []),
    "perfmonitor_perfreport": (
        "report on the newest cell, or on a range",
        [CELL, LEVEL, NODE, TEXT],
    ),
    "perfmonitor_enable_perfreports": (
        "report after each cell, and start monitoring if need be",
        [
            LEVEL,
            _value("--interval", "SECONDS", "between samples (default 1)", type=float),
            TEXT,
            _switch("--no-meter", "show no live meter while a cell runs"),
            _value("--cell", "R", "has no effect"),
        ],
    ),
    "perfmonitor_disable_perfreports": ("end those reports", []),
    "perfmonitor_plot": (
        "plot: interactively, or as a picture if given metrics, a level or a file",
        [
            _value("--metrics", "A,B", "subsets and keys of plots.yaml, or columns"),
            CELL,
            LEVEL,
            NODE,
            _value("--save-jpeg", "F", "also write a JPEG"),
            _value("--pickle", "F", "also pickle the figure and its data"),
            _value(
                "--backend", "NAME", "matplotlib or plotly; both give the same", choices=BACKENDS
            ),
            _value(
                "--live",
                "SECONDS",
                "INTERVAL and WINDOW: redraw every 2 s, showing 120 s",
                nargs="*",
                type=float,
            ),
            _switch("--interactive", "be interactive, whatever else is given"),
            _switch("--hide-idle", "cut out the time between cells, as pictures do", default=None),
            _switch(
                "--show-idle",
                "keep it, as interactive plots do",
                action="store_false",
                dest="hide_idle",
                default=None,
            ),
        ],
    ),
    "perfmonitor_flame": (
        "show which code ran in the newest cell, or in a range; it needs --profile",
        [
            CELL,
            NODE,
            _value("--kind", "KIND", ", ".join(STACK_KINDS), choices=STACK_KINDS),
            _switch("--text", "only the table of top functions"),
        ],
    ),
    "perfmonitor_export_perfdata": (
        "put the samples in a file, or in perfdata_df",
        [FILE, LEVEL, NODE, NAME, _switch("--all-columns", "also those that JUmPER does not have")],
    ),
    "perfmonitor_export_cell_history": (
        "put the cells and their totals in a file, or in cell_history_df",
        [FILE, NAME],
    ),
    "perfmonitor_load_perfdata": ("read samples into loaded_perfdata_df", [SOURCE]),
    "perfmonitor_load_cell_history": ("read cells into loaded_cell_history_df", [SOURCE]),
    "export_session": (
        "save all the samples and cells",
        [_value("path", "PATH", "a folder or a .zip (default jumper-session-TIME)", nargs="?")],
    ),
    "import_session": (
        "report on and plot a saved session, until the next %perfmonitor_start",
        [_value("path", "PATH", "a folder, a .zip, or a .jvr recording")],
    ),
    "perfmonitor_recover": (
        "import the recording of a kernel that died, and show the cell that it died in",
        [_value("path", "FILE", "the recording (default: the newest such)", nargs="?")],
    ),
    "show_cell_history": ("list the cells, with their totals", []),
    "start_write_script": (
        "collect the next cells for a script, instead of running them",
        [_value("path", "PATH", "the script (default notebook_script_TIME.py)", nargs="*")],
    ),
    "end_write_script": ("write that script", []),
    "perfmonitor_help": ("list these commands", []),
}


class _HelpShown(Exception):
    pass


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(f"{self.prog}: {message}. Try {self.prog} --help")

    def exit(self, status: int = 0, message: str | None = None) -> NoReturn:
        raise _HelpShown


def parser_of(magic: str) -> argparse.ArgumentParser:
    purpose, arguments = MAGICS[magic]
    parser = _Parser(prog=f"%{magic}", description=f"{purpose[0].upper()}{purpose[1:]}.")
    for name, settings in arguments:
        parser.add_argument(name, **settings)
    return parser


def _split(line: str) -> list[str]:
    """A # starts a comment only at the start of a word."""
    words, lexer = [], shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.whitespace += "\N{NO-BREAK SPACE}"
    while not line[lexer.instream.tell() :].lstrip().startswith("#"):  # type: ignore[attr-defined]
        if (word := lexer.get_token()) is None:
            break
        words.append(word)
    return words


def parse(magic: str, line: str) -> argparse.Namespace | None:
    """None if only the help was wanted."""
    parser = parser_of(magic)
    try:
        return parser.parse_args(_split(line))
    except _HelpShown:
        return None
    except ValueError as error:
        parser.error(str(error).lower())


def show_help() -> None:
    width = max(map(len, MAGICS))
    for magic, (purpose, _) in MAGICS.items():
        print(f"%{magic:<{width}}  {purpose}")
    print(
        "\nEach has --help. Cells count from 0, the first after loading; ranges are 2:8, :5 and 3:."
        "\nLevels: process is the kernel and its descendants, user is all your processes, system is"
        "\nthe node, and slurm is the job."
        "\nMetrics: cpu, cpu_all, mem, io, gpu, gpu_all, network, all, and your own in plots.yaml."
    )
