"""Running an ONNX graph on tokens, whichever inputs and outputs its exporter gave it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from omwatch.errors import Refused
from omwatch.search.semantic.recipe import Recipe
from omwatch.search.semantic.source import EXPORT

Matrix = NDArray[np.float32]

NOT_FOR_SENTENCES = "Use a model made for sentence similarity, exported for feature extraction."

_ROLES = {
    "input_ids": "ids",
    "attention_mask": "mask",
    "input_mask": "mask",
    "token_type_ids": "types",
    "segment_ids": "types",
    "position_ids": "positions",
}
_TYPES = {"tensor(int64)": "i8", "tensor(int32)": "i4", "tensor(float)": "f4", "tensor(bool)": "?"}
_POOLED = ("sentence_embedding", "sentence_embeddings", "text_embeds")
_STATES = ("last_hidden_state", "token_embeddings")


class Graph:
    def __init__(self, weights: Path, recipe: Recipe) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self._first_position = recipe.first_position
        self._inputs = {graph_input.name: graph_input.type for graph_input in self._session.get_inputs()}
        if odd := [name for name, type in self._inputs.items() if name not in _ROLES or type not in _TYPES]:
            cause = f"The model needs inputs that omwatch cannot give: {', '.join(odd[:3])}."
            raise Refused("bad_model", cause, NOT_FOR_SENTENCES)
        if any(
            isinstance(size, int) and size > 1
            for graph_input in self._session.get_inputs()
            for size in graph_input.shape
        ):
            raise Refused("bad_model", "The model was exported for input of one fixed size.", EXPORT)
        self._output = self._choose_output(recipe.prefer_pooled)

    def run(self, tokens: Sequence[int]) -> Matrix:
        """A row for each token, or one vector if the graph pools.

        One text at a time: an int8 model scales by the batch, so a vector would depend on its company.
        """
        ids = np.array([tokens])
        positions = np.arange(len(tokens))[None] + self._first_position
        values = {"ids": ids, "mask": np.ones_like(ids), "types": np.zeros_like(ids), "positions": positions}
        inputs = {name: values[_ROLES[name]].astype(_TYPES[type]) for name, type in self._inputs.items()}
        return np.asarray(self._session.run([self._output], inputs)[0][0], dtype=np.float32)

    def _choose_output(self, prefer_pooled: bool) -> str:
        names: list[str] = [output.name for output in self._session.get_outputs()]
        known = _POOLED + _STATES if prefer_pooled else _STATES + _POOLED
        # Exporters put the main output first. What follows it, such as BERT's pooler, is seldom trained for this.
        chosen = next((name for name in known if name in names), names[0])
        if "logits" in chosen:
            cause = "The model gives scores and not vectors, as a classifier, a reranker or a language model does."
            raise Refused("bad_model", cause, NOT_FOR_SENTENCES)
        return chosen
