"""What describes a session in a list. It reads the session's events, and a few messages from each end."""

from __future__ import annotations

import os
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from omwatch.lookup import context_window, outcomes, titles
from omwatch.lookup.outcomes import Outcome
from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed
from omwatch.sources import loader
from omwatch.store import ledgers, messages, sessions
from omwatch.store.ledgers import Ledger
from omwatch.store.messages import Message
from omwatch.store.sessions import StoredSession
from omwatch.system.clock import END_OF_TIME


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
    forked_from: str | None
    kind: str
    outcome: Outcome
    subagents: int
    messages: int
    repeats: int = 0
    """How many earlier unattended runs of the same prompt it stands for."""


def of(
    view: View,
    session: StoredSession,
    left_out: Collection[Message],
    folder: str,
    span: tuple[str, str] = ("", END_OF_TIME),
) -> Heading:
    """`folder` is where a resume command will be typed. The outcome is that of the work in `span`."""

    def time_of_first(held: Iterable[Message]) -> str:
        return next(
            (message.time for message in held if message.time and message not in left_out), session.created_at
        )

    first = time_of_first(messages.from_cursor(view.db, session.number, messages.START))
    last = time_of_first(messages.before_cursor(view.db, session.number, (span[1], 0)))
    files = ledgers.of_session(view.db, session.key)
    title, title_level = titles.of(view, session, left_out)
    return Heading(
        session.id,
        session.agent,
        session.project_id,
        title,
        title_level,
        # A fork begins with copies that are older than it is.
        session.created_at if first <= session.created_at <= last else first,
        last,
        *_file_of(session, files, folder),
        session.parent_id if session.is_spawned else None,
        None if session.is_spawned else _forked_from(view, session),
        session.kind,
        outcomes.of(view, session, left_out, span),
        sum(child.size > 0 for child in sessions.descendants(view.db, session.id, spawned_only=True))
        + sum(map(context_window.is_subagent, files)),
        session.size - len(messages.titles(view.db, session.number)),
    )


def _forked_from(view: View, session: StoredSession) -> str | None:
    first = next(messages.from_cursor(view.db, session.number, messages.START), None)
    original = first and titles.copied_from(view.db, session, first)
    return session.parent_id or (original.id if original else None)


def _file_of(
    session: StoredSession, files: Sequence[Ledger], folder: str
) -> tuple[str | None, bool, str | None]:
    """The session's file, whether that exists, and the command that resumes it."""
    source = loader.source_of(session.agent)
    choices = [
        (loader.stamp_of(ledger.path) is not None, source.resume_command(session.id, ledger.path), ledger)
        for ledger in files
    ]
    if not choices:
        return None, False, None
    exists, command, ledger = max(choices, key=lambda choice: (choice[0], choice[1] is not None))
    if not (exists and command and ledger.header):
        return ledger.path, exists, None
    cwd, line = ledger.header.cwd, shlex.join(command)
    if os.path.realpath(cwd) != os.path.realpath(folder) and os.path.isdir(cwd):
        line = f"cd {shlex.quote(cwd)} && {line}"
    return ledger.path, True, line
