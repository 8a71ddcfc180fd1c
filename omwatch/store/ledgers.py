"""What is known of each ledger file: whose it is, and how far it has been read."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from omwatch.agents import AGENTS, DEFAULT_AGENT
from omwatch.model.entry import Header, ParseProblem
from omwatch.model.tree import ROOT, TreePosition
from omwatch.sources import scan
from omwatch.sources.jsonl.file import PACKED_SUFFIXES
from omwatch.sources.source import Stamp
from omwatch.store.database import Database, all_rows, array, value
from omwatch.system.policy import Policy

MAX_PARSE_PROBLEMS = 100
RESTORED = "restored"
"""The `reason` of a ledger that is known only from a backup. It counts as gone, and its path is not watched."""

_COLUMNS = """
    ledger_id path name state reason size mtime_ns inode session_id cwd parent_session created_at project_id
    cursor progress last_position leaf_run leaf_number last_id last_off named_leaf named_after bad_lines bad_records
    agent has_passages has_speech unknown_rows
""".split()
_SAVE = f"INSERT OR REPLACE INTO ledgers ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})"


class ReadState(StrEnum):
    READING = "reading"
    READ = "read"
    SKIMMED = "skimmed"
    """A byte scan found nothing of interest, so it has no tree yet."""
    IGNORED = "ignored"
    EXCLUDED = "excluded"
    """`reason` is the pattern that covers it."""
    GONE = "gone"


_WANTED_AGAIN = f"""CASE state
    WHEN '{ReadState.EXCLUDED}' THEN reason NOT IN (SELECT value FROM json_each(:exclude))
    WHEN '{ReadState.IGNORED}' THEN agent IN (SELECT value FROM json_each(:agents)) OR (:passages AND NOT has_passages)
    ELSE :passages AND NOT has_passages END"""


@dataclass
class Ledger:
    id: int
    path: str
    state: ReadState = ReadState.GONE
    reason: str | None = None
    stamp: Stamp = field(default=Stamp(0, 0, 0))
    header: Header | None = None
    project_id: str | None = None
    cursor: str = ""
    """Where the next read starts. Only its source understands it."""
    progress: int = 0
    """How much has been read, in the units of the stamp's size."""
    last_position: str = ""
    """The position of the last entry that was read. See `model.message.next_position`."""
    leaf: TreePosition = ROOT
    last_id: str | None = None
    last_off: bool = False
    named_leaf: str | None = None
    named_after: str | None = None
    bad_lines: int = 0
    bad_records: int = 0
    unknown_rows: int = 0
    has_passages: bool = False
    """Whether its conversation was kept as far as it has been read."""
    has_speech: bool = False

    @property
    def session(self) -> SessionKey | None:
        return (
            SessionKey(self.project_id, self.header.session_id) if self.header and self.project_id else None
        )

    @property
    def has_records(self) -> bool:
        return AGENTS[self.header.agent if self.header else DEFAULT_AGENT].has_records

    @property
    def extent(self) -> int:
        """The ledger's size in bytes. A compressed file's size shows only as it is read."""
        return max(self.stamp.size, self.progress)

    @property
    def leaf_id(self) -> str | None:
        """The id of the leaf; '' is the root."""
        still_named = self.named_leaf is not None and self.named_after == self.last_id
        return self.named_leaf if still_named else self.last_id


@dataclass(frozen=True, order=True)
class SessionKey:
    project_id: str
    id: str


def find(db: Database, path: str) -> Ledger | None:
    return next(iter(_select(db, "path = ?", os.fsencode(path))), None)


def namesakes(db: Database, path: str) -> list[Ledger]:
    """The ledgers whose file has this one's name, compressed or not, in any folder."""
    return _select(db, "name = ? AND session_id IS NOT NULL", _name(path))


def of_session(db: Database, session: SessionKey) -> list[Ledger]:
    return _select(db, "session_id = ? AND project_id = ?", session.id, session.project_id)


def with_session_id(db: Database, session_id: str) -> list[Ledger]:
    """The ledgers of a session, in any project and including excluded ones."""
    return _select(db, "session_id = ?", session_id)


def with_a_header(db: Database) -> list[Ledger]:
    return _select(db, "session_id IS NOT NULL")


def excluded(db: Database) -> list[Ledger]:
    """The ledgers that were excluded from the start, and so never had a project."""
    return _select(db, "project_id IS NULL AND session_id IS NOT NULL")


