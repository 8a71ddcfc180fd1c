"""Finding the memories that match a query, or the newest, among those that its filters let through."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from dataclasses import replace

from omwatch.model.status import MemoryStatus
from omwatch.search import documents, echoes, index, matching
from omwatch.search.matching import Corpus, Matches
from omwatch.search.query import Filters, Key, Query
from omwatch.search.ranking import MatchScore
from omwatch.store import memories
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.memories import Memory

_LAST_ARCHIVED = 100  # the index is in the order of archiving, which is roughly that of time
_LIKELY = 1000
_NEWEST = 200
_FEW_SESSIONS = 200
_AMONG = "m.memory_id IN (SELECT value FROM json_each(:ids))"

# An observation's day is the one that it names, as in its hit.
_PLACED = """EXISTS (
    SELECT 1 FROM occurrences placed INDEXED BY occurrences_memory_idx
    WHERE placed.project_id = m.project_id AND placed.memory_id = m.memory_id
      AND (:sessions IS NULL OR placed.session_id IN (SELECT value FROM json_each(:sessions)))
      AND coalesce(date(substr(placed.memory_timestamp, 1, 10)), date(placed.recorded_at, 'localtime'), '')
          BETWEEN :first_day AND :last_day)"""


def match(db: Database, query: Query, limit: int) -> Matches:
    corpus = corpus_of(db, query)
    return matching.match(corpus, query.terms, limit, functools.partial(_weighty, corpus))


def _weighty(corpus: Corpus, occurrence_ids: list[int]) -> set[int]:
    rows = corpus.db.execute(
        """SELECT occurrence_id FROM occurrences WHERE occurrence_id IN (SELECT value FROM json_each(?))
           AND coalesce(relevance, '') NOT IN ('low', 'medium')""",
        (array(occurrence_ids),),
    )
    return {id for (id,) in rows} - _echoes(corpus, occurrence_ids)


def echoes_among(db: Database, query: Query, occurrence_ids: Collection[int]) -> set[Key]:
    found = _echoes(corpus_of(db, query), occurrence_ids)
    return set(by_memory(db, dict.fromkeys(found, MatchScore())))


def _echoes(corpus: Corpus, occurrence_ids: Collection[int]) -> set[int]:
    if not corpus.numbers:
        return set()
    query = f"SELECT {documents.OCCURRENCE_SQL} FROM search WHERE {corpus.where}"
    rows = corpus.db.execute(query, {"terms": f'"{echoes.TOKEN}"', **corpus.values})
    return {id for (id,) in rows}.intersection(occurrence_ids)


def count_saying(corpus: Corpus, expression: str, limit: int) -> int:
    """How many have their own text match, up to `limit`. Echoes do not count, here or in the next."""
    if not corpus.numbers:
        return 0
    query = f"SELECT count(*) FROM (SELECT 1 FROM search {corpus.join} WHERE {corpus.where} LIMIT :limit)"
    return int(value(corpus.db, query, _saying(corpus, expression, limit)))


def newest_saying(corpus: Corpus, expression: str, limit: int) -> set[Key]:
    if not corpus.numbers:
        return set()
    query = f"""SELECT project_id, memory_id FROM occurrences WHERE occurrence_id IN (
                    SELECT {documents.OCCURRENCE_SQL} FROM search {corpus.join} WHERE {corpus.where}
                    ORDER BY search.rowid DESC LIMIT {_LAST_ARCHIVED})
                ORDER BY recorded_at DESC LIMIT :limit"""
    return set(map(Key._make, corpus.db.execute(query, _saying(corpus, expression, limit))))


def _saying(corpus: Corpus, expression: str, limit: int) -> dict[str, str | int | None]:
    return {"terms": f'(text : ({expression})) NOT "{echoes.TOKEN}"', "limit": limit, **corpus.values}


def corpus_of(db: Database, query: Query) -> Corpus:
    rows = all_rows(
        db,
        "SELECT number, documents FROM search_projects WHERE project_id IN (SELECT value FROM json_each(?))",
        (array(query.project_ids if query.filters.wants("memory") else ()),),
    )
    numbers, size = [number for number, _ in rows], sum(size for _, size in rows)
    corpus = Corpus(
        db,
        numbers,
        size,
        favoured=functools.partial(_favoured, db, query),
        without=query.without,
        has_erased=index.may_hold_erased(db),
        is_outdated=index.is_being_replaced(db),
    )
    if query.filters.as_of or query.filters.narrows_place:
        condition, bindings = _condition(query.filters)
        join = f"""CROSS JOIN occurrences o ON o.occurrence_id = {documents.OCCURRENCE_SQL}
                   CROSS JOIN memories m ON m.project_id = o.project_id AND m.memory_id = o.memory_id AND {condition}"""
        corpus = replace(corpus, join=join, bindings=bindings)
    return corpus


def _favoured(db: Database, query: Query) -> list[int]:
    limit = _LIKELY if query.filters.narrows else _NEWEST
    rows = [
        row
        for project_id in query.project_ids
        for row in db.execute(
            """SELECT number, occurrence_id FROM search_projects CROSS JOIN occurrences
               INDEXED BY occurrences_memory_idx USING (project_id)
               WHERE project_id = ? AND memory_id IN (SELECT value FROM json_each(?))""",
            (project_id, array(_likely(db, project_id, query.filters, limit))),
        )
    ]
    return [documents.rowid(*row) for row in rows]


def _likely(db: Database, project_id: str, filters: Filters, limit: int) -> list[str]:
    """The ids of the newest memories of the filters' sessions if those are few, or else up to their last day."""
    if _names_few_sessions(filters):
        rows = db.execute(
            """SELECT memory_id FROM occurrences
               WHERE project_id = ? AND session_id IN (SELECT value FROM json_each(?))
               ORDER BY +recorded_at DESC LIMIT ?""",
            (project_id, array(filters.session_ids or ()), limit),
        )
    else:
        rows = db.execute(
            """SELECT memory_id FROM memories INDEXED BY memories_newest_idx
               WHERE project_id = ? AND status IN (SELECT value FROM json_each(?))
                 AND grade IN (SELECT value FROM json_each(?)) AND recorded_at < ?
               ORDER BY recorded_at DESC LIMIT ?""",
            (project_id, array(MemoryStatus), array(memories.GRADES), filters.span[1], limit),
        )
    return [id for (id,) in rows]


