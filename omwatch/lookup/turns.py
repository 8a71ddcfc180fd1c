"""One page of a session: its turns, the memories that cite them, and what lies between them."""

from __future__ import annotations

import itertools
import re
from collections.abc import Container, Iterable, Sequence
from datetime import date
from typing import TypedDict

from omwatch.errors import OmwatchError, Refused
from omwatch.lookup.cards import Cards
from omwatch.lookup.timeline import MarkerJson, Timeline
from omwatch.lookup.view import View
from omwatch.model.disclosed import Disclosed, HitJson
from omwatch.model.entry import MEMORY_ID
from omwatch.model.status import MemoryStatus
from omwatch.store import events, evidence, messages, occurrences, passages
from omwatch.store.messages import Cursor, Message
from omwatch.store.passages import Passage
from omwatch.store.sessions import StoredSession
from omwatch.system.text import encodable, group_pieces

PAGE = 100
_LEAD = 6  # messages before the one that is asked for
_PAGE_CHARACTERS = 1_000_000
_CURSOR = re.compile(r"([0-9TZ:.-]{0,24})_([0-9]{1,18})")


class TurnTextJson(TypedDict):
    """One whole text. `ids` are those of its passages, and `closed` is one of those that is closed, if any is."""

    ids: list[str]
    role: str
    text: Disclosed
    privacy: str
    closed: str | None


class TurnJson(TypedDict):
    """`joints` are the markers that come before it."""

    entry_id: str
    time: str | None
    said: list[TurnTextJson]
    cited_by: list[str]
    withheld: bool
    off_branch: bool
    subagent: bool
    task: bool
    joints: list[MarkerJson]


class PageJson(TypedDict):
    turns: list[TurnJson]
    memories: list[HitJson]
    ending: list[MarkerJson]
    total: int
    earlier: int
    start: str | None
    has_earlier: bool
    next: str | None


def _cursor_text(message: Message) -> str:
    return "{}_{}".format(*message.cursor)


def parse_cursor(typed: str) -> Cursor:
    if typed == "end":
        return messages.END
    if found := _CURSOR.fullmatch(typed):
        return found[1], int(found[2])
    raise Refused(
        "bad_request", f"{typed[:60]!r} is not a place in a session.", "Open the session from its start."
    )


def start_around(view: View, session: StoredSession, typed: str) -> tuple[Cursor, str]:
    """Where a page starts that shows a passage or an entry, and the id of that entry."""
    db, typed = view.db, encodable(typed)
    keys = {passage.key for passage in passages.with_id(db, typed)} if MEMORY_ID.fullmatch(typed) else set()
    holders = [*messages.with_keys(db, keys), *messages.of_entries(db, session.key, [typed])]
    for found in holders:
        if found.session_number == session.number:
            lead = list(itertools.islice(messages.before_cursor(db, session.number, found.cursor), _LEAD))
            return (lead[-1] if lead else found).cursor, found.entry_id
    raise OmwatchError(
        "not_found", f"That session has no passage or entry {typed[:60]!r}.", "It may have been forgotten."
    )


def page_from(view: View, session: StoredSession, start: Cursor) -> PageJson:
    held = _a_page_of(view, messages.from_cursor(view.db, session.number, start), _LEAD + 1)
    return _page(view, session, held) if held else page_before(view, session, messages.END)


def page_before(view: View, session: StoredSession, end: Cursor) -> PageJson:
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


def _page(view: View, session: StoredSession, held: dict[Message, list[Passage]]) -> PageJson:
    db, shown = view.db, list(held)
    page: PageJson = {
        "turns": [],
        "memories": [],
        "ending": [],
        "total": messages.count_before(db, session.number, messages.END),
        "earlier": messages.count_before(db, session.number, shown[0].cursor) if shown else 0,
        "start": _cursor_text(shown[0]) if shown else None,
        "has_earlier": False,
        "next": None,
    }
    if not shown:
        return page
    last_time, last_number = shown[-1].cursor
    previous = next(messages.before_cursor(db, session.number, shown[0].cursor), None)
    following = next(messages.from_cursor(db, session.number, (last_time, last_number + 1)), None)
    copies: dict[int, list[Message]] = {}
    for copy in messages.with_keys(db, {message.key for message in (previous, *shown) if message}):
        if copy.project_id in view.project_ids:
            copies.setdefault(copy.key, []).append(copy)
    timeline, closed = Timeline(view, session, previous, shown, copies), view.closings(date.today()).closed
    citing = _citing(view, [message for message in shown if message not in view.hidden_messages], copies)
    cards, tasks = _cards(view, session, citing), events.tasks(db, [session.number])
    page["turns"] = [
        {
            "entry_id": message.entry_id,
            "time": message.time or None,
            "said": [
                _whole_text(view, pieces, closed)
                for pieces in group_pieces(said, lambda passage: passage.continues)
            ],
            "cited_by": [id for id in citing.get(message, ()) if id in cards],
            "withheld": message in view.hidden_messages,
            "off_branch": bool(message.is_off_branch),
            "subagent": timeline.is_subagent(message),
            "task": message.number in tasks,
            "joints": timeline.before(message),
        }
        for message, said in held.items()
    ]
    page["memories"], page["has_earlier"] = list(cards.values()), bool(previous)
    if following:
        page["next"] = _cursor_text(following)
    else:
        page["ending"] = timeline.at_the_end()
    return page


def _cards(view: View, session: StoredSession, citing: dict[Message, list[str]]) -> dict[str, HitJson]:
    """The memories that cite the page, each with the status that it has in this session."""
    cards = {hit["id"]: hit for hit in Cards(view).of_ids(id for ids in citing.values() for id in ids)}
    for id, card in cards.items():
        own = [
            found
            for found in occurrences.occurrences_of(view.db, [session.project_id], id)
            if found.session_id == session.id
        ]
        if own and card["status"] != "closed":
            card["status"] = occurrences.status_of(own)
        if card["status"] == MemoryStatus.ACTIVE and all(
            message.is_off_branch for message, ids in citing.items() if id in ids
        ):
            card["status"] = MemoryStatus.OFF_BRANCH
    return cards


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


def _whole_text(view: View, pieces: Sequence[Passage], closed: Container[str]) -> TurnTextJson:
    ids, key = [passage.id for passage in pieces], pieces[0].key
    return {
        "ids": ids,
        "role": pieces[0].role,
        "text": view.disclose_message(key, "".join(passage.text for passage in pieces)),
        "privacy": view.level_of_message(key, ids),
        "closed": next((id for id in ids if id in closed), None),
    }
