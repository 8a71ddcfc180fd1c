"""`omwatch note ...`. These run in the command's own process, with the store that this shell would choose."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from omwatch.cli import asking, screen
from omwatch.cli.asking import perform
from omwatch.cli.frame import Result, command, project_option, scope_option, store_option
from omwatch.cli.screen import Line, Styled
from omwatch.paths import absolute, shorten, write_atomically
from omwatch.system.launcher import runnable
from omwatch.system.text import count

if TYPE_CHECKING:
    from omwatch.operations.note_list import ListedNoteJson, NoteListResult
    from omwatch.operations.shared.note_lists import UnreadableLineJson


_TYPES = "person, org, preference, topic (the default), decision, workstream or procedure"


@click.group(epilog='\b\nExamples:\n  omwatch note add "We deploy on Tuesdays"\n  omwatch note list')
def note() -> None:
    """Save facts on purpose, in Markdown and git."""


def _change(op: str, /, **fields: Any) -> Result:
    reply = perform(op, **fields)
    if warning := reply.get("warning"):
        screen.warn(warning)
    if reply.get("lean_context_is_behind"):
        with asking.dispatcher() as dispatcher:
            failures = dispatcher.update_lean_context(asking.audience(), fields["project"])
        for failure in failures:
            screen.warn(failure)
        reply["lean_context_is_behind"] = bool(failures)
    return Result(reply, [reply.get("text", "")])


def _warn_of(unreadable: list[UnreadableLineJson]) -> None:
    for line in unreadable:
        screen.warn(
            f"Cannot read {shorten(line['file'])}:{line['line']}: {line['reason']}. The line is kept."
        )


@command(
    'omwatch note add "Money is always integer cents" --core',
    'omwatch note add "Prefers short answers" --global --type preference',
    'omwatch note add "We take payments with Adyen" --replaces 2cddcb613804',
    'omwatch note add "Owns the billing service" --type org --name Payments --since 2026-08',
    group=note,
)
@click.argument("text")
@click.option("--global", is_flag=True, help="It holds in every project.")
@click.option("--core", is_flag=True, help="Keep it in the system prompt; the same as --tag core.")
@click.option("--type", help=f"What its subject is: {_TYPES}.")
@click.option("--name", help="Who or what it is about.")
@click.option("--alias", "aliases", multiple=True, help="Another name for the subject. Repeatable.")
@click.option("--trust", help="stated (the default), observed, inferred or external.")
@click.option("--since", metavar="DATE", help="When it became true: YYYY-MM-DD or YYYY-MM. Default: today.")
@click.option("-t", "--tag", "tags", multiple=True, help="Repeatable.")
@click.option("--privacy", metavar="LEVEL", help="public, project, sensitive or secret.")
@click.option("--evidence", metavar="WORDS", help="The words that it came from.")
@click.option("--pointer", help="Evidence that is already stored: a memory's id, or raw:YYYY-MM-DD#N.")
@click.option(
    "--replaces", metavar="ID", help="The note, memory or passage that it corrects, which is closed."
)
@project_option
@store_option
def add(**fields: Any) -> Result:
    """Save one fact of up to 400 characters."""
    return _change("note_add", session_file=asking.session_to_save_in(), **fields)


@command("omwatch note close 3f2a9c1b7d4e", "omwatch note close 3f2a --until 2026-10-08", group=note)
@click.argument("id")
@click.option("--until", metavar="DATE", help="The first day on which it is no longer true. Default: today.")
@project_option
@store_option
def close(**fields: Any) -> Result:
    """Say that a note, a memory or a passage is no longer true. `recall` still shows it."""
    return _change("note_close", session_file=asking.session_to_save_in(), **fields)


@command("omwatch note core 3f2a9c1b7d4e", "omwatch note core 3f2a --off", group=note)
@click.argument("id")
@click.option("--off", is_flag=True, help="Take it out again. It goes on under a new id.")
@project_option
@store_option
def core(**fields: Any) -> Result:
    """Keep a note in the system prompt."""
    return _change("note_core", session_file=asking.session_to_save_in(), **fields)


@command('omwatch note edit 3f2a "Money is integer cents"', "omwatch note edit 3f2a --global", group=note)
@click.argument("id")
@click.argument("text", required=False)
@click.option("--tags", metavar="TAGS", help="Its tags from now on, between commas.")
@click.option(
    "--global/--no-global",
    "is_global",
    default=None,
    help="Move it to the global notes, or to this project's.",
)
@project_option
@store_option
def edit(tags: str | None, is_global: bool | None, **fields: Any) -> Result:
    """Change a note's words, tags or scope. It keeps its id, evidence and privacy."""
    fields |= {"global": is_global, "tags": None if tags is None else tags.replace(",", " ").split()}
    return _change("note_edit", **fields)


@command("omwatch note reopen 2cddcb613804", group=note)
@click.argument("id")
@project_option
@store_option
def reopen(**fields: Any) -> Result:
    """Make a closed note, memory or passage current again. A note that replaced it is closed."""
    return _change("note_reopen", **fields)


@command("omwatch note undo", group=note)
@project_option
@store_option
def undo(**fields: Any) -> Result:
    """Revert the latest add or close, if nothing has been committed since."""
    asking.session_to_save_in()
    return _change("note_undo", **fields)


