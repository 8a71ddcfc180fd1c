"""What an entry adds to the conversation, in terms that do not depend on the agent that wrote it."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from omwatch.model.added_lines import AddedLines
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


NOT_IN_KEY = "\0"
"""The `key_text` of a part that is added to a kind of row whose key is already settled."""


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
    key_text: str | None = None
    """What goes into the message's key, if that is not `text`. See `shown_as`."""
    runs_own: bool = False
    """Whether it is a shell command that also ran omwatch, whose lines must be taken out of its output."""
    added: tuple[AddedLines, ...] = ()

    def shown_as(self, text: str, role: Role | None = None) -> Part:
        """Change how a part reads without changing its message's key.

        Passage ids, tombstones and levels derive from keys, so the key that a release gave a row must never change.
        An empty text leaves the part out.
        """
        key_text = self.text if self.key_text is None else self.key_text
        return self._replace(text=text, role=role or self.role, key_text=key_text)


class EventKind(StrEnum):
    BRANCH = "branch"
    """The session is on this git branch from here on."""
    COMMIT = "commit"
    """The value is the hash, a space and the subject."""
    PULL_REQUEST = "pull_request"
    CHECK_PASSED = "check_passed"
    """The value names the check, as in `go test`."""
    CHECK_FAILED = "check_failed"
    INTERRUPTED = "interrupted"
    TASK = "task"
    """The message is a task that the assistant wrote: a subagent's prompt, or a plan to carry out."""
    UNATTENDED_PROMPT = "unattended_prompt"
    """The value is a digest of how the prompt begins, which repeated runs share."""


class Event(NamedTuple):
    """A fact about a session. It is stored with the message that shows it, and so has that message's privacy."""

    kind: EventKind
    value: str = ""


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
    events: Sequence[Event] = ()
    imported_time: str | None = None
    """For another agent's message that was imported under a new timestamp: when it was first said."""
    may_join_exchange: bool = False
    """Whether a prompt stays in the exchange before it if that is forgotten. Release 0.2 saw no prompt here."""


NO_CONTENT = MessageContent()
INTERRUPTION = MessageContent(events=(Event(EventKind.INTERRUPTED),))


def task(part: Part, exchange_name: str = "") -> MessageContent:
    """A prompt that the assistant wrote."""
    return MessageContent([part], True, exchange_name, events=(Event(EventKind.TASK),))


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
