"""Changing the notes. The store has its own lock, so this needs no daemon."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

from omwatch.errors import OmwatchError, Refused
from omwatch.leanctx.reconciler import SyncState
from omwatch.lookup.view import View
from omwatch.model.audience import UNATTENDED, Audience
from omwatch.notes import corrections as closings
from omwatch.notes import markdown, rules, snapshot, store, transfer
from omwatch.notes.note import CORE, GLOBAL, Change, Note, Subject
from omwatch.notes.rules import Draft
from omwatch.notes.scopes import Scopes
from omwatch.notes.store import NoteStore
from omwatch.operations import consent, corrections, requests, results
from omwatch.operations.corrections import Stale
from omwatch.operations.runtime import Runtime
from omwatch.render import changes
from omwatch.repositories import identify, registry
from omwatch.secrets.redact import scrub
from omwatch.store import memories
from omwatch.store.ids import parse_prefix, resolve_prefix


@contextlib.contextmanager
def writing(runtime: Runtime, request: requests.Placed[Any]) -> Iterator[NoteStore]:
    with store.opened(runtime.store(request)) as opened:
        yield opened
    before, after = opened.as_opened, snapshot.read(opened.shelf.root)
    # The extension falls back on these when the daemon is away, and they must not outlive a note in them.
    if not before.core_notes() <= after.core_notes():
        shutil.rmtree(runtime.paths.last_blocks, ignore_errors=True)
    if runtime.running and _concerns_lean_context(opened):
        # If this fails the note is still saved, and Lean Context follows at its next round.
        with contextlib.suppress(OmwatchError):
            runtime.running.follow_notes()


def _concerns_lean_context(opened: NoteStore) -> bool:
    today = date.today()
    return closings.digests(opened.as_opened, today) != closings.digests(
        snapshot.read(opened.shelf.root), today
    )


def _scopes(runtime: Runtime, opened: NoteStore, view: View) -> Scopes:
    """The folder is recorded even if there is no archive yet, so that its notes follow a move."""
    with contextlib.suppress(OSError):
        runtime.paths.prepare_state()
    known = registry.read(runtime.paths.state)
    return opened.shelf.scopes_of(known, identify.look_around(known, view.project.root))


def outcome(opened: NoteStore) -> results.NoteChange:
    trouble = opened.journal.trouble
    return {
        "committed": trouble is None,
        "warning": changes.not_committed(trouble) if trouble else None,
    }


def _saved(opened: NoteStore) -> results.NoteChange:
    return {**outcome(opened), "lean_context_is_behind": _concerns_lean_context(opened)}


def withdraw(runtime: Runtime, opened: NoteStore) -> tuple[SyncState, list[str]]:
    """After a note was forgotten or made private: wait until Lean Context has given it up, if it had it."""
    if not _concerns_lean_context(opened):
        return SyncState.OFF, []
    return runtime.engine.lean_context.catch_up(runtime.engine.follow_notes())


def note_init(runtime: Runtime, request: requests.NoteInit, audience: Audience) -> results.StoreMade:
    with writing(runtime, request) as opened:
        if opened.journal.trouble:
            raise opened.journal.trouble
        return {"store": str(opened.shelf.root)}


def note_add(runtime: Runtime, request: requests.NoteAdd, audience: Audience) -> results.NoteAdded:
    consent.refuse_if_off(request.session_file, runtime.paths.state)
    with runtime.view(request, audience) as view:
        stale = corrections.find(view, request.replaces) if request.replaces else None
        draft = rules.checked(_draft(request, view, stale))
        if stale:
            corrections.refuse_if_replaced(view, stale, draft.note)
    # The note has no id yet. One is derived from its words, so that a confirmation cannot be reused for other words.
    asked_id = markdown.derived_id(draft.note.statement + (stale.id if stale else ""))
    if (asked := _question_about(draft.note, stale)) and (
        question := consent.to_ask(audience, asked_id, *asked)
    ):
        return {
            "id": asked_id,
            "created": False,
            "file": str(view.store),
            "text": changes.UNCONFIRMED,
            "closed": [],
            **question,
        }
    with writing(runtime, request) as opened:
        if not audience.is_owner and _takes_out_core(opened, draft.note):
            raise consent.refusal()
        note, created = opened.add(
            draft, _scopes(runtime, opened, view), audience, stale.ending if stale else None
        )
    file = (
        opened.shelf.root / note.file if created or audience.sees(note.id, note.level) else opened.shelf.root
    )
    closed = list(stale.ending.scopes) if stale else []
    said = changes.note_saved(note.id, created, closed)
    return {
        "id": note.id,
        "created": created,
        "file": str(file),
        "text": said,
        "closed": closed,
        **_saved(opened),
    }


def _question_about(new: Note, stale: Stale | None) -> tuple[str, str] | None:
    """What to show the user, and what to ask, if an agent may not do this by itself."""
    if stale and stale.note and CORE in stale.note.tags:
        return changes.old_and_new(stale.note.statement, new.statement), changes.REPLACE_CORE
    return (new.statement, changes.SAVE_GLOBAL_CORE) if consent.is_global_core(new) else None


def _draft(request: requests.NoteAdd, view: View, stale: Stale | None) -> Draft:
    """Models fill optional arguments with empty strings, so those count as absent."""
    scope = GLOBAL if request.is_global else view.note_scopes.home
    note = Note(
        id=store.new_id(),
        text=request.text,
        scope=scope,
        subject=Subject(request.type or Subject.type, request.name or Subject.name, request.aliases),
        trust=request.trust or Note.trust,
        since=request.since or str(date.today()),
        tags=(*request.tags, *([CORE] if request.core else [])),
        privacy=rules.level(request.privacy) if request.privacy else None,
        pointer=_pointer(request.pointer.strip().removeprefix("^"), view, scope) if request.pointer else None,
    )
    return Draft(corrections.in_place_of(stale, note) if stale else note, request.evidence or None)


def _pointer(typed: str, view: View, scope: str) -> str:
    if not typed.startswith("raw:"):
        with contextlib.suppress(OmwatchError):
            prefix = parse_prefix(typed.removeprefix("memory:"))
            return "memory:" + resolve_prefix(
                prefix, memories.ids_starting(view.db, view.project_ids, prefix), ""
            )
    elif (
        markdown.POINTER.fullmatch(typed)
        and view.evidence_of(Note("-" * 12, "", scope, pointer=typed)) is not None
    ):
        return typed
    fix = "Give the id of one of this project's memories, or raw:YYYY-MM-DD#N, or the words themselves as evidence."
    raise Refused("dangling_pointer", f"The pointer {typed[:60]!r} leads nowhere.", fix)


def note_close(runtime: Runtime, request: requests.NoteClose, audience: Audience) -> results.NoteClosed:
    consent.refuse_if_off(request.session_file, runtime.paths.state)
    with runtime.view(request, audience) as view:
        stale = corrections.find(view, request.id)
        closed_on = view.closings(date.today()).until(stale.id)
    if stale.note is None:
        return _close_memory(runtime, request, stale, closed_on)
    id = stale.id
    with writing(runtime, request) as opened:
        before = opened.shelf.every[id]
        if CORE in before.tags and (
            question := consent.to_ask(audience, id, before.statement, changes.CLOSE_CORE)
        ):
            return {
                "id": id,
                "until": before.until,
                "changed": False,
                "text": changes.UNCONFIRMED,
                "closed": [],
                **question,
            }
        note = opened.close(before, request.until)
    said = changes.note_closed(id, note.until, before != note)
    return {
        "id": id,
        "until": note.until,
        "changed": before != note,
        "text": said,
        "closed": [id] if before != note else [],
        **_saved(opened),
    }


def _close_memory(
    runtime: Runtime, request: requests.NoteClose, stale: Stale, closed_on: str | None
) -> results.NoteClosed:
    until = rules.day(request.until) if request.until else str(date.today())
    closed = [] if closed_on and closed_on <= until else list(stale.ending.scopes)
    with writing(runtime, request) as opened:
        if closed:
            opened.end(stale.ending, until)
    until = min(until, closed_on or until)
    said = changes.memory_closed(stale.id, until, closed)
    return {
        "id": stale.id,
        "until": until,
        "changed": bool(closed),
        "text": said,
        "closed": closed,
        **_saved(opened),
    }


def note_core(runtime: Runtime, request: requests.NoteCore, audience: Audience) -> results.NoteMarked:
    consent.refuse_if_off(request.session_file, runtime.paths.state)
    with runtime.view(request, audience) as view:
        id = corrections.find(view, request.id).id
    with writing(runtime, request) as opened:
        note = opened.shelf.every.get(id)
        if note is None or note.status_on(date.today()) == "closed":
            cause = f"{id} is not a current note, and only those can be core."
            raise Refused("bad_note", cause, "Save what is true now as a new note, and make that core.")
        if changed := (CORE in note.tags) == request.off:
            if not audience.is_owner and (request.off or note.scope == GLOBAL):
                raise consent.refusal()
            note = (
                opened.take_out_of_core(note, _scopes(runtime, opened, view))
                if request.off
                else opened.change(note, Change(id, tags=(CORE,)))
            )
    said = changes.core_marked(id, note.id, not request.off, changed)
    return {"id": note.id, "core": not request.off, "changed": changed, "text": said, **_saved(opened)}


def note_undo(runtime: Runtime, request: requests.NoteUndo, audience: Audience) -> results.NoteUndone:
    with writing(runtime, request) as opened:
        if not audience.is_owner and _latest_is_core(opened):
            raise consent.refusal()
        verb, _, id = opened.undo(request.id).partition(": ")
    action = "add" if verb == "note" else verb
    return {
        "id": id,
        "undone": action,
        "text": changes.note_undone(id, action, id in opened.as_opened.every),
        **_saved(opened),
    }


def _latest_is_core(opened: NoteStore) -> bool:
    subject, _ = opened.journal.git.our_last_commit() or ("", [])
    note = opened.shelf.every.get(subject.partition(": ")[2])
    return note is not None and CORE in note.tags


def note_import(runtime: Runtime, request: requests.NoteImport, audience: Audience) -> results.NotesImported:
    consent.refuse_if_off(request.session_file, runtime.paths.state)
    with runtime.view(request, audience) as view:
        home = view.note_scopes.home
    found = transfer.read(
        Path(request.source), {"global": GLOBAL, "project": home}.get(request.into or ""), home
    )
    with writing(runtime, request) as opened:
        if not audience.is_owner and any(
            _touches_core(opened, each.note) for each in found if isinstance(each, Draft)
        ):
            raise consent.refusal()
        taken = transfer.take(opened, found, _scopes(runtime, opened, view))
    return {
        "imported": len(taken.imported),
        "ids": taken.imported,
        "known": taken.known,
        "skipped": [
            {"file": each.file, "line": each.line, "reason": scrub(each.reason)} for each in taken.skipped
        ],
        **_saved(opened),
    }


def _touches_core(opened: NoteStore, imported: Note) -> bool:
    is_core = CORE in (tag.strip().lstrip("#").lower() for tag in imported.tags)
    is_new_global_core = is_core and imported.scope == GLOBAL and imported.id not in opened.shelf.every
    return is_new_global_core or _takes_out_core(opened, imported)


def _takes_out_core(opened: NoteStore, again: Note) -> bool:
    """A fact that comes again, by its id or its words, passes on its end and its privacy."""
    same = [*opened.shelf.by_words.get(again.words, ())]
    same += filter(None, [opened.shelf.every.get(again.id)])
    hides = not UNATTENDED.sees(again.id, again.level)
    return any(
        CORE in each.tags
        and UNATTENDED.sees(each.id, each.level)
        and not each.until
        and (hides or again.until)
        for each in same
    )
