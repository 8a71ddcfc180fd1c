"""`omwatch sync`."""

from __future__ import annotations

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING

import click

from omwatch.cli import asking, first_read
from omwatch.cli.frame import Result, command, project_option
from omwatch.cli.screen import warn
from omwatch.operations import requests
from omwatch.paths import Paths, absolute, shorten
from omwatch.text import count

if TYPE_CHECKING:
    from omwatch.operations import results

_KNOWLEDGE = {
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
@click.option("--rescan", is_flag=True, help="Read the ledgers again, and repair our facts in Lean Context.")
@click.option("--include-off", is_flag=True, help="Also archive what was recorded while persistence was off.")
@project_option
def sync(
    files: tuple[str, ...], include_all: bool | None, rescan: bool, include_off: bool, project: str
) -> Result:
    """Catch up with every ledger, or just FILEs, and wait until that is done."""
    request = requests.Sync(
        files=tuple(map(absolute, files)),
        all=include_all,
        project=project,
        rescan=rescan,
        include_off=include_off,
    )
    first_read.announce(Paths.from_environment())
    with asking.dispatcher() as dispatcher:
        dispatcher.prepare_to_write()
        future = _in_background(lambda: dispatcher.perform(request, asking.audience()))
        with _progress_bar() as show:
            while not wait([future], 0.2).done:
                # This also notices a daemon that has frozen.
                show(dispatcher.perform(requests.Progress(), asking.audience()))
        reply = future.result()
    refused = reply["ignored"] if files else []
    for error in reply["errors"]:
        warn(error)
    for each in reply["ignored"]:
        warn(f"Ignored {shorten(each['path'])}: {each['reason']}.")
    return Result(reply, _summary(reply), ok=not reply["errors"] and not (refused and not reply["ledgers"]))


def _summary(reply: results.Synced) -> Iterator[str]:
    passages = f" and {count(said, 'passage')}" if (said := reply.get("passages")) else ""
    yield f"Archived {count(reply['archived'], 'new record')}{passages}; {count(reply['ledgers'], 'ledger')} read."
    if reply["bad_lines"] or reply["bad_records"]:
        skipped = f"{count(reply['bad_lines'], 'bad line')} and {count(reply['bad_records'], 'bad record')}"
        yield f"Skipped {skipped}; `omwatch status` shows where."
    if reply["excluded"]:
        yield f"Left out {count(reply['excluded'], 'ledger')} that the config excludes."
    yield _KNOWLEDGE[reply["knowledge"]]
    yield from reply["notices"]


def _in_background(work: Callable[[], results.Synced]) -> Future[results.Synced]:
    """An executor's thread would be joined at exit, and make Ctrl-C wait for the whole sync."""
    future: Future[results.Synced] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@contextlib.contextmanager
def _progress_bar() -> Iterator[Callable[[results.Progress], None]]:
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading ledgers", total=None)

        def show(state: results.Progress) -> None:
            behind, total = state["bytes_behind"], state["bytes_total"]
            if behind:
                bar.update(task, description="Reading ledgers", total=total, completed=total - behind)
            else:
                bar.update(task, description="Finishing", total=100, completed=99)

        yield show
