"""Copy an archive's rows to a new file, without its search index and its vectors, which can be made again."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import apsw

from omwatch.store import database, integrity, schema
from omwatch.store.database import Database, all_rows, value

UNREADABLE = (apsw.CorruptError, apsw.NotADBError, apsw.TooBigError, apsw.SQLError, UnicodeError, MemoryError)
_DERIVED = frozenset(
    "memory_documents memory_groups unindexed search_index_removals vectors passage_vectors sqlite_sequence".split()
)
_WITHOUT_AN_INDEX = """UPDATE strands SET indexed = 0, embedded = 0;
                       DELETE FROM flags WHERE name IN ('index_version', 'indexed_up_to', 'unscrubbed')"""


@contextlib.contextmanager
def new_file(path: Path) -> Iterator[Database]:
    """An empty database that takes the place of `path` once the block ends without an error."""
    draft = draft_of(path)
    draft.unlink(missing_ok=True)
    draft.touch(0o600)
    try:
        with contextlib.closing(database.connect(draft)) as db:
            db.execute("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL")
            db.execute("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
            all_rows(db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            yield db
        with draft.open("rb") as file:
            os.fsync(file)
        Path(f"{path}-journal").unlink(missing_ok=True)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def draft_of(path: Path) -> Path:
    return path.with_suffix(".draft")


def copy(source: Path, target: Database) -> None:
    """Copy one snapshot of a sound archive."""
    target.execute("ATTACH ? AS source", (f"{source.as_uri()}?mode=ro",))
    with database.transaction(target, "DEFERRED"):
        for table in _copy_schema(target, target, "source"):
            target.execute(f'INSERT INTO main."{table}" SELECT * FROM source."{table}"')
    target.execute("DETACH source")
    schema.migrate(target)
    target.execute(_WITHOUT_AN_INDEX)


def salvage(source: Path, target: Database) -> None:
    """Copy every row that can still be read of a damaged archive."""
    tables: list[str] = []
    with contextlib.closing(database.open_for_reading(source)) as db, database.transaction(target):
        with contextlib.suppress(*UNREADABLE):
            db.execute(
                "PRAGMA writable_schema = ON"
            )  # or a file that is shorter than its header says is refused
            tables = _copy_schema(db, target, "main")
        for table in tables:
            for row in _readable_rows(db, table):
                with contextlib.suppress(apsw.ConstraintError, apsw.MismatchError):
                    target.execute(
                        f'INSERT OR IGNORE INTO "{table}" VALUES ({", ".join("?" * len(row))})', row
                    )
    schema.migrate(target)
    target.execute(_WITHOUT_AN_INDEX)
    integrity.drop_altered_evidence(target)


def _copy_schema(db: Database, target: Database, name: str) -> list[str]:
    """Returns the tables whose rows are worth copying."""
    statements = all_rows(
        db, f"SELECT type, name, sql FROM {name}.sqlite_master WHERE sql NOTNULL ORDER BY rowid"
    )
    virtual = tuple(table for _, table, sql in statements if sql.startswith("CREATE VIRTUAL"))
    shadows = {
        f"{table}_{part}" for table in virtual for part in ("data", "idx", "config", "docsize", "content")
    }
    own = [row for row in statements if row[1] not in shadows and not row[1].startswith("sqlite_")]
    for _, _, sql in sorted(own, key=lambda row: row[0] != "table"):
        target.execute(sql)
    target.execute(f"PRAGMA main.user_version = {value(db, f'PRAGMA {name}.user_version')}")
    return [table for kind, table, _ in own if kind == "table" and table not in (*virtual, *_DERIVED)]


def _readable_rows(db: Database, table: str) -> Iterator[tuple[Any, ...]]:
    """A scan stops at a damaged page, so the rows behind one are read from the other side."""
    if value(db, "SELECT wr FROM pragma_table_list WHERE name = ?", (table,)):
        key = [
            name
            for (name,) in db.execute("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", (table,))
        ]
        for order in ("ASC", "DESC"):
            yield from _scan(
                db, f'SELECT 0, * FROM "{table}" ORDER BY {", ".join(f"{name} {order}" for name in key)}'
            )
        return
    select = f'SELECT rowid, * FROM "{table}" NOT INDEXED WHERE rowid BETWEEN ? AND ? ORDER BY rowid'
    start: int | None = 0
    while start is not None and (last := (yield from _scan(db, select, start, 2**63 - 1))) is not None:
        last = max(last, start)
        start = next((last + 2**power for power in range(62) if _can_seek(db, table, last + 2**power)), None)
        yield from _scan(db, f"{select} DESC", last + 1, start or 2**63 - 1)


def _scan(db: Database, query: str, *bindings: int) -> Generator[tuple[Any, ...], None, int | None]:
    """Returns the last row id that was read before an error, or None if there was no error."""
    last = 0
    try:
        for last, *row in db.execute(query, bindings):  # noqa: B007
            yield tuple(row)
    except UNREADABLE:
        return last
    return None


def _can_seek(db: Database, table: str, rowid: int) -> bool:
    try:
        all_rows(
            db, f'SELECT * FROM "{table}" NOT INDEXED WHERE rowid >= ? LIMIT 1', (min(rowid, 2**63 - 1),)
        )
    except UNREADABLE:
        return False
    return rowid < 2**63
