"""What names a session in a list. Its cost does not grow with the session."""

from __future__ import annotations

import itertools
import os
import shlex
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed
from omwatch.model.message import Role
from omwatch.secrets.redact import scrub
from omwatch.sources import loader
from omwatch.store import ledgers, messages, passages
from omwatch.store.messages import Message
from omwatch.store.passages import Passage
from omwatch.store.sessions import StoredSession

_TITLE_CHARACTERS = 100
_OPENINGS = (4, 200)  # how many messages to look through for the first prompt: a few, and then more


@dataclass(frozen=True)
class Heading:
    id: str
    agent: str
    project_id: str
    title: Disclosed
    title_level: Level
    started: str
    ended: str
    file: str | None
    exists: bool
    resume: str | None
    spawned_by: str | None


def of(view: View, session: StoredSession, left_out: Collection[Message], folder: str) -> Heading:
    """`folder` is where a resume command will be typed."""

    def time_of_first(held: Iterable[Message]) -> str:
        return next(
            (message.time for message in held if message.time and message not in left_out), session.created_at
        )

    first = time_of_first(messages.from_cursor(view.db, session.number, messages.START))
    last = time_of_first(messages.before_cursor(view.db, session.number, messages.END))
    title = next(_titles(view, session, left_out), None)
    return Heading(
        session.id,
        session.agent,
        session.project_id,
        view.disclose_message(title.key if title else -1, _on_one_line(title.text) if title else ""),
        view.level_of_key(title.key) if title else Level.PROJECT,
        # A fork begins with copies that are older than it is.
        session.created_at if first <= session.created_at <= last else first,
        last,
        *_file_of(view, session, folder),
        session.parent_id if session.is_spawned else None,
    )


def _titles(view: View, session: StoredSession, left_out: Collection[Message]) -> Iterator[Passage]:
    """The best first: the user's latest name for it, the agent's, its first prompt, and its first words."""
    db = view.db
    for named in messages.titles(db, session.number):
        if named not in left_out:
            yield from (passage for _, passage in passages.of_messages(db, [named]))
    for number in _OPENINGS:
        held = (
            message
            for message in messages.from_cursor(db, session.number, messages.START)
            if message not in left_out
        )
        opening = list(itertools.islice(held, number))
        yield from (passage for _, passage in passages.of_messages(db, opening, [Role.USER]))
    yield from (passage for _, passage in passages.of_messages(db, opening))


def _on_one_line(text: str) -> str:
    line = " ".join(scrub(text).split())
    return line if len(line) <= _TITLE_CHARACTERS else line[: _TITLE_CHARACTERS - 1] + "…"


def _file_of(view: View, session: StoredSession, folder: str) -> tuple[str | None, bool, str | None]:
    """The session's file, whether that exists, and the command that resumes it."""
    source = loader.source_of(session.agent)
    choices = [
        (loader.stamp_of(ledger.path) is not None, source.resume_command(session.id, ledger.path), ledger)
        for ledger in ledgers.of_session(view.db, session.key)
    ]
    if not choices:
        return None, False, None
    exists, command, ledger = max(
        choices, key=lambda pair: (pair[1] is not None and pair[0], pair[0], pair[1] is not None)
    )
    if not (exists and command and ledger.header):
        return ledger.path, exists, None
    cwd, line = ledger.header.cwd, shlex.join(command)
    if os.path.realpath(cwd) != os.path.realpath(folder) and os.path.isdir(cwd):
        line = f"cd {shlex.quote(cwd)} && {line}"
    return ledger.path, True, line
