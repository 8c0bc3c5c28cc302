"""The docs describe every key that the table of figures gives a summary."""

import re

import jobs
import pytest
from conftest import REPOSITORY

pytestmark = [pytest.mark.reading, pytest.mark.quick]


def test_each_key_of_a_summary_is_described(shell):
    for host in "ab":
        jobs.write(shell.folder / host, host=host, slurm={"job_id": "7"}, gpus=1, util=0)
    summary = shell.summary("a", "b")
    page = (REPOSITORY / "docs/commands.md").read_text()
    described = set(re.findall(r"`(\w+)`", page.split("\n## summary\n")[1].split("\n## ")[0]))
    keys = {*summary, *summary["gpus"][0], *summary["levels"]["process"], *summary["findings"][0]}
    assert keys - described == set()


def test_swap_and_hugetlb_pages_have_keys_of_their_own(shell):
    for host in "ab":
        course = {"memory": 1, "swap": lambda time: 2 * (time == 30), "hugetlb": 3}
        jobs.write(shell.folder / host, host=host, slurm={"job_id": "7"}, **course)
    summary = shell.summary("a", "b")
    peaks = [summary[f"{kind}_peak_bytes"] / jobs.GIB for kind in ("memory", "swap", "hugetlb")]
    assert peaks == [2, 4, 6]
    text = shell.run("jobvitals", "summary", "a").stdout
    assert re.search(r"hugetlb pages, apart: 3\S* GiB; in swap: 2\S* GiB", text)
