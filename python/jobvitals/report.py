"""Reports on cells, the table of all cells, and the hardware."""

from __future__ import annotations

import html
import time

from jobvitals import diagnosis, output
from jobvitals.cells import Cell, CellRange
from jobvitals.core import Json
from jobvitals.messages import Error
from jobvitals.nodes import NodeInfo
from jobvitals.session import Session

METRIC_NAMES = {
    "cpu_util_avg": "CPU Util (%, across CPUs)",
    "cpu_cores": "CPU cores in use",
    "memory": "Memory (GiB)",
    "gpu_util_avg": "GPU Util (%, across GPUs)",
    "gpu_mem_avg": "GPU Memory (GiB)",
}
TAG_STYLE = "background:#0b66b3;color:#fff;border-radius:4px;padding:1px 7px;margin-left:8px"
CARD_STYLE = "border-left:3px solid #0b66b3;padding:2px 12px;margin:4px 0"
HEADLINE_LETTERS = 60


def newest_cell(session: Session) -> CellRange:
    """JUmPER's own data can tell only of cells that lasted an interval."""
    shortest = session.interval if session.tables else 0
    times = session.times
    recorded = [
        cell
        for cell in session.cells
        if cell.end_time > times["start_time"] and cell.start_time < times["stop_time"]
    ]
    if not recorded:
        raise Error("no cell has finished under the monitor yet")
    cell = max(recorded, key=lambda cell: (cell.has_code, cell.duration >= shortest, cell.index))
    return cell.index, cell.index


def name_of(cells: list[Cell]) -> str:
    first, last = cells[0].index, cells[-1].index
    if len(cells) == 1:
        return cells[0].name
    return f"Cells {first} to {last} ({len(cells)} cells)"


def _totals(use: Json, duration: float) -> list[tuple[str, str]]:
    totals = [
        ("Duration", output.seconds(duration)),
        ("CPU time", output.seconds(use["cpu_seconds"])),
        ("Peak memory", output.size(use["memory_peak_bytes"])),
        ("Disk read", output.size(use["io_read_bytes"])),
        ("Disk written", output.size(use["io_write_bytes"])),
    ]
    return [total for total in totals if total[1] != output.ABSENT]


def _means(use: Json) -> list[list[str]]:
    means = {mean["column"]: mean for mean in use["means"]}
    rows = [
        [name, *(output.amount(means[column][key]) for key in ("mean", "least", "most", "limit"))]
        for column, name in METRIC_NAMES.items()
        if column in means
    ]
    return [["Metric", "AVG", "MIN", "MAX", "LIMIT"], *rows]


def _by_node(uses: dict[str, Json]) -> list[list[str]]:
    rows = [["Node", "CPU time", "Peak memory", "Disk read", "Disk written", "GPU Util (%)"]]
    for name, use in uses.items():
        load = next(
            (mean["mean"] for mean in use["means"] if mean["column"] == "gpu_util_avg"), None
        )
        sizes = (use[key] for key in ("memory_peak_bytes", "io_read_bytes", "io_write_bytes"))
        rows.append(
            [
                name,
                output.seconds(use["cpu_seconds"]),
                *map(output.size, sizes),
                output.amount(load),
            ]
        )
    has_gpus = any(row[-1] != output.ABSENT for row in rows[1:])
    return [row if has_gpus else row[:-1] for row in rows] if uses else []


def _notes(session: Session, cells: list[Cell], use: Json, duration: float) -> list[str]:
    notes = [f"Cell {cell.index} raised an exception." for cell in cells if cell.has_failed][:3]
    if use["peak_may_be_low"]:
        notes.append("The peak is a lower bound: forks may have copied pages between measurements.")
    if cells[-1].is_unfinished:
        notes.append(f"Cell {cells[-1].index} never finished, so its figures are lower bounds.")
    elif not session.tables and use["recorded_seconds"] < 0.95 * duration - 0.05:
        notes.append(f"The monitor ran for only {output.seconds(use['recorded_seconds'])} of this.")
    return notes


