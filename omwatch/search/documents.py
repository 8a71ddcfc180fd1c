"""What the index holds for an occurrence, and the rowid that it goes under.

A rowid packs the project's number and the occurrence id. So one project is one range of rowids, which FTS5 can
seek to, and neighbours in a session are neighbours in the index.
"""

from __future__ import annotations

import functools
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import orjson

from omwatch.search import echoes, tokenize
from omwatch.secrets.redact import scrub, scrub_end
from omwatch.sources import pi
from omwatch.sources.jsonl.parse import BadLine
from omwatch.store import evidence
from omwatch.store.database import Database, array
from omwatch.store.ledgers import SessionKey
from omwatch.system import clock

_SPARE_BITS = 2  # index version 1 used them, and is still searched while it is being replaced
PROJECT_SHIFT = 40
OCCURRENCE_SQL = f"((search.rowid & {(1 << PROJECT_SHIFT) - 1}) >> {_SPARE_BITS})"

_TEXT_CHARACTERS = 10_000
_SOURCE_CHARACTERS = 500
_MAX_SOURCES = 16
_MAX_PER_MEMORY = 3
_OWN_OUTPUT = ""  # in a recipe, in place of the id of such a source


class Recipe(NamedTuple):
    """All that a document is made from. Once stored, it gives the same words until its rows are erased."""

    occurrence_id: int
    session: SessionKey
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
    own_calls = functools.cache(functools.partial(_own_calls, db))
    return [
        Recipe(
            id,
            SessionKey(project_id, session_id),
            content,
            _dates(timestamp, recorded_at),
            _less_own_output(db, SessionKey(project_id, session_id), orjson.loads(sources), own_calls),
        )
        for id, project_id, session_id, content, timestamp, recorded_at, sources in rows
    ]


def _own_calls(db: Database, session: SessionKey) -> set[str]:
    rows = db.execute(
        """SELECT call_id FROM own_calls
           WHERE ledger_id IN (SELECT ledger_id FROM ledgers WHERE session_id = ? AND project_id = ?)""",
        (session.id, session.project_id),
    )
    return {id for (id,) in rows}


def _less_own_output(
    db: Database, session: SessionKey, entry_ids: list[str], own_calls: Callable[[SessionKey], set[str]]
) -> list[str]:
    """The output of a shell does not say that omwatch wrote it. Only its call does, which may not be cited."""

    def is_own(entry_id: str) -> bool:
        try:
            return pi.call_answered_by(evidence.line_of(db, session, entry_id) or b"") in own_calls(session)
        except BadLine:
            return False

    return [_OWN_OUTPUT if is_own(id) else id for id in entry_ids] if own_calls(session) else entry_ids


def _dates(timestamp: str | None, recorded_at: str | None) -> str:
    return tokenize.date_words(timestamp or "") or tokenize.date_words(clock.local(recorded_at))


class _Source(NamedTuple):
    tokens: str = ""
    is_own: bool = False
    """Whether it has a call of omwatch, or its output. Neither is among the tokens."""
    is_news: bool = False
    """Whether it came from outside: from the user, or from another tool."""


def made_from(db: Database, recipes: Iterable[Recipe]) -> Iterator[Document]:
    @functools.lru_cache(maxsize=1024)
    def source(session: SessionKey, entry_id: str) -> _Source:
        if entry_id == _OWN_OUTPUT:
            return _Source(is_own=True)
        return _source(evidence.line_of(db, session, entry_id) or b"")

    for recipe in recipes:
        sources = [source(recipe.session, id) for id in recipe.source_ids]
        text, dates = scrub(recipe.content, _TEXT_CHARACTERS), tokenize.indexable(recipe.dates)
        only_repeats = any(each.is_own for each in sources) and not any(each.is_news for each in sources)
        if only_repeats or echoes.tells_of_searching(text):
            text, dates = echoes.without_results(text), f"{dates} {echoes.TOKEN}"
        yield Document(tokenize.indexable(text), "\n".join(each.tokens for each in sources), dates)


def text_of_sources(db: Database, session: SessionKey, entry_ids: Sequence[str]) -> str:
    cited = _less_own_output(db, session, list(entry_ids[:_MAX_SOURCES]), functools.partial(_own_calls, db))
    return "\n".join(_source(evidence.line_of(db, session, id) or b"").tokens for id in cited)


def _source(line: bytes) -> _Source:
    try:
        content, is_own = pi.without_own(line)
    except BadLine:
        return _Source()
    if content is None:
        return _Source(is_own=is_own)
    text = scrub(content.text, _SOURCE_CHARACTERS)
    if content.failed and len(content.text) > _SOURCE_CHARACTERS:  # the error is usually at the end
        text += "\n" + scrub_end(
            content.text, min(_SOURCE_CHARACTERS, len(content.text) - _SOURCE_CHARACTERS + 40)
        )
    # Tool arguments are JSON, where a line break is spelt `\n` and would stick to the next word.
    tokens = tokenize.indexable(echoes.without_hits(text).replace("\\n", " "))
    return _Source(tokens, is_own, content.origin != "Assistant")
