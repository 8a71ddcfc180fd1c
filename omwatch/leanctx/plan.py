"""What to remove from a Lean Context store and what to import, from its export and our own records."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from omwatch.leanctx import facts
from omwatch.leanctx.facts import Fact


class FactStage(StrEnum):
    """`IMPORTING` and `REMOVING` are stored before the call, so that a crash is not taken for an eviction."""

    IMPORTING = "importing"
    PRESENT = "present"
    REMOVING = "removing"
    EVICTED = "evicted"
    """Seen in the store, then gone without our removing it. It returns only when it changes."""


class Sent(NamedTuple):
    digest: str
    stage: FactStage


@dataclass(frozen=True)
class FactRow:
    fact: Fact
    live: bool
    """False once superseded. Such rows still count towards the cap."""

    @property
    def is_ours(self) -> bool:
        return self.live and facts.category_for(self.fact.key) == self.fact.category


@dataclass(frozen=True)
class Plan:
    budget: int
    other_rows: int
    remove: list[str]
    """Keys that are out of date, or must make room, before the import."""
    add: list[Fact]
    trim: list[str]
    """Keys that are correct but over the budget, worst first."""


def twins(rows: Sequence[FactRow]) -> list[list[FactRow]]:
    """Live rows of one category with the same set of words. Any remove merges them, and no switch stops that."""
    groups: dict[tuple[str, frozenset[str]], list[FactRow]] = {}
    for row in rows:
        if row.live:
            groups.setdefault((row.fact.category, frozenset(row.fact.value.lower().split())), []).append(row)
    return [group for group in groups.values() if len(group) > 1]


def observe(sent: Mapping[str, Sent], rows: Sequence[FactRow]) -> dict[str, Sent]:
    """Our records, corrected by what the store really holds."""
    held = {row.fact.key: row.fact for row in rows if row.is_ours}
    seen = {}
    for key, (digest, stage) in sent.items():
        if key in held:
            seen[key] = Sent(digest, FactStage.PRESENT)
        elif stage in (FactStage.PRESENT, FactStage.EVICTED):
            seen[key] = Sent(digest, FactStage.EVICTED)
    return seen


def decide(
    cap: int,
    rows: Sequence[FactRow],
    sent: Mapping[str, Sent],
    candidates: Sequence[Fact],
    removable: Collection[str],
    repair: bool = False,
) -> Plan:
    """Plan one round.

    `candidates` are the eligible facts, best first. `removable` are the keys that the archive could restore;
    a row under any other key is somebody else's, whatever it looks like. With `repair`, the store's copy is
    compared instead of what we sent, which undoes edits, decay and evictions.
    """
    held = {row.fact.key: row.fact for row in rows if row.is_ours and row.fact.key in removable}
    other_rows = sum(not (row.is_ours and row.fact.key in held) for row in rows)
    budget = facts.budget(cap, other_rows)

    def current(fact: Fact) -> bool:
        if repair:
            return held[fact.key].digest == fact.digest
        if fact.key in sent:
            return sent[fact.key].digest == fact.digest
        return held[fact.key].value == fact.value  # the bridge's row; its confidence may have decayed

    offered = [
        fact for fact in candidates if repair or sent.get(fact.key) != (fact.digest, FactStage.EVICTED)
    ]
    good = {fact.key for fact in offered if fact.key in held and current(fact)}
    remove = [key for key in held if key not in good]
    add = [fact for fact in offered[:budget] if fact.key not in good]
    trim = [fact.key for fact in reversed(offered[budget:]) if fact.key in good]
    after = len(rows) - len(remove) + len(add)
    short = max(0, after - facts.ceiling(cap)) if add else 0
    return Plan(budget, other_rows, remove + trim[:short], add, trim[short:])
