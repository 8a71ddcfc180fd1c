"""The branch tree of one ledger, kept small enough to ask about without walking entries.

Entries are numbered in file order. A *run* is a chain in which each entry is the first child of the one
before, so a ledger has one run per branch however long it is. A run is named by its first entry's number.
A parent always has a lower number than its child, which rules out cycles.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class TreePosition(NamedTuple):
    run: int
    number: int


ROOT = TreePosition(0, 0)

Spans = dict[int, tuple[int, int]]
"""For each run, the lowest and highest entry number of a stretch of it."""


@dataclass(slots=True)
class Run:
    parent: TreePosition
    tip: int


class Tree:
    def __init__(self, runs: dict[int, Run], leaf: TreePosition) -> None:
        self.runs = runs
        self.leaf = leaf
        self._count = max((run.tip for run in runs.values()), default=0)
        self._grown: set[int] = set()
        self._crossed: Spans = {}
        self._paths: dict[int, dict[int, int]] = {}
        self._last_below: dict[int, list[tuple[int, TreePosition]]] | None = None

    def append(self, parent: TreePosition) -> TreePosition:
        """Add an entry, which becomes the leaf."""
        if parent != self.leaf:
            self.move_leaf(parent)
        self._count += 1
        run = self.runs.get(parent.run)
        if run is not None and run.tip == parent.number:
            run.tip = self._count
            self.leaf = TreePosition(parent.run, self._count)
        else:
            self.runs[self._count] = Run(parent, self._count)
            self.leaf = TreePosition(self._count, self._count)
        self._grown.add(self.leaf.run)
        self._last_below = None
        return self.leaf

    def move_leaf(self, target: TreePosition) -> None:
        """Move the leaf, noting the entries that are on the old path or the new but not on both."""
        here, there = self.leaf, target
        while here.run != there.run:
            if here.run < there.run:
                here, there = there, here
            self._cross(here.run, here.run, here.number)
            here = self.runs[here.run].parent
        low, high = sorted((here.number, there.number))
        if low < high:
            self._cross(here.run, low + 1, high)
        self.leaf = target

    def take_changes(self) -> tuple[set[int], Spans]:
        """The runs that grew, and the stretches that the leaf crossed, since the last call.

        Only a record in those stretches, or one that a drop in them names, can have changed its status.
        """
        changes = self._grown, self._crossed
        self._grown, self._crossed = set(), {}
        self._paths.clear()
        return changes

    def on_path(self, place: TreePosition, end: TreePosition) -> bool:
        """Whether `place` lies on the path from the root to `end`."""
        if place.run == end.run:
            return place.number <= end.number
        return place.number <= self._forks_above(end.run).get(place.run, 0)

    def seen_from(self, place: TreePosition) -> TreePosition:
        """The leaf if `place` is on its path, else the last entry in the file that descends from `place`."""
        if self.on_path(place, self.leaf):
            return self.leaf
        if self._last_below is None:
            self._last_below = self._index_descendants()
        return _last(end for fork, end in self._last_below[place.run] if fork >= place.number)

    def _forks_above(self, run: int) -> dict[int, int]:
        if run not in self._paths:
            forks = self._paths[run] = {}
            above = self.runs[run].parent if run else ROOT
            while above != ROOT:
                forks[above.run] = above.number
                above = self.runs[above.run].parent
        return self._paths[run]

    def _index_descendants(self) -> dict[int, list[tuple[int, TreePosition]]]:
        """For each run: every point that something hangs from, with the last entry that hangs there."""
        below = {name: [(run.tip, TreePosition(name, run.tip))] for name, run in self.runs.items()}
        for name in sorted(self.runs, reverse=True):
            if (parent := self.runs[name].parent) != ROOT:
                below[parent.run].append((parent.number, _last(end for _, end in below[name])))
        return below

    def _cross(self, run: int, low: int, high: int) -> None:
        known_low, known_high = self._crossed.get(run, (low, high))
        self._crossed[run] = (min(low, known_low), max(high, known_high))


def _last(places: Iterable[TreePosition]) -> TreePosition:
    return max(places, key=lambda place: place.number)
