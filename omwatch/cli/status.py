"""`omwatch status`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import click

from omwatch.cli import screen
from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, wants_json
from omwatch.cli.screen import Line, Styled
from omwatch.errors import OmwatchError
from omwatch.render import status as words

_COLUMN = 15


@command("omwatch status", "omwatch status --json | jq .ledgers.bytes_behind")
@click.option("-v", "--verbose", is_flag=True, help="Add the files, the sizes and the daemon's figures.")
@project_option
def status(verbose: bool, project: str) -> Result:
    """Say whether all is well, and what to do if not. Exits 1 when unhealthy."""
    report = perform("status", project=project)
    if (verbose or wants_json()) and report["archive"].get("by_kind", {}) is None:
        with contextlib.suppress(OmwatchError):  # the report says what is wrong
            report["archive"]["by_kind"] = perform("disk_usage")["by_kind"]
    return Result(report, _lines(report, verbose), ok=report["healthy"])


def _lines(report: words.Report, verbose: bool) -> Iterator[Line]:
    name, verdict, *figures = words.headline(report, verbose)
    head: list[str | Styled] = [
        Styled(name, bold=True),
        "   ",
        Styled(verdict, "green" if report["healthy"] else "red"),
    ]
    if len("   ".join([name, verdict, *figures])) <= screen.width():
        yield head + [f"   {figure}" for figure in figures]
    else:
        yield head
        yield from screen.wrap(", ".join(figures))
    yield ""
    for label, value in words.rows(report, verbose):
        yield from screen.row(Styled(label, bold=True), value, _COLUMN)
    for problem in report["problems"]:
        yield ""
        yield from screen.row(Styled("Problem", "red", bold=True), problem["cause"], _COLUMN)
        yield from screen.row(Styled("Fix", bold=True), problem["fix"], _COLUMN)
