"""Add later statements about a thing that a hit names, since they may overturn the hit.

The less sure it is that a word is a name, and the more often it comes up, the more plainly the later text has to
tell of a change.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from omwatch.search import diversify
from omwatch.search.candidate import BRIEF, LOW, Candidate
from omwatch.search.query import Query
from omwatch.search.same_repository import SameRepository
from omwatch.search.supersede import stance, things
from omwatch.search.supersede.mentions import Mentioning, Mentions
from omwatch.search.supersede.stance import Mention
from omwatch.search.supersede.things import Certainty, Thing
from omwatch.store.database import Database

_ACCOMPANIED = 8
_NEARLY_BEST = 0.7
_LEADING = 2
_THINGS = 5
_FEW = 5
_CHAIN = 3


class Companions:
    def __init__(self, db: Database, query: Query, same_repository: SameRepository) -> None:
        self._db, self._query, self._same_repository = db, query, same_repository
        self._asked = {token for term in query.terms for token in term.tokens}
        self._mentions: dict[tuple[str, ...], Mentions] = {}

    def added_to(self, ranked: Sequence[Candidate]) -> list[Candidate]:
        """Up to the query's limit. One that is a hit anyway moves up, or stays where it is if that is higher."""
        waiting, limit = list(ranked), self._query.limit
        best = max((candidate.own_score for candidate in ranked if not candidate.is_echo), default=0)
        placed: list[Candidate] = []
        while waiting and len(placed) < limit:
            placed.append(found := waiting.pop(0))
            if len(placed) > _ACCOMPANIED or (found.own_score < _NEARLY_BEST * best and not found.later_than):
                continue
            least = Mention.PLAIN if len(placed) <= _LEADING else Mention.ENDING
            for _ in range(_CHAIN):
                if not (later := self._later_than(found, least)):
                    break
                later = next(
                    (candidate for candidate in (*placed, *waiting) if self._are_one(candidate, later)), later
                )
                later.later_than = later.later_than or found
                if later in placed:
                    break
                if later in waiting:
                    waiting.remove(later)
                placed.append(later)
                found, least = later, Mention.ENDING
        return placed[:limit]

    def _are_one(self, one: Candidate, other: Candidate) -> bool:
        return one.item.id == other.item.id or diversify.are_one(one, other, self._same_repository)

    def _later_than(self, found: Candidate, least: Mention) -> Candidate | None:
        """The one that tells most plainly of a change, and of those the latest."""
        statement = found.answer_to(self._query.terms)
        if not found.is_prose or found.is_echo or not found.moment[0]:
            return None
        if not (found.is_brief or (stance.is_decision(statement) and len(statement) <= BRIEF)):
            return None
        named = things.named_in(statement)[:_THINGS]
        rivals = [
            mention
            for thing in named
            for mention in self._later(found, thing, max(least, self._needed(found, statement, thing)))
        ]
        rivals.sort(
            key=lambda mention: (
                mention.how,
                mention.candidate.item.kind != "passage",
                mention.candidate.moment,
            ),
            reverse=True,
        )
        distinct = {mention.candidate.item.id: mention.candidate for mention in rivals}
        return next(iter(diversify.merged(list(distinct.values()), self._same_repository)), None)

    def _needed(self, found: Candidate, statement: str, thing: Thing) -> Mention:
        if not (found.is_brief and found.is_authoritative) or stance.is_unsettled(statement):
            return Mention.ENDING
        if self._asked.issuperset(thing.tokens):  # ranking has weighed its other mentions
            return Mention.ENDING
        if thing.certainty is Certainty.SURE:
            return Mention.PLAIN if stance.is_standing(statement) else Mention.IN_A_CHANGE
        is_chosen = thing.certainty is Certainty.LIKELY and stance.is_decision(statement)
        return Mention.IN_A_CHANGE if is_chosen else Mention.ENDING

    def _later(self, found: Candidate, thing: Thing, least: Mention) -> Iterator[Mentioning]:
        later = [
            Mentioning(how, candidate)
            for how, candidate in self._mentions_for(found).of(thing)
            if how
            and candidate.moment > found.moment
            and candidate.is_authoritative
            and self._same_repository.relates(found.item, candidate.item)
            and not self._repeats(candidate, found)
        ]
        if len(later) > _FEW:
            least = max(least, Mention.IN_A_CHANGE)
        for how, candidate in later:
            if not candidate.is_brief:  # it may be a log or a review that was pasted
                is_telling = (
                    how is Mention.ENDING
                    and found.is_brief
                    and found.is_authoritative
                    and thing.certainty is Certainty.SURE
                )
            else:
                is_slight = candidate.grade == LOW or stance.is_unsettled(candidate.item.text)
                is_telling = how >= (Mention.ENDING if is_slight else least)
            if is_telling:
                yield Mentioning(how, candidate)

    def _mentions_for(self, found: Candidate) -> Mentions:
        projects = tuple(self._same_repository.projects_of(found.item))
        if projects not in self._mentions:
            self._mentions[projects] = Mentions(self._db, replace(self._query, project_ids=projects))
        return self._mentions[projects]

    def _repeats(self, later: Candidate, found: Candidate) -> bool:
        """Whether the two come of the same words."""
        return not later.entries.isdisjoint(found.entries) or self._are_one(later, found)
