"""One page of a session: its turns, the memories that cite them, and what lies between them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from omwatch.errors import OmwatchError, Refused
from omwatch.lookup.cards import Cards
from omwatch.lookup.timeline import Timeline, TimelineMarker
from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed, HitJson
from omwatch.model.entry import MEMORY_ID
from omwatch.model.message import Role
from omwatch.model.status import MemoryStatus
from omwatch.store import events, evidence, messages, occurrences, passages
from omwatch.store.messages import Cursor, Message
from omwatch.store.passages import Passage
from omwatch.store.sessions import StoredSession
from omwatch.system.text import encodable

PAGE = 100
_LEAD = 6  # messages before the one that is asked for
_PAGE_CHARACTERS = 1_000_000
_CURSOR = re.compile(r"([0-9TZ:.-]{0,24})_([0-9]{1,18})")


class TurnText(NamedTuple):
    """One text, whole."""

    ids: list[str]
    """The ids of the turn's passages."""
    role: Role
    text: Disclosed
    level: Level
    closed: str | None
    """The id of one of its passages that is closed, if any is."""


@dataclass(frozen=True)
class Turn:
    message: Message
    said: list[TurnText]
    cited_by: list[str]
    is_withheld: bool
    is_off_branch: bool
    is_subagent: bool
    is_task: bool
    markers: list[TimelineMarker]
    """What lies before it."""


@dataclass(frozen=True)
class TurnPage:
    turns: list[Turn]
    memories: list[HitJson]
    ending: list[TimelineMarker]
    has_earlier: bool
    next: Message | None


def as_text(cursor: Cursor) -> str:
    return f"{cursor[0]}_{cursor[1]}"


def parse_cursor(typed: str) -> Cursor:
    if typed == "end":
        return messages.END
    if found := _CURSOR.fullmatch(typed):
        return found[1], int(found[2])
    raise Refused(
        "bad_request", f"{typed[:60]!r} is not a place in a session.", "Open the session from its start."
    )


def start_around(view: View, session: StoredSession, typed: str) -> tuple[Cursor, Message]:
    """Where a page starts that shows a passage or an entry, and the message of that."""
    db, typed = view.db, encodable(typed)
    keys = {passage.key for passage in passages.with_id(db, typed)} if MEMORY_ID.fullmatch(typed) else set()
    holders = [*messages.with_keys(db, keys), *messages.of_entries(db, session.key, [typed])]
    for found in holders:
        if found.session_number == session.number:
            lead = list(itertools.islice(messages.before_cursor(db, session.number, found.cursor), _LEAD))
            return (lead[-1] if lead else found).cursor, found
    raise OmwatchError(
        "not_found", f"That session has no passage or entry {typed[:60]!r}.", "It may have been forgotten."
    )


def page_from(view: View, session: StoredSession, start: Cursor) -> TurnPage:
    held = _a_page_of(view, messages.from_cursor(view.db, session.number, start), _LEAD + 1)
    return _page(view, session, held) if held else page_before(view, session, messages.END)


def page_before(view: View, session: StoredSession, end: Cursor) -> TurnPage:
    held = _a_page_of(view, messages.before_cursor(view.db, session.number, end), 1)
    if not held and end != messages.END:
        return page_from(view, session, messages.START)
    return _page(view, session, dict(reversed(held.items())))


def _a_page_of(view: View, onward: Iterable[Message], least: int) -> dict[Message, list[Passage]]:
    """The next `PAGE` messages with their passages; fewer if they are very long, but at least `least`."""
    held: dict[Message, list[Passage]] = {message: [] for message in itertools.islice(onward, PAGE)}
    for message, passage in passages.of_messages(
        view.db, [message for message in held if message not in view.hidden_messages]
    ):
        held[message].append(passage)
    sizes = itertools.accumulate(sum(len(passage.text) for passage in pieces) for pieces in held.values())
    fitting = sum(size <= _PAGE_CHARACTERS for size in sizes)
    return dict(itertools.islice(held.items(), max(least, fitting)))


def _page(view: View, session: StoredSession, held: dict[Message, list[Passage]]) -> TurnPage:
    if not (shown := list(held)):
        return TurnPage([], [], [], False, None)
    db, (last_time, last_number) = view.db, shown[-1].cursor
    previous = next(messages.before_cursor(db, session.number, shown[0].cursor), None)
    following = next(messages.from_cursor(db, session.number, (last_time, last_number + 1)), None)
    copies: dict[int, list[Message]] = {}
    for copy in messages.with_keys(db, {message.key for message in (previous, *shown) if message}):
        if copy.project_id in view.project_ids:
            copies.setdefault(copy.key, []).append(copy)
    markers, closed = Timeline(view, session, previous, shown, copies), view.closings(date.today()).closed
    citing = _citing(view, [message for message in shown if message not in view.hidden_messages], copies)
    cards = {hit["id"]: hit for hit in Cards(view).of_ids(id for ids in citing.values() for id in ids)}
    for id, card in cards.items():
        own = [
            found
            for found in occurrences.occurrences_of(db, [session.project_id], id)
            if found.session_id == session.id
        ]
        if own and card["status"] != "closed":
            card["status"] = occurrences.status_of(own)
        if card["status"] == MemoryStatus.ACTIVE and all(
            message.is_off_branch for message, ids in citing.items() if id in ids
        ):
            card["status"] = MemoryStatus.OFF_BRANCH
    tasks = events.tasks(db, [session.number])
    turns = [
        Turn(
            message,
            [
                TurnText(
                    ids,
                    role,
                    view.disclose_message(message.key, text),
                    view.level_of_message(message.key, ids),
                    next(filter(closed.__contains__, ids), None),
                )
                for ids, role, text in _whole_texts(pieces)
            ],
            [id for id in citing.get(message, ()) if id in cards],
            message in view.hidden_messages,
            bool(message.is_off_branch),
            markers.is_subagent(message),
            message.number in tasks,
            markers.before(message),
        )
        for message, pieces in held.items()
    ]
    return TurnPage(
        turns, list(cards.values()), [] if following else markers.at_the_end(), bool(previous), following
    )


def _citing(
    view: View, shown: Sequence[Message], copies: dict[int, list[Message]]
) -> dict[Message, list[str]]:
    """A memory that was recorded in a fork, or in its parent, cites the same words."""
    found = evidence.memories_citing(
        view.db, {copy.entry_id for message in shown for copy in copies[message.key]}
    )
    return {
        message: list(
            dict.fromkeys(
                id for copy in copies[message.key] for id in found.get((copy.session, copy.entry_id), ())
            )
        )
        for message in shown
    }


def _whole_texts(pieces: Sequence[Passage]) -> Iterator[tuple[list[str], Role, str]]:
    starts = [at for at, passage in enumerate(pieces) if not (at and passage.continues)]
    for start, end in itertools.pairwise([*starts, len(pieces)]):
        whole = pieces[start:end]
        yield [passage.id for passage in whole], whole[0].role, "".join(passage.text for passage in whole)
