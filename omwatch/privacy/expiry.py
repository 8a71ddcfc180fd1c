"""Letting old passages go, under `sessions.keep`.

An exchange goes whole once it began too long ago, and takes the later summaries of its session, which may repeat it.
Nothing records what went: with a longer age, whatever still has a file comes back.
"""

from __future__ import annotations

import itertools
import math
import time
from datetime import date

from omwatch.privacy import conversations
from omwatch.store import ledgers, messages, metadata, sessions
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.sessions import StoredSession
from omwatch.system import clock
from omwatch.system.policy import Policy

_APPLIED = "passages_kept_for"
_TRUSTED, _JUMPED_TO = "clock_trusted", "clock_jumped_to"
_DAY_SECONDS = 24 * 3600
_JUMP_SECONDS = 3 * _DAY_SECONDS
_MESSAGES_AT_ONCE = 50
_FIRST_WITH_A_POSITION = ("0", 0)


def cutoff(db: Database, policy: Policy) -> str:
    """The start of a day, so that the index is cleared once a day and not all the time. '' if nothing expires."""
    age = clock.parse_age(policy.keep)
    if age is None:
        return ""
    return clock.start_of(date.fromtimestamp(max(_DAY_SECONDS, _trusted_time(db) - age.total_seconds())))


def _trusted_time(db: Database) -> float:
    """Now, unless the clock has jumped ahead. After a long absence it looks the same, and expiry is a day late."""
    now, trusted = time.time(), _last_trusted(db)
    return now if now - trusted <= _JUMP_SECONDS else trusted


def _last_trusted(db: Database) -> float:
    return float(metadata.get(db, _TRUSTED) or ledgers.last_modified(db) or time.time())


def observe_clock(db: Database) -> None:
    """A jump is believed once the clock has gone on from it for a day. This writes about once a day."""
    now, trusted, jumped_to = time.time(), _last_trusted(db), float(metadata.get(db, _JUMPED_TO) or "inf")
    if now - trusted > _JUMP_SECONDS and now - jumped_to >= _DAY_SECONDS:
        trusted, jumped_to = jumped_to, math.inf
    if now - trusted > _JUMP_SECONDS:
        wanted = {_TRUSTED: str(trusted), _JUMPED_TO: str(min(jumped_to, now))}
    else:
        wanted = {_TRUSTED: str(now if now - trusted >= _DAY_SECONDS else trusted), _JUMPED_TO: ""}
    for name, stored in wanted.items():
        if stored != metadata.get(db, name):
            metadata.put(db, name, stored)


def due(db: Database, policy: Policy) -> list[StoredSession]:
    """The sessions that may have expired passages."""
    return sessions.begun_before(db, cutoff(db, policy)) if policy.keep else []


def erase_all(db: Database, before: str) -> None:
    """Erase at once what has expired in a copy of the archive."""
    for session in sessions.begun_before(db, before):
        while _erase_some(db, session, before):
            pass


def step(db: Database, session: StoredSession, policy: Policy) -> bool:
    """Erase some of what has expired in it. Returns whether there was anything."""
    return _erase_some(db, session, cutoff(db, policy))


def _erase_some(db: Database, session: StoredSession, before: str) -> bool:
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
