"""Made-up recordings, a way to ask the stores, and what docs/stores.md says that they answer."""

import json
import math
import os
import re
import struct
import subprocess
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import jvr

CLOCK = "jobvitals_reading_time_seconds"


@dataclass
class Series:
    """`value` gives the stored integer at a wall-clock time, or None."""

    name: str
    value: Any
    labels: dict = field(default_factory=dict)
    scale: float = 1
    stacked: bool = False
    clock: int | None = None
    is_counter: bool = False

    def __post_init__(self):
        self.is_counter |= self.name.endswith("_total")

    def definition(self):
        flags = bytes([self.is_counter, self.stacked + 2 * (self.clock is not None)])
        labels = "".join(f"{name}\0{value}\0" for name, value in self.labels.items()).encode()
        head = f"{self.name}\0\0".encode() + flags + struct.pack("<d", self.scale)
        clock = b"" if self.clock is None else jvr.unsigned(self.clock)
        return head + jvr.unsigned(len(self.labels)) + labels + clock


def difference(elapsed_us, values, state):
    """Brings `state`, pairs of an integer and its presence, up to `values`."""
    state += [(0, False)] * (len(values) - len(state))
    now = [(old[0], False) if new is None else (new, True) for new, old in zip(values, state)]  # noqa: B905
    steps = [new[0] - old[0] for new, old in zip(now, state, strict=True)]
    toggles = [new[1] != old[1] for new, old in zip(now, state, strict=True)]
    state[:] = now
    head = jvr.unsigned(elapsed_us) + jvr.unsigned(2 * len(values) + any(toggles))
    bitmaps = (jvr.bitmap(toggles) if any(toggles) else b"") + jvr.bitmap([s != 0 for s in steps])
    return head + bitmaps + b"".join(jvr.signed(step) for step in steps if step)


@dataclass
class Recording:
    """Times are by the wall clock. `stacks` are (time, source, samples, job or None, frames)."""

    host: str
    series: list
    times: list
    interval: float = 1
    job: str = ""
    instance: int = 0
    agent: dict | None = None
    start: float | None = None
    meta: dict = field(default_factory=dict)
    end: dict | None = field(default_factory=dict)
    stacks: list = field(default_factory=list)

    def __post_init__(self):
        self.start = self.times[0] if self.start is None else self.start
        self.rows = [[series.value(time) for series in self.series] for time in self.times]
        self.is_node_wide = self.agent is not None
        self.points = dict(enumerate(map(self.points_of, range(len(self.series)))))

    def description(self):
        meta = {"host": self.host, "interval_seconds": self.interval, "mode": "node"}
        if self.job:
            about = {"id": self.job, "user": "ada", "name": "solver", "instance": self.instance}
            meta |= {"mode": "run", "job": about}
        if self.agent is not None:
            meta["agent"] = self.agent
        if self.stacks:
            meta["profile"] = {"frequency_hz": 100, "node_wide": self.is_node_wide}
        plain = b"".join(series.definition() for series in self.series)
        definitions = jvr.unsigned(0) + jvr.unsigned(len(plain)) + zlib.compress(plain)
        described = jvr.record(jvr.META, json.dumps(meta | self.meta).encode())
        return described + jvr.record(jvr.SERIES, definitions)

    def parts(self):
        """The file's bytes: a part for each sample, and one for its close."""
        state, before_us = [], 0
        epoch = jvr.signed(round(self.start * 1e6))
        for index, (time, values) in enumerate(zip(self.times, self.rows, strict=True)):
            now_us = round((time - self.start) * 1e6)
            part = b"" if index else jvr.HEADER + self.description()
            if index:
                payload = difference(now_us - before_us, values, state)
                part += jvr.record(jvr.SAMPLE, bytes([index & 0xFF]) + payload)
            is_closing = index == len(self.times) - 1 and self.end is not None
            if index % 64 == 0 or is_closing:
                payload = difference(now_us, values, state := [])
                part += jvr.record(jvr.KEY_FRAME, jvr.unsigned(index) + epoch + payload)
            before_us = now_us
            yield part
        closing = self.description() + jvr.record(jvr.END, json.dumps(self.end).encode())
        yield self.stack_records() + (b"" if self.end is None else closing)

    def stack_records(self):
        records = []
        for source in {stack[1] for stack in self.stacks}:
            samples = [
                (time - self.start, count, [(frames[0], job) if job else frames[0], *frames[1:]])
                for time, of, count, job, frames in self.stacks
                if of == source
            ]
            records += jvr.stacks(samples, source)
        return b"".join(records)

    def write(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"".join(self.parts()))
        return path

    def points_of(self, place):
        """(second, value times duration, duration) for each sample that gives something."""
        series, points, baseline = self.series[place], [], None
        for index, (time, row) in enumerate(zip(self.times, self.rows, strict=True)):
            value = row[place]
            if series.is_counter:
                has_clock = series.clock is not None
                at = row[series.clock] * self.series[series.clock].scale if has_clock else time
                if value is not None and baseline and value >= baseline[0] and at > baseline[1]:
                    points.append((time, (value - baseline[0]) * series.scale, at - baseline[1]))
                baseline = (value, at) if value is not None else baseline if has_clock else None
            elif value is not None and (index or not (self.agent or {}).get("continues")):
                elapsed = time - self.times[index - 1] if index else math.inf
                duration = self.interval if elapsed > 1.5 * self.interval + 1 else elapsed
                points.append((time, value * series.scale * duration, duration))
        return [(math.floor(time), *rest) for time, *rest in points]


