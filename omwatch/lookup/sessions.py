"""Sessions and their passages, as one audience may see them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from omwatch.errors import OmwatchError
from omwatch.lookup import filters, headings
from omwatch.lookup.disclosure import disclose
from omwatch.lookup.headings import Heading
from omwatch.lookup.view import View
from omwatch.model.disclosed import Disclosed
from omwatch.model.message import Role
from omwatch.search import locate
from omwatch.store import events, messages, passages, sessions
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message
from omwatch.store.sessions import StoredSession
from omwatch.system.text import encodable

_LOOKAHEAD = 5  # messages, for the next prompt


class TranscriptLine(NamedTuple):
    """A passage at its place in a session."""

    id: str
    role: Role
    text: Disclosed
    continues: bool
    entry_id: str
    time: str
    exchange: int
    is_off_branch: bool
    is_task: bool
    """Whether the assistant wrote it as a prompt: for a subagent, or as a plan to carry out."""


@dataclass(frozen=True)
class Summary:
    heading: Heading
    written: list[str]
    read: list[str]
    """The files that were read and not written."""


@dataclass(frozen=True)
class Transcript:
    summary: Summary
    lines: list[TranscriptLine]
    withheld: int
    """How many messages the audience may not see."""


@dataclass(frozen=True)
class Exchange:
    id: str
    """The id of the passage that was asked for."""
    session_id: str
    agent: str
    lines: list[TranscriptLine]
    next_prompt: list[TranscriptLine]
    """What the user said after it, which may reject it."""


def with_files(view: View, heading: Heading, in_view: Collection[Message] = ()) -> Summary:
    """This reads the whole session."""
    every = messages.in_session(view.db, SessionKey(heading.project_id, heading.id))
    return Summary(heading, *passages.files_of(view.db, {*every} - view.hidden_messages - {*in_view}))


def stored_session(view: View, typed: str, emptied: bool = False) -> StoredSession:
    """Find a session by its id or the start of one.

    With `emptied`, `typed` is a whole id and may name an erased session.
    """
    id = encodable(typed) if emptied else filters.resolve_session(view, typed)
    found = (sessions.find(view.db, SessionKey(project_id, id)) for project_id in view.project_ids)
    if stored := next(filter(None, found), None):
        return stored
    fix = "Its memories are kept: `omwatch search --session` lists them."
    raise OmwatchError("not_found", f"The conversation of the session {id[:80]!r} is not kept.", fix)


def transcript(view: View, typed: str, folder: str, in_view: Collection[Message] = ()) -> Transcript:
    stored = stored_session(view, typed)
    every, keys_in_view = messages.in_session(view.db, stored.key), {message.key for message in in_view}
    held = [message for message in every if message not in view.hidden_messages]
    shown = _lines(view, [message for message in held if message.key not in keys_in_view])
    summary = Summary(
        headings.of(view, stored, view.hidden_messages, folder), *passages.files_of(view.db, held)
    )
    return Transcript(summary, shown, len(every) - len(held))


def exchange_of(view: View, passage_id: str) -> Exchange | None:
    """For a passage that the audience may see. Of a public one in another project, it gives only that."""
    located = locate.locate(view.db, passages.with_id(view.db, passage_id))
    copies = [copy for copy in located if copy.message.project_id in view.projects_holding(passage_id)]
    if not copies:
        return None
    said = min(copies, key=lambda copy: copy.message.project_id not in view.project_ids)
    level = view.level_of(passage_id)
    held = [
        message
        for message in messages.in_exchanges(view.db, [said.message.exchange])
        if message.session_number == said.message.session_number
        and not (
            message in view.hidden_messages and level.is_looser_than(view.restrictions[message.key].level)
        )
    ]
    lines = _lines(view, sorted(held, key=lambda message: message.cursor), passage_id)
    is_foreign = said.message.project_id not in view.project_ids
    lines = [line for line in lines if line.id == passage_id or not (is_foreign or line.role is Role.TITLE)]
    after = [] if is_foreign else messages.after_exchange(view.db, said.message, _LOOKAHEAD)
    prompts = [message for message, _ in passages.of_messages(view.db, after, [Role.USER])][:1]
    following = _lines(view, [message for message in prompts if message not in view.hidden_messages])
    return Exchange(
        passage_id,
        said.session.id,
        said.session.agent,
        lines,
        [line for line in following if line.role is Role.USER],
    )


def _lines(view: View, held: Sequence[Message], passage_id: str | None = None) -> list[TranscriptLine]:
    """The session's passages. With `passage_id`, titles are included, and consent to that passage covers them all."""
    roles = [role for role in Role if passage_id or role is not Role.TITLE]
    tasks = events.tasks(view.db, {message.session_number for message in held})
    return [
        TranscriptLine(
            passage.id,
            passage.role,
            disclose(view.audience, passage.text, view.level_of_key(message.key), [passage_id])
            if passage_id and message in view.hidden_messages
            else view.disclose_message(message.key, passage.text),
            bool(passage.continues),
            message.entry_id,
            message.time,
            message.exchange,
            bool(message.is_off_branch),
            message.number in tasks and passage.role is Role.ASSISTANT,
        )
        for message, passage in passages.of_messages(view.db, held, roles)
    ]
