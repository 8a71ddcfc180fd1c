"""Read stored messages back in the form that `write` takes, to put them in another archive or another project."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from omwatch.model.entry import Header, SessionKind
from omwatch.model.message import Event, Role
from omwatch.store import events, passages
from omwatch.store.database import Database
from omwatch.store.messages import Message, NewMessage
from omwatch.store.sessions import StoredSession

_READ_AT_ONCE = 50


def as_new(db: Database, session_number: int, held: Sequence[Message]) -> Iterator[NewMessage]:
    happened: dict[Message, list[Event]] = {}
    for message, event in events.of_session(db, session_number):
        happened.setdefault(message, []).append(event)
    for start in range(0, len(held), _READ_AT_ONCE):
        for old, pieces in passages.pieces_of(db, held[start : start + _READ_AT_ONCE]).items():
            is_title = any(piece.role is Role.TITLE for piece in pieces)
            place = (old.entry_id, old.time, old.position, old.key, old.exchange)
            yield NewMessage(*place, old.retells, is_title, old.is_off_branch, pieces, happened.get(old, ()))


def header_of(session: StoredSession) -> Header:
    spawned_by, kind = session.parent_id if session.is_spawned else None, SessionKind(session.kind)
    return Header(
        session.id,
        "",
        session.parent_id,
        session.created_at,
        agent=session.agent,
        spawned_by=spawned_by,
        kind=kind,
    )
