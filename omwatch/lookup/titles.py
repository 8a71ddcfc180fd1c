"""Choose the words that name a session."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterable, Iterator

from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed
from omwatch.model.message import OUTPUT, SPOKEN, Role
from omwatch.secrets.redact import scrub
from omwatch.store import events, messages, passages, sessions
from omwatch.store.database import Database
from omwatch.store.messages import Message
from omwatch.store.passages import Passage
from omwatch.store.sessions import StoredSession
from omwatch.system.text import cut

_OPENINGS = (4, 200)  # how many messages to look through for a prompt: a few, and then more
_SAYS_NOTHING = re.compile(
    r"(?i)\s*(?:/[\w:.-]+(?: [\w-]{1,12})?|(?:hi|hello|hey|yes|y|ok|okay|continue|go on|resume|exit|thanks)\W*)?\s*"
)
_FEWEST_LATER_WORDS = 3
_TITLE_CHARACTERS = 100
_HEADING = re.compile(r"#+ +(.{12,})")


def of(view: View, session: StoredSession, left_out: Collection[Message]) -> tuple[Disclosed, Level]:
    title = _choose(view.db, session, left_out, events.tasks(view.db, [session.number]))
    key = title.key if title else -1
    return view.disclose_message(key, _on_one_line(title) if title else ""), view.level_of_key(key)


def _choose(
    db: Database, session: StoredSession, left_out: Collection[Message], tasks: Collection[int]
) -> Passage | None:
    """The user's latest name for it, else the agent's, else its first prompt that says something, else any words."""
    names = [message for message in messages.titles(db, session.number) if message not in left_out]
    named = (passage for _, passage in passages.of_messages(db, names))
    own, copied = (_candidates(db, session, left_out, tasks, with_copies) for with_copies in (False, True))
    return next(itertools.chain(named, own, copied), None)


def _candidates(
    db: Database,
    session: StoredSession,
    left_out: Collection[Message],
    tasks: Collection[int],
    with_copies: bool,
) -> Iterator[Passage]:
    """A fork is named by what was said in it, and only then by what it copied."""

    def usable(held: Iterable[Message]) -> Iterator[Message]:
        shown = (message for message in held if message not in left_out)
        return (message for message in shown if with_copies or not copied_from(db, session, message))

    for number in _OPENINGS:
        held = usable(messages.from_cursor(db, session.number, messages.START))
        opening = [
            message for message in itertools.islice(held, number) if not message.is_off_branch or with_copies
        ]
        said = [pair for pair in passages.of_messages(db, opening, SPOKEN) if not pair[1].continues]
        prompts = [
            passage for message, passage in said if passage.role is Role.USER or message.number in tasks
        ]
        for at, prompt in enumerate(prompts):
            if not _SAYS_NOTHING.fullmatch(prompt.text) and (
                not at or len(prompt.text.split()) >= _FEWEST_LATER_WORDS
            ):
                yield prompt
    yield from (prompt for prompt in prompts if not _SAYS_NOTHING.fullmatch(prompt.text))
    yield from (passage for _, passage in said if len(passage.text.split()) >= _FEWEST_LATER_WORDS)
    yield from (passage for _, passage in passages.of_messages(db, opening, set(Role) - OUTPUT))


def copied_from(db: Database, session: StoredSession, message: Message) -> StoredSession | None:
    """The older session in which the message was said, if this one is a fork that copied it."""
    numbers = {copy.session_number for copy in messages.with_keys(db, [message.key])} - {session.number}
    others = (
        [other for other in sessions.by_number(db, numbers).values() if other.id != session.id]
        if numbers
        else []
    )
    oldest = min(others, key=lambda other: other.age_order, default=None)
    return oldest if oldest and oldest.age_order < session.age_order else None


def _on_one_line(title: Passage) -> str:
    """A plan is named by its heading."""
    text = scrub(title.text)
    heading = _HEADING.match(text) if title.role is Role.ASSISTANT else None
    return cut(" ".join((heading[1] if heading else text).split()), _TITLE_CHARACTERS)
