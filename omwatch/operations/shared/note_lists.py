"""Notes as they appear in lists and exports."""

from __future__ import annotations

from collections.abc import Callable
from typing import NotRequired, TypedDict

from omwatch.lookup.view import View
from omwatch.model.disclosed import Disclosed
from omwatch.notes.note import Note, Unreadable
from omwatch.operations.shared.excerpts import ExcerptJson, excerpts
from omwatch.secrets.redact import scrub


class UnreadableLineJson(TypedDict):
    file: str
    line: int
    reason: str


class LeftOutJson(TypedDict):
    unreadable: list[UnreadableLineJson]
    confirm: NotRequired[list[ExcerptJson]]


class ExportedNoteJson(TypedDict):
    id: str
    text: Disclosed
    scope: str
    trust: str
    since: str | None
    until: str | None
    tags: list[str]
    type: str
    name: str
    aliases: list[str]
    privacy: str
    evidence: Disclosed | None
    pointer: str | None


def exported_json(view: View, note: Note) -> ExportedNoteJson:
    return {
        "id": note.id,
        "text": view.disclose(note.id, note.text),
        "scope": note.scope,
        "trust": note.trust,
        "since": note.since,
        "until": note.until,
        "tags": list(note.tags),
        "type": note.subject.type,
        "name": note.subject.name,
        "aliases": list(note.subject.aliases),
        "privacy": note.level,
        "evidence": view.disclose(note.id, evidence) if (evidence := view.evidence_of(note)) else None,
        # A stored line's place differs from store to store, so only its words travel.
        "pointer": note.pointer if (note.pointer or "").startswith("memory:") else None,
    }


def left_out(view: View, is_wanted: Callable[[Note], bool] = bool) -> LeftOutJson:
    result: LeftOutJson = {"unreadable": list(map(unreadable_json, view.unreadable()))}
    if held := view.held(note.id for note in view.notes(to_ask_about=True) if is_wanted(note)):
        result["confirm"] = excerpts(held)
    return result


def unreadable_json(unreadable: Unreadable) -> UnreadableLineJson:
    return {"file": unreadable.file, "line": unreadable.line, "reason": scrub(unreadable.reason)}
