"""The privacy level that each passage has from the levels which the user has given.

A level covers a whole exchange, whether it was given to that, through one of its passages, or to a memory that cites
one of its entries. It also covers the subagents that it started, and the summaries that were written afterwards.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from omwatch.model.audience import Level
from omwatch.privacy import conversations
from omwatch.store import messages, occurrences
from omwatch.store.database import Database
from omwatch.store.messages import Message


class Restriction(NamedTuple):
    level: Level
    given_to: list[str]
    """The ids that have that level."""
    messages: set[Message]


def by_key(db: Database, levels: Mapping[str, Level]) -> dict[int, Restriction]:
    """For each message key that is sensitive or secret."""
    found: dict[int, Restriction] = {}
    for id, level in levels.items():
        if not level.is_private:
            continue
        exchanges = {int(id, 16), *(message.exchange for message in _cited_by(db, id))}
        for message in conversations.with_what_follows(db, messages.in_exchanges(db, exchanges)):
            known = found.setdefault(message.key, Restriction(level, [], set()))
            if known.level.is_looser_than(level):
                known = found[message.key] = Restriction(level, [], known.messages)
            known.messages.add(message)
            if known.level is level and id not in known.given_to:
                known.given_to.append(id)
    return found


def _cited_by(db: Database, memory_id: str) -> Iterable[Message]:
    for key in occurrences.keys_of_memories(db, [memory_id]):
        yield from messages.of_entries(db, key.session, occurrences.sources_of(db, key.id))
