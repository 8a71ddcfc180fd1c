"""A search from start to end: retrieve, score, merge evidence into memories, deduplicate, supersede, excerpt."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from omwatch.model.entry import MEMORY_ID
from omwatch.model.item import Hit
from omwatch.search import (
    confidence,
    diversify,
    everyday,
    excerpt,
    intent,
    items,
    scoring,
    segments,
    supersede,
    tokenize,
)
from omwatch.search.candidate import Candidate, Match
from omwatch.search.query import Query
from omwatch.search.retrieve import Retrieval
from omwatch.search.same_repository import SameRepository
from omwatch.search.segments import InMemorySegment, PassageSegment
from omwatch.search.semantic.protocol import Key, Nearest, Similarity
from omwatch.search.tokenize import Style, Term
from omwatch.store import evidence
from omwatch.store.database import Database

_NEAREST = 50
_NOTES_BY_MEANING = 2000  # the newest, beside those whose words match
_AGREEMENT = 0.25  # of the lower score, when a memory and a passage that it cites both match
_WEAKEST_SHARE = 0.45  # of the best score, for a hit to be worth showing beside it
_COVERAGE_WITHOUT_A_NAME = 0.6
_OF_THE_REST = 0.8
# No one item has enough of a prompt to count as its answer, so the log odds of the leading session decide.
_LIKELY_ENOUGH = -2.25
_PROMPT_TERMS, _PROMPT_TERMS_WITH_AN_ERROR = 8, 16  # with fewer, it is a question or a bare error message

_EXACT = Match(20, 1, 1, is_answer=True)


class Found(NamedTuple):
    hits: list[Hit]
    mode: str
    is_weak: bool = False
    """Whether none of the hits is more than a chance overlap with the query."""


def find(db: Database, query: Query, similarity: Similarity | None = None) -> Found:
    ranking = Ranking(db, query, similarity)
    hits = [_as_hit(db, query, ranking.shares, candidate, ranking.chosen) for candidate in ranking.chosen]
    return Found(hits, ranking.mode, ranking.is_weak)


class Ranking:
    """The scored candidates. What follows from them is worked out only if it is asked for."""

    def __init__(self, db: Database, query: Query, similarity: Similarity | None = None) -> None:
        self._db, self._query = db, query
        retrievals = [Retrieval(segment) for segment in segments.of_query(db, query)]
        self.shares = scoring.term_shares(retrievals, len(query.terms))
        for retrieval in retrievals:
            retrieval.make_shortlist(self.shares)
        near = similarity(_question_for_model(query, retrievals)) if similarity else None
        self.mode = "hybrid" if near else "lexical"

        candidates = []
        for retrieval in retrievals:
            candidates += scoring.score_shortlist(
                retrieval, retrieval.segment.closeness(near) if near else {}
            )
        self._absent = _absent_terms(query, retrievals)
        # The query names something that nobody ever did. The rest of its words are in any long history.
        if any(term.is_name for term in self._absent):
            for candidate in candidates:
                if candidate.item.kind == "passage":
                    candidate.match = replace(
                        candidate.match, is_answer=candidate.match.coverage >= _COVERAGE_WITHOUT_A_NAME
                    )
        if MEMORY_ID.fullmatch(id := query.text.strip().lower()):
            for segment in (retrieval.segment for retrieval in retrievals):
                candidates += [
                    replace(named, match=_EXACT)
                    for named in segment.load(segment.numbers_with_id(id)).values()
                ]
        self._found = _with_evidence_merged(db, query, candidates)
        # Now, since choosing marks more candidates as echoes.
        self.leader = confidence.leader(retrievals, query.terms)

    @functools.cached_property
    def chosen(self) -> list[Candidate]:
        return _choose(self._db, self._query, self.shares, self._found)

    @property
    def is_weak(self) -> bool:
        query, leader = self._query, self.leader
        least = _PROMPT_TERMS_WITH_AN_ERROR if query.style is Style.ERROR else _PROMPT_TERMS
        is_about_it = leader is not None and len(query.terms) >= least and leader.log_odds >= _LIKELY_ENOUGH
        enough = _enough_coverage(query, self._absent, self.shares)
        return not (
            is_about_it or any(one.match.is_answer or one.match.coverage >= enough for one in self._found)
        )


def _absent_terms(query: Query, retrievals: Sequence[Retrieval]) -> list[Term]:
    return [
        term
        for position, term in enumerate(query.terms)
        if not any(retrieval.frequencies[position].anywhere for retrieval in retrievals)
    ]


def _enough_coverage(query: Query, absent: Sequence[Term], shares: Sequence[float]) -> float:
    """An answer may lack a question's framing words, and have another for the one everyday word that nobody used.

    It must then hold nearly all of the rest.
    """
    paraphrased = [
        term for term in absent if len(absent) == 1 and not term.is_name and everyday.lists(term.spellings[0])
    ]
    rest = sum(
        share
        for term, share in zip(query.terms, shares, strict=True)
        if not (term in paraphrased or intent.is_framing(term))
    )
    return _OF_THE_REST * rest if rest and query.style is Style.SENTENCE else math.inf


def _question_for_model(query: Query, retrievals: Sequence[Retrieval]) -> Nearest:
    keys, projects, numbers = [], [], []
    texts: dict[str, str] = {}
    for retrieval in retrievals:
        segment, found = retrieval.segment, [candidate.item for candidate in retrieval.shortlist.values()]
        if isinstance(segment, PassageSegment):
            projects, numbers = list(segment.projects), list(retrieval.shortlist)
        elif isinstance(segment, InMemorySegment):
            newest = [document.item for document in reversed(segment.source.documents[-_NOTES_BY_MEANING:])]
            keys += [Key(None, item.id) for item in found]
            texts |= {item.id: item.text for item in (*found, *newest)}
        else:
            keys += [Key(item.project_id, item.id) for item in found]
    return Nearest(
        query.text, max(_NEAREST, 3 * query.limit), query.project_ids, keys, projects, numbers, texts
    )


def _with_evidence_merged(db: Database, query: Query, found: Iterable[Candidate]) -> list[Candidate]:
    """A passage that memories cite is shown as the one that matches best, and adds to that one's score."""
    best: dict[tuple[str | None, str], Candidate] = {}
    for candidate in sorted(found, key=lambda candidate: candidate.match.score, reverse=True):
        best.setdefault((candidate.item.project_id, candidate.item.id), candidate)
    cited = [(candidate, candidate.located) for candidate in best.values() if candidate.located]
    entry_ids = (
        {copy.entry_id for _, located in cited for copy in located.copies}
        if query.filter.wants("memory")
        else ()
    )
    citing = evidence.memories_citing(db, entry_ids)
    keys = {(session.project_id, id) for (session, _), ids in citing.items() for id in ids}
    unmatched = {
        key: Candidate(item) for key, item in items.memories_for(db, query, keys - best.keys()).items()
    }

    evidence_of: dict[Candidate, Candidate] = {}
    for passage, located in cited:
        citers = [
            memory
            for copy in located.copies
            for id in citing.get((copy.session, copy.entry_id), ())
            if (memory := best.get((copy.project_id, id)) or unmatched.get((copy.project_id, id)))
        ]
        if citers:
            evidence_of.setdefault(max(citers, key=lambda memory: memory.match.score), passage)
        if citers or not query.filter.wants("passage"):
            del best[passage.item.project_id, passage.item.id]
    for memory, passage in evidence_of.items():
        lower, higher = sorted((memory.match, passage.match), key=lambda match: match.score)
        memory.located, memory.match = (
            passage.located,
            Match(
                higher.score + _AGREEMENT * max(0, lower.score),
                max(lower.coverage, higher.coverage),
                max(lower.terms, higher.terms),
                lower.is_answer or higher.is_answer,
            ),
        )
    return list(dict.fromkeys([*best.values(), *evidence_of]))


