"""Looking up the notes, memories and words of the user's that name a thing, as far as a query may find them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from omwatch.search import segments
from omwatch.search.candidate import Candidate
from omwatch.search.query import Query
from omwatch.search.supersede import stance
from omwatch.search.supersede.stance import Mention
from omwatch.search.supersede.things import Certainty, Thing
from omwatch.store.database import Database

_MANY = 20
_LOOKUPS = 10
_COMMON_LOOKUPS = 3  # each costs about as much as ten of the others
_AN_ENDING = " OR ".join(f'"{token}"' for token in stance.ENDING_TOKENS)


class Mentioning(NamedTuple):
    how: Mention
    candidate: Candidate


class Mentions:
    """A limited number of lookups, so ask for the most wanted things first."""

    def __init__(self, db: Database, query: Query) -> None:
        self._segments = segments.of_query(db, query)
        self._known: dict[str, list[Mentioning]] = {}
        self._common_lookups = 0

    def of(self, thing: Thing) -> list[Mentioning]:
        """For a thing that comes up all the time, only the newest statements that end it."""
        name = thing.name.lower()
        if name not in self._known and len(self._known) < _LOOKUPS:
            self._known[name] = [
                Mentioning(stance.mention_of(thing, found.item.text), found) for found in self._look_up(thing)
            ]
        return self._known.get(name, [])

    def _look_up(self, thing: Thing) -> list[Candidate]:
        # Tokens are made of letters, digits and marks, so in quotes they cannot be read as syntax.
        expression = " AND ".join(f'"{token}"' for token in _without_parts(thing.tokens))
        some = [segment.statements(expression, _MANY, newest=False) for segment in self._segments]
        if sum(map(len, some)) < _MANY:
            return [found for found in self._load(some) if any(thing.places_in(found.item.text))]
        if thing.certainty is Certainty.DOUBTFUL:
            return []
        self._common_lookups += 1
        if self._common_lookups > _COMMON_LOOKUPS:
            return []
        newest = [segment.statements(f"{expression} AND ({_AN_ENDING})", _MANY) for segment in self._segments]
        return [found for found in self._load(newest) if stance.ends(thing, found.item.text)]

    def _load(self, by_segment: list[list[int]]) -> Iterator[Candidate]:
        for segment, numbers in zip(self._segments, by_segment, strict=True):
            if numbers:
                yield from segment.load(numbers).values()


def _without_parts(tokens: list[str]) -> list[str]:
    """The parts of a code such as E501 narrow nothing further, and are common enough to be slow."""
    distinct = list(dict.fromkeys(tokens))
    return [token for token in distinct if sum(token in other for other in distinct) == 1]
