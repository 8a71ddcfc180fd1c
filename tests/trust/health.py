"""Asking a running daemon how it is."""

import sqlite3

from tests.support.waiting import until


def problems(home):
    """The codes of the daemon's problems. It is healthy exactly when there are none."""
    report = home.request("status")
    assert report["healthy"] == (not report["problems"])
    return {problem["code"] for problem in report["problems"]}


def caught_up(home):
    """Wait, without flushing, until all is read and all is well. Returns the report."""

    def settled():
        report = home.request("status")
        return report["healthy"] and not report["ledgers"]["bytes_behind"] and report

    return until(settled, 120)


def holds(home, memories):
    """Wait, without flushing, until the archive has each of these once, and nothing else."""
    until(lambda: _count(home) >= len(memories), timeout=240)
    assert sorted(home.archived()) == sorted(memories)


def _count(home):
    try:
        return len(home.archived())
    except sqlite3.OperationalError:  # the tables are not made yet
        return 0
