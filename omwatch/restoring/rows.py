"""The steps that bring the archive level with a backup's sifted copy. Each adds only what is missing, so any can be the
last, and all can be taken again.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from functools import partial

from omwatch.restoring import conversation, headers, records, sifting
from omwatch.restoring.steps import ROW, Step, Tally
from omwatch.store import hint_outcomes, ledgers, memories, sessions
from omwatch.store.database import Database, all_rows, value
from omwatch.store.ledgers import SessionKey
from omwatch.store.pool import ReaderPool
from omwatch.system.policy import Policy


def count(copy: Database) -> int:
    return int(value(copy, "SELECT (SELECT count(*) FROM messages) + (SELECT count(*) FROM occurrences)"))


def steps(
    copy: Database, readers: ReaderPool, policy: Policy, excluded: Collection[SessionKey], tally: Tally
) -> Iterator[Step]:
    tally.left_out["sessions"], tally.left_out["conversations"] = len(excluded), 0
    for source in sifting.sessions_in(copy):
        if source in excluded:
            continue
        with readers.snapshot() as db:
            target = _filed_as(copy, source, db)
            keeps_passages = policy.keeps_passages and (policy.keeps_deleted or _has_a_file(db, target))
        # Messages come first, since a private memory's level reaches its evidence through them.
        if (said := sessions.find(copy, source)) and keeps_passages:
            yield from conversation.steps(copy, said, readers, target, tally)
        else:
            tally.left_out["conversations"] += sessions.any_in(copy, source.project_id, source.id)
        yield from records.steps(copy, source, readers, target, tally)
    yield from _hint_trials(copy, {each.id for each in excluded})
    for project_id, memory_id in all_rows(copy, "SELECT project_id, memory_id FROM forgotten"):
        yield Step(ROW, partial(memories.note_forgotten, project_id=project_id, memory_ids=[memory_id]))


def _filed_as(copy: Database, session: SessionKey, db: Database) -> SessionKey:
    project_id = headers.project_of(db, sifting.header_of(copy, session), session.project_id)
    return SessionKey(project_id or session.project_id, session.id)


def _has_a_file(db: Database, session: SessionKey) -> bool:
    return any(each.state is not ledgers.ReadState.GONE for each in ledgers.of_session(db, session))


def _hint_trials(copy: Database, excluded_ids: Collection[str]) -> Iterator[Step]:
    """Those that have an outcome, which give a memory its weight as a hint."""
    for trial in hint_outcomes.ended(copy):
        if trial[1] not in excluded_ids:
            yield Step(ROW, partial(hint_outcomes.save, rows=[trial]))
