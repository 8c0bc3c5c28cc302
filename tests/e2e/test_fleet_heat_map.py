"""A large fleet's heat map has the form that its data calls for, whatever its hosts list."""

import pytest
from conftest import READING_BUILD
from store_world import START
from stores import Recording, Series, Store

pytestmark = pytest.mark.reading

MANY = 1025


@pytest.mark.parametrize(
    "metric, measured, by",
    [
        ("gpu_utilization_ratio", MANY, "host"),
        ("gpu_utilization_ratio", 2, "gpu"),
        # As in MIG mode, of which the list says nothing.
        ("gpu_sm_activity_ratio", MANY, "host"),
    ],
)
def test_a_host_that_lists_many_gpus(tmp_path, metric, measured, by):
    listed = {"gpus": [{"index": n, "uuid": f"GPU-{n}"} for n in range(MANY)]}
    series = [Series(metric, lambda _: 25, {"gpu": str(n)}, 0.01) for n in range(measured)]
    Recording("n1", series, [START, START + 1], agent={}, meta=listed).write(tmp_path / "n1.jvr")
    with Store(READING_BUILD / "tests/ask_store", tmp_path) as store:
        fleet = store.ask("fleet", {"from": START, "to": START + 60})
    assert (fleet["hosts"][0]["gpus"], fleet["heat_map"]["by"]) == (MANY, by)
    rows = fleet["heat_map"]["rows"]
    assert [row["values"] for row in rows] == [[25]] * (measured if by == "gpu" else 1)
