"""Finding the stored vectors that are nearest to a query, without holding them.

Only a sketch of each is in memory: a bit for each dimension, set where it is above the mean. The sketches pick a
shortlist, whose vectors are read from the archive and measured exactly. So an erased vector is never found.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omwatch.search.semantic.encoder import unit
from omwatch.search.semantic.graph import Matrix
from omwatch.store.database import Database
from omwatch.store.vectors import Table

Bits = NDArray[np.uint64]
Near = tuple[Any, float, float]
"""A key, its cosine and its contrast."""

_SHORTLIST = 16  # for each one that is asked for
_READ_AT_ONCE = 512
_MEAN_PRIOR = 50  # the mean of a few memories says little about a project, so it is shrunk towards zero


class Space:
    """One table's vectors of some projects, topped up as more arrive."""

    def __init__(self, table: Table, projects: Sequence[str | int], dimensions: int) -> None:
        self._table, self._projects, self._dimensions = table, projects, dimensions
        self._read_up_to = 0
        self._ids = np.empty(0, np.int64)
        self._sketches = _bits(np.empty((0, dimensions), bool))
        self._sum = np.zeros(dimensions)
        self.mean: Matrix = np.zeros(dimensions, np.float32)

    def nearest(self, db: Database, query: Matrix, limit: int, also: Sequence[Any]) -> list[Near]:
        """The `limit` nearest, and those of `also` that have a vector."""
        self._top_up(db)
        found = self._table.read(db, self._shortlist(query, _SHORTLIST * limit), also)
        return closest(list(found), self._unpacked(list(found.values())), query, self.mean, limit, also)

    def _top_up(self, db: Database) -> None:
        rows = self._table.after(db, self._read_up_to, self._projects)
        ids, sketches, count = [self._ids], [self._sketches], len(self._ids)
        while batch := dict(itertools.islice(rows, _READ_AT_ONCE)):
            new, count = self._unpacked(list(batch.values())), count + len(batch)
            self._sum += new.sum(axis=0)
            self.mean = (self._sum / (count + _MEAN_PRIOR)).astype(np.float32)
            ids.append(np.fromiter(batch, np.int64))
            sketches.append(_bits(new > self.mean))
        if len(ids) > 1:
            self._ids, self._sketches = np.concatenate(ids), np.hstack(sketches)
        self._read_up_to = self._table.last_id(db)

    def _shortlist(self, query: Matrix, size: int) -> list[int]:
        """The vectors whose sketches differ least from the query's. The query's larger half counts threefold."""
        offset = query - self.mean
        sides, large = _bits(np.array([offset > 0, abs(offset) > np.median(abs(offset))])).T
        distances = np.zeros(len(self._ids), np.int32)
        for words, side, weighty in zip(self._sketches, sides, large, strict=True):
            differing = words ^ side
            distances += np.bitwise_count(differing) + 2 * np.bitwise_count(differing & weighty)
        chosen: list[int] = self._ids[_least(distances, size)].tolist()
        return chosen

    def _unpacked(self, stored: Sequence[bytes]) -> Matrix:
        return unit(np.frombuffer(b"".join(stored), np.int8).reshape(-1, self._dimensions).astype(np.float32))


def packed(vector: Matrix) -> bytes:
    """The vector as it is stored."""
    return bytes(np.round(vector * 127 / np.abs(vector).max()).astype(np.int8))


def closest(
    keys: Sequence[Any], vectors: Matrix, query: Matrix, mean: Matrix, limit: int, also: Sequence[Any]
) -> list[Near]:
    """The `limit` keys whose unit vectors have the most contrast, and those among `also`."""
    cosine, towards_mean, square = vectors @ query, vectors @ mean, mean @ mean
    # The cosine between (vector - mean) and (query - mean), expanded so that no second matrix is needed.
    lengths = np.sqrt(1 - 2 * towards_mean + square) * np.linalg.norm(query - mean)
    contrast = (cosine - towards_mean - query @ mean + square) / np.maximum(lengths, 1e-6)
    wanted = set(also)
    rows = {*_least(-contrast, limit).tolist(), *(row for row, key in enumerate(keys) if key in wanted)}
    return [(keys[row], float(cosine[row]), float(contrast[row])) for row in rows]


def _least(values: NDArray[Any], count: int) -> NDArray[np.intp]:
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))


def _bits(flags: NDArray[np.bool_]) -> Bits:
    """A column for each row of `flags`, so that the same 64 dimensions of all vectors lie together."""
    octets = np.packbits(flags, axis=1)
    return np.ascontiguousarray(np.pad(octets, ((0, 0), (0, -octets.shape[1] % 8))).view(np.uint64).T)
