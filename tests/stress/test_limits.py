"""Inputs at a limit of the docs are taken, and those past it are refused with the limit's value."""

import zlib

import jvr
import pytest
from servers import Server

# Work that grows with the square of an input runs into these.
BOUNDED = ("prlimit", "--cpu=30", f"--as={4 * 2**30}")


def many(template, count, between=", "):
    return between.join(template.replace("N", str(number)) for number in range(count))


def plot(fields):
    return f"subsets: {{mine: {{a: {{{fields}}}}}}}"


def score(fields):
    return plot(f"type: score, metric: up, {fields}")


def own(fields):
    return f"collectors: {{a: {{file: none, {fields}}}}}"


LOADERS = {"plots": ("plot", "--list"), "panels": ("library",), "collectors": ("metrics",)}
ONE_COLUMN = "aN: {type: single_series, column: memory}"
YAML_LIMITS = {
    "bytes": ("plots", 2**20, lambda n: "#" * n),
    "depth": ("plots", 32, lambda n: f"x: &x {'[' * (n - 1)}{']' * (n - 1)}"),
    "anchors": ("plots", 1000, lambda n: f"x: [{many('&aN 1', n)}]"),
    "lines": (
        "plots",
        16,
        lambda n: plot(f"type: composite_series, series: [{many('{column: cN}', n)}]"),
    ),
    "collectors": ("collectors", 64, lambda n: f"collectors: {{{many('aN: {file: none}', n)}}}"),
    "columns": ("collectors", 256, lambda n: own(f"columns: [{many('cN', n)}]")),
    "metrics": ("collectors", 256, lambda n: own(f"metrics: [{many('mN', n)}]")),
    "name": ("collectors", 64, lambda n: own(f"column: {'c' * n}")),
    "interval": ("collectors", 86400, lambda n: own(f"interval: {n}")),
    "classes": (
        "collectors",
        64,
        lambda n: f"collectors: {{{many('aN: {_target_: m.C, handler: {_target_: m.H}}', n)}}}",
    ),
    "series": (
        "panels",
        16,
        lambda n: plot(f"type: composite_series, series: [{many('{label: lN, metric: up}', n)}]"),
    ),
    "where": ("panels", 16, lambda n: score(f"where: {{{many('lN: a', n)}}}")),
    "values": ("panels", 64, lambda n: score(f"where: {{a: [{many('N', n)}]}}")),
    "description": ("panels", 2000, lambda n: score(f"description: {'x' * n}")),
    "key": ("panels", 64, lambda n: f"subsets: {{a: {{{'k' * n}: {{type: score, metric: up}}}}}}"),
}


def load(shell, name, content, status):
    shell.write(f"config/{name}.yaml", content)
    return shell.run(*BOUNDED, "jobvitals", *LOADERS[name], "--config", "config", status=status)


@pytest.mark.parametrize("limit", YAML_LIMITS)
def test_a_limit_of_the_yaml_files(shell, limit):
    name, most, make = YAML_LIMITS[limit]
    load(shell, name, make(most), status=0)
    said = load(shell, name, make(most + 1), status=1).stderr
    assert f"{name}.yaml" in said
    assert str(most) in said


@pytest.mark.parametrize(
    ("name", "panel"), [("plots", ONE_COLUMN), ("panels", "aN: {type: score, metric: up}")]
)
@pytest.mark.parametrize(("count", "cause"), [(2001, "2000 panels"), (10001, "10000 entries")])
def test_too_many_panels(shell, name, panel, count, cause):
    assert cause in load(shell, name, f"subsets: {{a: {{{many(panel, count)}}}}}", status=1).stderr


def test_too_many_panels_for_a_picture(shell):
    jvr.write_job(shell.folder / "job.jvr")
    shell.write("plots.yaml", f"subsets: {{mine: {{{many(ONE_COLUMN, 65)}}}}}")
    words = ("plot", "--config", ".", "--metrics", "mine", "-o", "job.svg", "job.jvr")
    assert "at most 64 panels" in shell.run("jobvitals", *words, status=1).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("run -i 86401 true", "86400"),
        ("run -i 0.009 true", "0.01"),
        ("run --profile-rate 10001 true", "10000"),
        ("run --profile-stack 65537 true", "65536"),
        ("agent --dir store --max-size 1023K", "1 MiB"),
        ("serve --dir . --timeout 3601", "3600"),
        ("push --clickhouse http://127.0.0.1:1 --retention 10001 job.jvr", "10000"),
        (f"mark {'x' * 201}", "200"),
    ],
)
def test_a_limit_of_an_option(shell, words, cause):
    assert cause in shell.run("jobvitals", *words.split(), status=2).stderr


