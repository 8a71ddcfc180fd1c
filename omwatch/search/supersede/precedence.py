"""Order the hits that answer about equally well: a note first, and then the later statement.

A later hit has to be an answer itself. One that only mentions the subject gives way to an older decision.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Sequence
from enum import Enum, auto

from omwatch.model.message import Role
from omwatch.search import diversify, intent, tokenize
from omwatch.search.candidate import HIGH, Candidate
from omwatch.search.query import Query
from omwatch.search.same_repository import SameRepository
from omwatch.search.supersede import stance, things
from omwatch.search.supersede.things import Certainty, Thing

_PLACES = 5
_RIVALS = 8
_DEPTH = 40

# The share of a hit's score that another needs in order to pass it. News is wordier than what it replaces.
_SCORE_TO_TIE = 0.95
_SCORE_OF_A_DECISION = 0.7
_SCORE_OF_A_RIVAL = 0.5
_SCORE_OF_A_NOTE = 0.2
_SCORE_OF_NEWS = 0.3

_OF_THE_SUBJECT = 0.8
_OF_THE_QUESTION = 0.4

_QUESTION_CHARACTERS = 400
_VERB = re.compile(
    r"(?i)(?:(?<=\bwe )|(?<=\bi )|(?<=\bto )|(?<=\bwho ))\w+|\b\w{2,30}ed\b|\b(?:sent|kept|held|built|written)\b"
)


class _Kind(Enum):
    NAME = auto()
    NUMBER = auto()


class _Answer:
    """What a candidate says to the query."""

    def __init__(self, found: Candidate, query: Query) -> None:
        self.found, self.text = found, found.answer_to(query.terms)
        self.terms = tokenize.held_by(self.text, query.terms)
        if found.item.kind == "note":  # its tokens include its aliases, its tags and what it replaced
            self.terms |= {term for term in query.terms if not {*term.tokens}.isdisjoint(found.tokens)}
        self._asked = {token for term in query.terms for token in term.tokens}

    @functools.cached_property
    def things(self) -> list[Thing]:
        """The things that the answer names and the question did not."""
        return [thing for thing in things.named_in(self.text) if not self._asked.issuperset(thing.tokens)]

    def answer_kinds(self, least: Certainty) -> set[_Kind]:
        """Whether it answers with numbers, with names, or with both."""
        kinds = {_Kind.NAME for thing in self.things if not thing.is_number and thing.certainty >= least}
        has_digits = any(thing.is_number for thing in self.things)
        if has_digits or (least < Certainty.SURE and things.has_number_in_words(self.text)):
            kinds.add(_Kind.NUMBER)
        return kinds

    @property
    def can_change(self) -> bool:
        """Talk of what happened once stays true, whatever is said later."""
        if stance.is_standing(self.text):
            return True
        answers = (thing for thing in self.things if not self.text.startswith(thing.name))
        return self.found.item.kind != "passage" and any(
            thing.is_number or thing.certainty is Certainty.SURE for thing in answers
        )

    @property
    def is_in_passing(self) -> bool:
        return stance.is_unsettled(self.text) or stance.is_errand(self.text) or stance.is_event(self.text)


def _has_same_kind(later: _Answer, older: _Answer) -> bool:
    """A name is answered by a name, and a number by a number."""
    kinds = older.answer_kinds(Certainty.SURE)
    return not kinds or not kinds.isdisjoint(later.answer_kinds(Certainty.LIKELY))


class Precedence:
    def __init__(self, query: Query, shares: Sequence[float], same_repository: SameRepository) -> None:
        self._query, self._same_repository = query, same_repository
        verbs = tokenize.held_by(" ".join(_VERB.findall(query.text[:_QUESTION_CHARACTERS])), query.terms)
        subject = {term for term in query.terms if not intent.is_framing(term)} or set(query.terms)
        if len(subject - verbs) > 1:
            subject -= verbs
        self._weights = {
            term: share for term, share in zip(query.terms, shares, strict=True) if term in subject
        }

    def applied_to(self, ranked: Sequence[Candidate], weak: Sequence[Candidate]) -> list[Candidate]:
        """A note or news of a change may have few of a question's words, so it can lead from among the `weak`."""
        waiting = [_Answer(candidate, self._query) for candidate in ranked[: _PLACES + _RIVALS]]
        rest = ranked[len(waiting) :]
        far = (*rest, *weak)
        notes = [candidate for candidate in far if candidate.item.kind == "note"]
        facts = [
            candidate
            for candidate in far
            if candidate.item.kind != "note" and candidate.is_authoritative and candidate.is_brief
        ]
        changes = [candidate for candidate in facts[:_DEPTH] if stance.tells_of_change(candidate.item.text)]
        changes = diversify.merged(changes[:_RIVALS], self._same_repository)
        news = [_Answer(candidate, self._query) for candidate in (*notes[:_RIVALS], *changes)]
        placed: list[_Answer] = []
        while waiting and len(placed) < _PLACES:
            leader = self._leader(waiting[0], waiting[1 : _RIVALS + 1], news)
            (waiting if leader in waiting else news).remove(leader)
            placed.append(leader)
        for one, other in itertools.pairwise(placed):
            self._mark_if_it_overturns(one, other)
            self._mark_if_it_overturns(other, one)
        return list(dict.fromkeys([*(answer.found for answer in (*placed, *waiting)), *rest]))

    def _mark_if_it_overturns(self, one: _Answer, other: _Answer) -> None:
        later, older = one.found, other.found
        is_later = (
            later.is_authoritative
            and later.moment > older.moment
            and self._same_repository.relates(later.item, older.item)
        )
        if is_later and self._overturns(one, other):
            later.later_than = later.later_than or older

    def _leader(self, best: _Answer, near: list[_Answer], news: list[_Answer]) -> _Answer:
        """The best one that passes it, or that passes that one in turn."""
        leader = best
        rivals = [
            answer for answer in (*near, *news) if self._shares_subject(answer, best, _OF_THE_SUBJECT / 2)
        ]
        while rival := next(
            (answer for answer in rivals if self._passes(answer, leader, answer in news)), None
        ):
            self._mark_if_it_overturns(rival, leader)
            rivals.remove(leader := rival)
        return leader

    def _passes(self, rival: _Answer, best: _Answer, only_as_news: bool) -> bool:
        one, other = rival.found, best.found
        is_authoritative = one.is_authoritative or (
            one.item.role == other.item.role == Role.ASSISTANT and not one.is_echo
        )
        if not (is_authoritative and other.is_prose and self._same_repository.relates(one.item, other.item)):
            return False
        if not (one.is_brief or stance.is_decision(rival.text)):
            return False
        if (one.item.kind == "note") != (other.item.kind == "note"):
            is_close = one.own_score >= _SCORE_OF_A_NOTE * other.own_score
            return (
                one.item.kind == "note"
                and is_close
                and self._holds_subject(rival)
                and self._shares_subject(rival, best)
            )
        if one.own_score < _SCORE_OF_NEWS * other.own_score:
            return False
        if one.moment <= other.moment:
            return not only_as_news and self._is_firmer(rival, best)
        return self._overturns(rival, best) or (not only_as_news and self._is_as_good(rival, best))

    def _overturns(self, later: _Answer, older: _Answer) -> bool:
        """Whether it tells of a change to what the older one says."""
        if stance.is_unsettled(later.text) or later.found.grade < min(older.found.grade, HIGH) - 1:
            return False
        if not (later.found.is_brief or older.found.is_brief):
            return False
        if any(stance.ends(thing, later.text) for thing in older.things):
            return self._shares_subject(later, older, _OF_THE_SUBJECT / 2)
        return (
            older.can_change
            and stance.tells_of_change(later.text)
            and self._holds_subject(later)
            and self._answers_alike(later, older)
        )

    def _is_as_good(self, later: _Answer, older: _Answer) -> bool:
        one, other = later.found, older.found
        if one.grade < min(other.grade, HIGH) or (
            one.item.status != "active" and other.item.status == "active"
        ):
            return False
        if stance.is_decision(later.text):
            is_rival = bool(older.answer_kinds(Certainty.SURE)) and self._shares_subject(later, older, 1)
            is_close = (
                one.own_score >= (_SCORE_OF_A_RIVAL if is_rival else _SCORE_OF_A_DECISION) * other.own_score
            )
        else:
            is_close = (
                older.can_change and later.can_change and one.own_score >= _SCORE_TO_TIE * other.own_score
            )
        return is_close and self._answers_alike(later, older)

    def _is_firmer(self, older: _Answer, later: _Answer) -> bool:
        if older.found.own_score < _SCORE_OF_A_DECISION * later.found.own_score or older.is_in_passing:
            return False
        is_settled = stance.is_decision(older.text) or (
            older.found.item.kind != "passage"
            and older.terms.issuperset(self._weights)
            and stance.is_standing(older.text)
            and bool(older.answer_kinds(Certainty.SURE))
        )
        return (
            is_settled
            and (later.is_in_passing or (stance.is_remark(later.text) and not _has_same_kind(later, older)))
            and self._shares_subject(older, later, 1)
            and not self._overturns(later, older)
        )

    def _answers_alike(self, later: _Answer, older: _Answer) -> bool:
        return (
            (older.found.is_brief or stance.is_decision(older.text))
            and (later.found.item.kind != "passage" or (older.can_change and later.can_change))
            and self._shares_subject(later, older)
            and (older.is_in_passing or not later.is_in_passing)
            and (_has_same_kind(later, older) or stance.calls_off(later.text))
        )

    def _holds_subject(self, answer: _Answer) -> bool:
        held = sum(weight for term, weight in self._weights.items() if term in answer.terms)
        return held >= _OF_THE_QUESTION * sum(self._weights.values())

    def _shares_subject(self, rival: _Answer, best: _Answer, share: float = _OF_THE_SUBJECT) -> bool:
        """Whether it has that share of what the other has of the query, less the words that frame it."""
        held = [weight for term, weight in self._weights.items() if term in best.terms]
        both = [weight for term, weight in self._weights.items() if term in best.terms & rival.terms]
        return bool(both) and sum(both) >= share * sum(held)
