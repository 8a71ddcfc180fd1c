"""The history that is worth adding to a prompt unasked: a decision, and whatever amended it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from omwatch.model.item import Hit, Item
from omwatch.model.message import Role
from omwatch.model.status import MemoryStatus
from omwatch.search import excerpt, find, intent, items, tokenize
from omwatch.search.candidate import Candidate
from omwatch.search.query import Query
from omwatch.store import messages, passages
from omwatch.store.database import Database

_SURE_ENOUGH = 0.0  # log odds
_SUBJECT_TERMS = 2
_QUOTE_CHARACTERS, _ASIDE_CHARACTERS = 360, 240
# Against the best match. An amendment often has few of the words of what it amends.
_SCORE_IN_ANOTHER_SESSION, _SCORE_OF_A_RULE, _COVERAGE_IN_ITS_SESSION = 0.7, 0.5, 0.5
_OWN_MATCHES = 4
_LOOKAHEAD = 8


def quotes(db: Database, query: Query) -> list[Hit]:
    """The most important first. Empty unless the match is strong."""
    subject = intent.subject_of(query.terms)
    if len(subject) < _SUBJECT_TERMS:
        return []
    ranking = find.Ranking(db, query)
    if not ranking.leader or ranking.leader.log_odds < _SURE_ENOUGH:
        return []
    best, *others = ranking.leader.candidates
    if len(tokenize.held_by(best.item.text, subject)) < _SUBJECT_TERMS:
        return []

    chosen = ranking.chosen  # which also marks what overturns what

    def quoted(item: Item, room: int = _QUOTE_CHARACTERS) -> Hit:
        return replace(Hit.of(item), text=excerpt.best_part(item.text, query.terms, ranking.shares, room))

    def scored(candidate: Candidate) -> Hit:
        share = candidate.match.terms / len(query.terms)
        later_than = best.item.id if candidate.later_than else None
        return replace(
            quoted(candidate.item),
            score=round(candidate.score, 3),
            coverage=round(candidate.match.coverage, 3),
            share=round(share, 3),
            later_than=later_than,
        )

    amendments = [*_in_other_sessions(best, chosen)[:1], *_last_words(best, others)]
    followed = [quoted(item, _ASIDE_CHARACTERS) for item in _what_followed(db, query, best)]
    answers = [
        quoted(item, _ASIDE_CHARACTERS)
        for amendment in amendments[:2]
        for item in _what_followed(db, query, amendment)
        if item.role == Role.USER and _is_about(item, amendment.item)
    ]
    found = [scored(best), *map(scored, amendments[:2]), *answers, *followed]
    earlier = [other for other in chosen if other.moment < best.moment and _is_amended_by(other, best)]

    found += map(scored, [*earlier[:1], *others[:1], *amendments[2:], *others[1:_OWN_MATCHES]])
    return [
        hit
        for at, hit in enumerate(found)
        if all(hit.id != other.id and hit.text != other.text for other in found[:at])
    ]


def _in_other_sessions(best: Candidate, chosen: Sequence[Candidate]) -> list[Candidate]:
    """Later statements that are known to overturn it, and then those that match about as well."""
    later = [
        candidate
        for candidate in chosen
        if candidate.moment > best.moment
        and candidate.item.status == MemoryStatus.ACTIVE
        and not candidate.is_echo
    ]
    overturning = [candidate for candidate in later if candidate.later_than is best]
    return overturning + [candidate for candidate in later if _is_a_rival(candidate, best)]


def _is_a_rival(other: Candidate, best: Candidate) -> bool:
    """Whether another session says something that matches about as well. Less is asked of a note or a short prompt."""
    share = _SCORE_OF_A_RULE if other.is_brief and other.is_authoritative else _SCORE_IN_ANOTHER_SESSION
    is_elsewhere = other.item.session_id != best.item.session_id and other.item.status == MemoryStatus.ACTIVE
    return (
        is_elsewhere
        and other.own_score >= share * best.own_score
        and _is_a_statement(other)
        and not other.is_echo
    )


def _is_amended_by(earlier: Candidate, best: Candidate) -> bool:
    """Most earlier matches only mention the subject."""
    is_a_rule = earlier.is_brief and earlier.is_authoritative
    return _is_a_rival(earlier, best) and (is_a_rule or best.later_than is earlier)


def _is_about(prompt: Item, statement: Item) -> bool:
    return bool(tokenize.held_by(statement.text, intent.subject_of(tokenize.terms(prompt.text))))


def _last_words(best: Candidate, others: Sequence[Candidate]) -> list[Candidate]:
    """The last two things that its own session said on the subject."""
    least = _COVERAGE_IN_ITS_SESSION * best.match.coverage
    later = [
        other
        for other in others
        if other.moment > best.moment and other.match.coverage >= least and _is_a_statement(other)
    ]
    return sorted(later, key=lambda candidate: candidate.moment, reverse=True)[:2]


def _is_a_statement(candidate: Candidate) -> bool:
    """The rest of a long prompt is mostly a log or a review that was pasted."""
    return not (
        candidate.item.role == Role.USER and candidate.located and candidate.located.passage.continues
    )


def _what_followed(db: Database, query: Query, best: Candidate) -> Iterator[Item]:
    """The reply to a prompt, and then what the user said next, which may reject it."""
    if not best.located:
        return
    message = best.located.message
    ending = (
        messages.following(db, message, _LOOKAHEAD, from_the_end=True) if best.item.role == Role.USER else []
    )
    for held, role in ((ending, Role.ASSISTANT), (messages.after_exchange(db, message, 1), Role.USER)):
        first = [passage for _, passage in passages.of_messages(db, held, [role])][:1]
        for item, _ in items.passages_for(db, query, first):
            is_pasted = role is Role.USER and len(item.text) > 2 * _ASIDE_CHARACTERS
            if (
                item.status == MemoryStatus.ACTIVE
                and not is_pasted
                and intent.subject_of(tokenize.terms(item.text))
            ):
                yield item
