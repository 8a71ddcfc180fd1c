"""A search, from the words asked to the hits shown."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from omwatch import clock
from omwatch.archive import memories
from omwatch.archive.database import Database, array
from omwatch.archive.memories import Memory
from omwatch.ledger.records import MEMORY_ID, Kind
from omwatch.scrub import scrub
from omwatch.search import documents, matching, ranking, words
from omwatch.search.matching import Corpus
from omwatch.search.ranking import Evidence

_CANDIDATES = 50
_SHOWN_CHARACTERS = 2000

Key = tuple[str, str]
"""A project and a memory id."""

Similarity = Callable[[str, Sequence[str], Sequence[Key], int], dict[Key, tuple[float, float]] | None]
"""The cosine and contrast of the nearest memories in some projects, and of the given ones; None if unavailable."""


@dataclass(frozen=True)
class Query:
    text: str
    project_ids: Sequence[str]
    limit: int
    as_of: date | None = None

    @property
    def recorded_before(self) -> str:
        """The end of the `as_of` day on this machine's clock."""
        if self.as_of is None or self.as_of.year == date.max.year:
            return "~"
        return clock.iso(datetime.combine(max(self.as_of, date(1971, 1, 1)) + timedelta(days=1), time()))


@dataclass(frozen=True)
class Hit:
    id: str
    kind: str
    text: str
    status: str
    date: str
    relevance: str | None
    project_id: str
    score: float = 0.0
    coverage: float = 0.0


class Found(NamedTuple):
    hits: list[Hit]
    mode: str


def find(db: Database, query: Query, similarity: Similarity | None = None) -> Found:
    if not query.text.strip():
        return Found(_newest(db, query), "lexical")
    wanted = max(_CANDIDATES, 3 * query.limit)
    evidence = _by_words(db, query, wanted)
    nearest = similarity and similarity(query.text, query.project_ids, list(evidence), wanted)
    for key, (cosine, contrast) in (nearest or {}).items():
        evidence[key] = replace(evidence.get(key, Evidence()), cosine=cosine, contrast=contrast)
    if MEMORY_ID.fullmatch(typed := query.text.strip().lower()):
        evidence |= {(project_id, typed): Evidence(9, 1, 1) for project_id in query.project_ids}
    return Found(_rank(db, query, evidence), "lexical" if nearest is None else "hybrid")


def _by_words(db: Database, query: Query, wanted: int) -> dict[Key, Evidence]:
    rows = db.execute(
        "SELECT number, documents FROM search_projects WHERE project_id IN (SELECT value FROM json_each(?))",
        (array(query.project_ids),),
    ).fetchall()
    corpus = Corpus(db, [number for number, _ in rows], sum(size for _, size in rows))
    if query.as_of:
        join = f"""CROSS JOIN occurrences o ON o.occurrence_id = {documents.OCCURRENCE_SQL}
                   CROSS JOIN memories m ON m.project_id = o.project_id AND m.memory_id = o.memory_id
                                        AND m.first_at < :day"""
        corpus = replace(corpus, join=join, day=query.recorded_before)
    [weighed] = ranking.weigh([matching.match(corpus, words.terms(query.text), wanted)])
    owners = db.execute(
        """SELECT occurrence_id, project_id, memory_id FROM occurrences
           WHERE occurrence_id IN (SELECT value FROM json_each(?))""",
        (array(weighed),),
    )
    worst_first = sorted(owners, key=lambda row: weighed[row[0]].score("active"))
    return {(project_id, memory_id): weighed[id] for id, project_id, memory_id in worst_first}


def _rank(db: Database, query: Query, evidence: dict[Key, Evidence]) -> list[Hit]:
    scored = [
        (evidence[project_id, memory.id].score(memory.status), memory.recorded_at, memory)
        for project_id in {project_id for project_id, _ in evidence}
        for memory in memories.by_id(db, project_id, [id for owner, id in evidence if owner == project_id])
        if memory.first_at < query.recorded_before
    ]
    best: dict[str, tuple[float, Evidence, Memory]] = {}
    for score, _, memory in sorted(scored, key=lambda each: (*each[:2], each[2].id), reverse=True):
        best.setdefault(memory.id, (score, evidence[memory.project_id, memory.id], memory))
    ranked = list(best.values())
    asked, literal = len(words.terms(query.text)), words.is_literal(query.text)
    if not any(why.answers(asked, literal) for _, why, _ in ranked):
        return []
    shown = ranking.worth_showing([score for score, _, _ in ranked])
    return [_hit(memory, score, why.coverage) for score, why, memory in ranked[: min(shown, query.limit)]]


def _newest(db: Database, query: Query) -> list[Hit]:
    found = [
        memory
        for project_id in query.project_ids
        for memory in memories.newest_of_each_sort(db, project_id, query.limit, query.recorded_before)
    ]
    oldest_first = sorted(found, key=lambda memory: (memory.recorded_at, memory.id))
    unique = {memory.id: memory for memory in oldest_first}
    newest = sorted(unique.values(), key=lambda memory: (memory.recorded_at, memory.id), reverse=True)
    return [_hit(memory) for memory in newest[: query.limit]]


def _hit(memory: Memory, score: float = 0.0, coverage: float = 0.0) -> Hit:
    day = memory.timestamp if words.date_words(memory.timestamp or "") else clock.local(memory.recorded_at)
    return Hit(
        id=memory.id,
        kind=memory.kind,
        text=scrub(memory.content, _SHOWN_CHARACTERS),
        status=memory.status,
        date=day[:10] if day and day[0].isdigit() else "undated",
        relevance=memory.grade if memory.kind is Kind.OBSERVATION else None,
        project_id=memory.project_id,
        score=round(score, 3),
        coverage=round(coverage, 3),
    )
