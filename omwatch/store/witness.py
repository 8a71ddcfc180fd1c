"""A record beside the archive of how it stood at its last checkpoint.

SQLite cannot tell that a database was replaced by an older one or an empty one, or that the end of its WAL was lost.
A generation number that rises at each checkpoint, and is kept in both places, can. The file's stamp shows whether
anything but omwatch has written to it since.
"""

from __future__ import annotations

from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from omwatch.paths import write_atomically
from omwatch.store import metadata
from omwatch.store.database import Database, all_rows
from omwatch.system.validation import read_record

_GENERATION, _ROLLED_BACK = "generation", "rolled_back"
FileStamp = tuple[int, int, int]
Condition = Literal["sound", "unchecked", "corrupt"]
Inventory = dict[str, tuple[int, int]]
"""The number of messages and of occurrences, by session id."""
T = TypeVar("T", "Witness", "SafetyRecord")


class Witness(msgspec.Struct, frozen=True):
    generation: int = 0
    stamp: FileStamp = (0, 0, 0)
    condition: Condition = "unchecked"
    unprotected: Inventory = {}
    """The sessions that have grown since the safety copy, so that `repair` can say what was lost."""


class SafetyRecord(msgspec.Struct, frozen=True):
    """What the safety copy was made from."""

    made: float = 0.0
    stamp: FileStamp = (0, 0, 0)
    generation: int = 0
    erasures: int = 0
    """See `residue.other_erasures`."""
    last_message: int = 0
    last_occurrence: int = 0
    notes_made: float = 0.0
    notes_digest: str = ""
    note_ids: list[str] = []


_FILES = {Witness: "archive.json", SafetyRecord: "safety.json"}


def read(state: Path, kind: type[T]) -> T:
    """One that is lost or damaged counts as empty. The archive is then checked, or the copy made again."""
    return read_record(state / _FILES[kind], kind, kind())


def write(state: Path, record: Witness | SafetyRecord) -> None:
    write_atomically(state / _FILES[type(record)], msgspec.json.encode(record))


def stamp_of(path: Path) -> FileStamp:
    try:
        found = path.stat()
    except OSError:
        return 0, 0, 0
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def generation(db: Database) -> int:
    return int(metadata.get(db, _GENERATION) or 0)


def is_rolled_back(db: Database, state: Path) -> bool:
    """Whether the archive lacks commits that it once had. That lasts until `repair`. Ask this first in a snapshot."""
    return _last_generation(state) > generation(db) or bool(metadata.get(db, _ROLLED_BACK))


def advance(db: Database, state: Path) -> None:
    """Start the next generation. Call within a transaction."""
    metadata.put(db, _ROLLED_BACK, "yes" if is_rolled_back(db, state) else None)
    metadata.put(db, _GENERATION, str(max(generation(db), _last_generation(state)) + 1))


def note_repaired(db: Database, state: Path) -> None:
    advance(db, state)
    metadata.put(db, _ROLLED_BACK, None)


def _last_generation(state: Path) -> int:
    return max(read(state, Witness).generation, read(state, SafetyRecord).generation)


def inventory(db: Database, after_message: int = 0, after_occurrence: int = 0) -> Inventory:
    """The sessions that have a message or an occurrence beyond these row ids."""
    rows = all_rows(
        db,
        """SELECT session_id,
                  (SELECT total(size) FROM sessions WHERE session_id = grown.session_id),
                  (SELECT count(*) FROM projects CROSS JOIN occurrences USING (project_id)
                   WHERE session_id = grown.session_id)
           FROM (SELECT session_id FROM sessions WHERE number IN (SELECT session FROM messages WHERE message > ?)
                 UNION SELECT session_id FROM occurrences WHERE occurrence_id > ?) AS grown""",
        (after_message, after_occurrence),
    )
    return {session_id: (int(messages), occurrences) for session_id, messages, occurrences in rows}


def larger(one: Inventory, other: Inventory) -> Inventory:
    both = {id: (max(one[id][0], other[id][0]), max(one[id][1], other[id][1])) for id in one.keys() & other}
    return one | other | both
