"""Find the session in which a passage was said. Its forks hold copies of the same message."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from omwatch.store import messages, sessions
from omwatch.store.database import Database
from omwatch.store.messages import Message
from omwatch.store.passages import Passage
from omwatch.store.sessions import StoredSession


class LocatedPassage(NamedTuple):
    passage: Passage
    message: Message
    session: StoredSession
    copies: list[Message]
    """The passage's message in every session that has one."""

    def __hash__(self) -> int:
        return self.passage.number

    @property
    def time(self) -> str:
        """A title has none of its own."""
        return self.message.time or self.session.latest


def locate(
    db: Database, stored: Iterable[Passage], session_ids: Collection[str] | None = None
) -> list[LocatedPassage]:
    """Locate each passage in the oldest session that has it, among `session_ids` if those are given."""
    stored = list(stored)
    copies: dict[tuple[int, int], list[Message]] = {}
    for message in messages.with_keys(db, {passage.key for passage in stored}):
        copies.setdefault((message.project, message.key), []).append(message)
    known = sessions.by_number(db, {message.session_number for held in copies.values() for message in held})
    located = []
    for passage in stored:
        held = copies.get((passage.project, passage.key), [])
        if wanted := [
            message for message in held if session_ids is None or message.session_id in session_ids
        ]:
            first = min(wanted, key=lambda message: known[message.session_number].age_order)
            located.append(LocatedPassage(passage, first, known[first.session_number], held))
    return located
