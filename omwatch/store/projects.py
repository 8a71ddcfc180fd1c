"""The projects that the archive knows."""

from __future__ import annotations

import math
import os
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

from omwatch.agents import AGENTS
from omwatch.model.entry import Header
from omwatch.repositories import checkout, grouping, identify, registry
from omwatch.repositories.project import Project, home
from omwatch.repositories.registry import ProjectRegistry
from omwatch.sources import scan
from omwatch.store import ledgers
from omwatch.store.database import Database, array
from omwatch.system import clock


def record_of(db: Database) -> ProjectRegistry:
    return registry.read(Path(db.filename).parent)


def register(db: Database, project: Project) -> None:
    db.execute(
        """INSERT INTO projects VALUES (?, CAST(? AS TEXT), ?)
           ON CONFLICT DO UPDATE SET last_seen_at = excluded.last_seen_at""",
        (project.id, os.fsencode(project.root), clock.iso(datetime.now(UTC))),
    )
    _add_state(db, project.id, project)
    if record_of(db).folder(project.id) is None:
        identify.adopt(record_of(db), project.root)


def adopt_all(db: Database) -> list[str]:
    """Take on the projects that the bridge stored, and return their ids."""
    known = roots(db)
    for project_id, root in known.items():
        _add_state(db, project_id, Project(root))
    return list(known)


def _add_state(db: Database, project_id: str, project: Project) -> None:
    db.execute(
        "INSERT OR IGNORE INTO project_state (project_id, repository) VALUES (?, ?)",
        (project_id, os.fsencode(checkout.git_dir(project.root) or project.root / ".git")),
    )


def look_at_all(db: Database) -> None:
    """Bring the record up to date with the folders, and give it any project that only the archive knows."""
    known = record_of(db)
    known.note_home(home())
    noted = {
        id: Path(os.fsdecode(git))
        for id, git in db.execute("SELECT project_id, repository FROM project_state")
    }
    shared = {git for git, holders in Counter(noted.values()).items() if holders > 1}
    for project_id, root in roots(db).items():
        git = noted.get(project_id)  # `.git` in its own folder was noted for a plain folder too
        identify.adopt(known, root, git if git in shared or git != root / ".git" else None)


def with_anything(db: Database) -> list[str]:
    """The ids of those that have a memory or a passage."""
    rows = db.execute(
        """SELECT project_id FROM projects p
           WHERE EXISTS (SELECT 1 FROM memories WHERE project_id = p.project_id)
              OR EXISTS (SELECT 1 FROM sessions WHERE project_id = p.project_id AND size)"""
    )
    return [id for (id,) in rows]


def of_session(db: Database, header: Header, written_at: float = math.inf) -> tuple[str, Project | None]:
    """The id of a session's project: the one it had when first seen, by omwatch or by the bridge.

    The project itself comes too if no ledger has it yet, so that the caller can register it. `written_at` tells
    whose it is if its folder has since been taken by another repository.
    """
    seen = ledgers.with_session_id(db, header.session_id)
    shares_id = AGENTS[header.agent].subagents_share_id
    here = (
        ledger.project_id
        for ledger in seen
        if ledger.header and (shares_id or ledger.header.cwd == header.cwd)
    )
    if known := next(filter(None, here), None):
        return known, None
    if shares_id and header.parent_session:
        header = scan.header_at(header.parent_session, Path(db.filename).parent) or header
    if not os.path.isabs(header.cwd):
        # A path from another system, such as C:\code, must not be resolved against this process's own folder.
        return Project(Path(header.cwd)).id, Project(Path(header.cwd))
    # Session ids can repeat between projects, so the bridge's rows count only for one that is new to us.
    query = "SELECT 1 FROM occurrences WHERE project_id = ? AND session_id = ?"
    candidates = [] if seen else _at_or_above(header.cwd)
    bridged = (
        project for project in candidates if db.execute(query, (project.id, header.session_id)).fetchone()
    )
    folders = record_of(db)
    project = next(bridged, None) or identify.at_the_time(
        folders, identify.root_for(folders, header.cwd), written_at
    )
    return project.id, project


def for_folder(db: Database, folder: str) -> Project:
    """The project that a user means by `folder`, which may have been deleted. Its repository is looked at afresh."""
    known = record_of(db)
    return identify.look_around(known, identify.root_for(known, folder, has_git=False))


def once_possible(db: Database, folder: str) -> list[Project]:
    """Every project that a folder may have belonged to: before a `.git` was added above it, or it was deleted."""
    root, known = Project.containing(folder).root, record_of(db)
    released = identify.as_first_released(root) if identify.upgraded_at(known) else root
    return [
        project
        for outer in _at_or_above(folder)
        if outer.root.is_relative_to(root) or not outer.root.exists() or outer.root == released
        for project in dict.fromkeys([outer, *identify.ever_at(known, outer.root)])
    ]


def _at_or_above(folder: str) -> list[Project]:
    real = Path(os.path.realpath(folder))
    return [Project(path) for path in (real, *real.parents)]


def reach(db: Database, project_id: str) -> list[str]:
    """The ids of a project and of all that is read with it, its own first."""
    return grouping.reach(record_of(db), project_id)


def readers(db: Database, project_id: str) -> list[str]:
    return grouping.readers(record_of(db), project_id)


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
    db.execute(
        "UPDATE project_state SET revision = revision + 1 WHERE project_id IN (SELECT value FROM json_each(?))",
        (array(readers(db, project_id)),),
    )
