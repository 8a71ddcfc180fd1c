"""The config's `exclude`: projects and ledgers that stay out of the archive, along with their forks."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import glob
import itertools
import os
import re
import shlex
import tempfile
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from omwatch.model.entry import Header
from omwatch.paths import shorten
from omwatch.privacy import forks
from omwatch.privacy.forks import Lineage
from omwatch.repositories import grouping, identify, registry
from omwatch.repositories.project import Project, home
from omwatch.repositories.registry import ProjectRegistry
from omwatch.store import ledgers, occurrences, projects
from omwatch.store import sessions as stored_sessions
from omwatch.store.database import Database
from omwatch.store.ledgers import Ledger, ReadState, SessionKey
from omwatch.system.launcher import runnable

_MOST_NAMED = 500


def first_match(patterns: Iterable[str], lineage: Lineage) -> str | None:
    """The pattern that covers a session or one of its ancestors: its path, its folder, or its repository."""
    if not (patterns := list(patterns)):
        return None
    known = registry.read(lineage.scratch)
    places, elsewhere = set(_places(lineage)), set(_in_its_repository(known, lineage))
    for pattern in patterns:
        for variant in _variants_for_homes(pattern, known.homes):
            if any(
                _covers(variant, place)
                for place in (places if _covers_temp_folder(variant) else places | elsewhere)
            ):
                return pattern
    return None


def still_applying(patterns: Collection[str], ledger: Ledger, lineage: Lineage) -> str | None:
    """Once excluded, a session stays so while the pattern stands, whatever becomes of its folder or its remote."""
    is_same = ledger.header is not None and ledger.header.session_id == lineage.own.session_id
    return (
        ledger.reason
        if is_same and ledger.state is ReadState.EXCLUDED and ledger.reason in patterns
        else None
    )


def covers(db: Database, patterns: Iterable[str], folder: str, scratch: Path) -> bool:
    return first_match(patterns, Lineage.of_file(db, folder, Header("", folder), scratch)) is not None


def notice(db: Database, patterns: Collection[str], folder: str, scratch: Path) -> str | None:
    """A folder can be excluded through a clone somewhere else, which its user must not have to guess."""
    lineage = Lineage.of_file(db, folder, Header("", folder), scratch)
    pattern = first_match(patterns, lineage)
    if pattern is None or any(_covers(pattern, place) for place in _places(lineage)):
        return None
    return runnable(
        f"Sessions here are not archived: `exclude` has {shorten(pattern)}, which covers another folder of this "
        "repository. `omwatch project show` lists them, and `omwatch project unlink DIR` parts one from this."
    )


def _variants_for_homes(pattern: str, homes: Iterable[str]) -> set[str]:
    """`~/acme` goes on covering the sessions that were held there before the home folder moved."""
    below = (
        pattern[len(prefix) :]
        for prefix in {os.path.expanduser("~"), str(home())}
        if pattern.startswith(f"{prefix}/")
    )
    return {pattern, *(home + rest for rest in below for home in homes)}


def _covers_temp_folder(pattern: str) -> bool:
    """Excluding all of /tmp must not exclude each repository that was once cloned there."""
    return any(_covers(pattern, f"{folder}/0") for folder in ("/tmp", "/var/tmp", tempfile.gettempdir()))


def _in_its_repository(known: ProjectRegistry, lineage: Lineage) -> Iterator[str]:
    """Where each working directory is, or was, in the other folders of its repository.

    A worktree or a submodule may be excluded for itself, so one stands for the rest only if it was moved to here.
    """
    for cwd in {generation.header.cwd for generation in lineage.generations if generation.header}:
        if not os.path.isabs(cwd):
            continue
        root = identify.root_for(known, cwd)
        project, below = identify.look_at(known, root), os.path.relpath(os.path.realpath(cwd), root)
        earlier = grouping.earlier_places(known, project.id)
        for folder in grouping.folders(known, grouping.reach(known, project.id)):
            if folder.project.id in earlier or not (folder.is_side or folder.superproject):
                yield os.path.normpath(os.path.join(folder.root, below))
            if folder.git_dir and folder.is_side and not folder.superproject:
                yield folder.git_dir
                yield os.path.normpath(os.path.join(folder.git_dir.removesuffix("/.git"), below))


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
    spellings = {unicodedata.normalize("NFC", spelling) for spelling in spellings}
    forms = [
        form
        for spelling in spellings
        for form in (fnmatch.translate(spelling), fnmatch.translate(f"{spelling}/*"))
    ]
    source = "|".join([*forms, *(re.escape(spelling) + r"(?:/|\Z)" for spelling in spellings)])
    return re.compile(source), re.compile(source, re.IGNORECASE)


def look_at_places(db: Database, patterns: Collection[str]) -> None:
    """Record the folders that are named, so that their exclusion follows them though no session was held there.

    Release 0.1 kept no home folder, but the pattern that it stored with each excluded ledger shows it.
    """
    known, stored = projects.record_of(db), ledgers.patterns_applied(db)
    for pattern in patterns:
        for folder in _named_by(pattern):
            identify.look_at(known, Project.containing(folder).root)
        if pattern not in stored and (rest := pattern.removeprefix(os.path.expanduser("~"))) != pattern:
            for earlier in stored.difference(patterns):
                if (
                    rest.startswith("/")
                    and earlier.endswith(rest)
                    and not Path(earlier).is_relative_to(home())
                ):
                    known.note_home(Path(earlier.removesuffix(rest)))


def _named_by(pattern: str) -> Iterator[str]:
    """The folders that it names, and the checkouts that lie just below those."""
    if os.path.isabs(pattern) and not _covers_temp_folder(pattern):
        for named in itertools.islice(filter(os.path.isdir, {pattern, *glob.iglob(pattern)}), _MOST_NAMED):
            yield named
            below = (
                git_dir
                for depth in ("*", "*/*")
                for git_dir in glob.iglob(f"{glob.escape(named)}/{depth}/.git")
            )
            yield from map(os.path.dirname, itertools.islice(below, _MOST_NAMED))


def _already_stored(
    db: Database, patterns: tuple[str, ...], scratch: Path
) -> tuple[list[str], list[SessionKey]]:
    """The excluded project folders, and other excluded sessions, of which the archive holds something."""

    spelt = [
        variant
        for pattern in patterns
        for variant in _variants_for_homes(pattern, registry.read(scratch).homes)
    ]

    @functools.cache  # many sessions share a folder
    def covered(place: str) -> bool:
        return any(_covers(spelling, place) for spelling in spelt)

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
        sorted(
            session
            for session in sessions
            if session.project_id not in roots and holds(session.project_id, session.id)
        ),
    )


def advice(db: Database, patterns: tuple[str, ...], scratch: Path) -> list[str]:
    """Excluding keeps new things out. This says how to remove what came in before."""
    folders, sessions = _already_stored(db, patterns, scratch) if patterns else ([], [])
    targets = [f"--project {shlex.quote(folder)}" for folder in folders]
    targets += [f"--session {shlex.quote(session.id)}" for session in sessions]
    return [
        runnable(f"Excluded, but archived earlier. To remove it, run `omwatch forget {target}`.")
        for target in targets[:5]
    ]
