"""Recalling a memory or a note by its id."""

from __future__ import annotations

from datetime import date

from omwatch.archive.ids import parse_prefix, resolve_prefix
from omwatch.archive.occurrences import evidence_of, occurrences_of
from omwatch.hints import trials
from omwatch.lookup.recall import MAX_CHARACTERS, gather
from omwatch.lookup.view import View
from omwatch.notes.note import GLOBAL, Note
from omwatch.operations.runtime import Runtime
from omwatch.paths import shorten
from omwatch.privacy import Disclosure, Level
from omwatch.protocol import Reply, Request
from omwatch.scrub import scrub
from omwatch.wording import om_details
from omwatch.wording.recall import as_text


def recall(context: Runtime, request: Request) -> Reply:
    prefix = parse_prefix(request.required("id", str))
    with context.view(request) as view:
        id = resolve_prefix(prefix, view.ids_starting(prefix), shorten(view.project.root))
        note = next((each for each in view.notes() if each.id == id), None)
        level = note.level if note else view.level_of(id)
        if (verdict := view.verdict(id, level)) is not Disclosure.SHOW:
            return _withheld(view, id, note, verdict)
        history = trials.history(view.db, id)
        remarks = trials.describe(history)
        reply = _note(view, note, remarks) if note else _memory(view, id, remarks)
        tried = [
            {"at": each.given_at, "session": each.session_id, "signal": each.signal, "outcome": each.outcome}
            for each in history
        ]
        reply |= {"weight": trials.weight(history), "history": tried}
        # Exact evidence is for the user's own terminal, so the socket never serves it.
        if request.flag("raw") and context.watcher is None:
            lines = _raw(view, id, note)
            reply |= {"lines": lines, "text": "\n".join(lines), "truncated": False}
    return {"id": id, "privacy": level, **reply}


def _memory(view: View, id: str, remarks: list[str]) -> Reply:
    hidden = [each for each, level in view.levels.items() if view.verdict(each, level) is not Disclosure.SHOW]
    found = gather(view.db, view.homes_of(id), id, hidden)
    level = [] if view.level_of(id) is Level.PROJECT else [f"Privacy: {view.level_of(id)}"]
    text, truncated = as_text(found, level + remarks)
    return {
        "kind": found.occurrences[0].kind,
        "status": found.status,
        "occurrences": found.total,
        "truncated": truncated,
        "text": text,
        "details": om_details.of(found),
    }


def _note(view: View, note: Note, remarks: list[str]) -> Reply:
    status, evidence = note.status_on(date.today()), view.shelf.evidence(note)
    span = "".join(f", {word} {day}" for word, day in (("since", note.since), ("until", note.until)) if day)
    lines = [
        f"Note [{note.id}]: {note.statement}",
        f"Status: {status}{span}",
        f"Scope: {GLOBAL if note.scope == GLOBAL else 'project'}; type: {note.subject.type}; trust: {note.trust}; "
        f"privacy: {note.level}" + (f"; tags: {', '.join(note.tags)}" if note.tags else ""),
        *remarks,
    ]
    if evidence:
        lines += ["", f"Evidence ({note.pointer}): {evidence}"]
    elif note.pointer:
        lines += ["", f"Evidence: {note.pointer.replace('memory:', 'recall the memory ')}"]
    # Observational memory's renderer knows nothing of notes; a reflection is the nearest thing that it can draw.
    drawn = {
        "id": note.id,
        "content": scrub(note.statement, 2000),
        "supportingObservationIds": [],
        "reflectionIndex": 0,
    }
    drawing = om_details.empty(note.id, "A saved note.") | {"reflections": [drawn]}
    text = scrub("\n".join(lines), MAX_CHARACTERS)
    return {
        "kind": "note",
        "status": status,
        "occurrences": 1,
        "truncated": False,
        "text": text,
        "details": drawing,
    }


def _raw(view: View, id: str, note: Note | None) -> list[str]:
    if note:
        return [
            (view.shelf.root / note.file)
            .read_bytes()
            .splitlines()[note.line - 1]
            .decode(errors="surrogateescape")
        ]
    evidence = evidence_of(view.db, occurrences_of(view.db, view.homes_of(id), id))
    return [each.line.decode(errors="surrogateescape") for each in evidence]


def _withheld(view: View, id: str, note: Note | None, verdict: Disclosure) -> Reply:
    text = f"Memory {id} is withheld: the user has marked it private. Go on without it."
    reply = {"id": id, "withheld": True, "text": text, "details": om_details.empty(id, text)}
    if verdict is Disclosure.ASK:
        words = note.statement if note else occurrences_of(view.db, view.project_ids, id)[0].content
        reply["confirm"] = [{"id": id, "text": scrub(words, 400)}]
    return reply