def show_report(session: Session, span: CellRange | None, level: str, as_text: bool) -> None:
    span = newest_cell(session) if span is None else session.cells.check(span)
    cells = session.cells.within(span)
    use = session.use(span, level, judges=True)
    if not use["means"]:
        session.check_level(level)
        cause = "no sample fell in that time" if session.tables else "the monitor was not running"
        if cells[0].is_unfinished:
            cause = "the recording ends at its start"
        raise Error(f"{name_of(cells)}: {cause}")
    duration = sum(cell.duration for cell in cells)
    title = f"{name_of(cells)}, {level} level" + (
        f" on {session.node_name}" if session.node_name else ""
    )
    nodes = _by_node(session.use_by_node(span))
    tags = [tag["tag"].upper() for tag in use["tags"]]
    totals, means = _totals(use, duration), _means(use)
    notes = _notes(session, cells, use, duration)
    names_cells = len(cells) > 1
    lines = [
        "  ".join([f"[jobvitals] Performance report: {title}", *tags]),
        ", ".join(f"{name} {value}" for name, value in totals),
        *diagnosis.as_text(use, names_cells),
        output.text_table(means, left=0),
        *([output.text_table(nodes, left=0)] if nodes else []),
        *notes,
    ]
    if as_text:
        print("\n".join(lines))
        return
    badges = "".join(f' <small style="{TAG_STYLE}">{tag}</small>' for tag in tags)
    figures = " &emsp;".join(
        f'<span style="white-space:nowrap">{name} <b>{value}</b></span>' for name, value in totals
    )
    escaped = [list(map(html.escape, row)) for row in nodes]
    by_node = output.html_table(escaped, left=0) if nodes else ""
    page = (
        f'<div class="jobvitals-report" style="{CARD_STYLE}">'
        f"<div><b>Performance report:</b> {html.escape(title)}{badges}</div><div>{figures}</div>"
        f"{diagnosis.as_html(use, names_cells)}"
        f"{output.html_table(means, left=0)}{by_node}{' '.join(notes)}</div>"
    )
    output.show({"text/plain": "\n".join(lines), "text/html": page})


def show_history(session: Session) -> None:
    if not session.cells:
        raise Error("no cell has finished yet")
    figures = session.figures_by_cell()
    heading = [
        "Cell",
        "In",
        "Duration",
        "Start",
        "End",
        "CPU time",
        "Peak memory",
        "Read",
        "Written",
    ]
    plain, marked_up = [[*heading, "Code"]], [[*heading, "Code"]]
    for cell in session.cells:
        used, start = figures[cell.index], cell.wallclock_start_time
        row = [
            str(cell.index),
            output.ABSENT if cell.prompt is None else f"[{cell.prompt}]",
            output.seconds(cell.duration),
            time.strftime("%H:%M:%S", time.localtime(start)),
            "never"
            if cell.is_unfinished
            else time.strftime("%H:%M:%S", time.localtime(start + cell.duration)),
            output.seconds(used.get("cpu_seconds")),
            "≥ " * used.get("peak_may_be_low", False) + output.size(used.get("memory_peak_bytes")),
            output.size(used.get("io_read_bytes")),
            output.size(used.get("io_write_bytes")),
        ]
        plain.append([*row, cell.headline[:HEADLINE_LETTERS]])
        marked_up.append([*row, output.as_code(cell.source)])
    code = len(heading)
    output.show(
        {
            "text/plain": output.text_table(plain, code),
            "text/html": output.html_table(marked_up, code),
        }
    )


def show_resources(node: NodeInfo) -> None:
    memory, allowed = node.memory_limits.get("system"), node.memory_limits.get("process")
    lines = [
        f"  CPUs: {node.num_cpus} of the node's {node.num_system_cpus}",
        f"    CPU affinity: {node.cpu_handles}",
        f"  Memory: {output.amount(memory)} GiB",
        *([f"    Limit: {output.amount(allowed)} GiB"] if allowed and allowed != memory else []),
        f"  GPUs: {node.num_gpus}",
        *([f"    {node.gpu_name}, {output.amount(node.gpu_memory)} GiB"] if node.num_gpus else []),
    ]
    print(output.printable("\n".join(["[jobvitals] Resources", *lines])))
