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
