"""What an entry adds to the conversation, in terms that do not depend on the agent that wrote it."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from omwatch.system import clock


class Role(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    SUMMARY = "summary"
    TITLE = "title"
    COMMAND = "command"
    """A shell command, or the call of any tool that does not edit."""
    EDIT = "edit"
    TOOL = "tool"
    """Output."""
    ERROR = "error"
    """The output of a call that failed."""


PROSE = frozenset({Role.USER, Role.ASSISTANT, Role.SUMMARY, Role.TITLE})
SPOKEN = frozenset({Role.USER, Role.ASSISTANT})
OUTPUT = frozenset({Role.TOOL, Role.ERROR})


class Part(NamedTuple):
    role: Role
    text: str
    call_id: str = ""
    """Pairs a call with its output."""
    files: tuple[str, ...] = ()
    """The paths that a command read, or that an edit wrote."""
    is_own: bool = False
    """Whether it calls omwatch, loads a skill or is the agent's bookkeeping. Neither it nor its output is kept."""
    may_truncate: bool = False
    """Whether a head and a tail are enough, as they always are of edits and output."""
    process: str = ""
    """Names a command that is still running: in its first output, and in each call that asks for more."""


class MessageContent(NamedTuple):
    parts: Sequence[Part] = ()
    opens_exchange: bool = False
    exchange_name: str = ""
    """The agent's own name for the exchange that it opens, which a subagent's file shares."""
    retells: bool = False
    """Whether a model wrote it from the rest of the session, so that it may repeat anything in that."""
    context_starts_at: str | None = None
    """For a compaction: the id of the first entry that the model still sees."""
    replays: bool | None = None
    """Whether what follows is another session's history under new timestamps. None changes nothing."""


NO_CONTENT = MessageContent()


def next_position(previous: str, time: str) -> str:
    """The position of a message with this time, after one at `previous`.

    Clocks go backwards, so "later" within a session is decided by position and never by time. A position is a
    logical clock: the message's own time, unless that would put it before the message above it. So it always follows
    the order of the file, and still compares with positions in forks, subagents and backups.
    """
    if time >= previous or not time:
        return time or previous
    with contextlib.suppress(OverflowError):
        return clock.iso(datetime.fromisoformat(previous) + timedelta(milliseconds=1))
    return previous
