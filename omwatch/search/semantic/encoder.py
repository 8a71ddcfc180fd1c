"""Turning text into a vector with a sentence model."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import tokenizers

from omwatch.search.semantic import dense, files
from omwatch.search.semantic.graph import Graph, Matrix
from omwatch.search.semantic.recipe import Recipe


class Encoder:
    def __init__(self, folder: Path) -> None:
        folder = files.location(folder)
        self._recipe = Recipe.load(folder)
        self._graph = Graph(folder / files.WEIGHTS, self._recipe)
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / files.TOKENIZER)).compile()
        self._layers = dense.load(folder)
        self._common = np.load(folder / files.COMMON) if (folder / files.COMMON).exists() else None

    def encode_query(self, text: str) -> Matrix:
        return self._encode(self._recipe.query_prefix, text)

    def encode(self, text: str) -> Matrix:
        return self._encode(self._recipe.passage_prefix, text)

    def _encode(self, prefix: str, text: str) -> Matrix:
        vector = self._graph.run(self._tokens(prefix + text) or [0])
        if vector.ndim == 2:
            skipped = len(self._tokens(prefix)) - 1 if prefix and not self._recipe.pool_prefix else 0
            vector = _pool(vector, self._recipe.pooling, min(skipped, len(vector) - 1))
            for layer in self._layers:
                vector = layer.apply(vector)
        if self._common is not None:
            vector = vector - self._common @ vector @ self._common
        return unit(vector)

    def _tokens(self, text: str) -> list[int]:
        text = text.lower() if self._recipe.lowercase else text
        limit = tokenizers.Truncation(max_length=self._recipe.max_tokens)
        return list(self._tokenizer.encode(text, padding=None, truncation=limit).ids)


def _pool(states: Matrix, pooling: str, skipped: int) -> Matrix:
    if pooling in ("cls", "lasttoken"):
        return np.asarray(states[0 if pooling == "cls" else -1])
    return np.asarray(states[skipped:].max(axis=0) if pooling == "max" else states[skipped:].mean(axis=0))


def unit(vector: Matrix) -> Matrix:
    scaled: Matrix = vector / np.maximum(np.linalg.norm(vector, axis=-1, keepdims=True), 1e-9)
    return scaled
