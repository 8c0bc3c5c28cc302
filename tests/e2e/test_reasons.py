"""Each reason has a code, and behaviour follows the code, whatever the words are."""

import re

import jvr
import pytest
from conftest import REPOSITORY
from servers import Server

pytestmark = [pytest.mark.reading, pytest.mark.quick]

GPU, ENERGY = "gpu_utilization_ratio", "node_rapl_package_joules_total"


def write_node(shell, sentence, code):
    meta = {"host": "n1", "mode": "node", "interval_seconds": 1, "unavailable": {GPU: sentence}}
    if code:
        meta["unavailable_codes"] = {GPU: code}
    jvr.write(shell.folder / "n1.jvr", meta, [jvr.series("node_load1", 1)], [(0, [1]), (9, [1])])


def test_the_page_on_the_format_lists_exactly_the_codes():
    codes = re.findall(r'X\(\w+, "(\w+)"', (REPOSITORY / "src/base/reason.h").read_text())
    page = (REPOSITORY / "docs/recording-format.md").read_text()
    cells = re.findall(r"^\| (`.*?) \|", page.split("## Reasons")[1].split("\n## ")[0], re.M)
    assert {"other", *re.findall(r"\w+", " ".join(cells))} == set(codes)


@pytest.mark.parametrize(
    ("node", "metric", "code"),
    [("pp", GPU, "gpus_denied"), ("g", f"job_{GPU}", "no_gpu"), ("mismatch", GPU, "failed")],
)
def test_a_recording_stores_a_code_for_each_reason(shell, node, metric, code):
    shell.write("collectors.yaml", "collectors: {rapl: false}")
    env = shell.fake_gpus(node) | {"CUDA_VISIBLE_DEVICES": ""}

    def is_noted():
        return metric in shell.summary()["unavailable"]

    summary, _ = shell.record_until(is_noted, "-i", 0.1, "--config", ".", env=env)
    meta = jvr.read_meta(shell.folder / "job.jvr")
    codes = meta["unavailable_codes"]
    assert codes.keys() == meta["unavailable"].keys()
    assert (codes[metric], codes[ENERGY]) == (code, "collector_off")
    assert summary["unavailable_codes"] == codes


@pytest.mark.parametrize(
    ("sentence", "code", "cause"),
    [
        ("Zugriff verweigert", "no_permission", "no_permission"),
        ("there is no permission", "failed", "failed"),
        ("there is no permission", "of_a_later_release", "failed"),
        ("there is no permission", None, "no_permission"),
    ],
)
def test_an_empty_panel_goes_by_the_code_and_by_the_words_only_without_one(
    shell, sentence, code, cause
):
    write_node(shell, sentence, code)
    start = jvr.START_EPOCH_US // 10**6
    panel = Server(shell, "--dir", ".").get("panels/gpu_utilization", start=start, end=start + 10)
    assert (panel["empty"]["cause"], panel["empty"]["detail"]) == (cause, sentence)
