"""Choose the words that name a session."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterable, Iterator

from omwatch.model.message import SPOKEN, Role
from omwatch.store import messages, passages, sessions
from omwatch.store.database import Database
from omwatch.store.messages import Message
from omwatch.store.passages import Passage
from omwatch.store.sessions import StoredSession

_OPENINGS = (4, 200)  # how many messages to look through for a prompt: a few, and then more
_SAYS_NOTHING = re.compile(
    r"(?i)\s*(?:/[\w:.-]+(?: [\w-]{1,12})?|(?:hi|hello|hey|yes|y|ok|okay|continue|go on|resume|exit|thanks)\W*)?\s*"
)
_FEWEST_LATER_WORDS = 3


def choose(
    db: Database, session: StoredSession, left_out: Collection[Message], tasks: Collection[Message]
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
    tasks: Collection[Message],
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
        prompts = [passage for message, passage in said if passage.role is Role.USER or message in tasks]
        for at, prompt in enumerate(prompts):
            if not _SAYS_NOTHING.fullmatch(prompt.text) and (
                not at or len(prompt.text.split()) >= _FEWEST_LATER_WORDS
            ):
                yield prompt
    yield from (prompt for prompt in prompts if not _SAYS_NOTHING.fullmatch(prompt.text))
    yield from (passage for _, passage in said if len(passage.text.split()) >= _FEWEST_LATER_WORDS)
    yield from (passage for _, passage in passages.of_messages(db, opening))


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
