"""Looking up the notes, memories and words of the user's that name a thing, as far as a query may find them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import NamedTuple

from omwatch.model.message import Role
from omwatch.search import candidate, locate, memory_search, passage_index, stance
from omwatch.search.candidate import Candidate
from omwatch.search.query import Query
from omwatch.search.ranking import MatchScore
from omwatch.search.stance import Mention
from omwatch.search.things import Certainty, Thing
from omwatch.store import passages, sessions
from omwatch.store.database import Database

_MANY = 20
_LOOKUPS = 10
_COMMON_LOOKUPS = 3  # each costs about as much as ten of the others
_AN_ENDING = " OR ".join(f'"{each}"' for each in stance.ENDING_TOKENS)


class Mentioning(NamedTuple):
    how: Mention
    candidate: Candidate


class Mentions:
    """It looks up only so many things, so the most wanted should be asked for first."""

    def __init__(self, db: Database, query: Query) -> None:
        self._db, self._query = db, query
        self._corpus = memory_search.corpus_of(db, query)
        wants_prompts = query.filters.wants("passage") and Role.USER in query.filters.roles
        self._projects = sessions.project_numbers(db, query.project_ids) if wants_prompts else []
        self._known: dict[str, list[Mentioning]] = {}
        self._common_lookups = 0

    def of(self, thing: Thing) -> list[Mentioning]:
        """Of a thing that comes up all the time, only the newest that end it."""
        name = thing.name.lower()
        if name not in self._known and len(self._known) < _LOOKUPS:
            found = self._look_up(thing)
            self._known[name] = [
                Mentioning(stance.mention_of(thing, each.hit.text), each)
                for each in found
                if self._query.allows(each.hit.id, each.hit.privacy)
            ]
        return self._known.get(name, [])

    def _look_up(self, thing: Thing) -> list[Candidate]:
        # Tokens are made of letters, digits and marks, so in quotes they cannot be read as syntax.
        expression = " AND ".join(f'"{each}"' for each in dict.fromkeys(thing.tokens))
        if self._count(expression) < _MANY:
            return self._loose(expression) + self._stored(expression, lambda text: any(thing.places_in(text)))
        if thing.certainty is Certainty.DOUBTFUL:
            return []
        self._common_lookups += 1
        if self._common_lookups > _COMMON_LOOKUPS:
            return []
        ends_it = functools.partial(stance.ends, thing)
        ending = [each for each in self._loose(expression) if ends_it(each.hit.text)]
        return ending + self._stored(f"{expression} AND ({_AN_ENDING})", ends_it)

    def _loose(self, expression: str) -> list[Candidate]:
        found = self._query.loose.newest_saying(expression, _MANY)
        return [candidate.of_loose(each, MatchScore()) for each in found]

    def _count(self, expression: str) -> int:
        hidden = self._query.without_passages
        return memory_search.count_saying(self._corpus, expression, _MANY) + sum(
            passage_index.count_prompts(self._db, expression, each, hidden, _MANY) for each in self._projects
        )

    def _stored(self, expression: str, is_wanted: Callable[[str], bool]) -> list[Candidate]:
        db, query = self._db, self._query
        keys = memory_search.newest_saying(self._corpus, expression, _MANY)
        recorded = memory_search.fetch(db, keys, query.filters).values()
        numbers = [
            number
            for each in self._projects
            for number in passage_index.newest_prompts(
                db, expression, each, query.without_passages, query.filters.span, _MANY
            )
        ]
        said = [each for each in passages.by_number(db, numbers) if is_wanted(each.text)]
        return [
            *(candidate.of_memory(query, each, MatchScore()) for each in recorded if is_wanted(each.content)),
            *(candidate.of_passage(query, each, MatchScore()) for each in locate.visible(db, query, said)),
        ]
