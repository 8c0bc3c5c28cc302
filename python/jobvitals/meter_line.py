"""A reading of src/cli/notebook/meter.c as one line, in text and in HTML."""

from __future__ import annotations

from typing import Any

from jobvitals.output import size

ACTIVITIES = {
    "computing": "computing",
    "system": "in system calls",
    "spinning": "spinning in a wait",
    "storage": "waiting for storage",
    "paging": "waiting for pages of memory",
    "network": "waiting for the network",
    "locks": "waiting for locks",
    "gil": "other threads wait for the GIL",
    "core_taken": "waiting for a core",
    "gpu": "waiting for the GPU",
    "no_work": "sleeping",
    "unknown": "waiting",
}
CALM_COLOR = "#0b66b3"
ALARM_COLOR = "#c62f2f"
LINE_STYLE = "padding:2px 12px;font-variant-numeric:tabular-nums;border-left:3px solid"
BAR_STYLE = "display:inline-block;width:56px;height:9px;margin:0 6px 0 0;background:#8884"
WARNING_STYLE = f"background:{ALARM_COLOR};color:#fff;border-radius:4px;padding:1px 7px"

Reading = dict[str, Any]


def _clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def _roughly(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.0f} h"


def _warning(name: str, memory: Reading) -> str | None:
    if memory["seconds_left"] is not None:
        return f"{name} will be full in about {_roughly(memory['seconds_left'])}"
    return f"{name} is nearly full" if memory.get("is_nearly_full") else None


def _use(memory: Reading) -> str:
    free = memory.get("free_bytes")
    told = f"{size(memory['used_bytes'])} of {size(memory['limit_bytes'])}"
    return told if free is None else f"{told} ({size(free)} free)"


def _bar(memory: Reading, is_alarming: bool) -> str:
    color = ALARM_COLOR if is_alarming else CALM_COLOR
    filled = f"display:block;height:9px;width:{min(memory['used_ratio'], 1):.1%};background:{color}"
    return f'<span style="{BAR_STYLE}"><span style="{filled}"></span></span>'


def present(reading: Reading) -> dict[str, str]:
    ram, gpu = reading["memory"], reading["gpu"]
    warnings = [_warning("Memory", ram)]
    # Each has a bar or none, and its words.
    parts = [("", _clock(reading["seconds"])), (_bar(ram, any(warnings)), f"Memory {_use(ram)}")]
    if reading["cores"] is not None:
        parts.append(("", f"Cores {reading['cores']:.1f} of {reading['cores_limit']:g}"))
    if gpu and gpu["load"] is not None:
        parts.append(("", f"{'GPUs' if gpu['count'] > 1 else 'GPU'} {gpu['load']:.0%}"))
    if gpu and gpu["used_bytes"] is not None:
        name = f"GPU {gpu['index']} memory" if gpu["count"] > 1 else "GPU memory"
        warnings.append(_warning(name, gpu))
        parts.append((_bar(gpu, bool(warnings[-1])), f"{name} {_use(gpu)}"))
    if reading["activity"]:
        parts.append(("", ACTIVITIES[reading["activity"]]))
    raised = list(filter(None, warnings))
    text = " | ".join([*(words for _, words in parts), *(f"! {warning}" for warning in raised)])
    marked_up = [bar + words for bar, words in parts]
    marked_up += [f'<b style="{WARNING_STYLE}">{warning}</b>' for warning in raised]
    line = " &emsp;".join(f'<span style="white-space:nowrap">{part}</span>' for part in marked_up)
    style = f"{LINE_STYLE} {ALARM_COLOR if raised else CALM_COLOR}"
    return {
        "text/plain": f"[jobvitals] {text}",
        "text/html": f'<div class="jobvitals-meter" style="{style}">{line}</div>',
    }
