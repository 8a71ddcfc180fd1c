"""Saving, closing, listing and moving notes. The store has its own lock, so these need no daemon."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from omwatch import clock
from omwatch.archive import memories
from omwatch.archive.ids import parse_prefix, resolve_prefix
from omwatch.errors import OmwatchError, Refused
from omwatch.lookup.view import View
from omwatch.notes import markdown, rules, scopes, shelf, store, transfer
from omwatch.notes.note import CORE, GLOBAL, TYPES, Note, Subject
from omwatch.notes.rules import Draft
from omwatch.notes.shelf import Shelf
from omwatch.notes.store import Store
from omwatch.operations.runtime import Runtime
from omwatch.privacy import Disclosure, Way
from omwatch.protocol import Reply, Request


@contextlib.contextmanager
def writing(context: Runtime, request: Request) -> Iterator[Store]:
    with store.opened(context.store(request)) as opened:
        before = _core_notes(opened.shelf)
        yield opened
    # The extension falls back on these when the daemon is away, and they must not outlive a note in them.
    if not before <= _core_notes(shelf.read(opened.shelf.root)):
        shutil.rmtree(context.paths.last_blocks, ignore_errors=True)


def _core_notes(notes: Shelf) -> set[tuple[str, str | None, str]]:
    return {(note.id, note.until, note.level) for note in notes.notes if CORE in note.tags}


def outcome(opened: Store) -> Reply:
    trouble = opened.journal.trouble
    return {
        "committed": trouble is None,
        "warning": trouble and f"It is saved, and will be committed with the next write. {trouble}",
    }


def note_init(context: Runtime, request: Request) -> Reply:
    with writing(context, request) as opened:
        if opened.journal.trouble:
            raise opened.journal.trouble
        return {"store": str(opened.shelf.root)}


def note_add(context: Runtime, request: Request) -> Reply:
    with context.view(request) as view:
        project = view.shelf.scopes_of(view.project)
        draft = rules.checked(_draft(request, view, GLOBAL if request.flag("global") else project.home))
    with writing(context, request) as opened:
        note, created = opened.add(draft, opened.shelf.scopes_of(view.project))
    said = f"Saved note {note.id}." if created else f"That is already note {note.id}."
    return {
        "id": note.id,
        "created": created,
        "file": str(opened.shelf.root / note.file),
        "text": said,
        **outcome(opened),
    }


def _draft(request: Request, view: View, scope: str) -> Draft:
    def given(name: str) -> str | None:
        """Models fill optional arguments with empty strings."""
        return request.optional(name, str) or None

    privacy, pointer = given("privacy"), given("pointer")
    note = Note(
        id=store.new_id(),
        text=request.required("text", str),
        scope=scope,
        subject=Subject(
            given("type") or Subject.type, given("name") or Subject.name, tuple(request.strings("aliases"))
        ),
        trust=given("trust") or Note.trust,
        since=given("since") or str(date.today()),
        tags=(*request.strings("tags"), *([CORE] if request.flag("core") else [])),
        privacy=rules.level(privacy) if privacy else None,
        pointer=_resolve(pointer.strip().removeprefix("^"), view, scope) if pointer else None,
    )
    return Draft(note, given("evidence"))


def _resolve(pointer: str, view: View, scope: str) -> str:
    if pointer.startswith("raw:"):
        if (
            markdown.POINTER.fullmatch(pointer)
            and view.shelf.evidence(Note("-" * 12, "", scope, pointer=pointer)) is not None
        ):
            return pointer
    else:
        with contextlib.suppress(OmwatchError):
            prefix = parse_prefix(pointer.removeprefix("memory:"))
            return "memory:" + resolve_prefix(
                prefix, memories.ids_starting(view.db, view.project_ids, prefix), ""
            )
    fix = "Give the id of one of this project's memories, or raw:YYYY-MM-DD#N, or the words themselves as evidence."
    raise Refused("dangling_pointer", f"The pointer {pointer[:60]!r} leads nowhere.", fix)


def note_close(context: Runtime, request: Request) -> Reply:
    prefix = parse_prefix(request.required("id", str))
    with context.view(request) as view:
        visible = [note for note in view.notes() if view.verdict_on(note) is Disclosure.SHOW]
        notes = view.shelf.notes if view.way is Way.USER else visible
        if not (ids := [note.id for note in notes if note.id.startswith(prefix)]):
            if view.ids_starting(prefix):
                cause = f"{prefix} is a recorded memory, and only notes can be closed."
                raise Refused("not_a_note", cause, "Save a note with what is true now instead.")
            raise OmwatchError(
                "not_found", f"There is no note {prefix}.", "Search for it, and use the hit's id."
            )
        id = resolve_prefix(prefix, ids, "")
    with writing(context, request) as opened:
        before = opened.shelf.every[id]
        note = opened.close(before, request.optional("until", str))
    said = f"Note {id} {'was already closed' if before == note else 'is closed'} as of {note.until}."
    return {"id": id, "until": note.until, "changed": before != note, "text": said, **outcome(opened)}


def note_undo(context: Runtime, request: Request) -> Reply:
    with writing(context, request) as opened:
        verb, _, id = opened.undo().partition(": ")
    action = "add" if verb == "note" else verb
    return {"id": id, "undone": action, "text": f"Undid the {action} of note {id}.", **outcome(opened)}


def note_list(context: Runtime, request: Request) -> Reply:
    as_of, about = request.optional("as_of", str), (request.optional("about", str) or "").strip()
    day = clock.parse_day(as_of, last=True) if as_of else date.today()
    kind, name = request.optional("type", str), request.optional("name", str)
    kind, tags = (
        kind and rules.choice("type", kind, TYPES),
        {tag.lower().lstrip("#") for tag in request.strings("tags")},
    )
    with context.view(request) as view:
        notes = [
            note
            for note in view.notes()
            if (request.flag("closed") or note.status_on(day) == "active")
            and kind in (None, note.subject.type)
            and (not name or note.subject.answers_to(name.strip()))
            and (not about or _is_about(note, about))
            and tags <= set(note.tags)
        ]
        return {
            "notes": [describe(note, view.shelf, day) for note in notes],
            "unreadable": unreadable(view.shelf),
        }


def _is_about(note: Note, typed: str) -> bool:
    return (
        note.id.startswith(typed.lower())
        or note.subject.answers_to(typed)
        or scopes.slug(typed) == Path(note.file).stem
    )


def describe(note: Note, shelf: Shelf, day: date) -> Reply:
    place = {"pointer": note.pointer, "file": str(shelf.root / note.file), "line": note.line}
    return transfer.as_json(note, shelf) | place | {"status": note.status_on(day)}


def unreadable(shelf: Shelf) -> list[Reply]:
    return [vars(replace(each, file=str(shelf.root / each.file))) for each in shelf.unreadable]


def note_export(context: Runtime, request: Request) -> Reply:
    with context.view(request) as view:
        return {
            "notes": [transfer.as_json(note, view.shelf) for note in view.notes()],
            "unreadable": unreadable(view.shelf),
        }


def note_import(context: Runtime, request: Request) -> Reply:
    with context.view(request) as view:
        home = view.shelf.scopes_of(view.project).home
    chosen = {"global": GLOBAL, "project": home}.get(request.optional("into", str) or "")
    found = transfer.read(Path(request.path("source")), chosen, home)
    with writing(context, request) as opened:
        tally = transfer.take(opened, found, opened.shelf.scopes_of(view.project))
    skipped = [vars(each) for each in tally.skipped]
    return {
        "imported": len(tally.imported),
        "ids": tally.imported,
        "known": tally.known,
        "skipped": skipped,
        **outcome(opened),
    }
