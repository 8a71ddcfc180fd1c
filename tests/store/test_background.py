import pytest

from omwatch.store import background, database, metadata
from omwatch.store.background import BackgroundMigration


def count_to_three(db, cursor):
    db.execute("INSERT INTO counted VALUES (?)", (cursor,))
    return cursor + 1 if cursor < 2 else None


COUNTING = [BackgroundMigration("count", count_to_three)]


@pytest.fixture
def db(archive):
    archive.db.execute("CREATE TABLE counted (number)")
    return archive.db


def test_a_migration_that_was_not_scheduled_does_not_run(db):
    assert not background.run_step(db, COUNTING)


def test_a_step_that_is_rolled_back_runs_again_and_committed_steps_do_not(archive, db):
    metadata.put(db, "migration:count", "0")  # as a schema migration does
    background.run_step(db, COUNTING)
    with pytest.raises(OSError, match="full"), database.transaction(db):
        background.run_step(db, COUNTING)
        raise OSError("full")

    archive.reopen()
    assert background.is_pending(archive.db, "count")
    while background.run_step(archive.db, COUNTING):
        pass

    assert archive.rows("SELECT number FROM counted") == [(0,), (1,), (2,)]
    assert not background.is_pending(archive.db, "count")
