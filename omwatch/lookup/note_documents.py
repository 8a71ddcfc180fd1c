"""The notes that a view may search, as documents. Only what has changed since the last search is indexed again."""

from __future__ import annotations

import functools
import operator
from collections.abc import Hashable, Mapping
from dataclasses import replace
from datetime import date
from itertools import compress
from typing import NamedTuple

from omwatch.lookup.view import NOTE_CACHE_SIZE, View
from omwatch.model.item import Item
from omwatch.notes.corrections import Corrections
from omwatch.notes.note import GLOBAL, Note
from omwatch.notes.snapshot import Version
from omwatch.search import tokenize
from omwatch.search.in_memory import InMemoryDocument, InMemoryIndex

_CHARACTERS = 2000
_EVIDENCE_CHARACTERS = 600
_CACHE_SIZE = 4


class _Indexed(NamedTuple):
    inputs: Hashable
    evidence_versions: Mapping[str, Version]
    notes: dict[str, Note]
    """The notes whose document depends on nothing but the note and its own line of evidence."""
    documents: dict[str, InMemoryDocument | None]
    table: InMemoryIndex


_NOTHING = _Indexed(None, {}, {}, {}, InMemoryIndex(()))
_cache: dict[Hashable, _Indexed] = {}
"""By who is searching, with the most recently used last."""


def index(
    view: View, closings: Corrections, with_notes: bool, others: tuple[InMemoryDocument, ...]
) -> InMemoryIndex:
    """An index of `others`, and of the notes that are current on the day of the corrections."""
    if not with_notes:
        return InMemoryIndex(others)
    key = (
        view.store,
        view.scope,
        view.note_scopes.visible,
        view.audience,
        closings.day,
        date.today(),
        others,
    )
    found = _updated(_cache.get(key, _NOTHING), view, closings, others)
    _cache.pop(key, None)
    _cache[key] = found
    for stale in list(_cache)[:-_CACHE_SIZE]:
        _cache.pop(stale, None)  # another search may have got there first
    return found.table


def _updated(
    last: _Indexed, view: View, closings: Corrections, others: tuple[InMemoryDocument, ...]
) -> _Indexed:
    notes, versions = view.stored_notes, view.stored_notes.evidence_versions()
    inputs = (notes, tuple((line, view.words_of(line.id, _CHARACTERS)) for line in closings.stated))
    if (inputs, versions) == (last.inputs, last.evidence_versions):
        return last
    every = notes.every
    is_changed = map(operator.is_not, every.values(), map(last.notes.get, every))
    stale = [*compress(every, is_changed), *closings.replaced]
    if rewritten := tuple({file for file, _ in versions.items() ^ last.evidence_versions.items()}):
        stale += [
            id
            for id, note in last.notes.items()
            if (note.pointer or "").startswith(rewritten) and id in every
        ]
    documents = last.documents | {id: _document(view, closings, every[id]) for id in stale}
    reusable = every.copy()
    for id in stale:
        if id in closings.replaced or notes.evidence_line(every[id])[0] != id:
            reusable.pop(id, None)
    table = InMemoryIndex([*filter(None, map(documents.get, every)), *others], last.table)
    return _Indexed(inputs, versions, reusable, documents, table)


def _document(view: View, closings: Corrections, stored: Note) -> InMemoryDocument | None:
    if stored.status_on(closings.day) != "active" or not (note := view.searchable(stored)):
        return None
    replaced = tuple(closings.replaced.get(note.id, ()))
    # A passage says much else, so it counts only if nothing but passages was replaced.
    terse = [id for id in replaced if view.exchange_of(id) is None] or replaced[:1]
    old_words = " ".join(dict.fromkeys(view.words_of(id, _CHARACTERS) for id in terse))
    return _document_of(note, view.evidence_of(note), replaced, old_words)


@functools.lru_cache(maxsize=NOTE_CACHE_SIZE)
def _document_of(
    note: Note, evidence: str | None, replaced: tuple[str, ...], old_words: str
) -> InMemoryDocument:
    """The words of what it replaced find it too."""
    sources = tokenize.indexable((evidence or "")[:_EVIDENCE_CHARACTERS])
    names = " ".join([*note.subject.aliases, *note.tags, old_words])
    return InMemoryDocument(replace(item_of(note), replaces=replaced), names, sources)


def item_of(note: Note, status: str = "active") -> Item:
    return Item(
        id=note.id,
        kind="note",
        text=note.statement[:_CHARACTERS],
        status=status,
        date=note.since or "undated",
        order=(last_moment := f"{note.since}~" if note.since else ""),  # a note has only a day
        said_at=last_moment,
        scope=GLOBAL if note.scope == GLOBAL else "project",
        type=note.subject.type,
        privacy=note.level,
    )
