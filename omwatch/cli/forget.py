"""`omwatch forget`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from omwatch.cli import first_read
from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, store_option, wants_json
from omwatch.cli.screen import warn
from omwatch.errors import Refused
from omwatch.operations import requests
from omwatch.paths import Paths, absolute, shorten
from omwatch.text import count, inert

if TYPE_CHECKING:
    from omwatch.operations.results import Forgotten

_OUT_OF_REACH = "Out of reach: Pi's own session files, and any backups."
_NEW_SESSIONS = (
    "New sessions in this project are archived again, unless you add it to `exclude` in the config. "
    "Its notes are kept; forget them one by one."
)


@command(
    "omwatch forget 2cddcb613804",
    "omwatch forget --session 01a2abcc-8032",
    "omwatch forget --project ~/code/old --yes",
)
@click.argument("id", required=False)
@click.option("--session", metavar="ID", help="Forget a session: its id, a prefix of that, or its file.")
@project_option
@store_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def forget(id: str | None, session: str | None, project: str, store: str | None, yes: bool) -> Result:
    """Erase a memory, a session or a project for good, or hide a note.

    With --project alone, the whole project is erased. Shows what will go, and asks first.
    """
    named_project = click.get_current_context().get_parameter_source("project") is ParameterSource.COMMANDLINE
    whole_project = id is None and session is None
    if (id is not None and session is not None) or (whole_project and not named_project):
        raise click.UsageError("Name one thing to forget: an ID, --session ID or --project DIR.")
    if session and ("/" in session or session.endswith((".jsonl", ".gz"))):
        session = absolute(session)
    request = requests.Forget(
        id=id, session=session, whole_project=whole_project, project=project, store=store
    )
    first_read.announce(Paths.from_environment())  # a forget first reads all that is unread
    if not yes:
        preview = perform(request)  # the lock is not held while a person thinks
        if not _confirmed(preview):
            return Result(preview, ["Nothing was forgotten."], ok=False)
    reply = perform(replace(request, confirm=True))
    if reply["kind"] == "note":
        caveat = f"Its text is still in {shorten(reply['file'])}, and git history holds it too."
        return Result({**reply, "notes": [caveat]}, [f"Note {reply['target']} is closed and hidden.", caveat])
    for error in reply["errors"]:
        warn(error)
    notes = [*_caveats(reply)]
    done = f"Forgot {count(reply['forgotten'], 'occurrence')}."
    lines = [*(_preview(reply, "Erased") if yes else ()), done, *notes]
    return Result({**reply, "notes": notes}, lines, ok=not reply["errors"])


def _confirmed(preview: Forgotten) -> bool:
    is_note = preview["kind"] == "note"
    for line in (
        [f"This will close and hide the note: {preview['samples'][0]['text']}"]
        if is_note
        else _preview(preview, "This will erase")
    ):
        click.echo(inert(line), err=wants_json())
    click.echo("Forget it for good? [y/N] ", nl=False, err=wants_json())
    if not (answer := sys.stdin.readline()):
        click.echo(err=wants_json())
        raise Refused("unconfirmed", "There is nobody to confirm, so nothing was forgotten.", "Add --yes.")
    return answer.strip().lower() in ("y", "yes")


def _preview(reply: Forgotten, verb: str) -> Iterator[str]:
    yield (
        f"{verb} the {reply['kind']} {shorten(reply['target'])}: {count(reply['occurrences'], 'occurrence')} of "
        f"{count(reply['memories'], 'memory', 'memories')} in {count(reply['sessions'], 'session')}, with "
        f"{count(reply['evidence'], 'line')} of evidence, their index rows and their Lean Context facts."
    )
    yield from (f"  {each['id']}  {each['text']}" for each in reply["samples"])
    if more := reply["memories"] - len(reply["samples"]):
        yield f"  and {more:,} more"
    if reply["shared_evidence"]:
        yield f"These memories are kept, without the evidence that they shared: {', '.join(reply['shared_evidence'])}"
    if reply["reflections"]:
        yield "These reflections rested on it. They are kept, and may repeat it; forget them too if so:"
        yield from (f"  {each['id']}  {each['text']}" for each in reply["reflections"])


def _caveats(reply: Forgotten) -> Iterator[str]:
    yield from reply.get("out_of_reach", ())
    yield _OUT_OF_REACH
    if reply["kind"] == "project":
        yield _NEW_SESSIONS
    elif reply["kind"] == "session":
        yield "If that session goes on, what it records from now is archived, unless you exclude its file."
