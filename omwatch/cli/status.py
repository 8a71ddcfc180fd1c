"""`omwatch status`."""

from __future__ import annotations

from collections.abc import Iterator

from omwatch import client
from omwatch.cli import screen
from omwatch.cli.frame import Result, command, project_option
from omwatch.cli.screen import Line, Styled
from omwatch.errors import OmwatchError
from omwatch.paths import Paths
from omwatch.protocol import Reply
from omwatch.wording import status as words

_COLUMN = 15


@command("omwatch status", "omwatch status --json | jq .ledgers.bytes_behind")
@project_option
def status(project: str) -> Result:
    """Say whether all is well, and what to do if not. Exits 1 when unhealthy."""
    paths = Paths.from_environment()
    try:
        report = client.request(paths, "status", project=project)
    except OmwatchError as silence:
        report = _from_the_files(paths, project, silence)
    return Result(report, _lines(report), ok=report["healthy"])


def _from_the_files(paths: Paths, project: str, silence: OmwatchError) -> Reply:
    from omwatch import lock
    from omwatch.cli import backend
    from omwatch.operations.status import add_problem, blank

    holder = lock.holder(paths)
    try:
        report = backend.read_here(paths, "status", project=project)
    except lock.DaemonRunning:  # and it is still migrating the archive
        report = blank()
    if holder and holder.role == "daemon":
        report["daemon"] = {"running": True, "pid": holder.pid}
        if isinstance(silence, client.NoDaemon):
            fix = f"It may still be starting; see `omwatch logs`. If this lasts: {client.RESTART}"
            silence = OmwatchError("unresponsive", "The daemon is running but its socket is not there.", fix)
    add_problem(report, silence)
    return report


def _lines(report: Reply) -> Iterator[Line]:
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