def test_the_limits_of_a_query(shell):
    server = Server(shell, "--dir", ".")
    for route, arguments, cause in [
        ("fleet", {"start": 0, "end": 3660 * 86400 + 1}, "3660"),
        ("panels/cpu_utilization", {"start": 0, "end": 10001, "step": 1}, "10000"),
        ("panels/cpu_utilization", {"limit": 100001}, "100000"),
        ("jobs", {"limit": 10001}, "10000"),
    ]:
        assert cause in server.get(route, status=400, **arguments)["error"]
    server.get("panels/cpu_utilization", start=0, end=10000, step=1)
    server.stop()


def series_record(first, plain):
    packed = jvr.unsigned(first) + jvr.unsigned(len(plain)) + zlib.compress(plain)
    return jvr.record(jvr.SERIES, packed)


PAST_THE_FORMAT = {
    "payload": lambda: jvr.record(99, bytes(4 * 2**20 + 1)),
    "definitions": lambda: series_record(9, jvr.series("x" * 4 * 2**20)),
    "id": lambda: series_record(2**18, jvr.series("a")),
    "labels": lambda: series_record(9, jvr.series("a", **{f"l{n}": 1 for n in range(17)})),
}


@pytest.mark.parametrize("limit", PAST_THE_FORMAT)
def test_a_record_past_a_limit_of_the_format_is_damage_and_costs_no_sample(shell, limit):
    jvr.write_job(shell.folder / "job.jvr", extra=PAST_THE_FORMAT[limit]())
    summary = shell.summary()
    assert summary["samples"] == 11
    assert "damaged bytes were skipped" in summary["missing"][0]


def crowd(path, name, label, count, meta=None, **labels):
    """As many series of one metric as a file can hold, or nearly."""
    meta = {"interval_seconds": 1, "host": "n1", "levels": {"process": {"cpu_limit": 2}}} | (
        meta or {}
    )
    definitions = [jvr.series(name, **{label: n}, **labels) for n in range(count)]
    starts = range(1000, count, 1000)
    extra = b"".join(series_record(n, b"".join(definitions[n : n + 1000])) for n in starts)
    jvr.write(path, meta, definitions[:1000], ((t, [t] * count) for t in range(3)), extra)


def gpus(count):
    cards = [{"index": n, "uuid": str(n), "name": "A", "job_position": n} for n in range(count)]
    return {"gpus": cards}


def cells(count):
    edges = ('{"index":N,"start_us":N1}', '{"index":N,"end_us":N5}')
    texts = (edge.replace("N", str(n)) for n in range(1, count) for edge in edges)
    return b"".join(jvr.record(7, text.encode()) for text in texts)


PROCESS = {"level": "process"}
LARGEST = {
    "cores": lambda path: crowd(path, "job_core_seconds_total", "cpu", 8192, **PROCESS),
    "node": lambda path: crowd(path, "node_cpu_seconds_total", "cpu", 8192, mode="user"),
    "disks": lambda path: crowd(path, "node_disk_read_bytes_total", "device", 2**18),
    "commands": lambda path: crowd(
        path, "job_command_cpu_seconds_total", "command", 50000, **PROCESS
    ),
    "gpus": lambda path: crowd(path, "gpu_utilization_ratio", "uuid", 256, gpus(256)),
    "columns": lambda path: crowd(
        path, "jobvitals_column", "column", 10000, collector="a", **PROCESS
    ),
    "devices": lambda path: crowd(path, "custom_a", "device", 64000, collector="a", column="a_"),
    "marks": lambda path: jvr.write_job(
        path, extra=b"".join(jvr.mark(n / 2000, n) for n in range(20000))
    ),
    "cells": lambda path: jvr.write_job(path, extra=cells(100000)),
    "stacks": lambda path: jvr.write_profile(
        path, *jvr.stacks([(1, 1, ["a", *map(str, range(50000))])])
    ),
}


@pytest.mark.parametrize("kind", LARGEST)
@pytest.mark.parametrize("command", ["summary", "export", "report -o job.html", "watch --once"])
def test_the_largest_recordings_are_read_in_bounded_time_and_memory(shell, kind, command):
    LARGEST[kind](shell.folder / "job.jvr")
    result = shell.run(*BOUNDED, "jobvitals", *command.split(), "job.jvr")
    # A line's name and fewest points are never left out.
    most_bytes = 10_000_000 if kind == "devices" else 5_000_000
    assert result.stdout or (shell.folder / "job.html").stat().st_size < most_bytes
