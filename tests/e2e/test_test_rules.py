"""The rules for tests: no skip in CI, no report of a sanitizer, and no process left behind."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import sanitizers
from conftest import BUILD, Shell, public_folder

TESTS = """
import pytest
from skips import need_hardware, shared
@pytest.fixture(scope="module")
def tool(): pytest.skip("no tool")
@pytest.fixture(scope="module")
def device(): need_hardware(False, "a device")
def test_call(): pytest.skip("this machine lacks a device")
def test_fixture(tool): pass
def test_fixture_again(tool): pass
@pytest.mark.skipif(True, reason="no root")
def test_marker(): pass
@pytest.mark.xfail(reason="known")
def test_expected_failure(): assert False
def test_hardware(device): pass
def test_hardware_again(device): pass
def test_shared(): shared("data")
def test_nothing_lacking(): need_hardware(True, "a device")
"""
UNEXCUSED = ("call", "fixture", "fixture_again", "marker", "expected_failure", "module")


def outcomes(folder, ci, *flags):
    """Of the made-up tests, in a checkout in that folder."""
    tests = folder / "checkout/tests/e2e"
    tests.mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("skips.py"), tests)
    (tests / "conftest.py").write_text("from skips import *")
    (tests / "test_made_up.py").write_text(TESTS)
    (tests / "test_module.py").write_text("import pytest\npytest.importorskip('absent')")
    flags += ("--continue-on-collection-errors", "--junitxml=out.xml")
    words = [sys.executable, "-m", "pytest", *flags]
    done = subprocess.run(words, cwd=tests, env=os.environ | {"CI": ci}, capture_output=True)
    found = {
        case.get("name").removeprefix("test_"): next((part.tag for part in case), "passed")
        for case in ElementTree.parse(tests / "out.xml").iter("testcase")
    }
    return done.returncode, {name: tag.replace("error", "failure") for name, tag in found.items()}


@pytest.mark.parametrize(
    ("ci", "flags", "status", "unexcused"),
    [("", (), 0, "skipped"), ("true", (), 1, "failure"), ("true", ("-n1",), 1, "failure")],
)
def test_in_ci_only_hardware_and_shared_excuse_a_skip(tmp_path, ci, flags, status, unexcused):
    expected = dict.fromkeys(UNEXCUSED, unexcused) | {"nothing_lacking": "passed"}
    expected |= dict.fromkeys(("hardware", "hardware_again", "shared"), "skipped")
    assert outcomes(tmp_path, ci, *flags) == (status, expected)


def test_a_file_that_shared_lacks_is_a_failure(tmp_path):
    (tmp_path / "shared").mkdir()
    assert outcomes(tmp_path, "")[1]["shared"] == "failure"


def test_these_tests_are_under_that_rule(request):
    plugins = request.config.hook.pytest_runtest_makereport.get_hookimpls()
    assert "skips" in {plugin.function.__module__ for plugin in plugins}


@pytest.mark.parametrize(
    ("ci", "lack", "outcome", "reason"),
    [
        ("", "setup", "SKIPPED", "a tool is not installed"),
        ("true", "setup", "FAILED", "a tool is not installed"),
        ("true", "hardware", "SKIPPED", "this machine lacks a device"),
        ("true", "nothing", "OK", ""),
    ],
)
def test_the_same_holds_for_unit_tests(ci, lack, outcome, reason):
    words = [BUILD / "tests/skipping", lack]
    done = subprocess.run(words, env={"CI": ci}, capture_output=True, text=True)
    said = " ".join((done.stdout + done.stderr).split())
    assert f"[ {outcome} ] lacks_something" in said and reason in said
    assert done.returncode == (outcome == "FAILED")


def test_a_process_that_left_its_group_ends_with_its_test(programs):
    shell = Shell(programs, public_folder())
    pid = int(shell.bash("setsid sleep 600 >/dev/null 2>&1 & echo $!").stdout)
    assert os.path.exists(f"/proc/{pid}/cwd")
    shell.close()
    assert not os.path.exists(f"/proc/{pid}/cwd")


@pytest.fixture
def faulty_shell(programs):
    """One whose sanitized jobvitals is tests/support/faulty.c."""
    faulty = BUILD / "sanitized/tests/faulty"
    if not faulty.exists():
        pytest.skip("`make test` has not made the sanitized build")
    folder = public_folder()
    shutil.copy(programs / "workload", folder)
    sanitizers.install(folder, {"jobvitals": faulty})
    yield Shell(folder, public_folder())
    shutil.rmtree(folder)


@pytest.mark.parametrize(
    ("mistake", "report"),
    [("overflow", "integer overflow"), ("heap", "heap-buffer-overflow"), ("leak", "memory leaks")],
)
def test_a_report_of_a_server_that_nobody_stops_fails_its_test(faulty_shell, mistake, report):
    assert faulty_shell.start("jobvitals", "serve", mistake).stdout.readline() == "ready\n"
    with pytest.raises(AssertionError, match=report):
        faulty_shell.close()


def test_a_real_command_looks_for_leaks_though_it_runs_no_exit_handlers():
    jobvitals = BUILD / "sanitized/bin/jobvitals"
    if not jobvitals.exists():
        pytest.skip("`make test` has not made the sanitized build")
    environment = {"LSAN_OPTIONS": "log_threads=1"}
    done = subprocess.run([jobvitals, "library"], env=environment, capture_output=True, check=True)
    assert b"Processing thread" in done.stderr


def test_a_server_without_a_mistake_passes(faulty_shell):
    server = faulty_shell.start("jobvitals", "serve", "none")
    assert server.stdout.readline() == "ready\n"
    faulty_shell.close()
    assert server.returncode == 0
