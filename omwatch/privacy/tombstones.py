"""The record of what was forgotten. It holds ids and times, never text.

It is a file beside the archive, so that a rebuilt or restored archive forgets the same things. A table mirrors it.
"""

from __future__ import annotations

import contextlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from omwatch.errors import OmwatchError
from omwatch.model.entry import MEMORY_ID
from omwatch.paths import read_if_present as read_bytes
from omwatch.paths import write_atomically
from omwatch.store import metadata
from omwatch.store.database import Database, UnusableArchive, array, value
from omwatch.store.ledgers import SessionKey
from omwatch.store.passages import as_id
from omwatch.system import clock, text

_MIRRORED = "tombstones_mirrored"
_REMOVED = "tombstones_removed"
_COLUMNS = "covers, project_id, id, session_id, timestamp, last_entry_id"


class DamagedTombstones(UnusableArchive):
    """Unlike the archive's own damage, this ends when the file is repaired."""


class Covers(StrEnum):
    MEMORY = "memory"
    ENTRY = "entry"
    SESSION = "session"
    WORDS = "words"
    PASSAGES = "passages"


class Tombstone(NamedTuple):
    covers: str
    project_id: str
    id: str
    session_id: str = ""
    timestamp: str = ""
    last_entry_id: str = ""

    @classmethod
    def for_memory(cls, project_id: str, memory_id: str) -> Tombstone:
        return cls(Covers.MEMORY, project_id, memory_id)

    @classmethod
    def for_entry(cls, project_id: str, entry_id: str, timestamp: str, session_id: str = "") -> Tombstone:
        """An entry is known by its id and time, which a fork copies. With `session_id`, only there and in its forks."""
        return cls(Covers.ENTRY, project_id, entry_id, session_id, timestamp)

    @classmethod
    def for_session(cls, session: SessionKey, until: str, last_entry_id: str = "") -> Tombstone:
        """Every entry up to a time, archived or not, unless it was appended after the last entry named."""
        return cls(Covers.SESSION, session.project_id, session.id, session.id, until, last_entry_id)

    @classmethod
    def for_words(cls, project_id: str, hash: int, after: str = "") -> Tombstone:
        """An exchange or a message, in any session: as passages, as evidence, and the observations that cite it.

        Summaries up to the position `after` were searched for the message's text, so only later ones stay out.
        """
        return cls(Covers.WORDS, project_id, as_id(hash), timestamp=after)

    @classmethod
    def for_passages(cls, project_id: str, hash: int) -> Tombstone:
        """A tombstone for the passages of an exchange or a message. Memories keep what they cite of it."""
        return cls(Covers.PASSAGES, project_id, as_id(hash))


def read(path: Path) -> list[Tombstone]:
    return parse(path.read_bytes(), path)


def read_if_present(path: Path) -> list[Tombstone]:
    return read(path) if path.exists() else []


def parse(data: bytes, path: Path) -> list[Tombstone]:
    found = []
    for number, line in enumerate(text.decode(data).split("\n"), 1):
        try:
            if line.strip():
                found.append(_parse({name: field.strip() for name, field in json.loads(line).items()}))
        except (ValueError, KeyError, AttributeError, OverflowError, RecursionError):
            cause = f"Line {number} of {path} is not a tombstone, and skipping it could bring a forgotten memory back."
            raise DamagedTombstones(
                "bad_tombstones", cause, "Run `omwatch repair`, or correct that line."
            ) from None
    return found


def _parse(fields: dict[str, str]) -> Tombstone:
    "".join(fields.values()).encode()  # SQLite refuses a lone surrogate too, but without naming the line
    if "memory" in fields:
        return Tombstone.for_memory(fields["project"], fields["memory"])
    if "words" in fields:
        return Tombstone.for_words(fields["project"], _hash(fields["words"]), fields.get("after", ""))
    if "passages" in fields:
        return Tombstone.for_passages(fields["project"], _hash(fields["passages"]))
    typed = fields["until"] if "until" in fields else fields["timestamp"]
    time = typed and clock.iso(datetime.fromisoformat(typed))
    if "until" in fields:
        return Tombstone.for_session(
            SessionKey(fields["project"], fields["session"]), time, fields.get("last", "")
        )
    return Tombstone.for_entry(fields["project"], fields["entry"], time, fields.get("session", ""))


def _hash(digits: str) -> int:
    if not MEMORY_ID.fullmatch(digits.lower()):
        raise ValueError
    return int(digits, 16)


def _line(tombstone: Tombstone) -> str:
    fields = {"project": tombstone.project_id} | (
        {"session": tombstone.session_id} if tombstone.session_id else {}
    )
    match tombstone.covers:
        case Covers.MEMORY | Covers.WORDS | Covers.PASSAGES:
            fields[str(tombstone.covers)] = tombstone.id
            fields |= {"after": tombstone.timestamp} if tombstone.timestamp else {}
        case Covers.ENTRY:
            fields |= {"entry": tombstone.id, "timestamp": tombstone.timestamp}
        case Covers.SESSION:
            fields |= {"until": tombstone.timestamp} | (
                {"last": tombstone.last_entry_id} if tombstone.last_entry_id else {}
            )
    return json.dumps(fields) + "\n"


