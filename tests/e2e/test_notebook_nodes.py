"""A notebook's monitor records its job's other nodes, on a real Slurm."""

import json
import re

import pytest
from test_slurm import cluster, lab  # noqa: F401

pytestmark = pytest.mark.lengthy

SCRIPT = """
import json, subprocess, time
from jobvitals import other_nodes
from jumper_extension.core.service import build_perfmonitor_service
from jumper_extension.monitor.backends.slurm_multinode import SlurmMultinodeMonitor

other_nodes.CELL_WAIT_SECONDS = 100
service = build_perfmonitor_service()
service.start_monitoring(0.2, monitor=SlurmMultinodeMonitor(log_path="log.jsonl"))
with service.monitored():
    while not service.session.recordings[0].other_nodes["n2"].cells():
        time.sleep(0.1)
    step = "srun --overlap -N1 -n1 -w n2 workload burn 0.4"
    truth = sum(map(float, subprocess.check_output(step.split()).split()))
with service.monitored():
    pass
service.show_perfreport((0, 0))
service.show_perfreport((1, 1), node="n2")
service.show_perfreport(node="n9")
service.stop_monitoring()
service.export_session("all.zip")
service.import_session("all.zip")
tables = {
    node: service.export_node_perfdata(node, all_columns=True)["perfdata_df"]
    for node in (None, "n1", "n2")
}
uses = [service.session.use_by_node((cell, cell))["n2"]["cpu_seconds"] for cell in (0, 1)]
json.dump(
    {
        "truth": truth,
        "uses": uses,
        "names": service.monitor.nodes.node_names(),
        "cells": sorted(map(int, tables["n2"]["cell_index"].dropna().unique())),
        "adds_n2": bool((tables[None]["cpu_cores"] > tables["n1"]["cpu_cores"]).any()),
    },
    open("found.json", "w"),
)
"""


def test_each_node_gets_the_cells_even_from_a_kernel_in_a_step(cluster, python):  # noqa: F811
    python.shell.write("cells.py", SCRIPT)
    job = cluster.complete("srun --overlap -N1 -n1 -w n1 python cells.py", "-N2", "-n2")
    found, output = (
        json.loads((python.shell.folder / "found.json").read_text()),
        cluster.output(job),
    )
    assert "Monitoring started on 2 nodes" in output
    assert re.search(r"Node +CPU time .*\nn1 .*\nn2 +[\d.]+ m?s ", output)
    assert "Cell 1, slurm level on n2" in output
    assert 'the node "n9" was not recorded; use n1, n2' in output
    assert found["names"] == ["n1", "n2"] and 0 in found["cells"]
    assert found["uses"][0] >= found["truth"] > found["uses"][1]
    assert found["adds_n2"]
