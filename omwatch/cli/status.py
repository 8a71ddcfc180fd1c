"""`omwatch status`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from omwatch.cli import screen
from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option
from omwatch.cli.screen import Line, Styled
from omwatch.errors import OmwatchError
from omwatch.render import status as words

_COLUMN = 15


@command("omwatch status", "omwatch status --json | jq .ledgers.bytes_behind")
@project_option
def status(project: str) -> Result:
    """Say whether all is well, and what to do if not. Exits 1 when unhealthy."""
    report = perform("status", project=project)
    if report["archive"].get("by_kind", {}) is None:
        with contextlib.suppress(OmwatchError):  # the report says what is wrong
            report["archive"]["by_kind"] = perform("disk_usage")["by_kind"]
    return Result(report, _lines(report), ok=report["healthy"])


def _lines(report: words.Report) -> Iterator[Line]:
    name, verdict, *figures = words.headline(report)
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
    for label, value in words.rows(report):
        yield from screen.row(Styled(label, bold=True), value, _COLUMN)
    for problem in report["problems"]:
        yield ""
        yield from screen.row(Styled("Problem", "red", bold=True), problem["cause"], _COLUMN)
        yield from screen.row(Styled("Fix", bold=True), problem["fix"], _COLUMN)
