"""Letting old passages go, under `sessions.keep`.

An exchange goes whole once it began too long ago, and takes the later summaries of its session, which may repeat it.
Nothing records what went: with a longer age, whatever still has a file comes back.
"""

from __future__ import annotations

import itertools

from omwatch.privacy import conversations
from omwatch.store import ledgers, messages, metadata, sessions
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.sessions import StoredSession
from omwatch.system import clock
from omwatch.system.policy import Policy

_APPLIED = "passages_kept_for"
_MESSAGES_AT_ONCE = 50
_FIRST_WITH_A_POSITION = ("0", 0)


def due(db: Database, policy: Policy) -> list[StoredSession]:
    """The sessions that may have expired passages."""
    return sessions.begun_before(db, policy.expired_before) if policy.keep else []


def step(db: Database, session: StoredSession, policy: Policy) -> bool:
    """Erase some of what has expired in it. Returns whether there was anything."""
    before = policy.expired_before
    oldest = itertools.islice(
        messages.from_cursor(db, session.number, _FIRST_WITH_A_POSITION), _MESSAGES_AT_ONCE
    )
    exchanges = {message.exchange for message in list(oldest) if (message.time or message.position) < before}
    going = conversations.with_what_follows(db, messages.in_exchanges(db, exchanges))
    if not going and (now := sessions.find(db, session.key)) and now.latest < before:
        going = set(messages.in_session(db, session.key))  # titles, and whatever else has no time
    erase(db, ErasurePlan(messages=going))
    return bool(going)


def is_lengthened(db: Database, policy: Policy) -> bool:
    """Whether it keeps what the policy that was last applied did not."""
    before, now = clock.parse_age(metadata.get(db, _APPLIED) or ""), clock.parse_age(policy.keep)
    return before is not None and (now is None or now > before)


def follow(db: Database, policy: Policy) -> None:
    if is_lengthened(db, policy):
        ledgers.forget_passages_were_kept(db)
    if metadata.get(db, _APPLIED) != (policy.keep or None):
        metadata.put(db, _APPLIED, policy.keep or None)
