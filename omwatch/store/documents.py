"""The memories' rows in the search index. `search/index.py` makes their tokens.

They are numbered as passages are, by project, session and order, but in a range of their own. So one project or one
session is one range of numbers, and memories that follow one another have consecutive numbers.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import astuple
from typing import NamedTuple

import orjson

from omwatch.model.filter import Filter
from omwatch.store import memories, metadata, passages
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.ledgers import SessionKey
from omwatch.store.passages import PROJECT_SHIFT, SESSION_SHIFT

FIRST_NUMBER = 1 << 62
_INDEXED_UP_TO = "indexed_up_to"
_MAX_SOURCES = 16
_MAX_PER_MEMORY = 3
_AMONG = "IN (SELECT value FROM json_each(?))"
_DOCUMENTS = "memory_documents CROSS JOIN occurrences o USING (occurrence_id)"
_OF_MEMORY = (
    "occurrences o INDEXED BY occurrences_memory_idx CROSS JOIN memory_documents USING (occurrence_id)"
)


class Unindexed(NamedTuple):
    """An occurrence that is waiting for the index."""

    occurrence_id: int
    session: SessionKey
    memory_id: str
    content: str
    timestamp: str | None
    recorded_at: str | None
    day: str
    source_ids: list[str]
    is_repeat: bool
    """Whether it is a fork's copy or a late repeat. Those are not indexed, since they would crowd out other hits."""


class StoredDocument(NamedTuple):
    number: int
    project_id: str
    memory_id: str
    is_echo: bool
    tokens: str


# Writing


def take_waiting(db: Database, limit: int) -> list[Unindexed]:
    """The oldest first: those whose evidence has changed, or else new ones. The caller must index them."""
    query = "DELETE FROM unindexed WHERE occurrence_id IN (SELECT occurrence_id FROM unindexed LIMIT ?) RETURNING *"
    if not (ids := [id for (id,) in all_rows(db, query, (limit,))]):
        query = "SELECT occurrence_id FROM occurrences WHERE occurrence_id > ? ORDER BY 1 LIMIT ?"
        if not (ids := [id for (id,) in db.execute(query, (_indexed_up_to(db), limit))]):
            return []
        metadata.put(db, _INDEXED_UP_TO, str(ids[-1]))
    rows = db.execute(
        f"""SELECT occurrence_id, project_id, session_id, memory_id, content, memory_timestamp, recorded_at,
                   {memories.DAY.format("o")},
                   (SELECT json_group_array(source_entry_id) FROM occurrence_evidence
                    WHERE occurrence_id = o.occurrence_id AND ordinal < {_MAX_SOURCES}),
                   (SELECT count(DISTINCT ledger_entry_id) >= {_MAX_PER_MEMORY}
                           OR total(ledger_entry_id = o.ledger_entry_id AND recorded_at IS o.recorded_at)
                    FROM (SELECT ledger_entry_id, recorded_at FROM occurrences earlier
                          INDEXED BY occurrences_memory_idx
                          WHERE earlier.project_id = o.project_id AND earlier.memory_id = o.memory_id
                            AND earlier.occurrence_id < o.occurrence_id LIMIT 50))
            FROM occurrences o WHERE occurrence_id {_AMONG} ORDER BY occurrence_id""",
        (array(ids),),
    )
    return [
        Unindexed._make(
            (id, SessionKey(project_id, session_id), *rest, orjson.loads(sources), bool(is_repeat))
        )
        for id, project_id, session_id, *rest, sources, is_repeat in rows
    ]


