"""What lies between the turns of a session: branches, forks, subagents, compactions and off spans."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple, TypedDict

from omwatch.agents import AGENTS
from omwatch.lookup.view import View
from omwatch.model.tree import ROOT, Tree
from omwatch.store import entries, ledgers, messages, sessions
from omwatch.store.entries import EntryLocation
from omwatch.store.ledgers import Ledger
from omwatch.store.messages import Message
from omwatch.store.sessions import StoredSession
from omwatch.system.clock import END_OF_TIME

_LAST_ENTRY = 1 << 62
_LOOKED_BACK = 50  # entries, for the message that a branch goes on from


class MarkerKind(StrEnum):
    BRANCH = "branch"
    """The session continues from an earlier entry, or from the start if no entry is given."""
    COMPACTION = "compaction"
    OFF = "off"
    FORKED_FROM = "forked_from"
    FORK = "fork"
    SUBAGENT = "subagent"


class MarkerJson(TypedDict):
    """`entry_id` is where it leads, in that session or else in this one. `messages` is the length of an off span."""

    kind: str
    session_id: str | None
    entry_id: str | None
    messages: int


def _marker(
    kind: MarkerKind, session_id: str | None = None, entry_id: str | None = None, messages: int = 0
) -> MarkerJson:
    return {"kind": kind, "session_id": session_id, "entry_id": entry_id, "messages": messages}


class _Outline(NamedTuple):
    ledger: Ledger
    tree: Tree
    slots: dict[str, EntryLocation]


class Timeline:
    def __init__(
        self,
        view: View,
        session: StoredSession,
        previous: Message | None,
        shown: Sequence[Message],
        copies: Mapping[int, list[Message]],
    ) -> None:
        """`previous` is the message before those shown. `copies` has, by key, each of these in every session."""
        db = self._db = view.db
        self._session, self._copies, self._last = session, copies, shown[-1]
        self._before = dict(zip(shown, [previous, *shown], strict=False))
        self._sessions = sessions.by_number(
            db, {message.session_number for held in copies.values() for message in held}
        )
        self._children = [
            child for child in sessions.children(db, session.id) if child.project_id in view.project_ids
        ]
        entry_ids = [message.entry_id for message in (previous, *shown) if message]
        self._outlines = [
            _Outline(ledger, entries.load_tree(db, ledger.id, ledger.leaf), slots)
            for ledger in ledgers.of_session(db, session.key)
            if (slots := entries.slots(db, ledger.id, entry_ids))
        ]

    def is_subagent(self, message: Message) -> bool:
        """Claude Code's have their parent's id, and so are part of its session."""
        headers = [outline.ledger.header for outline in self._holding(message)]
        return (
            AGENTS[self._session.agent].subagents_share_id
            and bool(headers)
            and all(header and header.parent_session for header in headers)
        )

    def before(self, message: Message) -> list[MarkerJson]:
        previous = self._before[message]
        return [*self._other_sessions(previous, message), *self._in_the_tree(previous, message)]

    def at_the_end(self) -> list[MarkerJson]:
        found = list(self._other_sessions(self._last, None))
        for outline in self._holding(self._last)[:1]:
            found += self._skipped(outline, outline.slots[self._last.entry_id], None)
        return found

    def _holding(self, message: Message) -> list[_Outline]:
        return [outline for outline in self._outlines if message.entry_id in outline.slots]

    def _in_the_tree(self, previous: Message | None, message: Message) -> Iterator[MarkerJson]:
        for outline in self._holding(message):
            location, above = (
                outline.slots[message.entry_id],
                previous and outline.slots.get(previous.entry_id),
            )
            if previous and not above:  # it is in another of the session's files
                yield from self._compactions(outline, location.number - 1, location.number)
                return
            yield from self._skipped(outline, above, location)
            if (
                above
                and above.number < location.number
                and not outline.tree.on_path(above.place, location.place)
            ):
                yield _marker(MarkerKind.BRANCH, entry_id=self._parent_of(outline, location))
            return

    def _skipped(
        self, outline: _Outline, above: EntryLocation | None, below: EntryLocation | None
    ) -> Iterator[MarkerJson]:
        first, last = above.number if above else 0, below.number if below else _LAST_ENTRY
        if off := entries.count_off(self._db, outline.ledger.id, first, last):
            yield _marker(MarkerKind.OFF, messages=off)
        yield from self._compactions(outline, first, last)

    def _compactions(self, outline: _Outline, after: int, up_to: int) -> list[MarkerJson]:
        is_compacted = entries.compacted_at(self._db, outline.ledger.id, after, up_to)
        return [_marker(MarkerKind.COMPACTION)] if is_compacted else []

    def _parent_of(self, outline: _Outline, location: EntryLocation) -> str | None:
        """The nearest message among its ancestors."""
        place = location.place._replace(number=location.number - 1)
        while place != ROOT:
            ids = entries.leading_to(self._db, outline.ledger.id, place, _LOOKED_BACK)
            kept = {message.entry_id for message in messages.of_entries(self._db, self._session.key, ids)}
            if nearest := next((id for id in ids if id in kept), None):
                return nearest
            place = outline.tree.runs[place.run].parent
        return None

    def _other_sessions(self, previous: Message | None, message: Message | None) -> Iterator[MarkerJson]:
        """Pi and Claude Code copy a fork's past into it, and only Pi names the parent. Codex only names it."""
        if previous is None and self._session.parent_id and not self._session.is_spawned:
            yield _marker(MarkerKind.FORKED_FROM, self._session.parent_id)
        since, before = previous.time if previous else "", message.time if message else END_OF_TIME
        for child in self._children:
            if since <= child.created_at < before:
                yield _marker(MarkerKind.SUBAGENT if child.is_spawned else MarkerKind.FORK, child.id)
        if previous is None:
            return
        original, *later = sorted(
            self._copies[previous.key], key=lambda copy: self._sessions[copy.session_number].age_order
        )
        going_on = {copy.session_number for copy in self._copies[message.key]} if message else set()
        if original.session_number != self._session.number:
            if self._is_original(message):
                yield _marker(MarkerKind.FORKED_FROM, original.session_id, original.entry_id)
            return
        for copy in later:
            if copy.session_number not in {*going_on, self._session.number} and self._is_last_copy(copy):
                yield _marker(MarkerKind.FORK, copy.session_id, copy.entry_id)

    def _is_original(self, message: Message | None) -> bool:
        holders = (
            self._sessions[copy.session_number] for copy in (self._copies[message.key] if message else ())
        )
        return (
            min(holders, key=lambda session: session.age_order, default=self._session).number
            == self._session.number
        )

    def _is_last_copy(self, copy: Message) -> bool:
        """A fork copies one path, so it may go on with a later turn of this session."""
        onward = messages.from_cursor(self._db, copy.session_number, copy.cursor)
        keys = [message.key for message in itertools.islice(onward, 1, 2)]
        return all(
            message.session_number != self._session.number for message in messages.with_keys(self._db, keys)
        )
