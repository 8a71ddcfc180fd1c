"""Looking up the notes, memories and words of the user's that name a thing, as far as a query may find them."""

from __future__ import annotations

from typing import NamedTuple

from omwatch.archive import passages, sessions
from omwatch.archive.database import Database
from omwatch.ledger.speech import Role
from omwatch.search import candidate, memory_search, note_index, passage_index, places, stance
from omwatch.search.candidate import Candidate
from omwatch.search.query import Query
from omwatch.search.ranking import MatchScore
from omwatch.search.stance import Mention
from omwatch.search.things import Thing

_MANY = 20
_AN_ENDING = " OR ".join(f'"{each}"' for each in stance.ENDING_TOKENS)


class Mentioning(NamedTuple):
    how: Mention
    candidate: Candidate


def of(db: Database, query: Query, thing: Thing, only_endings: bool) -> list[Mentioning]:
    """Of a thing that comes up all the time, there are only ever the newest that end it."""
    # Tokens are made of letters, digits and marks, so in quotes they cannot be read as syntax.
    expression = " AND ".join(f'"{each}"' for each in dict.fromkeys(thing.tokens))
    corpus, hidden = memory_search.corpus_of(db, query), query.without_passages
    wants_prompts = query.filters.wants("passage") and Role.USER in query.filters.roles
    projects = sessions.project_numbers(db, query.project_ids) if wants_prompts else []
    loose = note_index.saying(query.loose, expression)
    count = memory_search.count_saying(corpus, expression, _MANY) + sum(
        passage_index.count_prompts(db, expression, each, hidden, _MANY) for each in projects
    )
    if count >= _MANY:
        expression, only_endings = f"{expression} AND ({_AN_ENDING})", True
    keys = memory_search.newest_saying(corpus, expression, _MANY)
    numbers = [
        number
        for each in projects
        for number in passage_index.newest_prompts(db, expression, each, hidden, query.filters.span, _MANY)
    ]

    def names_it(text: str) -> bool:
        return stance.ends(thing, text) if only_endings else any(thing.places_in(text))

    recorded = [
        each for each in memory_search.fetch(db, keys, query.filters).values() if names_it(each.content)
    ]
    said = [each for each in passages.by_number(db, numbers) if names_it(each.text)]
    found = [
        *(candidate.of_loose(each, MatchScore()) for each in loose if names_it(each.hit.text)),
        *(candidate.of_memory(query, each, MatchScore()) for each in recorded),
        *(candidate.of_passage(query, each, MatchScore()) for each in places.visible(db, query, said)),
    ]
    allowed = (each for each in found if query.allows(each.hit.id, each.hit.privacy))
    return [Mentioning(stance.mention_of(thing, each.hit.text), each) for each in allowed]
