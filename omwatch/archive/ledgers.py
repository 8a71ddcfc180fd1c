"""What is known of each ledger file: whose it is, and how far it has been read."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from enum import StrEnum

from omwatch.archive.database import Database, all_rows, value
from omwatch.ledger.entry import Flaw, Header
from omwatch.ledger.file import Stamp
from omwatch.ledger.tail import Position
from omwatch.ledger.tree import ROOT, Place

MAX_FLAWS_KEPT = 100


class State(StrEnum):
    READING = "reading"
    READ = "read"
    SKIMMED = "skimmed"
    """A byte scan found nothing of interest, so it has no tree yet."""
    IGNORED = "ignored"
    EXCLUDED = "excluded"
    """`reason` is the pattern that covers it."""
    GONE = "gone"


@dataclass
class Ledger:
    id: int
    path: str
    state: State = State.GONE
    reason: str | None = None
    stamp: Stamp = field(default=Stamp(0, 0, 0))
    header: Header | None = None
    project_id: str | None = None
    position: Position = field(default=Position())
    fingerprint: bytes = b""
    leaf: Place = ROOT
    last_id: str | None = None
    last_off: bool = False
    named_leaf: str | None = None
    named_after: str | None = None
    bad_lines: int = 0
    bad_records: int = 0

    @property
    def session(self) -> Session | None:
        return Session(self.project_id, self.header.session_id) if self.header and self.project_id else None

    @property
    def leaf_id(self) -> str | None:
        """The id of the leaf; '' is the root."""
        still_named = self.named_leaf is not None and self.named_after == self.last_id
        return self.named_leaf if still_named else self.last_id


@dataclass(frozen=True)
class Session:
    project_id: str
    id: str


def find(db: Database, path: str) -> Ledger | None:
    row = db.execute(
        """SELECT ledger_id, state, reason, size, mtime_ns, inode, session_id, cwd, parent_session, project_id,
                  offset, scanned, fingerprint, leaf_run, leaf_number,
                  last_id, last_off, named_leaf, named_after, bad_lines, bad_records
           FROM ledgers WHERE path = ?""",
        (os.fsencode(path),),
    ).fetchone()
    if row is None:
        return None
    header = None if row[6] is None else Header(*row[6:9])
    seen = (State(row[1]), row[2], Stamp(*row[3:6]), header, row[9])
    return Ledger(row[0], path, *seen, Position(*row[10:12]), row[12], Place(*row[13:15]), *row[15:])


def new(db: Database, path: str) -> Ledger:
    return Ledger(value(db, "SELECT coalesce(max(ledger_id), 0) + 1 FROM ledgers"), path)


def save(db: Database, ledger: Ledger) -> None:
    header = ledger.header
    row = (
        *(ledger.id, os.fsencode(ledger.path), ledger.state, ledger.reason, *ledger.stamp),
        *((header.session_id, header.cwd, header.parent_session) if header else (None, None, None)),
        *(ledger.project_id, ledger.position.offset, ledger.position.scanned, ledger.fingerprint),
        *(*ledger.leaf, ledger.last_id, ledger.last_off, ledger.named_leaf, ledger.named_after),
        *(ledger.bad_lines, ledger.bad_records),
    )
    db.execute(f"INSERT OR REPLACE INTO ledgers VALUES ({', '.join('?' * len(row))})", row)


def rewind(db: Database, ledger: Ledger) -> None:
    ledger.position, ledger.fingerprint, ledger.reason = Position(), b"", None
    ledger.leaf, ledger.last_id = ROOT, None
    ledger.bad_lines = ledger.bad_records = 0
    db.execute("DELETE FROM flaws WHERE ledger_id = ?", (ledger.id,))


def add_flaw(db: Database, ledger: Ledger, flaw: Flaw) -> None:
    if ledger.bad_lines + ledger.bad_records < MAX_FLAWS_KEPT:
        db.execute("INSERT OR IGNORE INTO flaws VALUES (?, ?, ?)", (ledger.id, flaw.offset, flaw.reason))
    if flaw.whole_line:
        ledger.bad_lines += 1
    else:
        ledger.bad_records += 1


def stamps(db: Database) -> dict[str, Stamp | None]:
    """Every ledger ever seen that may still exist, with its stamp if there is nothing left to read."""
    rows = db.execute(
        "SELECT path, state, size, mtime_ns, inode FROM ledgers WHERE state != ?", (State.GONE,)
    )
    return {
        os.fsdecode(path): None if state == State.READING else Stamp(*stamp) for path, state, *stamp in rows
    }


def no_longer_excluded(db: Database, patterns: tuple[str, ...]) -> list[str]:
    rows = db.execute("SELECT path, reason FROM ledgers WHERE state = ?", (State.EXCLUDED,))
    return [os.fsdecode(path) for path, pattern in rows if pattern not in patterns]


def gone(db: Database) -> list[str]:
    rows = db.execute("SELECT path FROM ledgers WHERE state = ?", (State.GONE,))
    return [os.fsdecode(path) for (path,) in rows]


def twins(db: Database, ledger: Ledger, session: Session) -> dict[int, Place]:
    """The other files with the same header, and their leaves."""
    rows = db.execute(
        """SELECT ledger_id, leaf_run, leaf_number FROM ledgers
           WHERE session_id = ? AND project_id = ? AND ledger_id != ? AND state IN (?, ?)""",
        (session.id, session.project_id, ledger.id, State.READING, State.READ),
    )
    return {ledger_id: Place(run, number) for ledger_id, run, number in rows}


def header_for(db: Database, session_id: str) -> Header | None:
    """The header of a session that is known from another file, if only one session has that id."""
    rows = all_rows(db, "SELECT DISTINCT cwd FROM ledgers WHERE session_id = ?", (session_id,))
    return Header(session_id, rows[0][0]) if len(rows) == 1 else None
