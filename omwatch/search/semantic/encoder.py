"""Turning text into a vector with a sentence model."""

from __future__ import annotations

import time
from pathlib import Path

import numpy as np
import onnxruntime
import tokenizers
from numpy.typing import NDArray

from omwatch.search.semantic import files

Matrix = NDArray[np.float32]

_LOOSE_SECONDS = 0.3


class Encoder:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(
            folder / files.WEIGHTS, options, ["CPUExecutionProvider"]
        )
        self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / files.TOKENIZER)).compile()
        self._loose: dict[str, Matrix] = {}

    def loose(self, texts: dict[str, str]) -> dict[str, Matrix]:
        """Vectors for texts that have none stored: those seen before, and as many more as a query can wait for."""
        deadline = time.monotonic() + _LOOSE_SECONDS
        for text in texts.values():
            if text not in self._loose and time.monotonic() < deadline:
                self._loose[text] = self.encode(text)
        return {id: self._loose[text] for id, text in texts.items() if text in self._loose}

    def encode_query(self, text: str) -> Matrix:
        return self.encode(text)

    def encode(self, text: str) -> Matrix:
        """One text at a time: the int8 model scales by the batch, so a vector would depend on its company."""
        tokens = self._tokenizer.encode(text, padding=None, truncation=tokenizers.Truncation(max_length=128))
        ids = np.array([tokens.ids], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return unit(self._session.run(None, inputs)[0][0].mean(axis=0))


def unit(vector: Matrix) -> Matrix:
    scaled: Matrix = vector / np.maximum(np.linalg.norm(vector, axis=-1, keepdims=True), 1e-9)
    return scaled
