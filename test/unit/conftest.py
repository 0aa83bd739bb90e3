"""Fixtures that several files of tests share, and the rule for skips."""

import gc
import re

import pytest
from report_browser import browser, show

__all__ = ["browser", "show"]


def pytest_addoption(parser):
    parser.addoption(
        "--expected-skips", metavar="REGEX", help="fail on a skip for any other reason"
    )


def pytest_collection_finish():
    # As in ttnn-opt. With torch and JAX loaded, each full collection takes long.
    gc.freeze()
    gc.set_threshold(500_000, 100, 100)


def pytest_sessionfinish(session):
    expected = session.config.getoption("--expected-skips")
    terminal = session.config.pluginmanager.get_plugin("terminalreporter")
    if expected is None or terminal is None:
        return
    for report in terminal.stats.get("skipped", ()):
        if not re.search(expected, reason := report.longrepr[2]):
            terminal.write_line(f"\nunexpected skip: {report.nodeid}: {reason}", red=True)
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
