"""Applying this machine's rules to the copy of a backup, so that what they keep out never reaches the archive.

The copy is an archive like any other, so a tombstone erases in it just what it would erase here.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from pathlib import Path

from omwatch.model.entry import Entry, Header
from omwatch.privacy import erasure, exclusion, tombstones
from omwatch.privacy.forks import Generation, Lineage
from omwatch.privacy.tombstones import Covers, Tombstone
from omwatch.restoring import headers
from omwatch.restoring.headers import KnownProject
from omwatch.sources import passages, pi
from omwatch.store import entries, evidence, ledgers, messages, occurrences, projects, sessions
from omwatch.store.database import Database, transaction
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message, NewMessage
from omwatch.store.write import SessionRows, write
from omwatch.system import clock


def sessions_in(db: Database) -> list[SessionKey]:
    """Oldest first, so that a passage is stored with the session in which it was said, and not with a fork."""
    said = {session.key: session.age_order for session in sessions.newest_first(db, list(projects.roots(db)))}
    every = {*said, *occurrences.sessions(db), *(session for session, *_ in ledgers.places(db))}
    return sorted(every, key=lambda session: (said.get(session, ()), session))


def header_of(db: Database, session: SessionKey) -> Header:
    """A session's header. If only the bridge stored the session, nothing but its project is known."""
    known = (ledger.header for ledger in ledgers.of_session(db, session) if ledger.header)
    return next(known, None) or Header(session.id, str(projects.root_of(db, session.project_id)))


def excluded(copy: Database, patterns: Collection[str], scratch: Path) -> set[SessionKey]:
    def lineages(session: SessionKey) -> list[Lineage]:
        files = ledgers.of_session(copy, session)
        return [
            Lineage.of_file(copy, ledger.path, ledger.header, scratch) for ledger in files if ledger.header
        ] or [Lineage(copy, Generation(session.id, header_of(copy, session), ()), scratch)]

    return {
        session
        for session in (sessions_in(copy) if patterns else ())
        if any(exclusion.first_match(patterns, lineage) for lineage in lineages(session))
    }


def projects_in(copy: Database, left_out: Collection[SessionKey]) -> list[KnownProject]:
    """The projects that have a session which is not excluded."""
    emptied = {session.project_id for session in left_out}
    emptied -= {
        session.project_id for session in (sessions_in(copy) if emptied else ()) if session not in left_out
    }
    return [project for project in headers.projects_in(copy) if project.id not in emptied]


def erase_forgotten(
    copy: Database, here: Database, stones: Collection[Tombstone], scratch: Path
) -> ErasurePlan:
    with transaction(copy):
        words = {int(tombstone.id, 16) for tombstone in stones if tombstone.covers == Covers.WORDS}
        stand_ins = _add_stand_in_messages(copy, here, words) if words else []
        implied = tombstones.implied(here)
        plan = erasure.plan_for(copy, [*stones, *_as_tombstones(implied)], scratch)
        erase(copy, plan)
        erase(copy, ErasurePlan(messages=stand_ins))
    return plan


def erase_implied(db: Database, implied: Collection[tuple[int, str]], scratch: Path) -> int:
    """One archive may have only the start of an exchange, and the other the entry that shows it to be forgotten.

    Returns how many passages went.
    """
    plan = erasure.plan_for(db, _as_tombstones(implied), scratch)
    return erase(db, ErasurePlan(messages=plan.messages, gaps=plan.gaps, implied=implied))


def _as_tombstones(implied: Iterable[tuple[int, str]]) -> list[Tombstone]:
    return [Tombstone.for_passages(project_id, hash) for hash, project_id in implied]


def _add_stand_in_messages(copy: Database, here: Database, hashes: Collection[int]) -> list[Message]:
    """Forgotten words are found through their message. Returns those made up for evidence that had none."""
    made = []
    for session in occurrences.sessions(copy):
        said = {message.entry_id for message in messages.in_session(copy, session)}
        unnamed = [key.entry_id for key in evidence.in_session(copy, session) if key.entry_id not in said]
        exchanges = {
            entry_id: location.exchange
            for ledger in (ledgers.with_session_id(here, session.id) if unnamed else ())
            for entry_id, location in entries.slots(here, ledger.id, unnamed).items()
        }
        for entry_id in unnamed:
            if entry := pi.maybe_entry(0, evidence.line_of(copy, session, entry_id) or b""):
                message = _message_for(entry, entry_id, exchanges.get(entry_id, 0))
                if message.key in hashes or message.exchange in hashes:
                    write(copy, SessionRows(session, header_of(copy, session), [message]))
                    made += messages.of_entries(copy, session, [entry_id])
    return made


def _message_for(entry: Entry, entry_id: str, exchange: int) -> NewMessage:
    content = pi.message_in(entry)
    if content.opens_exchange:
        exchange = passages.exchange_opened_by(entry, content)
    time = clock.normalise(entry.timestamp) or ""
    return NewMessage(entry_id, time, time, passages.key_of(entry, content.parts), exchange, False)


def filed_as(copy: Database, session: SessionKey, db: Database) -> SessionKey:
    """The key that a session of the copy has in the other archive."""
    project_id = headers.project_of(db, header_of(copy, session), session.project_id)
    return SessionKey(project_id or session.project_id, session.id)
