"""The one step after scoring that deals with reversed decisions.

It reorders hits that answer about equally well, and brings along later statements about what a hit names. Its rules
are English ones, and nothing outside this package uses them.
"""

from __future__ import annotations

from collections.abc import Sequence

from omwatch.search import diversify
from omwatch.search.candidate import Candidate
from omwatch.search.query import Query
from omwatch.search.same_repository import SameRepository
from omwatch.search.supersede.companions import Companions
from omwatch.search.supersede.precedence import Precedence
from omwatch.store.database import Database


def apply(
    db: Database,
    query: Query,
    shares: Sequence[float],
    related: SameRepository,
    ranked: Sequence[Candidate],
    weak: Sequence[Candidate],
) -> list[Candidate]:
    """The final hits, up to the query's limit. `weak` scored too low to be hits by themselves."""
    ordered = Precedence(query, shares, related).applied_to(ranked, weak)
    return Companions(db, query, related).added_to(diversify.with_high_relevance_promoted(ordered, weak))
