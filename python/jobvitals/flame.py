"""Which code ran in some cells: a flame graph, and a picture and a table of it to be saved."""

from __future__ import annotations

import json
import os
import sys

from jobvitals import core, output, report
from jobvitals.cells import CellRange
from jobvitals.messages import Error
from jobvitals.session import Session

NAME_LETTERS = 100
ONLY_WAITED = "it was too short, or only waited; try --kind python-wall"


def _name_files_after_cells(flame: core.Json, session: Session) -> None:
    """ipykernel names a cell's file by a hash of its source."""
    compiler = sys.modules.get("ipykernel.compiler")
    if not compiler:
        return
    names = {
        os.path.basename(compiler.get_file_name(cell.source)): f"Cell {cell.index}"
        for cell in session.cells
    }

    def rename(file: str | None) -> str | None:
        return file and names.get(os.path.basename(file), file)

    flame["strings"] = list(map(rename, flame["strings"]))
    memory_lines = (flame["memory"] or {}).get("top_lines", [])
    lines = flame["top_lines"] + flame["gil_holders"] + flame["task_waits"] + memory_lines
    for top in flame["top_functions"] + lines:
        top["file"] = rename(top["file"])


def _top_functions(flame: core.Json) -> list[list[str]]:
    rows = [["Self", "Share", "Total", "Share", "Function"]]
    for top in flame["top_functions"]:
        place = os.path.basename(top["file"] or top["module"] or "")
        rows.append(
            [
                output.seconds(top["self_seconds"]),
                f"{top['self_share']:.0%}",
                output.seconds(top["total_seconds"]),
                f"{top['total_share']:.0%}",
                top["name"][:NAME_LETTERS] + (f" ({place})" if place else ""),
            ]
        )
    return rows


def _top_memory(flame: core.Json) -> list[list[str]]:
    rows = [["Held", "Share", "Function"]]
    for top in flame["memory"]["top_lines"]:
        place = os.path.basename(top["file"] or top["module"] or "")
        place += f":{top['line']}" if top["line"] else ""
        name = top["name"][:NAME_LETTERS] + (f" ({place})" if place else "")
        rows.append([output.size(top["bytes"]), f"{top['share']:.0%}", name])
    return rows


def _line(top: core.Json) -> str:
    return f"{top['function'][:NAME_LETTERS]} ({os.path.basename(top['file'])}:{top['line']})"


def _gil_holders(flame: core.Json) -> list[list[str]]:
    rows = [["Held", "Of the time", "Thread", "Most in"]]
    for top in flame["gil_holders"]:
        thread = f"{top['tid'] or 'others'} {top['name']}"
        rows.append([output.seconds(top["seconds"]), f"{top['share']:.0%}", thread, _line(top)])
    return rows


def _task_waits(flame: core.Json) -> list[list[str]]:
    rows = [["Task time", "Share", "Awaiting", "In"]]
    for top in flame["task_waits"]:
        seconds, share = output.seconds(top["seconds"]), f"{top['share']:.0%}"
        rows.append([seconds, share, top["awaits"] or "-", _line(top)])
    return rows


def _explain_absence(flame: core.Json) -> str:
    source, hint = {
        "native": ("native_stacks", ONLY_WAITED),
        "python-gil": ("gil_stacks", ONLY_WAITED),
        "python-tasks": ("task_stacks", "no task of asyncio was seen suspended"),
    }.get(flame["kind"], ("python_stacks", ONLY_WAITED))
    reasons: dict[str, str] = flame["unavailable"]
    if source != "native_stacks":
        hint = reasons.get("python_stacks", hint)
    return reasons.get(source, hint)


def _describe_memory(flame: core.Json, name: str) -> tuple[str, list[list[str]]]:
    if not flame["memory"]:
        raise Error(f"{name}: no stack was seen to add memory")
    added = output.size(flame["memory"]["bytes"])
    return f"{name}, memory: {added} added at the peak", _top_memory(flame)


def _describe_time(flame: core.Json, name: str) -> tuple[str, list[list[str]]]:
    if not flame["samples"]:
        raise Error(f"{name}: no {flame['kind']} stacks: {_explain_absence(flame)}")
    doubts = [
        f", {flame[f'{doubt}_samples']} {doubt}"
        for doubt in ("truncated", "lost")
        if flame[f"{doubt}_samples"]
    ]
    title = f"{name}, {flame['kind']}: {flame['samples']} samples{''.join(doubts)}"
    if flame["unseen_seconds"]:
        title += f". Another {output.seconds(flame['unseen_seconds'])} of CPU time is not in them"
    tables = {"python-gil": _gil_holders, "python-tasks": _task_waits}
    return title, tables.get(flame["kind"], _top_functions)(flame)


def show(session: Session, span: CellRange | None, kind: str | None, as_text: bool) -> None:
    span = report.newest_cell(session) if span is None else session.cells.check(span)
    name = report.name_of(session.cells.within(span))
    flame = core.ask("flame", kind=kind, **session.request(span))["flame"]
    if flame is None:
        raise Error(f"{name} ran without a profile; use %perfmonitor_start --profile")
    _name_files_after_cells(flame, session)
    title, rows = (_describe_memory if kind == "memory" else _describe_time)(flame, name)
    left = len(rows[0]) - 1
    text = f"[jobvitals] {title}\n{output.text_table(rows, left=left)}"
    if as_text or not output.in_notebook():
        print(text)
        return
    from jobvitals import figure_files, flame_figure, widgets

    table = output.html_table([[*row[:-1], output.as_code(row[-1])] for row in rows], left=left)
    widgets.BundleWidget(kind="flame", content=json.dumps(flame), status=name).show(
        figure_files.as_picture(flame_figure.draw(flame, title), f"Flame graph of {name}"),
        {"text/html": f"<b>{title}</b>{table}", "text/plain": text},
    )
