"""The notes that a view may search, as documents. They are gathered and indexed once, until something changes."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Iterator
from dataclasses import replace

from omwatch.lookup.view import REMEMBERED_NOTES, View
from omwatch.model.item import Item
from omwatch.notes.corrections import Corrections
from omwatch.notes.note import GLOBAL, Note
from omwatch.search import tokenize
from omwatch.search.in_memory import InMemoryDocument, InMemoryIndex

_CHARACTERS = 2000
_EVIDENCE_CHARACTERS = 600
_REMEMBERED_INDEXES = 4

_indexes: dict[Hashable, InMemoryIndex] = {}
"""A cache of indexes, keyed by their inputs, with the most recently used last."""


def index(
    view: View, closings: Corrections, with_notes: bool, others: tuple[InMemoryDocument, ...]
) -> InMemoryIndex:
    """An index of `others`, and of the notes that are current on the day of the corrections."""
    if not with_notes:
        return InMemoryIndex(others)
    old_words = tuple((line, view.words_of(line.id, _CHARACTERS)) for line in closings.stated)
    key = (view.state_of_notes, old_words, closings.day, others)
    _indexes[key] = found = _indexes.pop(key, None) or InMemoryIndex([*_documents(view, closings), *others])
    for stale in list(_indexes)[:-_REMEMBERED_INDEXES]:
        _indexes.pop(stale, None)  # another search may have got there first
    return found


def _documents(view: View, closings: Corrections) -> Iterator[InMemoryDocument]:
    for note in (*view.notes(), *view.notes(to_ask_about=True)):
        if note.status_on(closings.day) == "active":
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