def add(path: Path, new: Iterable[Tombstone]) -> None:
    write_atomically(path, encode([*read_if_present(path), *new]))


def mirror(db: Database, path: Path) -> set[Tombstone]:
    """Add the file's new tombstones to the table, and return those that have not been applied yet.

    A missing or empty file is written again from the table. One that lacks some lines may have been cut short, so
    those stay in force until `undo_removed`. An unchanged file costs a stat.
    """
    if _is_blank(path) and any_stored(db):
        add(path, stored(db))
    if is_mirrored(db, path):
        return set()
    # The stamp is taken first, so that an edit made during the read is seen next time.
    stamp, wanted, known = _stamp(path), set(read(path)), stored(db)
    store(db, wanted - known)
    applied = known if metadata.get(db, _MIRRORED) else set()
    metadata.put(db, _MIRRORED, stamp)
    metadata.put(db, _REMOVED, str(len(known - wanted)) if known - wanted else None)
    return wanted - applied


def store(db: Database, new: Iterable[Tombstone]) -> None:
    db.executemany(f"INSERT INTO tombstones ({_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?)", new)


def undo_removed(db: Database, path: Path) -> None:
    """Lift the tombstones whose lines the user has deleted. What followed from the rest is found again by reading."""
    if not _is_blank(path) and (removed := stored(db) - set(read(path))):
        db.executemany(f"DELETE FROM tombstones WHERE ({_COLUMNS}) = (?, ?, ?, ?, ?, ?)", removed)
        db.execute("DELETE FROM implied_tombstones")
        metadata.put(db, _REMOVED, None)


def problem(db: Database, path: Path) -> OmwatchError | None:
    if is_mirrored(db, path) and not metadata.get(db, _REMOVED):
        return None
    try:
        removed = stored(db) - set(read_if_present(path))
    except DamagedTombstones as error:
        return error
    if not removed:
        return None
    cause = f"{path} has lost {text.count(len(removed), 'line')}. What they covered stays forgotten."
    return OmwatchError(
        "tombstones_lost",
        cause,
        "Run `omwatch repair` to put them back, or `omwatch sync --rescan` if you deleted them to undo a forget.",
    )


def rewrite(path: Path, known: Iterable[Tombstone]) -> None:
    """Replace a damaged file by its readable lines and the tombstones that are known from elsewhere."""
    readable: list[Tombstone] = []
    for line in text.decode(read_bytes(path)).split("\n"):
        with contextlib.suppress(DamagedTombstones):
            readable += parse(line.encode(errors="replace"), path)
    write_atomically(path, encode([*readable, *known]))


def encode(tombstones: Iterable[Tombstone]) -> bytes:
    return "".join(map(_line, dict.fromkeys(tombstones))).encode()


def _is_blank(path: Path) -> bool:
    return not (path.exists() and path.stat().st_size)


def is_mirrored(db: Database, path: Path) -> bool:
    return metadata.get(db, _MIRRORED) == _stamp(path) if not _is_blank(path) else not any_stored(db)


def _stamp(path: Path) -> str:
    found = path.stat()
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ino}"


def stored(db: Database) -> set[Tombstone]:
    return set(map(Tombstone._make, db.execute(f"SELECT {_COLUMNS} FROM tombstones")))


def of_projects(db: Database, project_ids: Iterable[str]) -> list[Tombstone]:
    """The tombstones that apply to a whole repository, and not to one session alone."""
    query = f"""SELECT {_COLUMNS} FROM tombstones
                WHERE session_id = '' AND project_id IN (SELECT value FROM json_each(?))"""
    return list(map(Tombstone._make, db.execute(query, (array(project_ids),))))


def any_stored(db: Database) -> bool:
    return bool(value(db, "SELECT 1 FROM tombstones"))


def naming(db: Database, id: str) -> list[Tombstone]:
    return list(map(Tombstone._make, db.execute(f"SELECT {_COLUMNS} FROM tombstones WHERE id = ?", (id,))))


def implied(db: Database) -> set[tuple[int, str]]:
    return set(db.execute("SELECT hash, project_id FROM implied_tombstones"))


def implied_in(db: Database, hash: int) -> list[str]:
    """The projects in which an erasure has taken this exchange or summary along."""
    return [id for (id,) in db.execute("SELECT project_id FROM implied_tombstones WHERE hash = ?", (hash,))]


def any_for(db: Database, project_ids: Iterable[str], *kinds: Covers) -> bool:
    query = """SELECT 1 FROM tombstones
               WHERE covers IN (SELECT value FROM json_each(?)) AND project_id IN (SELECT value FROM json_each(?))"""
    return bool(value(db, query, (array(kinds), array(project_ids))))


def by_id(stones: Iterable[Tombstone]) -> Callable[[str], Iterable[Tombstone]]:
    """Like `naming`, for tombstones that need not be stored."""
    found = defaultdict(list)
    for tombstone in stones:
        found[tombstone.id].append(tombstone)
    return lambda id: found.get(id, ())


def in_force(db: Database, path: Path) -> list[Tombstone]:
    """The file's tombstones, and then those that only the table still has."""
    return list(dict.fromkeys([*read_if_present(path), *sorted(stored(db))]))
