"""`jobvitals doctor`."""

import json
import re

import pytest
from conftest import REPOSITORY

pytestmark = pytest.mark.quick


def examine(shell, *flags, **options):
    sources = json.loads(shell.run("jobvitals", "doctor", "--json", *flags, **options).stdout)
    return {source["name"]: source for source in sources["sources"]}


def test_every_source_is_listed_and_each_failure_has_its_reason(shell):
    sources = examine(shell)
    names = re.findall(r"^  (\w+):", (REPOSITORY / "config/collectors.yaml").read_text(), re.M)
    assert set(sources) == {*names, "job", "native_stacks", "python_stacks", "gnuplot"}
    assert (sources["cpu"]["works"], sources["job_counters"]["works"]) == ("yes", "no")
    assert (sources["cpu"]["in_jobs"], sources["vmstat"]["in_jobs"]) == (True, False)
    assert all(bool(s["problems"]) == (s["works"] != "yes") for s in sources.values())
    text = shell.run("jobvitals", "doctor").stdout
    assert all(re.search(rf"^{name} +{s['works']} ", text, re.M) for name, s in sources.items())


def test_a_gpu_that_works_in_part_says_which_part_and_what_to_change(shell):
    nvidia = examine(shell, env=shell.fake_gpus("gd"))["nvidia"]
    assert (nvidia["works"], len(nvidia["found"])) == ("partly", 2)
    (problem,) = nvidia["problems"]
    assert "gpu_sm_activity_ratio" in problem["metrics"]
    assert problem["reason"].startswith("GPU 1: ")
    assert "NVreg_RestrictProfilingToAdminUsers" in problem["remedy"]


def test_energy_that_only_root_may_read_names_the_file_to_open(shell):
    zone = "root/sys/class/powercap/intel-rapl:0"
    shell.write(f"{zone}/name", "package-0\n")
    counter = shell.write(f"{zone}/energy_uj", "5\n")
    assert examine(shell, "--root", "root")["rapl"]["works"] == "yes"
    counter.chmod(0)
    (problem,) = examine(shell, "--root", "root")["rapl"]["problems"]
    assert "energy_uj" in problem["remedy"]


def test_each_gpu_says_whether_it_is_the_jobs_and_whether_it_answers(shell):
    found = examine(shell, env=shell.fake_gpus("glg") | {"CUDA_VISIBLE_DEVICES": "2"})["nvidia"]
    marks = [("not this job's" in gpu, "LOST" in gpu) for gpu in found["found"]]
    assert marks == [(True, False), (True, True), (False, False)]
    assert examine(shell, env=shell.fake_gpus("l"))["nvidia"]["works"] == "no"
