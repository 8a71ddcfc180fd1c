"""What the index holds for an occurrence, and the rowid that it goes under.

A rowid packs the project's number and the occurrence id. So one project is one range of rowids, which FTS5 can
seek to, and neighbours in a session are neighbours in the index.
"""

from __future__ import annotations

import functools
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from omwatch import clock
from omwatch.archive import evidence
from omwatch.archive.database import Database, array
from omwatch.archive.ledgers import Session
from omwatch.ledger import pi
from omwatch.ledger.jsonl import BadLine
from omwatch.scrub import scrub, scrub_end
from omwatch.search import words

_SPARE_BITS = 2  # index version 1 used them, and is still searched while it is being replaced
PROJECT_SHIFT = 40
OCCURRENCE_SQL = f"((search.rowid & {(1 << PROJECT_SHIFT) - 1}) >> {_SPARE_BITS})"

_TEXT_CHARACTERS = 10_000
_SOURCE_CHARACTERS = 500
_MAX_SOURCES = 16
_MAX_PER_MEMORY = 3


class Recipe(NamedTuple):
    """All that a document is made from. Once stored, it gives the same words until its rows are erased."""

    occurrence_id: int
    session: Session
    content: str
    dates: str
    source_ids: list[str]


class Document(NamedTuple):
    text: str
    sources: str
    dates: str

    @property
    def checksum(self) -> int:
        return zlib.crc32("\0".join(self).encode(errors="replace"))


def create_table(db: Database, name: str) -> None:
    """Contentless: it holds tokens of masked text, and no second copy of the text."""
    db.execute(
        f"""CREATE VIRTUAL TABLE {name} USING fts5 (text, sources, dates, content = '', tokenize = 'ascii')"""
    )


def rowid(project_number: int, occurrence_id: int = 0) -> int:
    return project_number << PROJECT_SHIFT | occurrence_id << _SPARE_BITS


def recipes_for(db: Database, occurrence_ids: Collection[int]) -> list[Recipe]:
    """Leaves out a fork's copies, and a memory's later repeats, which would crowd out other hits."""
    rows = db.execute(
        f"""SELECT o.occurrence_id, project_id, session_id, content, memory_timestamp, recorded_at, (
                SELECT json_group_array(source_entry_id) FROM occurrence_evidence
                WHERE occurrence_id = o.occurrence_id AND ordinal < {_MAX_SOURCES})
            FROM occurrences o
            WHERE o.occurrence_id IN (SELECT value FROM json_each(?)) AND (
                SELECT count(DISTINCT ledger_entry_id) < {_MAX_PER_MEMORY} AND NOT total(
                    ledger_entry_id = o.ledger_entry_id AND recorded_at IS o.recorded_at)
                FROM (SELECT ledger_entry_id, recorded_at FROM occurrences earlier
                      INDEXED BY occurrences_memory_idx
                      WHERE earlier.project_id = o.project_id AND earlier.memory_id = o.memory_id
                        AND earlier.occurrence_id < o.occurrence_id LIMIT 50))""",
        (array(occurrence_ids),),
    )
    return [
        Recipe(
            id,
            Session(project_id, session_id),
            content,
            _dates(timestamp, recorded_at),
            orjson.loads(sources),
        )
        for id, project_id, session_id, content, timestamp, recorded_at, sources in rows
    ]


def _dates(timestamp: str | None, recorded_at: str | None) -> str:
    return words.date_words(timestamp or "") or words.date_words(clock.local(recorded_at))


def made_from(db: Database, recipes: Iterable[Recipe]) -> Iterator[Document]:
    @functools.lru_cache(maxsize=1024)
    def source(session: Session, entry_id: str) -> str:
        return _source_text(evidence.line_of(db, session, entry_id) or b"")

    for recipe in recipes:
        sources = "\n".join(source(recipe.session, id) for id in recipe.source_ids)
        text = words.indexable(scrub(recipe.content, _TEXT_CHARACTERS))
        yield Document(text, sources, words.indexable(recipe.dates))


def text_of_sources(db: Database, session: Session, entry_ids: Sequence[str]) -> str:
    return "\n".join(
        _source_text(evidence.line_of(db, session, id) or b"") for id in entry_ids[:_MAX_SOURCES]
    )


def _source_text(line: bytes) -> str:
    try:
        content = pi.content_of(line)
    except BadLine:
        return ""
    if content is None:
        return ""
    text = scrub(content.text, _SOURCE_CHARACTERS)
    if content.failed and len(content.text) > _SOURCE_CHARACTERS:  # the error is usually at the end
        text += "\n" + scrub_end(
            content.text, min(_SOURCE_CHARACTERS, len(content.text) - _SOURCE_CHARACTERS + 40)
        )
    # Tool arguments are JSON, where a line break is spelt `\n` and would stick to the next word.
    return words.indexable(text.replace("\\n", " "))
