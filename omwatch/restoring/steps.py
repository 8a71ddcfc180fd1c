"""The unit in which a backup's rows reach the writer, and the count of what they did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from omwatch.store.database import Database

T = TypeVar("T")

SLICE = 48_000
"""The cost of one transaction, in characters to index. A flush waits for at most one transaction."""
ROW = 200
"""What a row costs beside its text."""


@dataclass
class Tally:
    added: Counter[str] = field(default_factory=Counter)
    erased: Counter[str] = field(default_factory=Counter)
    left_out: Counter[str] = field(default_factory=Counter)


class Step(NamedTuple):
    """It is prepared from a snapshot, so `write` looks again at what is there."""

    cost: int
    write: Callable[[Database], object]
    rows: int = 0
    """How many of the backup's messages and occurrences it stands for."""


def sliced(items: Iterable[T], cost_of: Callable[[T], int]) -> Iterator[tuple[list[T], int]]:
    """In lists that each cost about `SLICE`, with their cost."""
    batch: list[T] = []
    cost = 0
    for each in items:
        if batch and cost + cost_of(each) > SLICE:
            yield batch, cost
            batch, cost = [], 0
        batch.append(each)
        cost += cost_of(each)
    if batch:
        yield batch, cost
