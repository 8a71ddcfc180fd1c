"""The notes that a view may search, as documents. They are gathered and indexed once, until something changes."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterator
from dataclasses import replace

from omwatch.lookup.view import REMEMBERED_NOTES, View
from omwatch.notes.corrections import Corrections
from omwatch.notes.note import GLOBAL, Note
from omwatch.search import tokenize
from omwatch.search.hit import Hit
from omwatch.search.note_index import InMemoryDocument, InMemoryIndex
from omwatch.search.query import Filters

_CHARACTERS = 2000
_EVIDENCE_CHARACTERS = 600
_REMEMBERED_INDEXES = 4

_indexes: dict[Hashable, InMemoryIndex] = {}
"""By all that each was made from, with the one that was used last at the end."""


def index(
    view: View,
    closings: Corrections,
    note_type: str | None,
    filters: Filters,
    others: tuple[InMemoryDocument, ...],
) -> InMemoryIndex:
    """Of the notes that are current on the closings' day, and of `others`."""
    if not filters.wants("note") or filters.session_ids is not None:
        return InMemoryIndex(others)
    old_words = tuple((each, view.words_of(each.id, _CHARACTERS)) for each in closings.stated)
    key = (view.state_of_notes, old_words, closings.day, note_type, filters.days, others)
    if (found := _indexes.pop(key, None)) is None:
        notes = (each for each in _documents(view, closings, note_type) if filters.has_day(each.hit.date))
        found = InMemoryIndex([*notes, *others])
    _indexes[key] = found
    for stale in list(_indexes)[:-_REMEMBERED_INDEXES]:
        _indexes.pop(stale, None)  # another search may have got there first
    return found


def _documents(view: View, closings: Corrections, note_type: str | None) -> Iterator[InMemoryDocument]:
    for note in (*view.notes(), *view.notes(to_ask_about=True)):
        if note.status_on(closings.day) == "active" and note_type in (None, "note", note.subject.type):
            replaced = tuple(closings.replaced.get(note.id, ()))
            # A passage says much else, so it counts only if nothing but passages was replaced.
            terse = [id for id in replaced if view.exchange_of(id) is None] or replaced[:1]
            old_words = " ".join(dict.fromkeys(view.words_of(id, _CHARACTERS) for id in terse))
            yield _document_of(note, view.evidence_of(note), replaced, old_words)


@functools.lru_cache(maxsize=REMEMBERED_NOTES)
def _document_of(
    note: Note, words_behind: str | None, replaced: tuple[str, ...], old_words: str
) -> InMemoryDocument:
    """The words of what it replaced find it too."""
    sources = tokenize.indexable((words_behind or "")[:_EVIDENCE_CHARACTERS])
    names = " ".join([*note.subject.aliases, *note.tags, old_words])
    return InMemoryDocument(replace(hit_of(note), replaces=replaced), names, sources)


def hit_of(note: Note, status: str = "active") -> Hit:
    return Hit(
        id=note.id,
        kind="note",
        text=note.statement[:_CHARACTERS],
        status=status,
        date=note.since or "undated",
        relevance=None,
        project_id=None,
        scope=GLOBAL if note.scope == GLOBAL else "project",
        type=note.subject.type,
        privacy=note.level,
    )
