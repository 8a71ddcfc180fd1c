"""What the session that asks still has in its context."""

from __future__ import annotations

import os

from omwatch.agents import AGENTS
from omwatch.store import entries, ledgers, messages, sessions
from omwatch.store.database import Database
from omwatch.store.ledgers import Ledger
from omwatch.store.messages import Message

_MAX_FORKS = 20


def of_session(db: Database, session_id: str | None, session_file: str | None) -> list[Message]:
    if session_file and (named := ledgers.find(db, os.path.realpath(session_file))):
        return _in_view(db, named, _MAX_FORKS)
    known = ledgers.with_session_id(db, session_id) if session_id else []
    return [
        message for ledger in known if not is_subagent(ledger) for message in _in_view(db, ledger, _MAX_FORKS)
    ]


def is_subagent(ledger: Ledger) -> bool:
    """Whether it is a subagent under its parent's id. It has a context of its own."""
    return bool(
        ledger.header and AGENTS[ledger.header.agent].subagents_share_id and ledger.header.parent_session
    )


def _in_view(db: Database, ledger: Ledger, forks_left: int) -> list[Message]:
    if ledger.session is None:
        return []
    entry_ids, is_compacted = entries.in_context(db, ledger.id, ledger.leaf)
    found, stored = messages.of_entries(db, ledger.session, entry_ids), sessions.find(db, ledger.session)
    if (
        stored
        and not AGENTS[stored.agent].forks_copy_history
        and stored.parent_id
        and forks_left
        and not (stored.is_spawned or is_compacted)
    ):
        for parent in ledgers.with_session_id(db, stored.parent_id):
            found += [
                message
                for message in _in_view(db, parent, forks_left - 1)
                if message.time <= stored.created_at
            ]
    return found
