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
        for each in _in_every_home(pattern, known.homes):
            if any(
                _covers(each, place) for place in (places if _is_for_scratch(each) else places | elsewhere)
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


def notice(db: Database, patterns: Collection[str], folder: str, scratch: Path) -> str | None:
    """A folder can be excluded through a clone somewhere else, which its user must not have to guess."""
    lineage = Lineage.of_file(db, folder, Header("", folder), scratch)
    pattern = first_match(patterns, lineage)
    if pattern is None or any(_covers(pattern, each) for each in _places(lineage)):
        return None
    return runnable(
        f"Sessions here are not archived: `exclude` has {shorten(pattern)}, which covers another folder of this "
        "repository. `omwatch project show` lists them, and `omwatch project unlink DIR` parts one from this."
    )


def _in_every_home(pattern: str, homes: Iterable[str]) -> set[str]:
    """`~/acme` goes on covering the sessions that were held there before the home folder moved."""
    below = (
        pattern[len(each) :]
        for each in {os.path.expanduser("~"), str(home())}
        if pattern.startswith(f"{each}/")
    )
    return {pattern, *(each + rest for rest in below for each in homes)}


def _is_for_scratch(pattern: str) -> bool:
    """Excluding all of /tmp must not exclude each repository that was once cloned there."""
    return any(_covers(pattern, f"{each}/0") for each in ("/tmp", "/var/tmp", tempfile.gettempdir()))


def _in_its_repository(known: ProjectRegistry, lineage: Lineage) -> Iterator[str]:
    """Where each working directory is, or was, in the other folders of its repository.

    A worktree or a submodule may be excluded for itself, so one stands for the rest only if it was moved to here.
    """
    for cwd in {each.header.cwd for each in lineage.generations if each.header}:
        if not os.path.isabs(cwd):
            continue
        root = identify.root_for(known, cwd)
        project, below = identify.look_at(known, root), os.path.relpath(os.path.realpath(cwd), root)
        earlier = grouping.earlier_places(known, project.id)
        for each in grouping.folders(known, grouping.reach(known, project.id)):
            if each.project.id in earlier or not (each.is_side or each.superproject):
                yield os.path.normpath(os.path.join(each.root, below))
            if each.git_dir and each.is_side and not each.superproject:
                yield each.git_dir
                yield os.path.normpath(os.path.join(each.git_dir.removesuffix("/.git"), below))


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


def look_at_places(db: Database, patterns: Collection[str]) -> None:
    """Record the folders that are named, so that their exclusion follows them though no session was held there.

    Release 0.1 kept no home folder, but the pattern that it stored with each excluded ledger shows it.
    """
    known, stored = projects.record_of(db), ledgers.patterns_applied(db)
    for pattern in patterns:
        for folder in _named_by(pattern):
            identify.look_at(known, Project.containing(folder).root)
        if pattern not in stored and (rest := pattern.removeprefix(os.path.expanduser("~"))) != pattern:
            for each in stored.difference(patterns):
                if rest.startswith("/") and each.endswith(rest) and not Path(each).is_relative_to(home()):
                    known.note_home(Path(each.removesuffix(rest)))


def _named_by(pattern: str) -> Iterator[str]:
    """The folders that it names, and the checkouts that lie just below those."""
    if os.path.isabs(pattern) and not _is_for_scratch(pattern):
        for named in itertools.islice(filter(os.path.isdir, {pattern, *glob.iglob(pattern)}), _MOST_NAMED):
            yield named
            below = (
                each for depth in ("*", "*/*") for each in glob.iglob(f"{glob.escape(named)}/{depth}/.git")
            )
            yield from map(os.path.dirname, itertools.islice(below, _MOST_NAMED))


def _already_stored(
    db: Database, patterns: tuple[str, ...], scratch: Path
) -> tuple[list[str], list[SessionKey]]:
    """The excluded project folders, and other excluded sessions, of which the archive holds something."""

    spelt = [each for pattern in patterns for each in _in_every_home(pattern, registry.read(scratch).homes)]

    @functools.cache  # many sessions share a folder
    def covered(place: str) -> bool:
        return any(_covers(each, place) for each in spelt)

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
        runnable(f"Excluded, but archived earlier. To remove it, run `omwatch forget {each}`.")
        for each in targets[:5]
    ]