def add(db: Database, session: SessionKey, new: Sequence[tuple[Unindexed, bool, str]]) -> range:
    """Store each occurrence with whether it is an echo and its tokens. Returns their numbers."""
    if not value(db, "SELECT 1 FROM memory_groups WHERE project_id = ? AND session_id = ?", astuple(session)):
        last = value(db, "SELECT max(first) FROM memory_groups WHERE project_id = ?", (session.project_id,))
        newest_project = (value(db, "SELECT max(first) FROM memory_groups") or FIRST_NUMBER) >> PROJECT_SHIFT
        first = last + (1 << SESSION_SHIFT) if last else newest_project + 1 << PROJECT_SHIFT
        db.execute(
            "INSERT INTO memory_groups (first, project_id, session_id) VALUES (?, ?, ?)",
            (first, *astuple(session)),
        )
    days = [occurrence.day for occurrence, _, _ in new]
    [(end,)] = db.execute(
        """UPDATE memory_groups SET size = size + ?, first_day = min(first_day, ?), last_day = max(last_day, ?)
           WHERE project_id = ? AND session_id = ? RETURNING first + size""",
        (len(new), min(days), max(days), *astuple(session)),
    )
    numbers = range(end - len(new), end)
    db.executemany(
        "INSERT INTO memory_documents VALUES (?, ?, ?, ?)",
        [
            (number, occurrence.occurrence_id, is_echo, passages.packed(tokens))
            for number, (occurrence, is_echo, tokens) in zip(numbers, new, strict=True)
        ],
    )
    return numbers


def note_repeats(db: Database, repeats: Iterable[Unindexed]) -> None:
    """Let a filter on a repeat's day find the occurrences that are indexed in its place."""
    db.executemany(
        f"""UPDATE memory_groups SET first_day = min(first_day, ?1), last_day = max(last_day, ?1)
            WHERE ?1 NOT BETWEEN first_day AND last_day AND first IN (
                SELECT number >> {SESSION_SHIFT} << {SESSION_SHIFT} FROM {_OF_MEMORY}
                WHERE project_id = ?2 AND memory_id = ?3 LIMIT {_MAX_PER_MEMORY})""",
        {(repeat.day, repeat.session.project_id, repeat.memory_id) for repeat in repeats},
    )


def remove(db: Database, occurrence_ids: Collection[int]) -> None:
    """Remove documents. Their tokens wait in `search_index_removals`, since the index needs them to delete rows."""
    query = f"DELETE FROM memory_documents WHERE occurrence_id {_AMONG} RETURNING number, tokens"
    removed = all_rows(db, query, (array(occurrence_ids),))
    db.executemany("INSERT INTO search_index_removals VALUES (?, ?)", removed)
    groups = Counter(number >> SESSION_SHIFT << SESSION_SHIFT for number, _ in removed)
    db.executemany("UPDATE memory_groups SET erased = erased + ?2 WHERE first = ?1", groups.items())
    db.execute(f"DELETE FROM unindexed WHERE occurrence_id {_AMONG}", (array(occurrence_ids),))


def reindex(db: Database, occurrence_ids: Collection[int]) -> None:
    remove(db, occurrence_ids)
    query = "INSERT INTO unindexed SELECT value FROM json_each(?) WHERE value <= ?"
    db.execute(query, (array(occurrence_ids), _indexed_up_to(db)))


def start_afresh(db: Database) -> None:
    db.execute("DELETE FROM memory_documents; DELETE FROM memory_groups; DELETE FROM unindexed")
    metadata.put(db, _INDEXED_UP_TO, None)


# Reading


def any_waiting(db: Database) -> bool:
    query = "SELECT 1 FROM occurrences WHERE occurrence_id > ? UNION ALL SELECT 1 FROM unindexed"
    return bool(value(db, query, (_indexed_up_to(db),)))


def scan_waiting(db: Database, project_ids: Sequence[str], words: Sequence[str], limit: int) -> list[int]:
    """The ids of waiting occurrences: those with the most of `words` in their text or id, and then the newest."""
    matches = " + ".join(["(instr(lower(content) || memory_id, ?) > 0)"] * len(words)) or "NULL"
    query = f"""SELECT occurrence_id FROM occurrences
                WHERE (occurrence_id > ? OR occurrence_id IN unindexed) AND +project_id {_AMONG}
                ORDER BY {matches} DESC, occurrence_id DESC LIMIT ?"""
    return [id for (id,) in db.execute(query, (_indexed_up_to(db), array(project_ids), *words, limit))]


