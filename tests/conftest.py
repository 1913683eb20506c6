"""Kernels run with bounds checking, and in CI a skip is a failure."""

import os

import pytest

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
# The random tests make `tokenizers` panic often, and printing its stack takes longer than they do.
os.environ["RUST_BACKTRACE"] = "0"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("TOKWIDGET_FORBID_SKIPS"):
        report.outcome = "failed"
    return report
