"""The wheel of `make dist` on glibc 2.28, and an installation from a git URL on this machine."""

import json
import os
import shutil
import subprocess

from conftest import ARCH, AS_USER, DIST, REPOSITORY
from ink import has_title

JOB = """
import jobvitals, time
with jobvitals.monitor(output="job.jvr", profile=True):
    while time.process_time() < 1: sum(range(10**4))
"""


def test_the_wheel_needs_nothing_but_python(bare_node):
    node = bare_node
    shutil.copy(next(DIST.glob(f"jobvitals-*manylinux_2_28_{ARCH}.whl")), node.home)
    node.run("python -m venv 'my env'; my*/bin/python -m pip install --no-deps --no-index *.whl")
    node.run(f"my*/bin/python -c '{JOB}'; my*/bin/jobvitals report -o job.html job.jvr")
    summary = node.summary("job.jvr", "my*/bin/jobvitals")
    assert summary["cpu_seconds"] > 0.5 and summary["has_profile"]
    assert "libdw" not in summary["unavailable"].get("native_stacks", "")
    assert "jobvitals.showPage" in (node.home / "job.html").read_text()
    node.run("my*/bin/jobvitals plot -o job.png job.jvr")
    assert has_title(node.home / "job.png")
    assert "Usage" in node.run("my*/bin/jobstats --help")
    assert (node.home / "my env/share/man/man1/jobvitals.1").exists()


def test_a_git_url_gives_the_commands_and_the_magics(public):
    """Of the last commit, with this machine's Python, compiler and libraries."""
    env, home = public / "from git", public / "home"
    subprocess.run(["/usr/bin/python3", "-m", "venv", env], check=True)
    url = f"git+{REPOSITORY.as_uri()}"
    subprocess.run([env / "bin/python", "-m", "pip", "install", "--quiet", url], check=True)
    home.mkdir()
    os.chown(home, AS_USER.get("user", -1), -1)

    def run(*words):
        options = {"cwd": home, "env": {"PATH": str(env / "bin"), "HOME": str(home)}} | AS_USER
        return subprocess.check_output(words, text=True, **options)

    cells = "%load_ext jobvitals\n%perfmonitor_start --output cells.jvr\nsum(range(10**7))"
    (home / "cells.ipy").write_text(f"{cells}\n%perfmonitor_stop\n")
    run("jobvitals", "run", "-o", "job.jvr", "--", "python", "-m", "IPython", "cells.ipy")
    for file in "job.jvr", "cells.jvr":
        assert json.loads(run("jobvitals", "summary", "--json", file))["cpu_seconds"] > 0.05
    assert "jobvitals.showPage" in run("jobvitals", "report", "-o", "-", "job.jvr")
