"""The process that holds the model: one JSON request a line on stdin, one reply a line on stdout.

It ends when stdin closes or stays quiet, which gives all of its memory back.
"""

from __future__ import annotations

import contextlib
import json
import select
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from omwatch.archive import database
from omwatch.search.semantic import vectors
from omwatch.search.semantic.encoder import Encoder, Matrix, unit

_MEAN_PRIOR = 50  # the mean of a few memories says little about a project, so it is shrunk towards zero


class Space:
    """The stored vectors of the projects last searched, topped up as more arrive."""

    def __init__(self, project_ids: Sequence[str], generation: str | None) -> None:
        self.project_ids, self.generation = project_ids, generation
        self._rows: dict[tuple[str, str], int] = {}
        self._keys: list[tuple[str, str]] = []
        self._last_id = 0
        self._matrix: Matrix | None = None

    def load(self, db: database.Database) -> None:
        if not (rows := vectors.after(db, self.project_ids, self._last_id)):
            return
        packed = np.frombuffer(b"".join(row.vector for row in rows), dtype=np.int8).reshape(len(rows), -1)
        new = unit(packed.astype(np.float32))
        self._matrix = new if self._matrix is None else np.vstack([self._matrix, new])
        self._keys += [(row.project_id, row.memory_id) for row in rows]
        self._rows = {key: index for index, key in enumerate(self._keys)}
        self._last_id = max(row.id for row in rows)
        self._mean = self._matrix.sum(axis=0) / (len(self._keys) + _MEAN_PRIOR)
        self._towards_mean = self._matrix @ self._mean

    def compare(self, query: Matrix, vector: Matrix) -> tuple[float, float]:
        mean = 0 if self._matrix is None else self._mean
        return float(query @ vector), float(unit(query - mean) @ unit(vector - mean))

    def nearest(self, query: Matrix, limit: int, also: Sequence[tuple[str, str]]) -> list[list[Any]]:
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
        return [[*self._keys[row], float(cosine[row]), float(contrast[row])] for row in chosen]


def serve(folder: Path, archive: Path, idle_seconds: float) -> None:
    encoder, space = Encoder(folder), Space([], None)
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
                if (space.project_ids, space.generation) != (request["projects"], vectors.generation(db)):
                    space = Space(request["projects"], vectors.generation(db))
                space.load(db)
            query = encoder.encode_query(request["query"])
            reply = space.nearest(query, request["limit"], [*map(tuple, request["also"])])
            reply += [
                [None, id, *space.compare(query, each)]
                for id, each in encoder.loose(request["loose"]).items()
            ]
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    try:
        serve(Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3]))
    except Exception as error:
        print(json.dumps({"error": f"{type(error).__name__}: {error}"[:300]}), flush=True)