def _choose(db: Database, query: Query, shares: Sequence[float], found: list[Candidate]) -> list[Candidate]:
    if not found:
        return []
    distinct: dict[str, Candidate] = {}
    for candidate in found:
        candidate.is_echo = candidate.is_echo or candidate.tells_of_searching
    for candidate in sorted(found, key=lambda candidate: candidate.order, reverse=True):
        distinct.setdefault(candidate.item.id, candidate)
    ranked, related = list(distinct.values()), SameRepository(db, query)
    best = max(
        (candidate.match.score for candidate in ranked if not candidate.is_echo),
        default=ranked[0].match.score,
    )
    good = [candidate for candidate in ranked if candidate.match.score >= _WEAKEST_SHARE * best]
    weak = [candidate for candidate in ranked if candidate.match.score < _WEAKEST_SHARE * best]
    kept = diversify.with_repeats_discounted(diversify.merged(good, related))
    return supersede.apply(db, query, shares, related, kept, weak)


def _as_hit(
    db: Database, query: Query, shares: Sequence[float], found: Candidate, chosen: list[Candidate]
) -> Hit:
    hit, located = Hit.of(found.item), found.located
    if located and hit.kind == "passage":
        hit = replace(hit, text=excerpt.of(db, located, query, shares))
    elif located:
        hit = replace(hit, session_id=located.message.session_id, entry_id=located.message.entry_id)
        if tokenize.held_by(located.passage.text, query.terms) - tokenize.held_by(hit.text, query.terms):
            level = query.level_of(located.passage.id, located.passage.key)
            hit = replace(
                hit,
                role=located.passage.role,
                excerpt=excerpt.of(db, located, query, shares),
                excerpt_privacy=level,
            )
    return replace(
        hit,
        score=round(found.score, 3),
        coverage=round(found.match.coverage, 3),
        share=round(found.match.terms / max(len(query.terms), 1), 3),
        count=found.count,
        later_than=found.later_than.item.id if found.later_than and found.later_than in chosen else None,
    )
