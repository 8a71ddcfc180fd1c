"""Scoring candidates, and deciding whether any is an answer at all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from omwatch.search.matching import NEIGHBOURS, Matches
from omwatch.search.words import Term

_SMALLEST_CORPUS = 50  # among a handful of memories, every word that one holds would look common
_WEAKEST_SHARE = 0.45
_MEANING_WEIGHT = 4.0
_STATUS_FACTOR = {"off-branch": 0.93, "dropped": 0.87}


@dataclass(frozen=True)
class MatchScore:
    """Why a candidate may be what was asked for. The shares are of the query's terms, weighted by rarity."""

    bm25: float = 0.0
    """Relative to the best candidate's."""
    coverage: float = 0.0
    """The share that it holds."""
    context: float = 0.0
    """The share that it or the records around it hold: a question often spans two observations."""
    terms: int = 0
    cosine: float = 0.0
    contrast: float = 0.0
    """The cosine once what all of the project's memories have in common is taken away."""

    def score(self, status: str) -> float:
        score = self.bm25 + self.coverage + self.context + _MEANING_WEIGHT * max(self.contrast, -0.1)
        return score - abs(score) * (1 - _STATUS_FACTOR.get(status, 1))

    def keeps_up_with(self, best: MatchScore) -> bool:
        """Whether it is worth showing beside the best hit."""
        return self.score("active") >= _WEAKEST_SHARE * best.score("active")

    def answers(self, asked: int, literal: bool) -> bool:
        """Whether this is more than a chance overlap with a query of `asked` terms.

        A sentence has spare words, so part of it is enough. An identifier or an error message has none.
        """
        # A shared word raises the cosine by itself, so a paraphrase with none needs less.
        if self.coverage >= 0.5 or self.cosine >= (0.48 if self.terms or literal else 0.35):
            return True
        if 2 * self.terms > asked and self.coverage >= 0.25:
            return True
        half = self.terms >= 2 and 2 * self.terms >= asked and self.coverage >= 0.35
        return not literal and (half or (self.terms >= 3 and self.coverage >= 0.1))


def weigh(terms: Sequence[Term], corpora: Sequence[Matches]) -> list[dict[int, MatchScore]]:
    """The scores of each corpus's candidates, with rarity judged over all of them together."""
    size = max(_SMALLEST_CORPUS, sum(each.size for each in corpora))
    frequencies = [sum(counts) for counts in zip(*(each.frequencies for each in corpora), strict=True)]
    rarities = [math.log(1 + (max(size - count, 0) + 0.5) / (count + 0.5)) for count in frequencies]
    shares = [rarity / sum(rarities) for rarity in rarities]
    return [_weigh(each, terms, shares) for each in corpora]


def _weigh(matches: Matches, terms: Sequence[Term], shares: list[float]) -> dict[int, MatchScore]:
    best = max(matches.bm25.values(), default=1.0)
    found = {}
    required = [ids for term, ids in zip(terms, matches.holders, strict=True) if term.is_required]
    for id, bm25 in matches.bm25.items():
        if any(id not in ids for ids in required):
            continue
        around = range(id - NEIGHBOURS, id + NEIGHBOURS + 1)
        held = [share for share, ids in zip(shares, matches.holders, strict=True) if id in ids]
        context = sum(
            share for share, ids in zip(shares, matches.holders, strict=True) if not ids.isdisjoint(around)
        )
        found[id] = MatchScore(bm25 / best, sum(held), context, len(held))
    return found
