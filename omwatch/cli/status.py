"""`omwatch status`."""

from __future__ import annotations

from collections.abc import Iterator

from omwatch import client, lock, text
from omwatch.cli import backend
from omwatch.cli.frame import Result, command, project_option
from omwatch.errors import OmwatchError
from omwatch.paths import Paths
from omwatch.protocol import Reply


@command("omwatch status", "omwatch status --json | jq .healthy")
@project_option
def status(project: str) -> Result:
    """Say whether all is well, and what to do if not. Exits 1 when unhealthy."""
    paths = Paths.from_environment()
    try:
        report = client.request(paths, "status", project=project)
    except (client.NoDaemon, client.Unresponsive) as silence:
        report = _from_the_files(paths, project, silence)
    return Result(report, _lines(report), ok=report["healthy"])


def _from_the_files(paths: Paths, project: str, silence: OmwatchError) -> Reply:
    from omwatch.daemon.handlers.status import add_problem

    report = backend.read_here(paths, "status", project=project)
    if (holder := lock.holder(paths)) and holder.role == "daemon":
        report["daemon"] = {"running": True, "pid": holder.pid}
    add_problem(report, silence)
    return report


def _lines(report: Reply) -> Iterator[str]:
    ledgers = report["ledgers"]
    yield f"omwatch {report['version']}   {'healthy' if report['healthy'] else 'unhealthy'}"
    yield f"Ledgers   {text.count(ledgers['files'], 'file')}, {text.size(ledgers['bytes_behind'])} behind"
    yield f"Archive   {text.count(report['archive']['occurrences'], 'occurrence')}"
    for each in ledgers["skipped"]:
        yield f"Skipped   {each['path']} at byte {each['offset'] or 0}: {each['reason']}"
    yield from report["notices"]
    for problem in report["problems"]:
        yield f"{problem['cause']} {problem['fix']}"
