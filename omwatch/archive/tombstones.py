"""The record of what was forgotten. It holds ids and times, never text.

It is a file beside the archive, so that a rebuilt or restored archive forgets the same things.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from omwatch import clock, text
from omwatch.archive import flags, projects
from omwatch.archive.ancestry import Ancestry
from omwatch.archive.database import Database, Unusable, array
from omwatch.archive.ledgers import Session
from omwatch.ledger.entries import Entry
from omwatch.paths import write_atomically
from omwatch.project import Project

MEMORY = "memory"
_MIRRORED = "tombstones_mirrored"


class Tombstone(NamedTuple):
    project_id: str
    id: str
    timestamp: str = MEMORY
    """An entry is known by its id and time, which a fork copies."""
    session_id: str = ""
    """Set for an entry that a forgotten fork shares with a parent that is kept."""

    def line(self) -> str:
        what = (
            {"memory": self.id}
            if self.timestamp == MEMORY
            else {"entry": self.id, "timestamp": self.timestamp}
        )
        return json.dumps(
            {"project": self.project_id, **what} | ({"session": self.session_id} if self.session_id else {})
        )


def read(path: Path) -> list[Tombstone]:
    found = []
    for number, line in enumerate(text.decode(path.read_bytes()).split("\n"), 1):
        try:
            if line.strip():
                fields = json.loads(line)
                what = (
                    (fields["memory"], MEMORY)
                    if "memory" in fields
                    else (fields["entry"], fields["timestamp"])
                )
                found.append(
                    Tombstone(*map(str.strip, (fields["project"], *what, fields.get("session", ""))))
                )
        except (ValueError, KeyError, TypeError, RecursionError):
            cause = f"Line {number} of {path} is not a tombstone, and skipping it could bring a forgotten memory back."
            raise Unusable(
                "bad_tombstones", cause, "Repair or delete that line, then start omwatch again."
            ) from None
    return found


def add(path: Path, stones: Iterable[Tombstone]) -> None:
    known = read(path) if path.exists() else []
    write_atomically(path, "".join(f"{each.line()}\n" for each in dict.fromkeys([*known, *stones])).encode())


def mirror(db: Database, path: Path) -> bool:
    """Make the table match the file. Returns whether the file had changed; if not, this costs one stat."""
    if not path.exists():
        if not (kept := db.execute("SELECT * FROM tombstones").fetchall()):
            return False
        add(path, [Tombstone(*row) for row in kept])
    found = path.stat()
    if flags.get(db, _MIRRORED) == (stamp := f"{found.st_size} {found.st_mtime_ns} {found.st_ino}"):
        return False
    db.execute("DELETE FROM tombstones")
    db.executemany("INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?, ?)", read(path))
    flags.put(db, _MIRRORED, stamp)
    return True


class Graves:
    """The tombstones that bind one session: its repository's, and those of the sessions it was forked from."""

    def __init__(self, db: Database, session: Session, ancestry: Ancestry) -> None:
        self._db, self._session, self._ancestry = db, session, ancestry

    def among(self, ids: Collection[str]) -> set[tuple[str, str]]:
        """The id and timestamp of each tombstone for any of these ids."""
        rows = self._db.execute(
            "SELECT * FROM tombstones WHERE id IN (SELECT value FROM json_each(?))", (array(ids),)
        )
        stones = [Tombstone(*row) for row in rows]
        return {(each.id, each.timestamp) for each in stones if self._binds(each)}

    def note_kept_out(self, memory_id: str) -> None:
        if self._db.execute(
            "INSERT OR IGNORE INTO forgotten VALUES (?, ?)", (self._session.project_id, memory_id)
        ).rowcount:
            projects.touch(self._db, self._session.project_id)

    def _binds(self, stone: Tombstone) -> bool:
        project_ids, session_ids = self._scope
        return stone.project_id in project_ids and stone.session_id in session_ids

    @functools.cached_property
    def _scope(self) -> tuple[set[str], set[str]]:
        root = projects.root_of(self._db, self._session.project_id) or Path("/")
        headers = [header for header in self._ancestry.headers.values() if header]
        project_ids = {self._session.project_id, *projects.with_worktrees(self._db, Project(root))}
        project_ids |= {projects.of_session(self._db, header)[0] for header in headers}
        return project_ids, {"", self._session.id, *(header.session_id for header in headers)}


def name_of(entry: Entry) -> tuple[str, str]:
    return entry.id, clock.normalise(entry.timestamp) or ""
