"""A pytest plugin for scripts/run-pytest, which lists the failed tests that may be run again."""

from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--failure-list", type=Path, help="stays empty if more than tests failed")


def pytest_terminal_summary(terminalreporter, config):
    reports = terminalreporter.getreports("failed") + terminalreporter.getreports("error")
    # Neither a file that cannot be collected nor a worker that crashed is in one of these phases.
    if all(report.when in ("setup", "call", "teardown") for report in reports):
        names = sorted({report.nodeid for report in reports})
        config.option.failure_list.write_text("".join(f"{name}\n" for name in names))
