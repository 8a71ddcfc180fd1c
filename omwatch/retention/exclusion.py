"""The config's `exclude`: projects and ledgers that stay out of the archive, along with their forks."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import os
import re
import shlex
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from omwatch.archive import ledgers, occurrences, projects
from omwatch.archive import sessions as stored_sessions
from omwatch.archive.database import Database
from omwatch.archive.ledgers import Session
from omwatch.retention import forks
from omwatch.retention.forks import Lineage


def first_match(patterns: Iterable[str], lineage: Lineage) -> str | None:
    """The pattern that covers a session or one of its ancestors, by its path or its working directory."""
    return next((each for each in patterns if any(_covers(each, place) for place in _places(lineage))), None)


def _covers(pattern: str, place: str) -> bool:
    """Case counts only where the file system says so. An accent is the same however it is encoded."""
    exact, caseless = _compile(pattern)
    composed = unicodedata.normalize("NFC", place)
    return bool(exact.match(composed) or (caseless.match(composed) and _ignores_case(Path(place))))


def _ignores_case(place: Path) -> bool:
    """The nearest name that exists, and has a letter to change, answers for a place that is gone."""
    for path in (place, *place.parents):
        if (other := path.name.swapcase()) != path.name and os.path.lexists(path):
            with contextlib.suppress(OSError):
                return os.path.samestat(path.lstat(), path.with_name(other).lstat())
            break
    return False


def _places(lineage: Lineage) -> Iterator[str]:
    for generation in lineage.generations:
        yield from generation.paths
        if generation.header:
            yield generation.header.cwd
            if os.path.isabs(generation.header.cwd):
                yield os.path.realpath(generation.header.cwd)


@functools.lru_cache(maxsize=256)
def _compile(pattern: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """A path covers itself and all below it. It is tried literally too, since folders can have `[` in their names."""
    spellings = {pattern.rstrip("/")}
    if os.path.isabs(pattern):
        spellings.add(os.path.realpath(pattern).rstrip("/"))
    spellings = {unicodedata.normalize("NFC", each) for each in spellings}
    forms = [form for each in spellings for form in (fnmatch.translate(each), fnmatch.translate(f"{each}/*"))]
    source = "|".join([*forms, *(re.escape(each) + r"(?:/|\Z)" for each in spellings)])
    return re.compile(source), re.compile(source, re.IGNORECASE)


def _already_stored(
    db: Database, patterns: tuple[str, ...], scratch: Path
) -> tuple[list[str], list[Session]]:
    """The excluded project folders, and other excluded sessions, of which the archive holds something."""

    @functools.cache  # many sessions share a folder
    def covered(place: str) -> bool:
        return any(_covers(each, place) for each in patterns)

    def holds(project_id: str, session_id: str | None = None) -> bool:
        return occurrences.any_in(db, project_id, session_id) or stored_sessions.any_in(
            db, project_id, session_id
        )

    roots = {id: str(root) for id, root in projects.roots(db).items() if covered(str(root))}
    sessions = {session for session, *places in ledgers.places(db) if any(map(covered, places))}
    sessions |= {
        fork for fork, lineage in forks.every_fork(db, scratch).items() if first_match(patterns, lineage)
    }
    return (
        [root for id, root in roots.items() if holds(id)],
        sorted(each for each in sessions if each.project_id not in roots and holds(each.project_id, each.id)),
    )


def advice(db: Database, patterns: tuple[str, ...], scratch: Path) -> list[str]:
    """Excluding keeps new things out. This says how to remove what came in before."""
    folders, sessions = _already_stored(db, patterns, scratch) if patterns else ([], [])
    targets = [f"--project {shlex.quote(each)}" for each in folders]
    targets += [f"--session {shlex.quote(each.id)}" for each in sessions]
    return [
        f"Excluded, but archived earlier. To remove it, run `omwatch forget {each}`." for each in targets[:5]
    ]
