"""scripts/run-pytest, on made-up tests."""

import subprocess

import pytest
from conftest import REPOSITORY

FAILS_ONCE = """
import os, pytest
@pytest.mark.parametrize("name", {})
def test_it(name):
    has_run = os.path.exists(name)
    open(name, "w").close()
    {}
"""


def run(folder, *flags, names=("a b", "c::d", "[e"), ending="assert has_run"):
    (folder / "test_made_up.py").write_text(FAILS_ONCE.format(names, ending))
    words = [REPOSITORY / "scripts/run-pytest", *flags]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True)


def test_a_few_failures_are_named_and_run_again(tmp_path):
    done = run(tmp_path, "-n1")
    assert (done.returncode, done.stdout.count("!!! FLAKY")) == (0, 3)
    assert "second time: test_made_up.py::test_it[a b]\n" in done.stdout


@pytest.mark.parametrize(
    ("flags", "changes"),
    [
        ((), {"ending": "assert False"}),
        ((), {"names": tuple("abcd")}),
        ((), {"ending": "has_run or os._exit(1)"}),
        (("-n1",), {"names": ("a",), "ending": "has_run or os._exit(1)"}),
    ],
    ids=["twice", "many", "crash", "crashed-worker"],
)
def test_anything_worse_fails(tmp_path, flags, changes):
    assert run(tmp_path, *flags, **changes).returncode == 1


def test_a_file_that_cannot_be_collected_fails(tmp_path):
    (tmp_path / "test_broken.py").write_text("import os\nassert os.path.exists('a')")
    done = run(tmp_path, "--continue-on-collection-errors", names=("a",))
    assert (done.returncode, "AGAIN" in done.stdout) == (1, False)
