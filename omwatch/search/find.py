"""A search, from the words asked to the hits shown."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from omwatch import clock
from omwatch.archive import memories
from omwatch.archive.database import Database, all_rows, array
from omwatch.archive.memories import Memory
from omwatch.ledger.entry import MEMORY_ID
from omwatch.privacy import Level
from omwatch.search import documents, hit, index, matching, note_index, ranking, words
from omwatch.search.hit import Hit
from omwatch.search.matching import Corpus
from omwatch.search.note_index import Loose
from omwatch.search.ranking import MatchScore

_CANDIDATES = 50


class Key(NamedTuple):
    project_id: str | None
    """None for a loose document."""
    id: str


class Nearest(NamedTuple):
    """A question for the model: the `limit` nearest memories in some projects, and how near these others are."""

    query: str
    projects: Sequence[str]
    limit: int
    also: Sequence[Key]
    loose: Mapping[str, str]
    """By id, texts that have no stored vector, the most wanted first."""


Similarity = Callable[[Nearest], dict[Key, tuple[float, float]] | None]
"""Answers with the cosine and the contrast of each; None if the model is unavailable."""


@dataclass(frozen=True)
class Query:
    text: str
    project_ids: Sequence[str]
    limit: int
    as_of: date | None = None
    loose: tuple[Loose, ...] = ()
    without: Collection[int] = ()
    """Occurrences whose words the asker may not match."""
    levels: Mapping[str, Level] = field(default_factory=dict)
    """The privacy of each memory that has been given one."""
    allows: Callable[[str, Level], bool] = lambda _id, _level: True
    strict: bool = True
    """Without it, weak hits are kept, for a caller that has a test of its own."""

    @property
    def recorded_before(self) -> str:
        """The end of the `as_of` day on this machine's clock."""
        if self.as_of is None or self.as_of.year == date.max.year:
            return "~"
        return clock.iso(datetime.combine(max(self.as_of, date(1971, 1, 1)) + timedelta(days=1), time()))

    def level_of(self, found: Memory | Hit) -> Level:
        return found.privacy if isinstance(found, Hit) else self.levels.get(found.id, Level.PROJECT)


class Found(NamedTuple):
    hits: list[Hit]
    mode: str


def find(db: Database, query: Query, similarity: Similarity | None = None) -> Found:
    if not query.text.strip():
        return Found(_newest(db, query), "lexical")
    wanted = max(_CANDIDATES, 3 * query.limit)
    scores = _by_words(db, query, wanted)
    nearest = None
    if similarity:
        loose = sorted((each.hit for each in query.loose), key=lambda each: Key(None, each.id) not in scores)
        nearest = similarity(
            Nearest(
                query.text, query.project_ids, wanted, list(scores), {each.id: each.text for each in loose}
            )
        )
    for key, (cosine, contrast) in (nearest or {}).items():
        scores[key] = replace(scores.get(key, MatchScore()), cosine=cosine, contrast=contrast)
    if MEMORY_ID.fullmatch(typed := query.text.strip().lower()):
        scores |= {Key(owner, typed): MatchScore(9, 1, 1) for owner in (None, *query.project_ids)}
    return Found(_rank(db, query, scores), "lexical" if nearest is None else "hybrid")


def _by_words(db: Database, query: Query, wanted: int) -> dict[Key, MatchScore]:
    terms = words.terms(query.text)
    archived, others = ranking.weigh(
        terms,
        [matching.match(_corpus(db, query), terms, wanted), note_index.match(query.loose, terms, wanted)],
    )
    owners = db.execute(
        """SELECT occurrence_id, project_id, memory_id FROM occurrences
           WHERE occurrence_id IN (SELECT value FROM json_each(?))""",
        (array(archived),),
    )
    worst_first = sorted(owners, key=lambda row: archived[row[0]].score("active"))
    scores = {Key(project_id, memory_id): archived[id] for id, project_id, memory_id in worst_first}
    # BM25 is relative to the best of its own index, which among a few notes may be a poor match.
    for id, why in others.items():
        scores[Key(None, query.loose[id // note_index.SPACING].hit.id)] = replace(
            why, bm25=why.bm25 * why.coverage
        )
    return scores


def _corpus(db: Database, query: Query) -> Corpus:
    rows = all_rows(
        db,
        "SELECT number, documents FROM search_projects WHERE project_id IN (SELECT value FROM json_each(?))",
        (array(query.project_ids),),
    )
    numbers, size = [number for number, _ in rows], sum(size for _, size in rows)
    corpus = Corpus(
        db,
        numbers,
        size,
        without=query.without,
        has_erased=index.may_hold_erased(db),
        is_outdated=index.is_outdated(db),
    )
    if query.as_of is None:
        return corpus
    join = f"""CROSS JOIN occurrences o ON o.occurrence_id = {documents.OCCURRENCE_SQL}
               CROSS JOIN memories m ON m.project_id = o.project_id AND m.memory_id = o.memory_id
                                    AND m.first_at < :day"""
    return replace(corpus, join=join, day=query.recorded_before)


def _rank(db: Database, query: Query, scores: dict[Key, MatchScore]) -> list[Hit]:
    candidates: list[tuple[MatchScore, Memory | Hit]] = [
        (scores[Key(owner, memory.id)], memory)
        for owner in {owner for owner, _ in scores if owner}
        for memory in memories.by_id(db, owner, [id for its_owner, id in scores if its_owner == owner])
        if memory.first_at < query.recorded_before
    ]
    candidates += [(why, each.hit) for each in query.loose if (why := scores.get(Key(None, each.hit.id)))]
    candidates.sort(key=lambda each: (each[0].score(each[1].status), _when(each[1])))
    best = {
        found.id: (why, found) for why, found in candidates if query.allows(found.id, query.level_of(found))
    }
    ranked = sorted(
        best.values(), key=lambda each: (each[0].score(each[1].status), _when(each[1])), reverse=True
    )
    asked, literal = len(words.terms(query.text)), words.is_literal(query.text)
    if query.strict and not any(why.answers(asked, literal) for why, _ in ranked):
        return []
    shown = [each for each in ranked if each[0].keeps_up_with(ranked[0][0])][: query.limit]
    return [
        replace(
            _as_hit(query, found),
            score=round(why.score(found.status), 3),
            coverage=round(why.coverage, 3),
            share=round(why.terms / max(asked, 1), 3),
        )
        for why, found in shown
    ]


def _newest(db: Database, query: Query) -> list[Hit]:
    found: list[Memory | Hit] = [each.hit for each in query.loose]
    for project_id in query.project_ids:
        found += memories.newest_of_each_sort(
            db, project_id, query.limit + len(query.levels), query.recorded_before
        )
    unique = {
        each.id: each for each in sorted(found, key=_when) if query.allows(each.id, query.level_of(each))
    }
    return [_as_hit(query, each) for each in sorted(unique.values(), key=_when, reverse=True)[: query.limit]]


def _when(found: Memory | Hit) -> tuple[str, str]:
    """A note has only a day, and sorts as the last of it."""
    if isinstance(found, Memory):
        return found.recorded_at, found.id
    return f"{found.date}~" if found.date[0].isdigit() else "", found.id


def _as_hit(query: Query, found: Memory | Hit) -> Hit:
    return found if isinstance(found, Hit) else hit.of_memory(found, query.level_of(found))
