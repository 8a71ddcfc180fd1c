"""`omwatch forget`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from omwatch.cli import asking, first_read
from omwatch.cli.asking import perform
from omwatch.cli.filters import session_name
from omwatch.cli.frame import Result, command, project_option, store_option, wants_json
from omwatch.cli.screen import warn
from omwatch.paths import Paths, shorten
from omwatch.system.text import count, inert

if TYPE_CHECKING:
    from omwatch.operations.forget import ForgetResult

_TARGETS = {"exchange": "the exchange of passage", "matching": "all that holds the text in"}
_OUT_OF_REACH = "Out of reach: Pi's own session files, those of other agents, and any backups."
_NEW_SESSIONS = (
    "New sessions in this project are archived again, unless you add it to `exclude` in the config. "
    "Its notes are kept; forget them one by one."
)


@command(
    "omwatch forget 2cddcb613804",
    "omwatch forget --session 01a2abcc-8032",
    "omwatch forget --matching 'Acme Holdings'",
    "omwatch forget --project ~/code/old --yes",
)
@click.argument("id", required=False)
@click.option("--session", metavar="ID", help="Forget a session: its id, a prefix of that, or its file.")
@click.option(
    "--matching", metavar="TEXT", help="Forget every passage and memory whose text or evidence holds TEXT."
)
@project_option
@store_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def forget(
    id: str | None, session: str | None, matching: str | None, project: str, store: str | None, yes: bool
) -> Result:
    """Erase a memory, a passage's exchange, a session or a project for good, or hide a note.

    With --project alone, the whole project is erased. Shows what will go, and asks first.
    """
    named_project = click.get_current_context().get_parameter_source("project") is ParameterSource.COMMANDLINE
    named = sum(target is not None for target in (id, session, matching))
    if named > 1 or not (named or named_project):
        raise click.UsageError(
            "Name one thing to forget: an ID, --session ID, --matching TEXT or --project DIR."
        )
    request = {
        "id": id,
        "session": session and session_name(session),
        "matching": matching,
        "whole_project": not named,
        "project": project,
        "store": store,
    }
    first_read.announce(Paths.from_environment())  # a forget first reads all that is unread
    if not yes:
        preview = perform("forget", **request)  # the lock is not held while a person thinks
        if not _confirmed(preview):
            return Result(preview, ["Nothing was forgotten."], ok=False)
    reply = perform("forget", **request, confirm=True)
    for problem in filter(None, (*reply["errors"], reply.get("warning"))):
        warn(problem)
    if reply["kind"] == "note":
        caveat = f"Its text is still in {shorten(reply['file'])}, and git history holds it too."
        return Result({**reply, "notes": [caveat]}, [f"Note {reply['target']} is closed and hidden.", caveat])
    notes = [*_caveats(reply)]
    done = f"Forgot {count(reply['occurrences'], 'occurrence')} and {count(reply['passages'], 'passage')}."
    lines = [*(_preview(reply, "Erased") if yes else ()), done, *notes]
    return Result({**reply, "notes": notes}, lines, ok=not reply["errors"])


def _confirmed(preview: ForgetResult) -> bool:
    is_note = preview["kind"] == "note"
    for line in (
        [f"This will close and hide the note: {preview['samples'][0]['text']}"]
        if is_note
        else _preview(preview, "This will erase")
    ):
        click.echo(inert(line), err=wants_json())
    return asking.confirmed("Forget it for good?", "nothing was forgotten")


def _preview(reply: ForgetResult, verb: str) -> Iterator[str]:
    what = _TARGETS.get(reply["kind"], f"the {reply['kind']}")
    yield (
        f"{verb} {what} {shorten(reply['target'])}: {count(reply['occurrences'], 'occurrence')} of "
        f"{count(reply['memories'], 'memory', 'memories')} and {count(reply['passages'], 'passage')} in "
        f"{count(reply['sessions'], 'session')}, with {count(reply['evidence'], 'line')} of evidence, "
        "their index rows and their Lean Context facts."
    )
    yield from (f"  {sample['id']}  {sample['text']}" for sample in reply["samples"])
    if more := reply["memories"] - len(reply["samples"]):
        yield f"  and {more:,} more"
    yield from (
        f"  {sample['id']}  {' '.join(sample['text'].split())}" for sample in reply["passage_samples"]
    )
    if notes := reply.get("notes_kept"):
        yield f"These notes hold the text too, and are kept. Forget each by its id: {', '.join(notes)}"
    if reply["shared_evidence"]:
        yield f"These memories are kept, without the evidence that they shared: {', '.join(reply['shared_evidence'])}"
    if reply["reflections"]:
        yield "These reflections rested on it. They are kept, and may repeat it; forget them too if so:"
        yield from (f"  {sample['id']}  {sample['text']}" for sample in reply["reflections"])


def _caveats(reply: ForgetResult) -> Iterator[str]:
    yield from reply["out_of_reach"]
    yield _OUT_OF_REACH
    if reply["kind"] == "project":
        yield _NEW_SESSIONS
    elif reply["kind"] == "matching":
        yield "If the text is said again, it is archived again."
    elif reply["kind"] == "session":
        yield "If that session goes on, what it records from now is archived, unless you exclude its file."
