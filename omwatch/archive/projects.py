"""The projects that the archive knows."""

from __future__ import annotations

import os
from datetime import UTC, datetime
from pathlib import Path

from omwatch import clock
from omwatch.archive import ledgers
from omwatch.archive.database import Database
from omwatch.ledger import whole
from omwatch.ledger.entry import Agent, Header
from omwatch.project import Project


def register(db: Database, project: Project) -> None:
    db.execute(
        """INSERT INTO projects VALUES (?, CAST(? AS TEXT), ?)
           ON CONFLICT DO UPDATE SET last_seen_at = excluded.last_seen_at""",
        (project.id, os.fsencode(project.root), clock.iso(datetime.now(UTC))),
    )
    _add_state(db, project.id, project)


def adopt_all(db: Database) -> list[str]:
    """Take on the projects that the bridge stored, and return their ids."""
    known = roots(db)
    for project_id, root in known.items():
        _add_state(db, project_id, Project(root))
    return list(known)


def _add_state(db: Database, project_id: str, project: Project) -> None:
    db.execute(
        "INSERT OR IGNORE INTO project_state (project_id, repository) VALUES (?, ?)",
        (project_id, os.fsencode(project.repository())),
    )


def of_session(db: Database, header: Header) -> tuple[str, Project | None]:
    """The id of a session's project: the one it had when first seen, by omwatch or by the bridge.

    The project itself comes too if no ledger has it yet, so that the caller can register it.
    """
    seen = ledgers.with_session_id(db, header.session_id)
    # In Claude Code a subagent has its parent's id, and may have a worktree of its own.
    is_claude = header.agent is Agent.CLAUDE
    here = (each.project_id for each in seen if each.header and (is_claude or each.header.cwd == header.cwd))
    if known := next(filter(None, here), None):
        return known, None
    if is_claude and header.parent_session:
        header = whole.header_at(header.parent_session, Path(db.filename).parent) or header
    if not os.path.isabs(header.cwd):
        # A path from another system, such as C:\code, must not be resolved against this process's own folder.
        return Project(Path(header.cwd)).id, Project(Path(header.cwd))
    # Session ids can repeat between projects, so the bridge's rows count only for one that is new to us.
    query = "SELECT 1 FROM occurrences WHERE project_id = ? AND session_id = ?"
    candidates = [] if seen else _at_or_above(header.cwd)
    bridged = (each for each in candidates if db.execute(query, (each.id, header.session_id)).fetchone())
    project = next(bridged, None) or Project.containing(header.cwd)
    return project.id, project


def for_folder(db: Database, folder: str) -> Project:
    """The project that a user means by `folder`, which may have been deleted."""
    if not os.path.isdir(folder):
        for project in _at_or_above(folder):
            if project.root.exists():
                break
            if root_of(db, project.id):
                return project
    return Project.containing(folder)


def once_possible(folder: str) -> list[Project]:
    """Every project that a folder may have belonged to, before a `.git` was added above it or it was deleted."""
    root = Project.containing(folder).root
    return [each for each in _at_or_above(folder) if each.root.is_relative_to(root) or not each.root.exists()]


def _at_or_above(folder: str) -> list[Project]:
    real = Path(os.path.realpath(folder))
    return [Project(each) for each in (real, *real.parents)]


def with_worktrees(db: Database, project: Project) -> list[str]:
    """The ids of a project and of the other worktrees of its repository, its own first."""
    others = db.execute(
        """SELECT project_id FROM project_state
           WHERE project_id != :id
             AND repository IN (:repository, (SELECT repository FROM project_state WHERE project_id = :id))""",
        {"id": project.id, "repository": os.fsencode(project.repository())},
    )
    return [project.id, *(other for (other,) in others)]


def roots(db: Database) -> dict[str, Path]:
    rows = db.execute("SELECT project_id, CAST(canonical_root AS BLOB) FROM projects")
    return {project_id: Path(os.fsdecode(root)) for project_id, root in rows}


def root_of(db: Database, project_id: str) -> Path | None:
    row = db.execute(
        "SELECT CAST(canonical_root AS BLOB) FROM projects WHERE project_id = ?", (project_id,)
    ).fetchone()
    return Path(os.fsdecode(row[0])) if row else None


def touch(db: Database, project_id: str) -> None:
    """Note, in the transaction that causes it, that Lean Context has something to catch up with."""
    db.execute("UPDATE project_state SET revision = revision + 1 WHERE project_id = ?", (project_id,))
