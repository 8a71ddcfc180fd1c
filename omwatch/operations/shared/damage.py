"""Find what is damaged among omwatch's files. `status` reports it, and `repair` acts on it."""

from __future__ import annotations

from omwatch.errors import OmwatchError
from omwatch.paths import Paths
from omwatch.privacy import levels, tombstones
from omwatch.repositories import registry
from omwatch.store import database, integrity, witness
from omwatch.store.pool import ReaderPool
from omwatch.store.witness import Condition, Witness
from omwatch.system import last_config


def find(paths: Paths, readers: ReaderPool, condition: Condition) -> list[OmwatchError]:
    """`condition` is what is known of the archive's file."""
    found = [last_config.problem(paths), levels.problem(paths.levels)]
    if registry.read(paths.state).has_lost_lines:
        cause = f"{paths.state / registry.FILE} has lost some lines. They still apply."
        found.append(OmwatchError("projects_lost", cause, database.REPAIR))
    if condition == "corrupt":
        return [*filter(None, found), database.corrupt(paths.archive)]
    with readers.snapshot() as db:
        if witness.is_rolled_back(db, paths.state) or paths.salvaged.exists():
            cause = (
                f"{paths.archive} was deleted, emptied or replaced by an older copy, and may lack history."
            )
            found.append(OmwatchError("archive_lost", cause, database.REPAIR))
        found.append(tombstones.problem(db, paths.tombstones))
    return list(filter(None, found))


def condition_at_rest(paths: Paths) -> Condition:
    """For a process that does not write. It reads the whole archive, unless that is as omwatch left it."""
    last = witness.read(paths.state, Witness)
    if not paths.archive.exists() or (
        last.condition == "sound" and last.stamp == witness.stamp_of(paths.archive)
    ):
        return "sound"
    return "sound" if integrity.is_sound(paths.archive) else "corrupt"
