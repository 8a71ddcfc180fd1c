"""A search as one audience may make it. What it may not see has no part in what matches."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import NamedTuple

from omwatch.archive import evidence, memories, occurrences, projects
from omwatch.lookup.view import Held, View
from omwatch.notes.note import GLOBAL, Note
from omwatch.privacy import Level
from omwatch.search import documents, hit, words
from omwatch.search.find import Query, Similarity, find
from omwatch.search.hit import Hit
from omwatch.search.note_index import Loose

_NOTE_CHARACTERS = 2000
_NOTE_EVIDENCE_CHARACTERS = 600


class Findings(NamedTuple):
    hits: list[Hit]
    held: list[Held]
    mode: str


def search(
    view: View,
    text: str,
    limit: int,
    as_of: date | None = None,
    note_type: str | None = None,
    similarity: Similarity | None = None,
    strict: bool = True,
) -> Findings:
    """With `note_type`, only notes about that type of subject; `note` stands for any."""
    query = Query(
        text,
        [] if note_type else view.project_ids,
        limit,
        as_of,
        levels=view.levels,
        allows=lambda id, level: view.audience.sees(id, level) or view.may_ask_about(id),
        strict=strict,
    )
    loose = list(_notes(view, as_of or date.today(), note_type))
    if not note_type and view.scope == "project":
        loose += _public_elsewhere(view, query)
    without, siblings = _private(view, query) if text.strip() else (set(), [])
    found = find(view.db, replace(query, loose=(*loose, *siblings), without=without), similarity)
    shown = [each for each in found.hits if view.audience.sees(each.id, each.privacy)]
    return Findings(shown, view.held(each.id for each in found.hits), found.mode)


def _notes(view: View, day: date, note_type: str | None) -> Iterator[Loose]:
    for note in (*view.notes(), *view.notes(to_ask_about=True)):
        if note.status_on(day) == "active" and note_type in (None, "note", note.subject.type):
            yield _document_of(note, view.evidence_of(note))


@functools.lru_cache(maxsize=8192)
def _document_of(note: Note, words_behind: str | None) -> Loose:
    shown = Hit(
        id=note.id,
        kind="note",
        text=note.statement[:_NOTE_CHARACTERS],
        status="active",
        date=note.since or "undated",
        relevance=None,
        project_id=None,
        scope=GLOBAL if note.scope == GLOBAL else "project",
        type=note.subject.type,
        privacy=note.level,
    )
    sources = words.indexable((words_behind or "")[:_NOTE_EVIDENCE_CHARACTERS])
    return Loose(shown, " ".join([*note.subject.aliases, *note.tags]), sources)


def _public_elsewhere(view: View, query: Query) -> list[Loose]:
    ids = [id for id, level in view.levels.items() if level is Level.PUBLIC]
    others = [each for each in projects.roots(view.db) if each not in view.project_ids] if ids else []
    found = [memory for project_id in others for memory in memories.by_id(view.db, project_id, ids)]
    return [
        Loose(hit.of_memory(each, Level.PUBLIC)) for each in found if each.first_at < query.recorded_before
    ]


def _private(view: View, query: Query) -> tuple[set[int], list[Loose]]:
    """The occurrences to pass over, and stand-ins for the memories among them that only share private evidence.

    A stand-in has the memory's own words and the rest of its evidence.
    """
    db, hidden = view.db, view.hidden_memories
    withheld = {id for id in hidden if not view.may_ask_about(id)}
    private, never_shown = view.entries_behind(hidden), view.entries_behind(withheld)
    lines = [
        key
        for key in evidence.with_ids(db, {id for id, _ in private})
        if (key.entry_id, key.timestamp) in private
    ]
    without = {each.id for each in occurrences.keys_of_memories(db, withheld)}
    stand_ins: dict[str, Loose] = {}
    for each in occurrences.keys_by_id(
        db, {id for key in lines for id in evidence.citing(db, key)} - without
    ):
        barred = never_shown if view.may_ask_about(each.memory_id) else private
        cited = evidence.cited_by(db, each.id)
        if len(others := [key for key in cited if (key.entry_id, key.timestamp) not in barred]) == len(cited):
            continue
        without.add(each.id)
        if each.session.project_id in query.project_ids and each.memory_id not in stand_ins:
            [memory] = memories.by_id(db, each.session.project_id, [each.memory_id])
            if memory.first_at < query.recorded_before:
                sources = documents.text_of_sources(db, each.session, [key.entry_id for key in others])
                stand_ins[memory.id] = Loose(hit.of_memory(memory, query.level_of(memory)), sources=sources)
    return without, list(stand_ins.values())
