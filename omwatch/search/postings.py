"""Which documents hold each term of a query, as far as a fixed amount of work can tell.

The rarest terms are read whole, which in a short history is all of them. A common term says little by itself, so it is
read only where it meets a rare one, or enough other common ones. FTS5 finds those places some fifty times as fast as
Python could.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

Read = Callable[[str, int], list[int]]
"""The last so many documents that match an expression."""

_FEW = 1500  # documents that a combination of common terms may be expected to have
_MOST = 2 * _FEW
_STEPS = 24  # postings that FTS5 may pass over for each one that may be read, in each of the two kinds of intersection
_QUERIES = 8
COMBINED = 8
"""Only so many common terms are looked for, the rarest. The others tell too little."""


class Posting(NamedTuple):
    """A term in one index."""

    position: int
    """The term's index in the query."""
    expression: str
    frequency: float


def split(postings: Iterable[Posting], budget: int) -> tuple[list[Posting], list[Posting]]:
    """The rare ones, which together have no more documents than `budget`, and the common. The rarest first."""
    ordered = sorted(postings, key=lambda posting: posting.frequency)
    rare = sum(total <= budget for total in itertools.accumulate(posting.frequency for posting in ordered))
    return ordered[:rare], ordered[rare:]


def most_for_rare(rare: Sequence[Posting], budget: int) -> int:
    """A further term with more documents than this can neither join the rare ones nor take the place of one."""
    frequencies = [int(posting.frequency) for posting in rare]
    return max([budget - sum(frequencies), *frequencies])


def intersect(
    read: Read, rare: Sequence[Posting], common: Sequence[Posting], size: float, budget: int
) -> dict[int, set[int]]:
    """The holders of each common term that are most likely to answer the query, by the term's position."""
    found: dict[int, set[int]] = {posting.position: set() for posting in common}
    if any_rare := " OR ".join(posting.expression for posting in rare if posting.frequency):
        # At each posting of an OR, FTS5 compares all of its terms.
        overhead = sum(posting.frequency for posting in rare) * len(rare)
        singles = ((posting,) for posting in common if posting.frequency > _FEW)
        for (term,) in _affordable(singles, budget, overhead):
            found[term.position].update(read(f"({term.expression}) AND ({any_rare})", _MOST))
    telling = list(_affordable(_combinations(common[:COMBINED], size, size), budget))
    for together in telling or [tuple(common[:COMBINED])]:
        _note(found, together, read(_all_of(together), _MOST))
    if common and len(found[common[0].position]) < _FEW // 10:  # they may never meet
        _note(found, common[:1], read(common[0].expression, _FEW))
    return found


def coverage(holders: Iterable[set[int]], weights: Iterable[float]) -> dict[int, float]:
    """For each document, the weights of the terms that it holds, added up."""
    found: dict[int, float] = {}
    for weight, documents in zip(weights, holders, strict=True):
        sums = {document: found[document] + weight for document in found.keys() & documents}
        found |= dict.fromkeys(documents, weight)
        found |= sums
    return found


def _combinations(common: Sequence[Posting], among: float, size: float) -> Iterator[tuple[Posting, ...]]:
    """The shortest that few documents would hold by chance, those of the rarest terms first."""
    for at, first in enumerate(common):
        if (expected := among * first.frequency / max(size, 1)) <= _FEW:
            yield (first,)
        else:
            yield from ((first, *rest) for rest in _combinations(common[at + 1 :], expected, size))


def _affordable(
    combinations: Iterable[tuple[Posting, ...]], budget: int, overhead: float = 0
) -> Iterator[tuple[Posting, ...]]:
    steps = 0.0
    for together in itertools.islice(combinations, _QUERIES):
        yield together
        steps += overhead + sum(posting.frequency for posting in together)
        if steps > _STEPS * budget:
            return


def _all_of(together: Sequence[Posting]) -> str:
    return " AND ".join(f"({posting.expression})" for posting in together)


def _note(found: Mapping[int, set[int]], together: Sequence[Posting], documents: list[int]) -> None:
    for posting in together:
        found[posting.position].update(documents)