def slots_of(recordings, selection, measure, scope, is_summed):
    """{(keys, series): {slot: {recording: [amount, seconds]}}}"""
    by, step = measure.get("by", []), scope.get("step", 0)
    keeps_stacked = not is_summed or measure.get("keeps_stacked") or set(by) - {"host", "job_id"}
    length = step if step % 60 else 60
    found = defaultdict(lambda: defaultdict(lambda: defaultdict(lambda: [0, 0])))
    for recording in recordings:
        if recording.host not in scope.get("hosts", [recording.host]):
            continue
        if recording.job != scope.get("job", recording.job):
            continue
        writer = (recording.job, id(recording) if recording.agent is None else 0)
        for place, series in enumerate(recording.series):
            if series.name + ":rate" * series.is_counter != selection["metric"]:
                continue
            own = {"exported_" * (k in ("job_id", "run")) + k: v for k, v in series.labels.items()}
            labels = defaultdict(str, own | {"host": recording.host, "job_id": recording.job})
            filters = selection.get("where", [])
            if any(
                (labels[f["label"]] in f["values"]) == f.get("excludes", False) for f in filters
            ):
                continue
            if labels["gpu"] not in ["", *scope.get("gpus", [labels["gpu"]])]:
                continue
            if series.name == CLOCK or (series.stacked and not keeps_stacked):
                continue
            is_own = series.name.startswith("job_") or labels["level"] not in ("", "system")
            job = recording.job if is_own or "job_id" in by else ""
            key = tuple(labels[name] for name in by), (recording.host, job, *sorted(own.items()))
            for second, amount, seconds in recording.points[place]:
                if scope["from"] <= second < scope["to"]:
                    cell = found[key][second // length * length, length][writer]
                    cell[:] = cell[0] + amount, cell[1] + seconds
    return found


def counted_slots(recordings, selection, measure, scope, is_summed):
    """{(keys, series): {the slot's start: (amount, seconds)}}, with overlaps counted once."""
    found = defaultdict(dict)
    for key, slots in slots_of(recordings, selection, measure, scope, is_summed).items():
        for (start, length), writers in slots.items():
            cells = [writers["", 0]] if ("", 0) in writers else list(writers.values())
            amount, seconds = map(sum, zip(*cells, strict=True))
            within = min(start + length, scope["to"]) - max(start, scope["from"])
            counted = min(seconds, within) if len(cells) > 1 else seconds
            found[key][start] = amount / seconds * counted, counted
    return found


def by_board(all_slots):
    """The same, with a board in place of its own series and those of its instances."""
    cells, found = defaultdict(lambda: ([], [])), defaultdict(dict)
    for (keys, (host, _, *labels)), slots in all_slots.items():
        own = defaultdict(str, labels)
        for start, cell in slots.items():
            cells[keys, (host, own["gpu"]), start][own["uuid"].startswith("MIG-")].append(cell)
    for (keys, board, start), (whole, parts) in cells.items():
        amount, seconds = map(sum, zip(*(whole or parts), strict=True))
        counted = seconds if whole else max(part_seconds for _, part_seconds in parts)
        found[keys, board][start] = amount / seconds * counted, counted
    return found


def means_of(recordings, selections, measure, scope, is_summed):
    """{(keys, the step's start): [(weighted mean, seconds) for each series]}"""
    means, step = defaultdict(list), scope.get("step", 0)
    counts_boards = measure.get("across") == "mean" and not measure.get("divisors")
    counts_boards &= "uuid" not in measure.get("by", [])
    counts_boards &= all(re.match("gpu_(?!process_)", each["metric"]) for each in selections)
    for selection in selections:
        all_slots = counted_slots(recordings, selection, measure, scope, is_summed)
        for (keys, _), slots in (by_board(all_slots) if counts_boards else all_slots).items():
            steps = defaultdict(lambda: [0, 0])
            for start, (amount, seconds) in slots.items():
                sums = steps[start // step * step if step else scope["from"]]
                sums[:] = sums[0] + amount, sums[1] + seconds
            for start, (amount, seconds) in steps.items():
                means[keys, start].append((amount / seconds * selection.get("weight", 1), seconds))
    return means


def expect(recordings, measure, scope):
    """{(keys, the step's start, "value" or "covered"): number}"""
    across = measure.get("across", "sum")
    divisors = means_of(recordings, measure.get("divisors", []), measure, scope, True)
    out = {}
    for key, terms in means_of(
        recordings, measure["terms"], measure, scope, across == "sum"
    ).items():
        covered = sum(seconds for _, seconds in terms)
        if across == "mean":
            value = sum(mean * seconds for mean, seconds in terms) / covered
        else:
            value = {"sum": sum, "least": min, "most": max}[across](mean for mean, _ in terms)
        divisor = sum(mean for mean, _ in divisors[key]) if measure.get("divisors") else 1
        if divisor:
            out[(*key, "value")] = value / divisor * measure.get("scale", 1) + measure.get(
                "offset", 0
            )
            out[(*key, "covered")] = covered
    return out


# By source: the key of its samples in a flame's model, and the kind that shows them.
STACK_KINDS = {
    0: ("native", "native"),
    1: ("running", "python-cpu"),
    2: ("mixed", "mixed"),
    4: ("gil", "python-gil"),
    5: ("tasks", "python-tasks"),
}


class Store:
    """tests/support/ask_store.c on a folder, or on an URL and a database."""

    def __init__(self, program, *words):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        env = os.environ | {"XDG_CACHE_HOME": os.devnull}  # so it keeps no index
        self.process = subprocess.Popen([program, *words], text=True, env=env, **pipes)

    def send(self, request):
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def ask(self, what, scope=None, **more):
        return self.send({"ask": what} | (scope or {}) | more)

    def measure(self, measure, scope):
        return flatten(self.ask("measure", scope, measure=measure), scope)

    def stacks(self, scope):
        """{(kind, frames): seconds}"""
        model, out = self.ask("flame", scope), defaultdict(float)
        if model is None:
            return {}
        paths = [()]
        for parent, function, _ in model["nodes"][1:]:
            paths.append((*paths[parent], model["strings"][model["functions"][function][0]]))
        for kind, shown in STACK_KINDS.values():
            counts = model["slices"][0].get(kind, [])
            for node, samples in zip(counts[::2], counts[1::2], strict=True):
                out[kind, paths[node]] += samples * model["kinds"][shown]["sample_seconds"]
        # The kind "mixed" repeats the stacks of the commands that have none of their own.
        return {
            (kind, path): seconds
            for (kind, path), seconds in out.items()
            if kind != "mixed" or ("native", path) not in out
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=120)
        assert self.process.returncode == 0


def flatten(answer, scope):
    """A measure's answer in the shape that `expect` gives."""
    assert "error" not in answer, answer["error"]
    out = {}
    for line in answer["lines"]:
        assert any(value is not None for value in line["values"])
        for place, (value, covered) in enumerate(zip(line["values"], line["covered"], strict=True)):
            key = tuple(line["keys"]), answer["first"] + place * scope.get("step", 0)
            if value is not None or covered:
                out |= {(*key, "value"): value, (*key, "covered"): covered}
    return out
