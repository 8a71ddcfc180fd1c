"""The record of what was forgotten. It holds ids and times, never text.

It is a file beside the archive, so that a rebuilt or restored archive forgets the same things.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from omwatch import clock, text
from omwatch.archive import flags, projects
from omwatch.archive.database import Database, Unusable, all_rows, array
from omwatch.archive.ledgers import Session
from omwatch.ledger.entry import Entry
from omwatch.paths import write_atomically
from omwatch.project import Project
from omwatch.retention.forks import Ancestry

MEMORY = "memory"
_UNTIL = "until "
_MIRRORED = "tombstones_mirrored"


class Tombstone(NamedTuple):
    project_id: str
    id: str
    timestamp: str = MEMORY
    """An entry is known by its id and time, which a fork copies."""
    session_id: str = ""
    """Set for an entry that a forgotten fork shares with a parent that is kept."""

    @classmethod
    def cutoff(cls, session: Session, until: str) -> Tombstone:
        """Covers every entry of a session up to a time, also those that were never archived."""
        return cls(session.project_id, session.id, _UNTIL + until, session.id)

    def line(self) -> str:
        fields = {"project": self.project_id} | ({"session": self.session_id} if self.session_id else {})
        if self.timestamp == MEMORY:
            return json.dumps(fields | {"memory": self.id})
        if self.timestamp.startswith(_UNTIL):
            return json.dumps(fields | {"until": self.timestamp.removeprefix(_UNTIL)})
        return json.dumps(fields | {"entry": self.id, "timestamp": self.timestamp})


def read(path: Path) -> list[Tombstone]:
    found = []
    for number, line in enumerate(text.decode(path.read_bytes()).split("\n"), 1):
        try:
            if line.strip():
                found.append(_parse({name: value.strip() for name, value in json.loads(line).items()}))
        except (ValueError, KeyError, AttributeError, RecursionError):
            cause = f"Line {number} of {path} is not a tombstone, and skipping it could bring a forgotten memory back."
            raise Unusable(
                "bad_tombstones", cause, "Repair or delete that line, then start omwatch again."
            ) from None
    return found


def _parse(fields: dict[str, str]) -> Tombstone:
    if "memory" in fields:
        return Tombstone(fields["project"], fields["memory"])
    typed = fields["until"] if "until" in fields else fields["timestamp"]
    time = typed and clock.iso(datetime.fromisoformat(typed))
    if "until" in fields:
        return Tombstone.cutoff(Session(fields["project"], fields["session"]), time)
    return Tombstone(fields["project"], fields["entry"], time, fields.get("session", ""))


def add(path: Path, stones: Iterable[Tombstone]) -> None:
    known = read(path) if path.exists() else []
    write_atomically(path, "".join(f"{each.line()}\n" for each in dict.fromkeys([*known, *stones])).encode())


def mirror(db: Database, path: Path) -> bool:
    """Make the table match the file. Returns whether the file had changed; if not, this costs one stat."""
    if not path.exists():
        if not (kept := all_rows(db, "SELECT * FROM tombstones")):
            return False
        add(path, [Tombstone(*row) for row in kept])
    if is_mirrored(db, path):
        return False
    flags.put(db, _MIRRORED, _stamp(path))
    db.execute("DELETE FROM tombstones")
    db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?, ?)", read(path))
    return True


def is_mirrored(db: Database, path: Path) -> bool:
    return not path.exists() or flags.get(db, _MIRRORED) == _stamp(path)


def _stamp(path: Path) -> str:
    found = path.stat()
    return f"{found.st_size} {found.st_mtime_ns} {found.st_ino}"


class Graves:
    """The tombstones that bind one session: its repository's, and those of the sessions it was forked from."""

    def __init__(self, db: Database, session: Session, ancestry: Ancestry) -> None:
        self._db, self._session, self._ancestry = db, session, ancestry

    def among(self, ids: Collection[str]) -> Buried:
        """What is buried of these entries and memories."""
        if not self._db.execute("SELECT 1 FROM tombstones").fetchone():
            return Buried(set(), None)
        rows = self._db.execute(
            "SELECT * FROM tombstones WHERE id IN (SELECT value FROM json_each(?))",
            (array([*ids, self._session.id]),),
        )
        names = {(each.id, each.timestamp) for each in map(Tombstone._make, rows) if self._binds(each)}
        cutoffs = [time.removeprefix(_UNTIL) for _, time in names if time.startswith(_UNTIL)]
        return Buried(names, max(cutoffs, default=None))

    def note_kept_out(self, memory_id: str) -> None:
        project_id = self._session.project_id
        self._db.execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", (project_id, memory_id))
        if self._db.changes():
            projects.touch(self._db, project_id)

    def _binds(self, stone: Tombstone) -> bool:
        project_ids, session_ids = self._scope
        return stone.project_id in project_ids and stone.session_id in session_ids

    @functools.cached_property
    def _scope(self) -> tuple[set[str], set[str]]:
        root = projects.root_of(self._db, self._session.project_id) or Path("/")
        headers = [header for header in (self._ancestry.own, *self._ancestry.headers.values()) if header]
        project_ids = {self._session.project_id, *projects.with_worktrees(self._db, Project(root))}
        project_ids |= {projects.of_session(self._db, header)[0] for header in headers}
        project_ids |= {each.id for header in headers for each in projects.once_possible(header.cwd)}
        return project_ids, {"", *(header.session_id for header in headers)}


class Buried(NamedTuple):
    names: set[tuple[str, str]]
    until: str | None

    def has_memory(self, memory_id: str) -> bool:
        return (memory_id, MEMORY) in self.names

    def has_entry(self, entry: Entry) -> bool:
        time = clock.normalise(entry.timestamp) or ""
        return (entry.id, time) in self.names or (self.until is not None and time <= self.until)
