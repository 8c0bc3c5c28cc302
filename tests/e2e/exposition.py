"""Reads Prometheus text."""

import re

LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def parse(text):
    """Each series, as its name and its sorted labels, with its value."""
    series = {}
    for line in text.split("\n"):
        if line and not line.startswith("#"):
            head, _, value = line.rpartition(" ")
            name, _, labels = head.partition("{")
            key = (name, tuple(sorted(pair for pair in LABEL.findall(labels) if pair[1])))
            assert key not in series
            series[key] = float(value)
    return series


def values(series, metric, **labels):
    return [
        value
        for (name, own), value in series.items()
        if name == metric and labels.items() <= dict(own).items()
    ]
