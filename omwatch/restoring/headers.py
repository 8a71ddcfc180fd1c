"""Telling one archive of another's projects and ledgers.

Exclusions and tombstones go by a session's folder, its repository and its ancestors. So before any rule is applied,
both archives learn what the other knows of those.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from omwatch.agents import AGENTS
from omwatch.model.entry import Header
from omwatch.store import entries, ledgers
from omwatch.store.database import Database, all_rows
from omwatch.store.ledgers import RESTORED, Ledger, SessionKey


class KnownProject(NamedTuple):
    id: str
    root: bytes
    last_seen_at: str
    repository: bytes


class KnownLedger(NamedTuple):
    path: str
    header: Header
    project_id: str | None
    off_ids: list[str]


def projects_in(db: Database) -> list[KnownProject]:
    query = """SELECT project_id, CAST(canonical_root AS BLOB), last_seen_at, repository
               FROM projects JOIN project_state USING (project_id)"""
    return list(map(KnownProject._make, all_rows(db, query)))


def add_projects(db: Database, known: Collection[KnownProject]) -> None:
    db.executemany(
        "INSERT OR IGNORE INTO projects VALUES (?, CAST(? AS TEXT), ?)", [project[:3] for project in known]
    )
    db.executemany(
        "INSERT OR IGNORE INTO project_state (project_id, repository) VALUES (?, ?)",
        [(project.id, project.repository) for project in known],
    )


def ledgers_in(db: Database, left_out: Collection[SessionKey] = ()) -> list[KnownLedger]:
    """The archive's ledgers. An excluded one has no project, but keeps its header, which keeps its forks out."""
    return [
        KnownLedger(
            ledger.path,
            ledger.header,
            None if ledger.session in left_out else ledger.project_id,
            entries.off_ids(db, ledger.id),
        )
        for ledger in ledgers.with_a_header(db)
        if ledger.header
    ]


def add_ledger(db: Database, known: KnownLedger) -> None:
    """A ledger that the archive has read for itself stays as it is."""
    ledger = ledgers.find(db, known.path)
    if ledger and not _is_same_session(ledger, known.header):  # two machines can have one path
        known = known._replace(path=f"{known.path}#{known.header.session_id}")
        ledger = ledgers.find(db, known.path)
    if ledger and ledger.reason != RESTORED:
        return
    ledger = ledger or ledgers.new(db, known.path)
    project_id = ledger.project_id or project_of(db, known.header, known.project_id)
    if (ledger.header, ledger.project_id) != (ledger.header or known.header, project_id):
        ledger.header, ledger.project_id, ledger.reason = known.header, project_id, RESTORED
        ledgers.save(db, ledger)
    for id in known.off_ids:
        entries.withhold(db, ledger.id, id)


def project_of(db: Database, header: Header, otherwise: str | None) -> str | None:
    """A session stays in the project that it has here. The same folder can have another root on another machine."""
    known = ledgers.with_session_id(db, header.session_id)
    here = [ledger.project_id for ledger in known if ledger.project_id and _is_same_session(ledger, header)]
    return here[0] if here and otherwise not in here else otherwise


def _is_same_session(ledger: Ledger, header: Header) -> bool:
    if ledger.header is None or ledger.header.session_id != header.session_id:
        return False
    return ledger.header.cwd == header.cwd or AGENTS[header.agent].subagents_share_id
