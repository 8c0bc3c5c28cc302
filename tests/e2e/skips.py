"""In CI every test must run, so a skip fails there, unless it comes from one of these two helpers.

Elsewhere `pytest.skip` is right for whatever root or an installation would mend. conftest.py
installs the hooks."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"
IS_CI = os.environ.get("CI", "") not in ("", "0", "false")


class ExcusedSkip(pytest.skip.Exception):
    pass


def need_hardware(is_present, what):
    if not is_present:
        raise ExcusedSkip(f"this machine lacks {what}")


def shared(name):
    """The path of a file of ../shared. Only the whole folder may be absent."""
    if not SHARED.exists():
        raise ExcusedSkip("../shared is absent")
    assert (SHARED / name).exists(), f"../shared lacks {name}"
    return SHARED / name


def refuse_skip(report):
    """An expected failure counts as a skip."""
    if IS_CI and report.skipped:
        why = vars(report).pop("wasxfail", None) or report.longrepr
        report.outcome, report.longrepr = "failed", f"In CI no test may be skipped: {why}"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(call):
    report = (yield).get_result()
    if not (call.excinfo and call.excinfo.errisinstance(ExcusedSkip)):
        refuse_skip(report)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report():
    refuse_skip((yield).get_result())
