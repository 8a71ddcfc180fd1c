"""Giving a memory or a passage its privacy level, inside the writer's transaction."""

from __future__ import annotations

from pathlib import Path

from omwatch.model.audience import Level
from omwatch.privacy import levels
from omwatch.store import messages, occurrences, projects
from omwatch.store.database import Database
from omwatch.store.passages import as_id


def tag_memory(db: Database, file: Path, memory_id: str, level: Level) -> set[str]:
    """Returns the projects that have the memory."""
    holders = {key.session.project_id for key in occurrences.keys_of_memories(db, [memory_id])}
    for project_id in holders:
        projects.touch(db, project_id)
    levels.put(file, memory_id, level)
    return holders


def tag_passage(db: Database, file: Path, passage_id: str, exchange: int, level: Level) -> None:
    """A strict level is its whole exchange's, and `public` its own."""
    is_strict = level.is_private
    messages.note_private(db, exchange)
    levels.put(file, as_id(exchange), level if is_strict else Level.PROJECT)
    levels.put(file, passage_id, Level.PROJECT if is_strict else level)
