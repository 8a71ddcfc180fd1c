"""A search, from the words asked to one list of notes, memories and passages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from omwatch.model.entry import MEMORY_ID
from omwatch.search import candidate, diversify, excerpt, locate, memory_search, ranking, tokenize
from omwatch.search.candidate import Candidate
from omwatch.search.companions import Companions
from omwatch.search.hit import Hit
from omwatch.search.locate import LocatedPassage
from omwatch.search.matching import Matches
from omwatch.search.note_index import InMemoryDocument
from omwatch.search.passage_search import PassageSearch
from omwatch.search.precedence import Precedence
from omwatch.search.query import Closeness, Key, Nearest, Query, Similarity
from omwatch.search.ranking import MatchScore
from omwatch.search.same_repository import SameRepository
from omwatch.store import evidence, passages
from omwatch.store.database import Database
from omwatch.store.memories import Memory

_CANDIDATES = 50
_LOOSE_BY_MEANING = 2000  # the newest, beside those whose words match
_AGREEMENT = 0.25  # of the lower score, when a memory and a passage that it cites both match
_NOTE_FACTOR = 1.8  # beside passages: a note has none behind it to add to its score, as a memory has
_EXACT = MatchScore(20, 1, 1, is_strong=True)


class Found(NamedTuple):
    hits: list[Hit]
    mode: str


def find(db: Database, query: Query, similarity: Similarity | None = None) -> Found:
    wanted, terms = max(_CANDIDATES, 3 * query.limit), query.terms
    recorded, loose = memory_search.match(db, query, wanted), query.loose.match(terms, wanted)
    said = PassageSearch(db, query)
    shares = _shares(said, recorded, loose)
    shortlist = said.shortlist(shares)
    scores = memory_search.by_memory(
        db, ranking.weigh(recorded, terms, shares, query.style, said.best_coverage)
    )
    scores |= _loose_scores(query, loose, shares, _NOTE_FACTOR if shortlist else 1)
    near = similarity(_question(query, wanted, scores, said.projects, shortlist)) if similarity else None
    if near and not any(each.is_required for each in terms):
        scores |= {key: _with_meaning(query, scores.get(key), each) for key, each in near.memories.items()}
    matching = said.scores(near.passages if near else {})
    if _names_a_stranger(query, said, recorded, loose):
        matching = [
            (replace(why, is_strong=why.coverage >= 0.6, is_close=False), each) for why, each in matching
        ]
    if MEMORY_ID.fullmatch(typed := query.text.strip().lower()):
        scores |= {Key(owner, typed): _EXACT for owner in (None, *query.project_ids)}
        named = [each for each in passages.with_id(db, typed) if each.project in said.projects]
        matching += [(_EXACT, each) for each in locate.visible(db, query, named)]
    found = list(_candidates(db, query, scores, matching))
    marked = memory_search.echoes_among(db, query, recorded.bm25)
    for each in found:
        each.is_echo = Key(each.hit.project_id, each.hit.id) in marked or each.tells_of_searching
    chosen = _choose(db, query, shares, found)
    return Found(
        [_as_hit(db, query, shares, each, chosen) for each in chosen], "hybrid" if near else "lexical"
    )


def _shares(said: PassageSearch, recorded: Matches, loose: Matches) -> list[float]:
    """Each term's share of the query.

    Most passages are tool output, in which the everyday words of a question are rare. So rarity is judged among
    all texts and among prose, and the two are averaged.
    """
    size, of_said = recorded.size + loose.size, said.terms.size
    counts = zip(recorded.frequencies, loose.frequencies, said.terms.tallies, strict=True)
    return ranking.as_shares(
        [
            ranking.rarity(memories + notes + spoken.anywhere, size + of_said.anywhere)
            + ranking.rarity(memories + notes + spoken.in_prose, size + of_said.in_prose)
            for memories, notes, spoken in counts
        ]
    )


def _names_a_stranger(query: Query, said: PassageSearch, recorded: Matches, loose: Matches) -> bool:
    """Whether it asks about something that nobody ever named. The rest of its words are in any long history."""
    counts = zip(query.terms, said.terms.tallies, recorded.frequencies, loose.frequencies, strict=True)
    return any(
        term.is_name and not (spoken.anywhere or memories or notes)
        for term, spoken, memories, notes in counts
    )


def _loose_scores(
    query: Query, loose: Matches, shares: Sequence[float], factor: float
) -> dict[Key, MatchScore]:
    weighed = ranking.weigh(loose, query.terms, shares, query.style, None)
    return {
        Key(None, query.loose.matched(id).hit.id): replace(why, words=why.words * factor)
        for id, why in weighed.items()
    }


def _with_meaning(query: Query, why: MatchScore | None, near: Closeness) -> MatchScore:
    is_close = ranking.is_close(near.cosine, why is not None, query.style)
    return replace(why or MatchScore(), contrast=near.contrast, is_close=is_close)


def _question(
    query: Query, limit: int, scores: dict[Key, MatchScore], projects: Sequence[int], shortlist: Sequence[int]
) -> Nearest:
    loose = [*_loose_among(query, scores), *reversed(query.loose.documents[-_LOOSE_BY_MEANING:])]
    texts = {each.hit.id: each.hit.text for each in loose}
    return Nearest(query.text, limit, query.project_ids, list(scores), projects, shortlist, texts)


def _candidates(
    db: Database,
    query: Query,
    scores: dict[Key, MatchScore],
    matching: list[tuple[MatchScore, LocatedPassage]],
) -> Iterator[Candidate]:
    """A passage that memories cite adds to the one that matches best, and is shown as that."""
    shows_memories = query.filters.wants("memory")
    entry_ids = {copy.entry_id for _, each in matching for copy in each.copies} if shows_memories else ()
    citing = evidence.memories_citing(db, entry_ids)
    keys = {*scores, *(Key(session.project_id, id) for (session, _), ids in citing.items() for id in ids)}
    stored = memory_search.fetch(db, keys if shows_memories else (), query.filters)
    stored = {key: each for key, each in stored.items() if query.allows(key.id, query.level_of(key.id))}
    behind: dict[Key, tuple[MatchScore, LocatedPassage]] = {}
    for why, said in sorted(matching, key=lambda each: each[0].score(), reverse=True):
        cited_by = [
            Key(copy.project_id, id)
            for copy in said.copies
            for id in citing.get((copy.session, copy.entry_id), ())
        ]
        if cited_by := [key for key in cited_by if key in stored]:
            behind.setdefault(
                max(cited_by, key=lambda key: scores.get(key, MatchScore()).score()), (why, said)
            )
        elif query.filters.wants("passage"):
            yield candidate.of_passage(query, said, why)
    for key in stored.keys() & {*scores, *behind}:
        yield _of_memory(query, stored[key], scores.get(key, MatchScore()), behind.get(key))
    for each in _loose_among(query, scores):
        if query.allows(each.hit.id, each.hit.privacy):
            yield candidate.of_loose(each, scores[Key(None, each.hit.id)])


def _loose_among(query: Query, keys: Iterable[Key]) -> list[InMemoryDocument]:
    return [each for key in keys if key.project_id is None for each in query.loose.with_id(key.id)]


def _of_memory(
    query: Query, memory: Memory, own: MatchScore, cited: tuple[MatchScore, LocatedPassage] | None
) -> Candidate:
    if cited is None:
        return candidate.of_memory(query, memory, own)
    lower, higher = sorted((own, cited[0]), key=MatchScore.score)
    both = MatchScore(
        higher.words + _AGREEMENT * max(0, lower.score()),
        max(own.coverage, cited[0].coverage),
        max(own.terms, cited[0].terms),
        lower.is_strong or higher.is_strong,
        higher.contrast,
        lower.is_close or higher.is_close,
    )
    return candidate.of_memory(query, memory, both, cited[1])


def _choose(db: Database, query: Query, shares: Sequence[float], found: list[Candidate]) -> list[Candidate]:
    ranked = sorted(found, key=lambda each: each.order, reverse=True)
    answers = [each for each in ranked if each.why.is_strong or each.why.is_close]
    if not ranked or (query.strict and not answers):
        return []
    best = max((each.why for each in ranked if not each.is_echo), key=MatchScore.score, default=ranked[0].why)
    distinct: dict[str, Candidate] = {}
    for each in ranked:
        distinct.setdefault(each.hit.id, each)
    kinship = SameRepository(db, query)
    good = [each for each in distinct.values() if each.why.keeps_up_with(best)]
    weak = [each for each in distinct.values() if not each.why.keeps_up_with(best)]
    kept = diversify.with_repeats_discounted(diversify.merged(good, kinship))
    ordered = diversify.with_high_relevance_promoted(
        Precedence(query, shares, kinship).applied_to(kept, weak), weak
    )
    return Companions(db, query, kinship).added_to(ordered)


def _as_hit(
    db: Database, query: Query, shares: Sequence[float], found: Candidate, chosen: list[Candidate]
) -> Hit:
    why, shown, said = found.why, found.hit, found.said
    if said and shown.kind == "passage":
        shown = replace(shown, text=excerpt.of(db, said, query, shares))
    elif said:
        shown = replace(shown, session_id=said.message.session_id, entry_id=said.message.entry_id)
        if tokenize.held_by(said.passage.text, query.terms) - tokenize.held_by(shown.text, query.terms):
            cited, level = excerpt.of(db, said, query, shares), query.level_of(said.passage.id)
            shown = replace(shown, role=said.passage.role, excerpt=cited, excerpt_privacy=level)
    return replace(
        shown,
        score=round(found.score, 3),
        coverage=round(why.coverage, 3),
        share=round(why.terms / max(len(query.terms), 1), 3),
        count=found.count,
        later_than=found.later_than.hit.id if found.later_than and found.later_than in chosen else None,
    )
