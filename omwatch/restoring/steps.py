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
    """A write that was prepared from a snapshot, so `write` must check again what is stored."""

    cost: int
    write: Callable[[Database], object]
    rows: int = 0
    """How many of the backup's messages and occurrences it stands for."""


def sliced(items: Iterable[T], cost_of: Callable[[T], int]) -> Iterator[tuple[list[T], int]]:
    """Split the items into lists that each cost about `SLICE`, and yield each with its cost."""
    batch: list[T] = []
    cost = 0
    for item in items:
        if batch and cost + cost_of(item) > SLICE:
            yield batch, cost
            batch, cost = [], 0
        batch.append(item)
        cost += cost_of(item)
    if batch:
        yield batch, cost
