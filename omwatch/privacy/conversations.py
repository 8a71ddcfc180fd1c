"""Erasing passages: those of forgotten exchanges, and those that the user no longer wants kept."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from omwatch.store import ledgers, messages, sessions
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message
from omwatch.system.clock import END_OF_TIME
from omwatch.system.policy import Policy


def with_what_follows(db: Database, said: Collection[Message]) -> set[Message]:
    """Whole exchanges, with the subagents that they started and the summaries that may repeat either."""
    spans: dict[tuple[str, int], list[str]] = {}
    for message in said:
        spans.setdefault((message.session_id, message.exchange), []).extend(
            [message.time] if message.time else ()
        )
    found = set(said)
    for parent_id in {session_id for session_id, _ in spans}:
        for child in sessions.descendants(db, parent_id, spawned_only=True):
            if any(
                id == parent_id and times and min(times) <= child.created_at <= max(times)
                for (id, _), times in spans.items()
            ):
                found.update(messages.in_session(db, child.key))
    return found | retelling(db, first_positions(found), found)


def first_positions(said: Iterable[Message]) -> dict[int, str]:
    """The earliest position among these messages, by session number. Titles do not count."""
    found: dict[int, str] = {}
    for message in said:
        if message.position:
            found[message.session_number] = min(
                message.position, found.get(message.session_number, END_OF_TIME)
            )
    return found


def retelling(db: Database, gaps: Mapping[int, str], but_for: Collection[Message] = ()) -> set[Message]:
    """The summaries and titles that a model wrote after these positions, in these sessions and their forks."""
    since = dict(gaps)
    for number, session in sessions.by_number(db, gaps).items():
        for child in sessions.descendants(db, session.id):
            since[child.number] = min(gaps[number], since.get(child.number, END_OF_TIME))
    later = [
        message
        for message in messages.retelling(db, since)
        if (message.position or END_OF_TIME) >= since[message.session_number]
    ]
    places = {(message.project, message.key) for message in later if message not in but_for}
    return {
        message
        for message in messages.with_keys(db, {key for _, key in places})
        if (message.project, message.key) in places
    }


def discard_deleted(db: Database, session: SessionKey | None = None) -> bool:
    """Erase the passages of sessions that have no file left, or of just this one. Returns whether any had none."""
    deleted = sessions.without_a_file(db, session)
    for stored in deleted:
        erase(db, ErasurePlan(messages=messages.in_session(db, stored.key)))
    return bool(deleted)


def discard_unwanted(db: Database, policy: Policy) -> bool:
    """Returns whether there was anything. The index is the caller's to empty, if no passage is kept."""
    if policy.keeps_passages:
        return not policy.keeps_deleted and discard_deleted(db)
    ledgers.forget_passages_were_kept(db)
    if had_sessions := sessions.any_stored(db):
        erase(db, ErasurePlan(every_message=True))
    return had_sessions
