"""Merging privacy levels: the stricter wins.

The default level is not stored. It counts for a side that has the memory or the passage, and a side that lacks it has
no say, so `public` reaches a new machine but never comes back once it was taken away.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from omwatch.model.audience import Level, strictest
from omwatch.privacy import levels
from omwatch.store import messages, occurrences, passages, projects
from omwatch.store.database import Database


def changes(
    here: Database, ours: Mapping[str, Level], copy: Database, theirs: Mapping[str, Level]
) -> dict[str, Level]:
    """The levels that become different here."""
    found = {}
    for id in ours.keys() | theirs.keys():
        given = filter(None, (_level_in(here, ours, id), _level_in(copy, theirs, id)))
        if (level := strictest(given)) is not ours.get(id, Level.PROJECT):
            found[id] = level
    return found


def _level_in(db: Database, given: Mapping[str, Level], id: str) -> Level | None:
    if id in given:
        return given[id]
    return Level.PROJECT if occurrences.keys_of_memories(db, [id]) or passages.with_id(db, id) else None


def holders(db: Database, memory_ids: Iterable[str]) -> dict[str, set[str]]:
    """The memories among these that the archive has, by project."""
    found: dict[str, set[str]] = {}
    for key in occurrences.keys_of_memories(db, memory_ids):
        found.setdefault(key.session.project_id, set()).add(key.memory_id)
    return found


def private_entries(db: Database, given: Mapping[str, Level]) -> list[tuple[int, str, str]]:
    """The entries of the private exchanges. Their evidence must be withheld even where no passage is kept."""
    strict = [int(id, 16) for id, level in given.items() if level.is_private]
    said = [
        (message.exchange, message.entry_id, message.time) for message in messages.in_exchanges(db, strict)
    ]
    return said + messages.private_entries(db)


def store(
    path: Path, changed: Mapping[str, Level], private: Iterable[tuple[int, str, str]], db: Database
) -> None:
    """Store the levels, on the writer's thread. A level that was made stricter meanwhile stays so."""
    messages.add_private_entries(db, private)
    if changed:
        now = levels.read(path)
        for project_id in holders(db, changed):
            projects.touch(db, project_id)
        stricter = {
            id: level for id, level in changed.items() if not level.is_looser_than(now.get(id, Level.PUBLIC))
        }
        levels.write(path, {**now, **stricter})
