"""Deduplicate and diversify hits."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from omwatch.search import duplicates
from omwatch.search.candidate import HIGH, LOW, Candidate
from omwatch.search.same_repository import SameRepository

_SESSION_FACTOR = 0.92  # for each better passage from the same session
_LOW_FACTOR = 0.92  # for each better observation of low relevance
_ALIKE_FACTOR = 0.8  # for each better hit in much the same words, after the first
_ALIKE = 0.6
_COMPARED = 60
_BEFORE_A_RULE = 2


def merged(ranked: Sequence[Candidate], same_repository: SameRepository) -> list[Candidate]:
    """Near-duplicates take the place and the score of the best of them."""
    groups: list[list[Candidate]] = []
    by_words: dict[object, list[list[Candidate]]] = {}
    for candidate in ranked:
        similar = by_words.setdefault(_words_of(candidate) or candidate.item.text, [])
        if group := next((group for group in similar if are_one(group[0], candidate, same_repository)), None):
            group.append(candidate)
        else:
            groups.append([candidate])
            similar.append(groups[-1])
    return [_representative(group) for group in groups]


def are_one(one: Candidate, other: Candidate, same_repository: SameRepository) -> bool:
    is_same = one.item.text == other.item.text or (
        one.is_brief and other.is_brief and duplicates.are_same(one.item.text, other.item.text)
    )
    return is_same and same_repository.relates(one.item, other.item)


def _words_of(found: Candidate) -> tuple[str, ...]:
    """None of tool text or a long passage, which repeats another only letter for letter."""
    return duplicates.gist(found.item.text).bag if found.is_brief else ()


def _representative(group: list[Candidate]) -> Candidate:
    """A fact has the date on which it was last stated."""
    best = speaker = group[0]
    if len(group) == 1:
        return best
    if _words_of(best):
        speaker = max(
            group,
            key=lambda candidate: (
                candidate.item.kind == "note",
                candidate.is_authoritative,
                candidate.item.kind != "passage",
                candidate.moment,
            ),
        )
    speaker.factor = best.own_score / speaker.own_score if speaker.own_score > 0 else 1
    speaker.count = sum(candidate.count for candidate in group)
    return speaker


def with_repeats_discounted(ranked: Sequence[Candidate]) -> list[Candidate]:
    sessions: Counter[str | None] = Counter()
    lows = 0
    wordings: list[frozenset[str]] = []
    for candidate in ranked:
        if candidate.item.kind == "passage":
            candidate.factor *= _SESSION_FACTOR ** sessions[candidate.item.session_id]
            sessions[candidate.item.session_id] += 1
        elif candidate.grade == LOW:
            candidate.factor *= _LOW_FACTOR**lows
            lows += 1
        if len(wordings) < _COMPARED and (own := frozenset(filter(str.isalpha, _words_of(candidate)))):
            alike = sum(len(own & other) >= _ALIKE * len(own | other) for other in wordings)
            candidate.factor *= _ALIKE_FACTOR ** max(0, alike - 1)
            wordings.append(own)
    return sorted(ranked, key=lambda candidate: candidate.order, reverse=True)


def with_high_relevance_promoted(ranked: Sequence[Candidate], weak: Sequence[Candidate]) -> list[Candidate]:
    """Short reports outscore a rule. So one of higher relevance that has as much of the query keeps a place."""
    ahead = ranked[:_BEFORE_A_RULE]
    weightier = [
        candidate
        for candidate in (*ranked[_BEFORE_A_RULE:], *weak)
        if candidate.is_authoritative
        and candidate.item.kind != "passage"
        and candidate.grade >= HIGH
        and all(
            candidate.grade > other.grade and candidate.match.terms >= other.match.terms for other in ahead
        )
    ]
    rule = sorted(weightier, key=lambda candidate: -candidate.grade)[:1]
    return list(dict.fromkeys([*ahead, *rule, *ranked]))
