"""Opening the archive. A file that is corrupt or from a newer version is never written to.

SQLite comes with apsw, so that every user has the same one. Python's own `sqlite3` must never open the archive in
the same process: each copy of SQLite would release the other's file locks.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import apsw
import orjson

from omwatch import errors
from omwatch.errors import OmwatchError
from omwatch.system.launcher import runnable

Database = apsw.Connection

MIGRATIONS = sorted(Path(__file__).with_name("migrations").glob("*.sql"))
VERSION = len(MIGRATIONS)

REPAIR = runnable("Run `omwatch repair`.")
_FIRST_WITH_QUICK_MIGRATIONS = 11  # an older archive is rewritten as it opens, so it is checked first
_PAGE_BYTES = 16384  # evidence lines run to a few kB; 4 kB pages take twice the time and a third more space
_CACHE_KIB = 8192


class UnusableArchive(OmwatchError):
    """The archive needs a person; trying again will not help."""


def open_for_writing(path: Path) -> Database:
    """Open the archive as it is, making the file if there is none. The caller holds the lock."""
    # SQLite makes these with the archive's mode, so they stay read-only after the archive no longer is.
    for sidecar in (Path(f"{path}-wal"), Path(f"{path}-shm")):
        with contextlib.suppress(OSError):
            sidecar.chmod(0o600)
    stored_version(path)
    if not path.exists():  # closing any descriptor of an open database would release its locks
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    db = connect(path)
    try:
        if version_of(db) < _FIRST_WITH_QUICK_MIGRATIONS:
            check_sound(db, path)
        if not value(db, "PRAGMA page_count"):
            db.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")  # so that a forget can give its space back
        db.execute("PRAGMA journal_mode = WAL")
        set_durability(db)
        # Always, and not only while forgetting: a page freed earlier could hold a copy of what is forgotten later.
        db.execute("PRAGMA secure_delete = ON")
        db.execute("PRAGMA temp_store = MEMORY")
        db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
        for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
            if file.exists() and file.stat().st_mode & 0o077:
                file.chmod(0o600)
    except BaseException:
        db.close()
        raise
    return db


def open_for_reading(path: Path) -> Database:
    return connect(path, apsw.SQLITE_OPEN_READONLY)


def connect(path: Path, mode: int = apsw.SQLITE_OPEN_READWRITE, timeout_ms: int = 1000) -> Database:
    # As a URI, since a path need not be UTF-8.
    db = apsw.Connection(path.as_uri(), mode | apsw.SQLITE_OPEN_URI)
    db.set_busy_timeout(timeout_ms)
    return db


def in_memory() -> Database:
    return apsw.Connection(":memory:")


class EmptyArchive(apsw.Connection):
    """For an archive that does not exist yet. It is in memory, but its name leads to the files beside it."""

    def __init__(self, path: Path) -> None:
        super().__init__(":memory:")
        self._path = path

    @property
    def filename(self) -> str:  # type: ignore[override]
        return str(self._path)


def set_durability(db: Database) -> None:
    """For a connection that may checkpoint.

    A power cut may undo the last commits, offsets included, so they are simply read again. It must not reorder a
    checkpoint's writes, and on macOS only F_FULLFSYNC prevents that.
    """
    db.execute("PRAGMA synchronous = NORMAL")
    db.execute("PRAGMA checkpoint_fullfsync = ON")


def stored_version(path: Path) -> int:
    """The archive's schema version, 0 if it is absent or the bridge's. Raises `Unusable` if it is newer."""
    if not path.exists():
        return 0
    with contextlib.closing(open_for_reading(path)) as db:
        db.execute("SELECT count(*) FROM sqlite_master")
        version = version_of(db)
    if version > VERSION:
        raise UnusableArchive(
            "archive_newer",
            f"{path} was written by a newer omwatch (format {version}; this one reads up to {VERSION}).",
            "It is untouched. Upgrade omwatch.",
        )
    return version


def check_sound(db: Database, path: Path) -> None:
    """Reads the whole file."""
    if value(db, "PRAGMA quick_check(1)") != "ok":
        raise corrupt(path)


def version_of(db: Database) -> int:
    return int(value(db, "PRAGMA user_version"))


@contextlib.contextmanager
def transaction(db: Database, mode: str = "IMMEDIATE") -> Iterator[None]:
    db.execute(f"BEGIN {mode}")
    try:
        yield
        db.execute("COMMIT")
    except BaseException:
        if db.in_transaction:  # some errors, such as a full disk, have rolled it back already
            db.execute("ROLLBACK")
        raise


def all_rows(db: Database, query: str, bindings: apsw.Bindings = ()) -> list[Any]:
    return list(db.execute(query, bindings))


def value(db: Database, query: str, bindings: apsw.Bindings = ()) -> Any:
    """The first column of the first row; None if there is no row."""
    row = db.execute(query, bindings).fetchone()
    return row[0] if row else None


def array(values: Iterable[str | int]) -> str:
    """A JSON array, for the `*_ids` columns and for `IN (SELECT value FROM json_each(?))`."""
    return orjson.dumps(list(values)).decode()


def explain(error: Exception, path: Path) -> OmwatchError:
    """Word any exception for a person, knowing what SQLite's mean for the archive."""
    match error:
        case apsw.CorruptError() | apsw.NotADBError():
            return corrupt(path)
        case apsw.FullError():
            return disk_full(path)
        case apsw.BusyError() | apsw.LockedError() | apsw.ProtocolError():
            return OmwatchError("locked", f"Another process has {path} locked.", "Close that program.")
        case apsw.ReadOnlyError() | apsw.CantOpenError() | apsw.PermissionsError():
            cause = f"{path} or its folder is read-only or cannot be opened."
            return OmwatchError("read_only", cause, "Check their owner and permissions.")
        case apsw.IOError():
            cause = f"The disk refused a read or write of {path}."
            return OmwatchError("disk_error", cause, "Check its free space, your quota and its health.")
    return errors.explain(error)


def is_own_fault(error: Exception) -> bool:
    """Whether the archive itself is in trouble, as opposed to one ledger or one caller."""
    bad_values = (apsw.ConstraintError, apsw.TooBigError, apsw.MismatchError)
    return isinstance(error, apsw.Error) and not isinstance(error, bad_values)


def disk_full(path: Path) -> OmwatchError:
    return OmwatchError(
        "disk_full", f"The disk that holds {path} is full.", "Free some space; no restart is needed."
    )


def corrupt(path: Path) -> UnusableArchive:
    return UnusableArchive(
        "archive_corrupt",
        f"{path} is corrupt or not an SQLite database, and has been left untouched.",
        REPAIR,
    )
