"""The config's `exclude`: projects and ledgers that stay out of the archive, along with their forks."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
import shlex
from collections.abc import Iterable, Mapping

from omwatch.archive import projects
from omwatch.archive.database import Database, all_rows
from omwatch.archive.ledgers import Session
from omwatch.ledger.entry import Header


def first_match(patterns: Iterable[str], lineage: Mapping[str, Header | None]) -> str | None:
    """The pattern that covers a ledger or one of its ancestors, by its path or its working directory."""
    folders = [header.cwd for header in lineage.values() if header]
    places = [*lineage, *folders, *(os.path.realpath(each) for each in folders if os.path.isabs(each))]
    return next((each for each in patterns if any(map(_compile(each).match, places))), None)


@functools.lru_cache(maxsize=256)
def _compile(pattern: str) -> re.Pattern[str]:
    """A path covers itself and all below it. It is tried literally too, since folders can have `[` in their names."""
    spellings = {pattern.rstrip("/")}
    if os.path.isabs(pattern):
        spellings.add(os.path.realpath(pattern).rstrip("/"))
    forms = [form for each in spellings for form in (fnmatch.translate(each), fnmatch.translate(f"{each}/*"))]
    return re.compile("|".join([*forms, *(re.escape(each) + r"(?:/|\Z)" for each in spellings)]))


def already_stored(db: Database, patterns: tuple[str, ...]) -> tuple[list[str], list[Session]]:
    """The excluded project folders, and other excluded sessions, of which the archive holds something."""
    if not patterns:
        return [], []
    covered = re.compile("|".join(_compile(each).pattern for each in patterns)).match
    roots = {id: str(root) for id, root in projects.roots(db).items() if covered(str(root))}
    rows = all_rows(
        db,
        "SELECT path, cwd, parent_session, project_id, session_id FROM ledgers WHERE project_id IS NOT NULL",
    )
    paths = {os.fsdecode(row[0]) for row in rows if covered(os.fsdecode(row[0])) or covered(row[1])}
    forks = {os.fsdecode(row[0]): row[2] for row in rows if row[2]}
    while more := {fork for fork, parent in forks.items() if parent in paths or covered(parent)} - paths:
        paths |= more
    sessions = {Session(*row[3:]) for row in rows if row[3] not in roots and os.fsdecode(row[0]) in paths}
    holds = "SELECT 1 FROM occurrences WHERE project_id = ?"
    return (
        [root for id, root in roots.items() if db.execute(holds, (id,)).fetchone()],
        [
            each
            for each in sessions
            if db.execute(f"{holds} AND session_id = ?", (each.project_id, each.id)).fetchone()
        ],
    )


def advice(db: Database, patterns: tuple[str, ...]) -> list[str]:
    """Excluding keeps new things out. This says how to remove what came in before."""
    folders, sessions = already_stored(db, patterns)
    targets = [f"--project {shlex.quote(each)}" for each in folders]
    targets += [f"--session {shlex.quote(each.id)}" for each in sorted(sessions, key=lambda each: each.id)]
    return [
        f"Excluded, but archived earlier. To remove it, run `omwatch forget {each}`." for each in targets[:5]
    ]
