"""Listing and exporting notes, and their history."""

from __future__ import annotations

from datetime import UTC, date, datetime
from pathlib import Path

from omwatch.lookup.cards import Cards
from omwatch.lookup.view import View
from omwatch.model.audience import Audience
from omwatch.notes import rules, scopes, store
from omwatch.notes.corrections import Corrections
from omwatch.notes.git import Git
from omwatch.notes.note import TYPES, Note
from omwatch.operations import hit_result, requests, results
from omwatch.operations.runtime import Runtime
from omwatch.store.ids import parse_prefix
from omwatch.system import clock

_COMMITS_READ = 500
_EVENTS = 30
_ACTIONS = {"note": "add", "close": "close", "set": "set", "undo: close": "reopen"}


def note_list(runtime: Runtime, request: requests.NoteList, audience: Audience) -> results.NotesListed:
    day = clock.parse_date(request.as_of, last=True) if request.as_of else date.today()
    kind = rules.choice("type", request.type, TYPES) if request.type else None
    about, name = (request.about or "").strip(), (request.name or "").strip()
    tags = {tag.lower().lstrip("#") for tag in request.tags}

    def is_wanted(note: Note) -> bool:
        return (
            (request.closed or note.status_on(day) == "active")
            and kind in (None, note.subject.type)
            and (not name or note.subject.answers_to(name))
            and (not about or _is_about(note, about))
            and tags <= set(note.tags)
        )

    with runtime.view(request, audience) as view:
        closings = view.closings(day)
        result: results.NotesListed = {
            "notes": [_listed(view, note, day, closings) for note in view.notes() if is_wanted(note)],
            "unreadable": _unreadable(view),
        }
        if held := view.held(note.id for note in view.notes(to_ask_about=True) if is_wanted(note)):
            result["confirm"] = results.excerpts(held)
    return result


def note_export(runtime: Runtime, request: requests.NoteExport, audience: Audience) -> results.NotesExported:
    with runtime.view(request, audience) as view:
        result: results.NotesExported = {
            "notes": [_exported(view, note) for note in view.notes()],
            "unreadable": _unreadable(view),
        }
        if held := view.held(note.id for note in view.notes(to_ask_about=True)):
            result["confirm"] = results.excerpts(held)
    return result


def note_history(runtime: Runtime, request: requests.NoteHistory, audience: Audience) -> results.NoteHistory:
    """From the store's commits, the latest first. What is out of scope or withheld is left out."""
    about = parse_prefix(request.id) if request.id else ": "
    commits = Git(runtime.store(request)).our_commits(about, _COMMITS_READ)
    events: list[results.NoteEvent] = []
    with runtime.view(request, audience) as view:
        cards = Cards(view)
        for each in commits:
            action, _, id = each.subject.rpartition(": ")
            if action in _ACTIONS and (card := cards.of_id(id)) and len(events) < _EVENTS:
                events.append(
                    {
                        "at": clock.iso(datetime.fromtimestamp(each.seconds, UTC)),
                        "action": _ACTIONS[action],
                        "item": hit_result.of(view, card),
                        "can_undo": each.is_head and each.subject.startswith(store.UNDOABLE),
                    }
                )
    return {"events": events}


def _is_about(note: Note, typed: str) -> bool:
    return (
        note.id.startswith(typed.lower())
        or note.subject.answers_to(typed)
        or scopes.slug(typed) == Path(note.file).stem
    )


def _exported(view: View, note: Note) -> results.ExportedNote:
    return {
        "id": note.id,
        "text": note.text,
        "scope": note.scope,
        "trust": note.trust,
        "since": note.since,
        "until": note.until,
        "tags": list(note.tags),
        "type": note.subject.type,
        "name": note.subject.name,
        "aliases": list(note.subject.aliases),
        "privacy": note.level,
        "evidence": view.evidence_of(note),
        # A stored line's place differs from store to store, so only its words travel.
        "pointer": note.pointer if (note.pointer or "").startswith("memory:") else None,
    }


def _listed(view: View, note: Note, day: date, closings: Corrections) -> results.ListedNote:
    file = str(view.file_of(note.id))
    return {
        **_exported(view, note),
        "pointer": note.pointer,
        "file": file,
        "line": note.line,
        "status": note.status_on(day),
        "replaces": closings.replaced.get(note.id, []),
        "replaced_by": note.replaced_by,
    }


def _unreadable(view: View) -> list[results.UnreadableLine]:
    return [{"file": each.file, "line": each.line, "reason": each.reason} for each in view.unreadable()]
