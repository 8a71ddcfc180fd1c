"""The work that the writer does when no session is waiting: background migrations, and the search index."""

from __future__ import annotations

from omwatch.privacy import conversations
from omwatch.search import index
from omwatch.store import background, sessions, upgrades
from omwatch.store.background import BackgroundMigration
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan, erase


def _erase_late_summaries(db: Database, _cursor: int) -> None:
    """Ordering by time let in summaries that followed something private under a clock that had gone back."""
    erase(db, ErasurePlan(messages=conversations.retelling(db, sessions.gaps(db))))


MIGRATIONS = (
    upgrades.OLD_INDEX,
    upgrades.POSITIONS,
    BackgroundMigration("late_summaries", _erase_late_summaries),
)


def has_work(db: Database) -> bool:
    return any(background.is_pending(db, migration.name) for migration in MIGRATIONS) or index.has_work(db)


def run_step(db: Database) -> bool:
    """Do one small piece of work. Returns False if there was none."""
    return background.run_step(db, MIGRATIONS) or index.run_step(db)
