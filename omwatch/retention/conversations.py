"""Erasing passages: those of forgotten exchanges, and those that the user no longer wants kept."""

from __future__ import annotations

from collections.abc import Collection

from omwatch.archive import ledgers, messages, passages, sessions
from omwatch.archive.database import Database, value
from omwatch.archive.ledgers import Session
from omwatch.archive.messages import Message
from omwatch.policy import Policy
from omwatch.retention import remains


def with_retellings(db: Database, going: Collection[Message]) -> set[Message]:
    """Adds the summaries and titles that a model wrote afterwards, in every session that has a copy of them."""
    since: dict[int, str] = {}
    for each in going:
        since[each.session_number] = min(each.time, since.get(each.session_number, "~"))
    later = [
        each for each in messages.retelling(db, since) if (each.time or "~") >= since[each.session_number]
    ]
    places = {(each.project, each.key) for each in later}
    copies = messages.with_keys(db, {key for _, key in places})
    return {*going, *(each for each in copies if (each.project, each.key) in places)}


def forget(db: Database, going: Collection[Message]) -> None:
    sessions.note_gaps(db, {each.session_number for each in going})
    _erase(db, going)


def discard_deleted(db: Database, session: Session | None = None) -> bool:
    """Of the sessions that have no file left, or of just one. Returns whether there was anything."""
    deleted = sessions.without_a_file(db, session)
    for each in deleted:
        _erase(db, messages.in_session(db, each.key))
    return bool(deleted)


def discard_unwanted(db: Database, policy: Policy) -> bool:
    """Returns whether there was anything. The index is the caller's to empty, if no passage is kept."""
    if policy.keeps_passages:
        return not policy.keeps_deleted and discard_deleted(db)
    ledgers.forget_passages_were_kept(db)
    if not value(db, "SELECT 1 FROM sessions"):
        return False
    for table in ("messages", "passages", "touches", "passage_vectors", "strands", "sessions"):
        db.execute(f"DELETE FROM {table}")
    remains.note_in_files(db)
    return True


def _erase(db: Database, going: Collection[Message]) -> None:
    if going:
        passages.erase(db, passages.left_without(db, going))
        messages.erase(db, going)
        remains.note_in_files(db)
