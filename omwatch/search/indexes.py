"""The two indexes, of memories and of passages, as the writer and `status` see them: as one."""

from __future__ import annotations

from omwatch.search import index, passage_index
from omwatch.store.database import Database


def prepare(db: Database) -> None:
    index.prepare(db)
    passage_index.prepare(db)


def work_off(db: Database) -> bool:
    """Do one batch of what is owed. Returns whether there was anything to do."""
    return index.work_off(db) or passage_index.work_off(db)


def has_work(db: Database) -> bool:
    return index.has_work(db) or passage_index.may_hold_erased(db) or not passage_index.is_whole(db)


def is_whole(db: Database) -> bool:
    """Whether a search can find everything that is archived."""
    return index.is_whole(db) and passage_index.is_whole(db)


def may_hold_erased(db: Database) -> bool:
    return index.may_hold_erased(db) or passage_index.may_hold_erased(db)
