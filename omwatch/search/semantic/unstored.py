"""Texts that have no stored vector, such as notes. Theirs last as long as the model's process."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence

import numpy as np

from omwatch.search.semantic import space
from omwatch.search.semantic.encoder import Encoder
from omwatch.search.semantic.graph import Matrix

_ENCODING_SECONDS = 0.3


class UnstoredTexts:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._vectors: dict[str, Matrix] = {}

    def nearest(
        self, texts: Mapping[str, str], query: Matrix, mean: Matrix, limit: int, also: Sequence[str]
    ) -> list[space.Near]:
        """Among those seen before, and as many more as a query can wait for."""
        deadline = time.monotonic() + _ENCODING_SECONDS
        for text in texts.values():
            if text not in self._vectors and time.monotonic() < deadline:
                self._vectors[text] = self._encoder.encode(text)
        known = {id: self._vectors[text] for id, text in texts.items() if text in self._vectors}
        vectors = np.array(list(known.values()), np.float32).reshape(-1, len(query))
        return space.closest(list(known), vectors, query, mean, limit, also)
