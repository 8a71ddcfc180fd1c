"""What the index holds for an occurrence, and the rowid that it goes under.

A rowid packs the project's number, the occurrence id and a revision. So one project is one range of rowids,
which FTS5 can seek to; neighbours in a session are neighbours in the index; and evidence that arrives late is
added as another revision, since a contentless row cannot be updated.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple

from omwatch import clock
from omwatch.archive.database import Database, all_rows, array
from omwatch.ledger import pi
from omwatch.ledger.jsonl import BadLine
from omwatch.scrub import scrub, scrub_end
from omwatch.search import words

REVISION_BITS = 2
PROJECT_SHIFT = 40
OCCURRENCE_SQL = f"((search.rowid & {(1 << PROJECT_SHIFT) - 1}) >> {REVISION_BITS})"

_TEXT_CHARACTERS = 10_000
_SOURCE_CHARACTERS = 500
_MAX_SOURCES = 16
_MAX_PER_MEMORY = 3


class Document(NamedTuple):
    project_id: str
    occurrence_id: int
    text: str
    sources: str
    dates: str


def rowid(project_number: int, occurrence_id: int = 0) -> int:
    return project_number << PROJECT_SHIFT | occurrence_id << REVISION_BITS


def occurrence_id(rowid: int) -> int:
    return (rowid & (1 << PROJECT_SHIFT) - 1) >> REVISION_BITS


def for_occurrences(db: Database, occurrence_ids: Collection[int]) -> Iterator[Document]:
    """Leaves out a fork's copies, and a memory's later repeats, which would crowd out other hits."""
    rows = all_rows(
        db,
        f"""SELECT o.occurrence_id, project_id, content, memory_timestamp, recorded_at FROM occurrences o
            WHERE o.occurrence_id IN (SELECT value FROM json_each(?)) AND (
                SELECT count(DISTINCT ledger_entry_id) < {_MAX_PER_MEMORY} AND NOT total(
                    ledger_entry_id = o.ledger_entry_id AND recorded_at IS o.recorded_at)
                FROM (SELECT ledger_entry_id, recorded_at FROM occurrences earlier
                      INDEXED BY occurrences_memory_idx
                      WHERE earlier.project_id = o.project_id AND earlier.memory_id = o.memory_id
                        AND earlier.occurrence_id < o.occurrence_id LIMIT 50))""",
        (array(occurrence_ids),),
    )
    sources = _sources(db, [row[0] for row in rows])
    for id, project_id, content, timestamp, recorded_at in rows:
        text = words.indexable(scrub(content, _TEXT_CHARACTERS))
        dates = words.date_words(timestamp or "") or words.date_words(clock.local(recorded_at))
        yield Document(project_id, id, text, "\n".join(sources.get(id, ())), dates)


def _sources(db: Database, occurrence_ids: list[int]) -> dict[int, list[str]]:
    links = all_rows(
        db,
        f"""SELECT link.occurrence_id, e.rowid FROM occurrence_evidence link
            JOIN evidence_entries e USING (project_id, session_id, source_entry_id)
            WHERE link.occurrence_id IN (SELECT value FROM json_each(?)) AND link.ordinal < {_MAX_SOURCES}""",
        (array(occurrence_ids),),
    )
    lines = db.execute(
        "SELECT rowid, CAST(entry_json AS BLOB) FROM evidence_entries WHERE rowid IN (SELECT value FROM json_each(?))",
        (array({row for _, row in links}),),
    )
    texts = {row: _source_text(line) for row, line in lines}
    sources: dict[int, list[str]] = {}
    for id, row in links:
        sources.setdefault(id, []).append(texts[row])
    return sources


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
