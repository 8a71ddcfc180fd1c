"""Sessions and their passages, as one audience may see them."""

from __future__ import annotations

import itertools
import os
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from omwatch import clock
from omwatch.archive import ledgers, messages, passages, sessions
from omwatch.archive.ledgers import Session
from omwatch.archive.messages import Message
from omwatch.archive.passages import Passage
from omwatch.archive.sessions import StoredSession
from omwatch.errors import OmwatchError
from omwatch.ledger import formats
from omwatch.ledger.entry import Agent
from omwatch.ledger.speech import Role
from omwatch.lookup import narrowing
from omwatch.lookup.narrowing import Narrowing
from omwatch.lookup.view import View
from omwatch.scrub import scrub
from omwatch.search import places
from omwatch.search.query import Filters

_TITLE_CHARACTERS = 100


class Line(NamedTuple):
    """A passage at its place in a session."""

    id: str
    role: Role
    text: str
    continues: bool
    entry_id: str
    time: str
    exchange: int


@dataclass(frozen=True)
class Summary:
    id: str
    agent: str
    project_id: str
    title: str
    started: str
    ended: str
    file: str | None
    exists: bool
    resume: str | None
    written: list[str]
    read: list[str]
    """And not written."""
    spawned_by: str | None


@dataclass(frozen=True)
class Transcript:
    summary: Summary
    lines: list[Line]
    withheld: int
    """How many messages the audience may not see."""


@dataclass(frozen=True)
class Exchange:
    id: str
    """Of the passage that was asked for."""
    session_id: str
    agent: str
    lines: list[Line]


def listed(
    view: View, narrowed: Narrowing, limit: int, folder: str, in_view: Collection[Message] = ()
) -> list[Summary]:
    """Newest first. `folder` is where a resume command will be typed."""
    since, before = clock.start_of(narrowed.since), clock.end_of(narrowed.until)
    ids, left_out = narrowing.session_ids(view, narrowed), {*view.hidden_messages, *in_view}

    def summaries() -> Iterator[Summary]:
        for session in sessions.newest_first(view.db, view.project_ids, since, before):
            if ids is None or session.id in ids:
                held = [each for each in messages.in_session(view.db, session.key) if each not in left_out]
                if (
                    any(since <= each.time < before for each in held)
                    and (summary := _summary(view, session, held, folder)).title
                ):
                    yield summary

    return list(itertools.islice(summaries(), limit))


def transcript(view: View, typed: str, folder: str, in_view: Collection[Message] = ()) -> Transcript:
    id = narrowing.resolve_session(view, typed)
    stored = next(
        filter(None, (sessions.find(view.db, Session(each, id)) for each in view.project_ids)), None
    )
    if stored is None:
        fix = "Its memories are kept: `omwatch search --session` lists them."
        raise OmwatchError("not_found", f"The conversation of the session {id!r} is not kept.", fix)
    every, keys_in_view = messages.in_session(view.db, stored.key), {each.key for each in in_view}
    held = [each for each in every if each not in view.hidden_messages]
    shown = _lines(view, [each for each in held if each.key not in keys_in_view])
    return Transcript(_summary(view, stored, held, folder), shown, len(every) - len(held))


def exchange_of(view: View, passage_id: str) -> Exchange | None:
    """For a passage that the audience may see. Of a public one in another project, it gives only that."""
    stored = passages.with_id(view.db, passage_id)
    located = [
        each
        for each in places.locate(view.db, stored, Filters())
        if each.message.project_id in view.homes_of(passage_id)
    ]
    if not located:
        return None
    said = min(located, key=lambda each: each.message.project_id not in view.project_ids)
    level = view.level_of(passage_id)
    held = [
        each
        for each in messages.in_exchanges(view.db, [said.message.exchange])
        if each.session_number == said.message.session_number
        and not (each in view.hidden_messages and level.is_looser_than(view.restrictions[each.key].level))
    ]
    lines = _lines(view, sorted(held, key=lambda each: (each.time, each.number)), titles=True)
    is_foreign = said.message.project_id not in view.project_ids
    lines = [each for each in lines if each.id == passage_id or not (is_foreign or each.role is Role.TITLE)]
    return Exchange(passage_id, said.session.id, said.session.agent, lines)


def _lines(view: View, held: Sequence[Message], titles: bool = False) -> list[Line]:
    """Masked again, since an earlier version may have masked less."""
    roles = [each for each in Role if titles or each is not Role.TITLE]
    return [
        Line(
            passage.id,
            passage.role,
            scrub(passage.text),
            bool(passage.continues),
            message.entry_id,
            message.time,
            message.exchange,
        )
        for message, passage in passages.of_messages(view.db, held, roles)
    ]


def _summary(view: View, session: StoredSession, held: Sequence[Message], folder: str) -> Summary:
    written, read = passages.files_of(view.db, held)
    times = [each.time for each in held if each.time] or [session.created_at]
    # A fork begins with copies that are older than it is.
    started = session.created_at if times[0] <= session.created_at <= times[-1] else times[0]
    return Summary(
        session.id,
        session.agent,
        session.project_id,
        _title(view, held),
        started,
        times[-1],
        *_file_of(view, session, folder),
        written,
        read,
        session.parent_id if session.is_spawned else None,
    )


def _title(view: View, held: Sequence[Message]) -> str:
    """The user's latest name for it, else the agent's, else its first words."""
    named = passages.of_messages(view.db, held, [Role.TITLE])
    best: Passage | None = (
        max(named, key=lambda each: (not each[0].retells, each[0].number))[1] if named else None
    )
    for roles in ([Role.USER], Role):
        best = best or next((each for _, each in passages.of_messages(view.db, held, roles)), None)
    title = " ".join(scrub(best.text).split()) if best else ""
    return title if len(title) <= _TITLE_CHARACTERS else title[: _TITLE_CHARACTERS - 1] + "…"


def _file_of(view: View, session: StoredSession, folder: str) -> tuple[str | None, bool, str | None]:
    """Its file, whether that exists, and the command that resumes it."""
    agent = Agent(session.agent)
    choices = [
        (os.path.exists(each.path), formats.of(agent).resume_command(agent, session.id, each.path), each)
        for each in ledgers.of_session(view.db, session.key)
    ]
    if not choices:
        return None, False, None
    exists, command, ledger = max(
        choices, key=lambda each: (each[1] is not None and each[0], each[0], each[1] is not None)
    )
    if not (exists and command and ledger.header):
        return ledger.path, exists, None
    is_here = os.path.realpath(ledger.header.cwd) == os.path.realpath(folder) or not os.path.isdir(
        ledger.header.cwd
    )
    return (
        ledger.path,
        True,
        ("" if is_here else f"cd {shlex.quote(ledger.header.cwd)} && ") + shlex.join(command),
    )
