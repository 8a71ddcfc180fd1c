"""The stored vectors, one for each memory."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from omwatch.archive import flags
from omwatch.archive.database import Database, array

_MODEL = "vector_model"
_EMBEDDED_UP_TO = "embedded_up_to"
_SCANNED = 2000


class Stored(NamedTuple):
    id: int
    project_id: str
    memory_id: str
    vector: bytes


class Batch(NamedTuple):
    texts: dict[tuple[str, str], str]
    up_to: int


def generation(db: Database) -> str | None:
    return flags.get(db, _MODEL)


def use_model(db: Database, identity: str) -> None:
    if generation(db) != identity:
        db.execute("DELETE FROM vectors")
        flags.put(db, _EMBEDDED_UP_TO, None)
        flags.put(db, _MODEL, identity)


def next_batch(db: Database, size: int) -> Batch | None:
    """The next memories with no vector. None when every occurrence has been considered."""
    rows = db.execute(
        """SELECT occurrence_id, project_id, memory_id, iif(v.vector_id IS NULL, content, NULL)
           FROM occurrences LEFT JOIN vectors v USING (project_id, memory_id)
           WHERE occurrence_id > ? ORDER BY occurrence_id LIMIT ?""",
        (int(flags.get(db, _EMBEDDED_UP_TO) or 0), _SCANNED),
    )
    texts, up_to = {}, None
    for up_to, project_id, memory_id, content in rows:  # noqa: B007
        if content is not None:
            texts[project_id, memory_id] = content
        if len(texts) == size:
            break
    return None if up_to is None else Batch(texts, up_to)


def save(db: Database, batch: Batch, vectors: Sequence[bytes]) -> None:
    # A memory may have been forgotten while its vector was being computed.
    db.executemany(
        """INSERT OR IGNORE INTO vectors (project_id, memory_id, vector)
           SELECT project_id, memory_id, ?3 FROM memories WHERE project_id = ?1 AND memory_id = ?2""",
        [(*key, vector) for key, vector in zip(batch.texts, vectors, strict=True)],
    )
    flags.put(db, _EMBEDDED_UP_TO, str(batch.up_to))


def after(db: Database, project_ids: Sequence[str], vector_id: int) -> list[Stored]:
    query = "SELECT * FROM vectors WHERE vector_id > ? AND +project_id IN (SELECT value FROM json_each(?))"
    return [Stored(*row) for row in db.execute(query, (vector_id, array(project_ids)))]


def erase(db: Database, project_id: str, memory_ids: Iterable[str]) -> None:
    """The vectors of those that are no longer a memory."""
    db.executemany(
        """DELETE FROM vectors WHERE project_id = ?1 AND memory_id = ?2
           AND NOT EXISTS (SELECT 1 FROM memories WHERE project_id = ?1 AND memory_id = ?2)""",
        [(project_id, id) for id in memory_ids],
    )