def reconsider_excluded(db: Database, is_meant: Callable[[str], bool]) -> list[str]:
    """Have the excluded ledgers of these working directories judged afresh at the next read. Returns their paths."""
    meant = [
        ledger
        for ledger in _select(db, "state = ?", ReadState.EXCLUDED)
        if ledger.header and is_meant(ledger.header.cwd)
    ]
    db.executemany("UPDATE ledgers SET reason = '' WHERE ledger_id = ?", [(ledger.id,) for ledger in meant])
    return [ledger.path for ledger in meant]


def patterns_applied(db: Database) -> set[str]:
    return {
        reason
        for (reason,) in db.execute(
            "SELECT DISTINCT reason FROM ledgers WHERE state = ?", (ReadState.EXCLUDED,)
        )
    }


def places(db: Database) -> list[tuple[SessionKey, str, str]]:
    """The session, path and working directory of each ledger."""
    rows = db.execute("SELECT project_id, session_id, path, cwd FROM ledgers WHERE project_id IS NOT NULL")
    return [(SessionKey(project_id, id), os.fsdecode(path), cwd) for project_id, id, path, cwd in rows]


def forks(db: Database) -> list[Ledger]:
    return _select(db, "parent_session IS NOT NULL")


def _select(db: Database, where: str, *values: str | bytes) -> list[Ledger]:
    rows = db.execute(f"SELECT {', '.join(_COLUMNS)} FROM ledgers WHERE {where}", values)
    return [_ledger(dict(zip(_COLUMNS, row, strict=True))) for row in rows]


def _ledger(row: dict[str, Any]) -> Ledger:
    header = None
    if row["session_id"] is not None:
        header = Header(
            row["session_id"], row["cwd"], row["parent_session"], row["created_at"], agent=row["agent"]
        )
    return Ledger(
        id=row["ledger_id"],
        path=os.fsdecode(row["path"]),
        state=ReadState(row["state"]),
        reason=row["reason"],
        stamp=Stamp(row["size"], row["mtime_ns"], row["inode"]),
        header=header,
        project_id=row["project_id"],
        cursor=row["cursor"],
        progress=row["progress"],
        last_position=row["last_position"],
        leaf=TreePosition(row["leaf_run"], row["leaf_number"]),
        last_id=row["last_id"],
        last_off=bool(row["last_off"]),
        named_leaf=row["named_leaf"],
        named_after=row["named_after"],
        bad_lines=row["bad_lines"],
        bad_records=row["bad_records"],
        unknown_rows=row["unknown_rows"],
        has_passages=bool(row["has_passages"]),
        has_speech=bool(row["has_speech"]),
    )


def new(db: Database, path: str) -> Ledger:
    return Ledger(value(db, "SELECT coalesce(max(ledger_id), 0) + 1 FROM ledgers"), path)


def save(db: Database, ledger: Ledger) -> None:
    header = ledger.header
    row: dict[str, Any] = {
        "ledger_id": ledger.id,
        "path": os.fsencode(ledger.path),
        "name": _name(ledger.path),
        "state": ledger.state,
        "reason": ledger.reason,
        "size": ledger.stamp.size,
        "mtime_ns": ledger.stamp.mtime_ns,
        "inode": ledger.stamp.inode,
        "session_id": header and header.session_id,
        "cwd": header and header.cwd,
        "parent_session": header and header.parent_session,
        "created_at": header and header.created_at,
        "project_id": ledger.project_id,
        "cursor": ledger.cursor,
        "progress": ledger.progress,
        "last_position": ledger.last_position,
        "leaf_run": ledger.leaf.run,
        "leaf_number": ledger.leaf.number,
        "last_id": ledger.last_id,
        "last_off": ledger.last_off,
        "named_leaf": ledger.named_leaf,
        "named_after": ledger.named_after,
        "bad_lines": ledger.bad_lines,
        "bad_records": ledger.bad_records,
        "agent": header.agent if header else DEFAULT_AGENT,
        "has_passages": ledger.has_passages,
        "has_speech": ledger.has_speech,
        "unknown_rows": ledger.unknown_rows,
    }
    db.execute(_SAVE, row)


def _name(path: str) -> bytes:
    name = os.path.basename(path)
    return os.fsencode(name.rpartition(".")[0] if name.endswith(PACKED_SUFFIXES) else name)


def fill_in_names_and_ages(db: Database) -> None:
    """For rows from before those columns. Only a fork's age is ever asked for."""
    for ledger in _select(db, "name IS NULL"):
        if ledger.header and ledger.header.parent_session:
            header = scan.header_at(ledger.path, Path(db.filename).parent)
            ledger.header = replace(ledger.header, created_at=header.created_at if header else None)
        save(db, ledger)


