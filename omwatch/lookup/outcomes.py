"""What a session achieved and how it ended, from its events and its last reply."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from omwatch.lookup import titles
from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed
from omwatch.model.message import Event, EventKind, Role
from omwatch.sources.jsonl.parse import BadLine, parse_object, text_in
from omwatch.store import events, messages, passages
from omwatch.store.messages import Message
from omwatch.store.sessions import StoredSession

_LOOKED_BACK = 60  # messages, for the last reply
_PASSAGES_READ = 20
_EXTRACT_CHARACTERS = 180
_SHORTEST_EXTRACT = 60
_BLOCKS = re.compile(r"^ *(?:```.*?(?:```|\Z)|\|[^\n]*|[-=*_]{3,} *$)", re.DOTALL | re.MULTILINE)
_LINE_MARK = re.compile(r"^ *(?:#+|[-*>]|\d+\.) +", re.MULTILINE)
_LINK = re.compile(r"\[([^][\n]*)\]\([^()\n]*\)")
_SENTENCE_END = re.compile(r"[.!?](?= )")


@dataclass(frozen=True)
class Outcome:
    branch: Disclosed | None
    commits: list[str]
    pull_requests: list[Disclosed]
    text: Disclosed
    """How it ended, in a line."""
    level: Level
    words: Disclosed
    """The same, with nothing in it that a tool printed."""
    remarks: list[str]
    """How the text begins, if the session did not end well."""


def of(
    view: View,
    session: StoredSession,
    left_out: Collection[Message],
    span: tuple[str, str],
) -> Outcome:
    """The outcome of the work that was done in this span of time."""
    since, before = span
    happened = events.of_session(view.db, session.number)
    past = [
        (message, event) for message, event in happened if message.time < before and message not in left_out
    ]

    def values(kind: EventKind) -> list[Disclosed]:
        return [
            view.disclose_message(message.key, event.value)
            for message, event in past
            if event.kind is kind
            and message.time >= since
            and not titles.copied_from(view.db, session, message)
        ]

    # An amended commit is made again under the same subject.
    made = [value.partition(" ") for value in values(EventKind.COMMIT)]
    commits = {subject or hash: hash for hash, _, subject in made}
    branches = [
        view.disclose_message(message.key, event.value)
        for message, event in past
        if event.kind is EventKind.BRANCH
    ]
    tasks = {message for message, event in past if event.kind is EventKind.TASK}
    reply = _last_reply(view, session, {*left_out, *tasks}, before)
    extract, key = (extract_of(reply.text), reply.message.key) if reply else ("", -1)
    words = extract
    # A reply that a command or an edit follows only announces that step, so it is no result.
    if not reply or reply.followed_by & {Role.COMMAND, Role.EDIT}:
        subjects = [subject for *_, subject in made if subject]
        extract = f"Last commit: {subjects[-1]}" if subjects else extract and f"Last step: {extract}"
    remarks = list(_remarks([pair for pair in past if not pair[0].is_off_branch], reply))
    return Outcome(
        branches[-1] if branches else None,
        list(dict.fromkeys(commits.values())),
        list(dict.fromkeys(values(EventKind.PULL_REQUEST))),
        view.disclose_message(key, " ".join([*remarks, extract]).strip()),
        view.level_of_key(key),
        view.disclose_message(key, " ".join([*remarks, words]).strip()),
        remarks,
    )


class LastReply(NamedTuple):
    message: Message
    text: str
    followed_by: set[Role]


def _last_reply(
    view: View, session: StoredSession, left_out: Collection[Message], before: str
) -> LastReply | None:
    earlier, later_roles = messages.before_cursor(view.db, session.number, (before, 0)), set[Role]()
    kept = (message for message in earlier if not (message.is_off_branch or message in left_out))
    for message in itertools.islice(kept, _LOOKED_BACK):
        said = [passage for _, passage in passages.of_messages(view.db, [message])]
        later_roles.update(passage.role for passage in said)
        if text := "".join(
            passage.text for passage in said[:_PASSAGES_READ] if passage.role is Role.ASSISTANT
        ):
            return LastReply(message, text, later_roles)
    return None


def _remarks(past: Sequence[tuple[Message, Event]], reply: LastReply | None) -> Iterator[str]:
    since_reply = [
        event.kind for message, event in past if not reply or message.cursor >= reply.message.cursor
    ]
    if EventKind.INTERRUPTED in since_reply:
        yield "Interrupted."
    elif reply and Role.USER in reply.followed_by:
        yield "No reply to the last prompt."
    # A commit after a failed check shows that the work went on.
    ending = (EventKind.CHECK_FAILED, EventKind.CHECK_PASSED, EventKind.COMMIT)
    last = next((event for _, event in reversed(past) if event.kind in ending), None)
    if last and last.kind is EventKind.CHECK_FAILED:
        yield f"Last check failed ({last.value})."


def extract_of(reply: str, limit: int = _EXTRACT_CHARACTERS) -> str:
    """The first sentences of a reply, on one line and without Markdown."""
    with contextlib.suppress(BadLine):  # a reviewer may answer in JSON
        fields = parse_object(reply.encode())
        reply = "\n".join(filter(None, map(text_in, fields.values()))) or reply
    prose = _LINK.sub(r"\1", _LINE_MARK.sub("", _BLOCKS.sub("", reply))).replace("**", "")
    lines = [
        " ".join(line.split())
        for line in (prose.strip() or reply.replace("```", "")).split("\n")
        if line.strip()
    ]
    text = " ".join(line if line[-1] in ".!?:;," or line is lines[-1] else f"{line};" for line in lines)
    if len(text) <= limit:
        return text
    ends = [found.end() for found in _SENTENCE_END.finditer(text, _SHORTEST_EXTRACT, limit + 1)]
    return text[: ends[-1]] if ends else text[:limit].rsplit(" ", 1)[0] + "…"