def _indexed_up_to(db: Database) -> int:
    return int(metadata.get(db, _INDEXED_UP_TO) or 0)


def by_number(db: Database, numbers: Iterable[int]) -> list[StoredDocument]:
    query = f"SELECT number, project_id, memory_id, is_echo, tokens FROM {_DOCUMENTS} WHERE number {_AMONG}"
    rows = db.execute(query, (array(numbers),))
    return [StoredDocument._make((*row[:-1], passages.unpacked(row[-1]))) for row in rows]


def numbers_of_occurrences(db: Database, occurrence_ids: Iterable[int]) -> list[int]:
    return _numbers(db, f"memory_documents WHERE occurrence_id {_AMONG}", array(occurrence_ids))


def numbers_of_memory(db: Database, project_id: str, memory_id: str) -> list[int]:
    return _numbers(db, f"{_OF_MEMORY} WHERE project_id = ? AND memory_id = ?", project_id, memory_id)


def important_among(db: Database, numbers: Iterable[int], limit: int) -> list[int]:
    """The first few that are reflections, or observations of high or critical relevance."""
    where = "number = value AND NOT is_echo AND coalesce(relevance, '') NOT IN ('low', 'medium') LIMIT ?"
    return _numbers(db, f"json_each(?) CROSS JOIN {_DOCUMENTS} WHERE {where}", array(numbers), limit)


def newest_among(db: Database, numbers: Iterable[int], limit: int) -> list[int]:
    """Without echoes."""
    where = f"number {_AMONG} AND NOT is_echo ORDER BY recorded_at DESC LIMIT ?"
    return _numbers(db, f"{_DOCUMENTS} WHERE {where}", array(numbers), limit)


def _numbers(db: Database, source: str, *values: str | int) -> list[int]:
    return [number for (number,) in db.execute(f"SELECT number FROM {source}", values)]


def project_numbers(db: Database, project_ids: Sequence[str]) -> list[int]:
    query = f"SELECT (SELECT first >> {PROJECT_SHIFT} FROM memory_groups WHERE project_id = value) FROM json_each(?)"
    return [number for (number,) in db.execute(query, (array(project_ids),)) if number]


def count(db: Database, groups: Iterable[int], shift: int, lowest: int = 0) -> int:
    """Count documents, as `passages.tally` counts passages."""
    query = f"""SELECT total(size - erased) FROM json_each(?) CROSS JOIN memory_groups
                WHERE first >= max(?, value << {shift}) AND first < value + 1 << {shift}"""
    return int(value(db, query, (array(groups), lowest)))


def groups_within(db: Database, project_ids: Sequence[str], filter: Filter, limit: int = -1) -> list[int]:
    """The sessions, as they are in the numbers, whose days and id pass the filter. The newest come first."""
    first_day, last_day = filter.days
    query = f"""SELECT first >> {SESSION_SHIFT} FROM memory_groups
                WHERE project_id {_AMONG} AND last_day >= ? AND first_day <= ?
                  AND (?4 IS NULL OR session_id IN (SELECT value FROM json_each(?4)))
                ORDER BY last_day DESC, first DESC LIMIT ?"""
    session_ids = None if filter.session_ids is None else array(filter.session_ids)
    last_day = min(last_day, str(filter.as_of or last_day)) if limit > 0 else last_day
    return [
        group for (group,) in db.execute(query, (array(project_ids), first_day, last_day, session_ids, limit))
    ]


def groups_repeated_in(db: Database, project_ids: Sequence[str], session_ids: Iterable[str]) -> set[int]:
    """The groups under which these sessions' memories are indexed. A fork's are under the session that it copied."""
    source = f"""occurrences own CROSS JOIN {_OF_MEMORY} WHERE own.project_id {_AMONG} AND own.session_id {_AMONG}
                 AND (o.project_id, o.memory_id) = (own.project_id, own.memory_id)"""
    return {
        number >> SESSION_SHIFT for number in _numbers(db, source, array(project_ids), array(session_ids))
    }
