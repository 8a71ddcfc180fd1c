"""What an erasure leaves outside the tables: lines in the audit log, old pages in the WAL, and free pages.

That there are remains is stored with the erasure itself, so clearing them survives a crash or a full disk.
"""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import apsw

from omwatch.errors import OmwatchError
from omwatch.store import metadata
from omwatch.store.database import Database, all_rows, value
from omwatch.system import text

_OWED = "unscrubbed"
_OTHER_ERASURES = "other_erasures"
_INCREMENTAL = 2
_VACUUM_COPIES = 2  # a temporary one, and another in the WAL


def note_logged(db: Database, session_ids: Iterable[str]) -> None:
    db.executemany("INSERT INTO erased_sessions (session_id) VALUES (?)", [(id,) for id in session_ids])


def note_in_files(db: Database) -> None:
    metadata.put(db, _OWED, str(in_files(db) + 1))


def logged_sessions(db: Database) -> dict[int, str]:
    """The sessions whose lines may still be in the audit log, each under the number of its erasure."""
    return dict(all_rows(db, "SELECT erasure, session_id FROM erased_sessions"))


def clear_logged(db: Database, erasures: Iterable[int]) -> None:
    db.executemany("DELETE FROM erased_sessions WHERE erasure = ?", [(erasure,) for erasure in erasures])


def in_files(db: Database) -> int:
    """How many erasures may have left text in the archive's own files."""
    owed = metadata.get(db, _OWED) or "0"
    return int(owed) if owed.isdecimal() else 1


def clear_in_files(db: Database) -> None:
    metadata.put(db, _OWED, None)


@contextlib.contextmanager
def giving_space_back(db: Database) -> Iterator[None]:
    """Shorten the file by the pages that are freed meanwhile, and no more, since moving each one costs."""
    before = value(db, "PRAGMA freelist_count")
    yield
    if (freed := value(db, "PRAGMA freelist_count") - before) > 0:
        all_rows(db, f"PRAGMA incremental_vacuum({freed})")


def needs_vacuum(db: Database) -> bool:
    """Whether it was written without `secure_delete`, so that any free page may hold old text.

    Only a new file or a VACUUM can set `auto_vacuum`, and omwatch sets it in both.
    """
    return bool(value(db, "PRAGMA auto_vacuum") != _INCREMENTAL)


def vacuum(db: Database, path: Path) -> None:
    """Raises an `OmwatchError` if the disk is short, which leaves the archive as it was."""
    needed = _VACUUM_COPIES * value(db, "PRAGMA page_count") * value(db, "PRAGMA page_size")
    short = OmwatchError(
        "disk_short",
        f"{path} must be rewritten once with VACUUM, which needs {text.size(needed)} of free disk space.",
        "Free some; omwatch then does it by itself.",
    )
    if shutil.disk_usage(path.parent).free < needed:
        raise short
    db.execute("PRAGMA auto_vacuum = INCREMENTAL")
    db.execute("PRAGMA temp_store = FILE")
    # The copy then stays in the private folder, on the disk that was just measured.
    with contextlib.suppress(UnicodeError):
        db.pragma("temp_store_directory", str(path.parent))
    try:
        db.execute("VACUUM")
    except (apsw.FullError, apsw.IOError):
        raise short from None
    finally:
        db.execute("PRAGMA temp_store = MEMORY")


def give_space_back(db: Database, pages: int = 500) -> bool:
    """Shorten the file by some of its free pages. Returns whether that did anything."""
    free = value(db, "PRAGMA freelist_count")
    all_rows(db, f"PRAGMA incremental_vacuum({pages})")
    return bool(value(db, "PRAGMA freelist_count") < free)


def note_other_erasure(db: Database) -> None:
    metadata.put(db, _OTHER_ERASURES, str(other_erasures(db) + 1))


def other_erasures(db: Database) -> int:
    """How many erasures did not come from a new tombstone, such as expiry. The safety copy cannot repeat those."""
    return int(metadata.get(db, _OTHER_ERASURES) or 0)