def _filters(function: Callable[..., Result]) -> Callable[..., Result]:
    for option in (
        *(store_option, project_option, scope_option),
        click.option("--global", "everywhere", is_flag=True, help="The same as --scope global."),
        click.option("--as-of", metavar="DATE", help="Look at that day instead of today."),
        click.option("-t", "--tag", "tags", multiple=True, help="Only notes with this tag. Repeatable."),
        click.option("--name", help="Only this subject, by its name or an alias."),
        click.option("--type", help="Only subjects of this type."),
    ):
        function = option(function)
    return function


def _select(everywhere: bool, scope: str, **fields: Any) -> NoteListResult:
    reply: NoteListResult = perform("note_list", scope="global" if everywhere else scope, **fields)
    _warn_of(reply["unreadable"])
    return reply


@command("omwatch note list", "omwatch note list --tag core --scope global", group=note, name="list")
@_filters
@click.option("--all", "closed", is_flag=True, help="Closed and future notes too.")
def list_notes(**fields: Any) -> Result:
    """List the current notes of this project, and the global ones."""
    reply = _select(**fields)
    return Result(reply, [line for note in reply["notes"] for line in _lines(note)] or ["No notes."])


@command("omwatch note show 3f2a9c1b7d4e", "omwatch note show Payments", group=note)
@click.argument("about", metavar="[ID|SUBJECT]", required=False)
@_filters
def show(**fields: Any) -> Result:
    """Show a note, or all that was ever noted of a subject, with evidence."""
    reply = _select(closed=not fields["as_of"], **fields)
    lines = [line for note in reply["notes"] for line in (*_lines(note), *_details(note))]
    return Result(
        reply,
        lines or [runnable("No such note or subject. `omwatch note list --scope all` lists them.")],
        ok=bool(lines),
    )


def _lines(note: ListedNoteJson) -> Iterator[Line]:
    scope = "global" if note["scope"] == "global" else "project"
    state = f"closed {note['until']}" if note["status"] == "closed" else note["status"]
    labels = [
        note["since"],
        scope,
        f"{note['type']}: {note['name']}",
        state,
        *(f"#{tag}" for tag in note["tags"]),
    ]
    yield [Styled(note["id"], "yellow"), "  ", Styled("  ".join(filter(None, labels)), dim=True)]
    yield from (f"  {part}" for part in screen.wrap(note["text"], 2))


def _details(note: ListedNoteJson) -> Iterator[Line]:
    yield f"  trust {note['trust']}, privacy {note['privacy']}, in {shorten(note['file'])}:{note['line']}"
    if note["aliases"]:
        yield f"  also known as {', '.join(note['aliases'])}"
    if note["replaces"]:
        yield f"  replaces {', '.join(note['replaces'])}"
    if note["replaced_by"]:
        yield f"  replaced by {note['replaced_by']}"
    if note["pointer"]:
        yield f"  evidence ({note['pointer']}){': ' + note['evidence'] if note['evidence'] else ''}"


@command("omwatch note import shop.jsonl", "omwatch note import ~/memory", group=note, name="import")
@click.argument("source", type=click.Path(exists=True))
@click.option(
    "--global", "everywhere", is_flag=True, help="Make them all global. --project puts them all there."
)
@project_option
@store_option
def import_notes(source: str, everywhere: bool, **fields: Any) -> Result:
    """Take in an export of omwatch or Mnemoteca, or an Intuition store. Safe to repeat.

    Exits 1 if it leaves anything out, and says what.
    """
    named = click.get_current_context().get_parameter_source("project") is ParameterSource.COMMANDLINE
    into = "global" if everywhere else "project" if named else None
    session = asking.session_to_save_in()
    reply: Any = _change(
        "note_import", source=absolute(source), into=into, session_file=session, **fields
    ).data
    lines = [f"Imported {count(reply['imported'], 'note')}; {reply['known']:,} already here."]
    lines += [
        f"Could not take {shorten(skipped['file'])}:{skipped['line']}: {skipped['reason']}."
        for skipped in reply["skipped"]
    ]
    return Result(reply, lines, ok=not reply["skipped"])


@command("omwatch note export > notes.jsonl", "omwatch note export global.jsonl --scope global", group=note)
@click.argument("file", type=click.Path(dir_okay=False), required=False)
@click.option("--scope", type=click.Choice(["project", "global", "all"]), default="all", help="Default: all.")
@project_option
@store_option
def export(file: str | None, **fields: Any) -> Result:
    """Write the notes as JSON lines, closed ones too, for `note import`."""
    from omwatch.notes.transfer import HEADER

    reply = perform("note_export", **fields)
    _warn_of(reply["unreadable"])
    if not asking.audience().is_owner:
        screen.warn(
            "In an agent's shell, sensitive and secret notes are left out. Export from a terminal to get all."
        )
    lines = [json.dumps(record) for record in (HEADER, *reply["notes"])]
    if file in (None, "-"):
        return Result(reply, lines)
    write_atomically(Path(absolute(str(file))).resolve(), "".join(f"{line}\n" for line in lines).encode())
    return Result(reply, [f"Wrote {count(len(reply['notes']), 'note')} to {file}."])


@command("omwatch note init", "omwatch note init ~/notes", group=note)
@click.argument("path", type=click.Path(), required=False)
@project_option
@store_option
def init(path: str | None, store: str | None, project: str) -> Result:
    """Make the store now, rather than on first use."""
    reply = perform("note_init", store=absolute(path) if path else store)
    hint = ["To use it, set `store` in the config, or OMWATCH_STORE."] if path else []
    return Result(reply, [f"The notes are in {shorten(reply['store'])}.", *hint])
