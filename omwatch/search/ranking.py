"""Scores that notes, memories and passages share, and whether a candidate is an answer at all."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from omwatch.search.matching import NEIGHBOURS, Matches
from omwatch.search.tokenize import Style, Term

_SMALLEST_CORPUS = 50  # among a handful of memories, every word that one holds would look common
_WEAKEST_SHARE = 0.45
_MEANING_WEIGHT = 4.0
_CHANCE = 0.05
_STATUS_FACTOR = {"off-branch": 0.93, "dropped": 0.87}


@dataclass(frozen=True)
class MatchScore:
    """Why a candidate may be what was asked for."""

    words: float = 0.0
    """About 3 for one that has the whole query and little else."""
    coverage: float = 0.0
    """The share of the query's terms that it holds, weighted by rarity."""
    terms: int = 0
    is_strong: bool = False
    """Whether its words are more than a chance overlap with the query."""
    contrast: float = 0.0
    is_close: bool = False
    """Whether the model alone makes it an answer."""

    def score(self, status: str = "active") -> float:
        score = self.words + _MEANING_WEIGHT * max(self.contrast, -0.1)
        return score - abs(score) * (1 - _STATUS_FACTOR.get(status, 1))

    def keeps_up_with(self, best: MatchScore) -> bool:
        """Whether it is worth showing beside the best hit."""
        return self.score() >= _WEAKEST_SHARE * best.score()


def rarity(holders: int, size: int) -> float:
    return math.log(1 + (max(max(size, _SMALLEST_CORPUS) - holders, 0) + 0.5) / (holders + 0.5))


def as_shares(weights: Sequence[float]) -> list[float]:
    return [each / sum(weights) for each in weights]


def weigh(
    matches: Matches,
    terms: Sequence[Term],
    shares: Sequence[float],
    style: Style,
    best_elsewhere: float | None,
) -> dict[int, MatchScore]:
    """Score memories or notes.

    BM25 is relative to the best of its own index, which may be a poor match. So it counts for less if a passage
    covers more of the query. Among a few notes (`best_elsewhere` is None) it counts as far as each covers the query.
    """
    held = {
        id: [share for share, ids in zip(shares, matches.holders, strict=True) if id in ids]
        for id in matches.bm25
    }
    best, best_coverage = max(matches.bm25.values(), default=1.0), max(map(sum, held.values()), default=1.0)
    required = [ids for term, ids in zip(terms, matches.holders, strict=True) if term.is_required]
    found = {}
    for id, bm25 in matches.bm25.items():
        if any(id not in ids for ids in required):
            continue
        coverage, count = sum(held[id]), len(held[id])
        trust = (
            coverage if best_elsewhere is None else min(1, best_coverage / (best_elsewhere or best_coverage))
        )
        # A question often spans two observations.
        around = range(id - NEIGHBOURS, id + NEIGHBOURS + 1)
        context = sum(
            share for share, ids in zip(shares, matches.holders, strict=True) if not ids.isdisjoint(around)
        )
        is_strong = _answers(coverage, count, len(terms), style)
        found[id] = MatchScore(trust * bm25 / best + coverage + context, coverage, count, is_strong)
    return found


def _answers(coverage: float, held: int, asked: int, style: Style) -> bool:
    """A sentence has spare words, so part of it is enough. An identifier or an error message has none."""
    if coverage >= 0.5 or (2 * held > asked and coverage >= 0.25):
        return True
    half = held >= 2 and 2 * held >= asked and coverage >= 0.35
    return not style.is_literal and (half or (held >= 3 and coverage >= 0.1))


def is_close(cosine: float, shares_a_word: bool, style: Style, among: int = 0) -> bool:
    """A shared word raises the cosine by itself, so a paraphrase with none needs less.

    The more passages it is `among`, the closer one of them is by chance.
    """
    by_chance = _CHANCE * math.log10(max(1, among / _SMALLEST_CORPUS))
    return cosine - by_chance >= (0.48 if shares_a_word or style.is_literal else 0.35)
