"""The stored vectors: one for each memory, and for each passage that the user or the assistant said."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from omwatch.model.message import SPOKEN
from omwatch.store import metadata, passages
from omwatch.store.database import Database, array, value
from omwatch.store.passages import PROJECT_SHIFT, SESSION_SHIFT, TOOL_STRAND

_MODEL = "vector_model"
_EMBEDDED_UP_TO = "embedded_up_to"
_SCANNED = 2000
_AMONG = "IN (SELECT value FROM json_each(?))"

Key = tuple[str | int, ...]


class Table(NamedTuple):
    """Where one kind of vector is stored. Ids only grow, and are never used again."""

    name: str
    key: tuple[str, ...]
    """The columns that say whose vector it is."""
    project: str
    """An expression that no index serves, since reading in the order of ids is several times as fast."""

    def last_id(self, db: Database) -> int:
        return int(value(db, f"SELECT max(vector_id) FROM {self.name}") or 0)

    def after(self, db: Database, id: int, projects: Sequence[str | int]) -> Iterator[tuple[int, bytes]]:
        query = f"SELECT vector_id, vector FROM {self.name} WHERE vector_id > ? AND {self.project} {_AMONG}"
        return db.execute(query, (id, array(projects)))

    def read(self, db: Database, ids: Sequence[int], keys: Sequence[Key]) -> dict[Key, bytes]:
        """The vectors that have one of these ids or keys."""
        columns, marks = ", ".join(self.key), ", ".join("?" * len(self.key))
        select = f"SELECT vector, {columns} FROM {self.name}"
        by_id = db.execute(f"{select} WHERE vector_id {_AMONG}", (array(ids),))
        by_key = db.executemany(f"{select} WHERE ({columns}) = ({marks})", keys)
        return {row[1:]: row[0] for row in itertools.chain(by_id, by_key)}


OF_MEMORIES = Table("vectors", ("project_id", "memory_id"), "+project_id")
OF_PASSAGES = Table("passage_vectors", ("passage",), f"passage >> {PROJECT_SHIFT}")


class MemoryBatch(NamedTuple):
    keys: list[tuple[str, str]]
    texts: list[str]
    up_to: int

    def save(self, db: Database, vectors: Sequence[bytes]) -> None:
        # A memory may have been forgotten while its vector was being computed.
        db.executemany(
            """INSERT OR IGNORE INTO vectors (project_id, memory_id, vector)
               SELECT project_id, memory_id, ?3 FROM memories WHERE project_id = ?1 AND memory_id = ?2""",
            [(*key, vector) for key, vector in zip(self.keys, vectors, strict=True)],
        )
        metadata.put(db, _EMBEDDED_UP_TO, str(self.up_to))


class PassageBatch(NamedTuple):
    numbers: list[int]
    texts: list[str]
    strand: int
    up_to: int

    def save(self, db: Database, vectors: Sequence[bytes]) -> None:
        db.executemany(
            """INSERT OR IGNORE INTO passage_vectors (passage, vector)
               SELECT number, ?3 FROM passages WHERE number = ?1 AND text = ?2""",
            zip(self.numbers, self.texts, vectors, strict=True),
        )
        db.execute("UPDATE strands SET embedded = min(?, size) WHERE first = ?", (self.up_to, self.strand))


def generation(db: Database) -> str | None:
    return metadata.get(db, _MODEL)


def use_model(db: Database, identity: str) -> None:
    if generation(db) != identity:
        db.execute("DELETE FROM vectors; DELETE FROM passage_vectors; UPDATE strands SET embedded = 0")
        metadata.put(db, _EMBEDDED_UP_TO, None)
        metadata.put(db, _MODEL, identity)


def next_memories(db: Database, size: int) -> MemoryBatch | None:
    """The next memories with no vector. None when every occurrence has been considered."""
    rows = db.execute(
        """SELECT occurrence_id, project_id, memory_id, iif(v.vector_id IS NULL, content, NULL)
           FROM occurrences LEFT JOIN vectors v USING (project_id, memory_id)
           WHERE occurrence_id > ? ORDER BY occurrence_id LIMIT ?""",
        (int(metadata.get(db, _EMBEDDED_UP_TO) or 0), _SCANNED),
    )
    texts, up_to = {}, None
    for up_to, project_id, memory_id, content in rows:  # noqa: B007
        if content is not None:
            texts[project_id, memory_id] = content
        if len(texts) == size:
            break
    return None if up_to is None else MemoryBatch(list(texts), list(texts.values()), up_to)


def next_passages(db: Database, size: int) -> PassageBatch | None:
    """Passages with no vector, from the newest session that has any."""
    strand = db.execute(
        f"""SELECT first, embedded, min(strands.size, embedded + ?) FROM strands INDEXED BY strands_unembedded_idx
            CROSS JOIN sessions ON number = first % {1 << PROJECT_SHIFT} >> {SESSION_SHIFT}
            WHERE embedded < strands.size AND NOT first & {TOOL_STRAND} ORDER BY latest DESC LIMIT 1""",
        (size,),
    ).fetchone()
    if strand is None:
        return None
    first, start, end = strand
    spoken = [
        passage for passage in passages.between(db, first + start, first + end - 1) if passage.role in SPOKEN
    ]
    return PassageBatch(
        [passage.number for passage in spoken], [passage.text for passage in spoken], first, end
    )


def erase(db: Database, project_id: str, memory_ids: Iterable[str]) -> None:
    """The vectors of those that are no longer a memory."""
    db.executemany(
        """DELETE FROM vectors WHERE project_id = ?1 AND memory_id = ?2
           AND NOT EXISTS (SELECT 1 FROM memories WHERE project_id = ?1 AND memory_id = ?2)""",
        [(project_id, id) for id in memory_ids],
    )
