"""The process that holds the model: one JSON request a line on stdin, one reply a line on stdout.

It ends when stdin closes or stays quiet, which gives all of its memory back.
"""

from __future__ import annotations

import contextlib
import json
import select
import sys
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from omwatch.archive import database
from omwatch.archive.database import Database
from omwatch.search.semantic import vectors
from omwatch.search.semantic.encoder import Encoder, Matrix, unit
from omwatch.search.semantic.vectors import Stored

_MEAN_PRIOR = 50  # the mean of a few memories says little about a project, so it is shrunk towards zero


class Space:
    """The stored vectors of the projects last searched, topped up as more arrive."""

    def __init__(self, stored: Callable[[Database, Any, int], list[Stored]]) -> None:
        """`stored` gives those of some projects that came after an id."""
        self._stored = stored
        self._empty(None)

    def _empty(self, contents: object) -> None:
        self._contents = contents
        self._rows: dict[Hashable, int] = {}
        self._keys: list[Hashable] = []
        self._last_id = 0
        self._matrix: Matrix | None = None

    def load(self, db: Database, projects: object) -> None:
        if self._contents != (contents := (projects, vectors.generation(db))):
            self._empty(contents)
        if not (rows := self._stored(db, projects, self._last_id)):
            return
        packed = np.frombuffer(b"".join(row.vector for row in rows), dtype=np.int8).reshape(len(rows), -1)
        new = unit(packed.astype(np.float32))
        self._matrix = new if self._matrix is None else np.vstack([self._matrix, new])
        self._keys += [row.key for row in rows]
        self._rows = {key: index for index, key in enumerate(self._keys)}
        self._last_id = max(row.id for row in rows)
        self._mean = self._matrix.sum(axis=0) / (len(self._keys) + _MEAN_PRIOR)
        self._towards_mean = self._matrix @ self._mean

    def compare(self, query: Matrix, vector: Matrix) -> tuple[float, float]:
        mean = 0 if self._matrix is None else self._mean
        return float(query @ vector), float(unit(query - mean) @ unit(vector - mean))

    def nearest(self, query: Matrix, limit: int, also: Iterable[Hashable]) -> list[list[Any]]:
        if self._matrix is None:
            return []
        cosine, square = self._matrix @ query, float(self._mean @ self._mean)
        # The cosine between (row - mean) and (query - mean), expanded so that no second matrix is needed.
        lengths = np.sqrt(1 - 2 * self._towards_mean + square) * np.linalg.norm(query - self._mean)
        contrast = (cosine - self._towards_mean - float(query @ self._mean) + square) / np.maximum(
            lengths, 1e-6
        )
        top = np.argpartition(-contrast, min(limit, len(contrast) - 1))[:limit].tolist()
        chosen = {*top, *(self._rows[key] for key in also if key in self._rows)}
        return [[self._keys[row], float(cosine[row]), float(contrast[row])] for row in chosen]


def serve(folder: Path, archive: Path, idle_seconds: float) -> None:
    encoder, memories, passages = Encoder(folder), Space(vectors.of_memories), Space(vectors.of_passages)
    while select.select([sys.stdin], [], [], idle_seconds)[0] and (line := sys.stdin.readline()):
        request = json.loads(line)
        reply: list[Any]
        if "texts" in request:
            encoded = map(encoder.encode, request["texts"])
            reply = [
                np.round(each * 127 / np.abs(each).max()).astype(np.int8).tobytes().hex() for each in encoded
            ]
        else:
            with (
                contextlib.closing(database.open_for_reading(archive)) as db,
                database.transaction(db, "DEFERRED"),
            ):
                memories.load(db, request["projects"])
                passages.load(db, request["passage_projects"])
            query = encoder.encode_query(request["query"])
            loose = encoder.loose(request["loose"])
            reply = [
                memories.nearest(query, request["limit"], map(tuple, request["memories"]))
                + [[(None, id), *memories.compare(query, each)] for id, each in loose.items()],
                passages.nearest(query, request["limit"], request["passages"]),
            ]
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
    except Exception as error:
        print(json.dumps({"error": f"{type(error).__name__}: {error}"[:300]}), flush=True)
