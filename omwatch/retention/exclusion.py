"""The config's `exclude`: projects and ledgers that stay out of the archive, along with their forks."""

from __future__ import annotations

import fnmatch
import functools
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from omwatch.archive import ledgers, occurrences, projects
from omwatch.archive.database import Database
from omwatch.archive.ledgers import Session
from omwatch.retention import forks
from omwatch.retention.forks import Lineage


def first_match(patterns: Iterable[str], lineage: Lineage) -> str | None:
    """The pattern that covers a session or one of its ancestors, by its path or its working directory."""
    return next((each for each in patterns if any(map(_compile(each).match, _places(lineage)))), None)


def _places(lineage: Lineage) -> Iterator[str]:
    for generation in lineage.generations:
        yield from generation.paths
        if generation.header:
            yield generation.header.cwd
            if os.path.isabs(generation.header.cwd):
                yield os.path.realpath(generation.header.cwd)


@functools.lru_cache(maxsize=256)
def _compile(pattern: str) -> re.Pattern[str]:
    """A path covers itself and all below it. It is tried literally too, since folders can have `[` in their names."""
    spellings = {pattern.rstrip("/")}
    if os.path.isabs(pattern):
        spellings.add(os.path.realpath(pattern).rstrip("/"))
    forms = [form for each in spellings for form in (fnmatch.translate(each), fnmatch.translate(f"{each}/*"))]
    return re.compile("|".join([*forms, *(re.escape(each) + r"(?:/|\Z)" for each in spellings)]))


def _already_stored(
    db: Database, patterns: tuple[str, ...], scratch: Path
) -> tuple[list[str], list[Session]]:
    """The excluded project folders, and other excluded sessions, of which the archive holds something."""
    covered = re.compile("|".join(_compile(each).pattern for each in patterns)).match
    roots = {id: str(root) for id, root in projects.roots(db).items() if covered(str(root))}
    sessions = {session for session, *places in ledgers.places(db) if any(map(covered, places))}
    sessions |= {
        fork for fork, lineage in forks.every_fork(db, scratch).items() if first_match(patterns, lineage)
    }
    return (
        [root for id, root in roots.items() if occurrences.any_in(db, id)],
        sorted(
            each
            for each in sessions
            if each.project_id not in roots and occurrences.any_in(db, each.project_id, each.id)
        ),
    )


def advice(db: Database, patterns: tuple[str, ...], scratch: Path) -> list[str]:
    """Excluding keeps new things out. This says how to remove what came in before."""
    folders, sessions = _already_stored(db, patterns, scratch) if patterns else ([], [])
    targets = [f"--project {shlex.quote(each)}" for each in folders]
    targets += [f"--session {shlex.quote(each.id)}" for each in sessions]
    return [
        f"Excluded, but archived earlier. To remove it, run `omwatch forget {each}`." for each in targets[:5]
    ]