def _names_few_sessions(filters: Filters) -> bool:
    return filters.session_ids is not None and len(filters.session_ids) <= _FEW_SESSIONS


def by_memory(db: Database, scores: Mapping[int, MatchScore]) -> dict[Key, MatchScore]:
    """From the scores of occurrences, the best of each memory's."""
    owners = db.execute(
        """SELECT occurrence_id, project_id, memory_id FROM occurrences
           WHERE occurrence_id IN (SELECT value FROM json_each(?))""",
        (array(scores),),
    )
    worst_first = sorted(owners, key=lambda row: scores[row[0]].words)
    return {Key(project_id, memory_id): scores[id] for id, project_id, memory_id in worst_first}


def fetch(db: Database, keys: Collection[Key], filters: Filters) -> dict[Key, Memory]:
    condition, bindings = _condition(filters)
    condition += f" AND {_AMONG}"
    found = {}
    for owner in {each.project_id for each in keys if each.project_id}:
        ids = array(each.id for each in keys if each.project_id == owner)
        for memory in memories.newest_where(db, owner, condition, {**bindings, "ids": ids}, len(keys)):
            found[Key(owner, memory.id)] = memory
    return found


def newest(db: Database, project_id: str, filters: Filters, limit: int) -> list[Memory]:
    """At least the newest `limit`, in no order."""
    if not filters.narrows_place:
        return memories.newest_of_each_sort(db, project_id, limit, filters.recorded_before)
    condition, bindings = _condition(filters)
    if not (filters.until or filters.as_of):  # a memory of those days may have been recorded again since
        ids = _likely(db, project_id, filters, _LIKELY + limit)
        found = memories.newest_where(
            db, project_id, f"{condition} AND {_AMONG}", {**bindings, "ids": array(ids)}, limit
        )
        if len(found) == limit or filters.session_ids is None or _names_few_sessions(filters):
            return found
    return memories.newest_where(db, project_id, condition, bindings, limit)


def _condition(filters: Filters) -> tuple[str, dict[str, str | None]]:
    sessions = None if filters.session_ids is None else array(filters.session_ids)
    first_day, last_day = filters.days
    bindings = {
        "before": filters.recorded_before,
        "sessions": sessions,
        "first_day": first_day,
        "last_day": last_day,
    }
    return "m.first_at < :before" + (f" AND {_PLACED}" if filters.narrows_place else ""), bindings
