"""The steps that merge a backup's filtered copy into the archive. Each adds only what is missing, so a restore can
stop after any of them, and can be repeated.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from functools import partial

import zstandard

from omwatch.privacy import conversations
from omwatch.restoring import sifting
from omwatch.restoring.source import BackupSource
from omwatch.restoring.steps import ROW, Step, Tally
from omwatch.search import index
from omwatch.store import hint_outcomes, ledgers, memories, sessions, transfer
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.ledgers import SessionKey
from omwatch.store.pool import ReaderPool
from omwatch.store.sessions import StoredSession
from omwatch.store.write import SessionRows, write
from omwatch.system.clock import END_OF_TIME
from omwatch.system.policy import Policy

_GARBLED = (ValueError, TypeError, AttributeError, zstandard.ZstdError)


def steps(
    copy: Database,
    readers: ReaderPool,
    policy: Policy,
    excluded: Collection[SessionKey],
    tally: Tally,
    may_be_damaged: bool,
) -> Iterator[Step]:
    """Of a damaged copy, each session's messages and its memories are taken as far as they make sense."""
    tally.left_out["sessions"], tally.left_out["conversations"] = len(excluded), 0
    backup = BackupSource(copy, readers)
    for source in backup.discover():
        if source in excluded:
            continue
        with readers.snapshot() as db:
            target = sifting.filed_as(copy, source, db)
            keeps_passages = policy.keeps_passages and (policy.keeps_deleted or _has_a_file(db, target))
        readings = [backup.read_occurrences(source, target)]
        # Messages come first, since a private memory's level reaches its evidence through them.
        if (conversation := sessions.find(copy, source)) and keeps_passages:
            if conversation.gap_at:
                yield Step(ROW, partial(_note_gap, conversation, target, conversation.gap_at, tally))
            readings.insert(0, backup.read_messages(conversation, target))
        else:
            tally.left_out["conversations"] += sessions.any_in(copy, source.project_id, source.id)
        for batches in readings:
            with contextlib.suppress(*_GARBLED if may_be_damaged else ()):
                for rows, cost in batches:
                    yield Step(cost, partial(_write, rows, tally), len(rows.messages) + len(rows.occurrences))
    yield from _hint_trials(copy, {session.id for session in excluded})
    for project_id, memory_id in memories.all_forgotten(copy):
        yield Step(ROW, partial(memories.note_forgotten, project_id=project_id, memory_ids=[memory_id]))


def _note_gap(source: StoredSession, target: SessionKey, position: str, tally: Tally, db: Database) -> None:
    """Something at this position was off or forgotten on the other machine, and a later summary here may repeat it."""
    stored = sessions.find_or_add(db, target, transfer.header_of(source))
    if position < (stored.gap_at or END_OF_TIME):
        gaps = {stored.number: position}
        tally.erased["passages"] += erase(
            db, ErasurePlan(messages=conversations.retelling(db, gaps), gaps=gaps)
        )


def _write(rows: SessionRows, tally: Tally, db: Database) -> None:
    project_id, memory_ids = (
        rows.session.project_id,
        {occurrence.memory_id for occurrence in rows.occurrences},
    )
    tally.added["sessions"] += bool(rows.messages) and not sessions.any_in(db, project_id, rows.session.id)
    tally.added["memories"] += len(memory_ids) - len(memories.by_id(db, project_id, memory_ids))
    written = write(db, rows)
    tally.added.update(
        passages=written.passages,
        occurrences=written.occurrences,
        evidence=written.evidence,
        statuses=written.statuses,
    )
    memories.refresh(db, project_id, memory_ids)
    index.add_new(db, [rows.session])


def _has_a_file(db: Database, session: SessionKey) -> bool:
    return any(ledger.state is not ledgers.ReadState.GONE for ledger in ledgers.of_session(db, session))


def _hint_trials(copy: Database, excluded_ids: Collection[str]) -> Iterator[Step]:
    """The hints that have an outcome, which gives a memory its weight as a hint."""
    for trial in hint_outcomes.ended(copy):
        if trial[1] not in excluded_ids:
            yield Step(ROW, partial(hint_outcomes.save, rows=[trial]))
