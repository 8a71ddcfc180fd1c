"""`omwatch sync`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from omwatch.cli import asking, first_read, progress
from omwatch.cli.frame import Result, command, project_option
from omwatch.cli.progress import Stage
from omwatch.cli.screen import warn
from omwatch.paths import Paths, absolute, shorten
from omwatch.system.launcher import runnable
from omwatch.system.text import count

if TYPE_CHECKING:
    from omwatch.operations.progress import ProgressResult
    from omwatch.operations.sync import SyncResult

KNOWLEDGE = {
    "synced": "Lean Context is in sync.",
    "off": "Lean Context was skipped: it is not installed, is turned off, or has no project folder to serve.",
    "failed": "Lean Context is behind. Nothing is lost, and it will be retried.",
    "pending": "Lean Context is still catching up.",
}


@command(
    "omwatch sync", "omwatch sync --all --project ~/code/shop", "omwatch sync --rescan old-session.jsonl"
)
@click.argument("files", nargs=-1, type=click.Path(), metavar="[FILE]...")
@click.option(
    "--all/--no-all",
    "include_all",
    default=None,
    help="From now on, offer this project's low and medium observations to Lean Context too, or stop that.",
)
@click.option("--rescan", is_flag=True, help="Read the sessions again, and repair our facts in Lean Context.")
@click.option("--include-off", is_flag=True, help="Also archive what was recorded while persistence was off.")
@project_option
def sync(
    files: tuple[str, ...], include_all: bool | None, rescan: bool, include_off: bool, project: str
) -> Result:
    """Catch up with every session file, or just FILEs, and wait until that is done."""
    request = {
        "files": [*map(absolute, files)],
        "all": include_all,
        "project": project,
        "rescan": rescan,
        "include_off": include_off,
    }
    first_read.announce(Paths.from_environment())
    with asking.dispatcher() as dispatcher:
        dispatcher.prepare_to_write()
        reply = progress.showing(
            lambda: dispatcher.perform("sync", asking.audience(), **request),
            # This also notices a daemon that has frozen.
            lambda: _stage(dispatcher.perform("progress", asking.audience())),
            "Reading sessions",
        )
    refused = reply["ignored"] if files else []
    for error in reply["errors"]:
        warn(error)
    for ignored in reply["ignored"]:
        warn(f"Ignored {shorten(ignored['path'])}: {ignored['reason']}.")
    return Result(reply, _summary(reply), ok=not reply["errors"] and not (refused and not reply["ledgers"]))


def _summary(reply: SyncResult) -> Iterator[str]:
    passages = f" and {count(said, 'passage')}" if (said := reply["passages"]) else ""
    yield f"Archived {count(reply['archived'], 'new record')}{passages}; {count(reply['ledgers'], 'session')} read."
    if reply["bad_lines"] or reply["bad_records"]:
        skipped = f"{count(reply['bad_lines'], 'bad line')} and {count(reply['bad_records'], 'bad record')}"
        yield runnable(f"Skipped {skipped}; `omwatch status --verbose` shows where.")
    if reply["excluded"]:
        yield f"Left out {count(reply['excluded'], 'session')} that the config excludes."
    yield KNOWLEDGE[reply["knowledge"]]
    yield from reply["notices"]


def _stage(state: ProgressResult) -> Stage:
    behind, total = state["bytes_behind"], state["bytes_total"]
    return Stage("Reading sessions", total - behind, total) if behind else Stage("Finishing", 99, 100)