def rewind(db: Database, ledger: Ledger) -> None:
    ledger.cursor, ledger.progress, ledger.last_position, ledger.reason = "", 0, "", None
    ledger.leaf, ledger.last_id = ROOT, None
    ledger.bad_lines = ledger.bad_records = ledger.unknown_rows = 0
    ledger.has_speech = False
    db.execute("DELETE FROM flaws WHERE ledger_id = ?", (ledger.id,))


def add_parse_problem(db: Database, ledger: Ledger, problem: ParseProblem) -> None:
    if ledger.bad_lines + ledger.bad_records < MAX_PARSE_PROBLEMS:
        db.execute(
            "INSERT OR IGNORE INTO flaws VALUES (?, ?, ?)", (ledger.id, problem.offset, problem.reason)
        )
    if problem.whole_line:
        ledger.bad_lines += 1
    else:
        ledger.bad_records += 1


def stamps(db: Database, policy: Policy) -> dict[str, Stamp | None]:
    """Every ledger ever seen that may still exist, with its stamp if there is nothing left to read."""
    rows = db.execute(
        f"SELECT path, state = :reading OR {_WANTED_AGAIN}, size, mtime_ns, inode FROM ledgers WHERE state != :gone",
        _bindings(policy) | {"reading": ReadState.READING},
    )
    return {os.fsdecode(path): None if is_unread else Stamp(*stamp) for path, is_unread, *stamp in rows}


def wanted_again(db: Database, policy: Policy) -> list[str]:
    """The ledgers of which an earlier policy kept less than this one does."""
    rows = db.execute(f"SELECT path FROM ledgers WHERE state != :gone AND {_WANTED_AGAIN}", _bindings(policy))
    return [os.fsdecode(path) for (path,) in rows]


def _bindings(policy: Policy) -> dict[str, Any]:
    lists = {"exclude": array(policy.exclude), "agents": array(policy.other_agents)}
    return {"gone": ReadState.GONE, "passages": policy.keeps_passages, **lists}


def forget_passages_were_kept(db: Database) -> None:
    db.execute("UPDATE ledgers SET has_passages = 0 WHERE has_passages")


def with_no_entries(db: Database) -> list[str]:
    """The files that are no ledger, or in which nothing is said. Those with rows that were skipped come first."""
    rows = db.execute(
        """SELECT path FROM ledgers WHERE state IN (?, ?, ?) AND has_passages AND NOT has_speech AND size
           AND name != CAST('session_index.jsonl' AS BLOB)
           ORDER BY unknown_rows + bad_lines > 0 DESC, mtime_ns DESC""",
        (ReadState.READ, ReadState.SKIMMED, ReadState.IGNORED),
    )
    return [os.fsdecode(path) for (path,) in rows]


def gone(db: Database) -> list[str]:
    rows = db.execute(
        "SELECT path FROM ledgers WHERE state = ? AND reason IS NOT ?", (ReadState.GONE, RESTORED)
    )
    return [os.fsdecode(path) for (path,) in rows]


def twins(db: Database, ledger: Ledger, session: SessionKey) -> dict[int, TreePosition]:
    """The other files with the same header, and their leaves."""
    rows = db.execute(
        """SELECT ledger_id, leaf_run, leaf_number FROM ledgers
           WHERE session_id = ? AND project_id = ? AND ledger_id != ? AND state IN (?, ?)""",
        (session.id, session.project_id, ledger.id, ReadState.READING, ReadState.READ),
    )
    return {ledger_id: TreePosition(run, number) for ledger_id, run, number in rows}


def header_for(db: Database, session_id: str) -> Header | None:
    """The header of a session that is known from another file, if only one session has that id."""
    rows = all_rows(db, "SELECT DISTINCT cwd FROM ledgers WHERE session_id = ?", (session_id,))
    return Header(session_id, rows[0][0]) if len(rows) == 1 else None


def any_known(db: Database) -> bool:
    return bool(value(db, "SELECT 1 FROM ledgers"))


def any_read(db: Database, agent: str) -> bool:
    return bool(value(db, "SELECT 1 FROM ledgers WHERE agent = ? AND project_id IS NOT NULL", (agent,)))


def refile(db: Database, session: SessionKey, project_id: str) -> None:
    query = "UPDATE ledgers SET project_id = ? WHERE session_id = ? AND project_id = ?"
    db.execute(query, (project_id, session.id, session.project_id))


def last_modified(db: Database) -> float:
    """When any ledger was last written to, in seconds. 0 if there is none."""
    return float(value(db, "SELECT max(mtime_ns) FROM ledgers") or 0) / 1e9
