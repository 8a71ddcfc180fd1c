"""The layers that models such as LaBSE apply after pooling, which most exports leave out of the graph."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from omwatch.errors import Refused
from omwatch.search.semantic import recipe, source

_SAVED = "dense.{}.npy"
_ACTIVATIONS = ("Identity", "Tanh")
_NUMBERS = {"F32": "<f4", "F16": "<f2"}
_FIX = f"Use an export with a sentence_embedding output. {source.EXPORT}"


class Layer(NamedTuple):
    weights: NDArray[np.float32]
    """The last column is the bias."""
    activation: str

    def apply(self, vector: NDArray[np.float32]) -> NDArray[np.float32]:
        result: NDArray[np.float32] = self.weights[:, :-1] @ vector + self.weights[:, -1]
        return np.tanh(result) if self.activation == "Tanh" else result


def stage(model: Path, into: Path) -> None:
    for index, (kind, folder) in enumerate(recipe.steps(model)):
        if kind == "Dense":
            layer = _read(folder)
            np.save(into / _SAVED.format(f"{index:02}.{layer.activation}"), layer.weights)
        elif kind not in ("Transformer", "Pooling", "Normalize", "Dropout"):
            raise Refused("bad_model", f"The model has a {kind} step, which omwatch cannot do.", _FIX)


def load(folder: Path) -> list[Layer]:
    return [Layer(np.load(file), file.name.split(".")[2]) for file in sorted(folder.glob(_SAVED.format("*")))]


def _read(folder: Path) -> Layer:
    config = recipe.read_json(source.whole(folder / "config.json"))
    file = source.whole(folder / "model.safetensors", f"Download it with the model. If it has none: {_FIX}")
    data = file.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    try:
        tensors = {
            name: np.frombuffer(
                data[start:][slice(*tensor["data_offsets"])], _NUMBERS[tensor["dtype"]]
            ).reshape(tensor["shape"])
            for name, tensor in json.loads(data[8:start]).items()
            if name.startswith("linear.")
        }
        weight = tensors["linear.weight"]
        weights = np.column_stack([weight, tensors.get("linear.bias", np.zeros(len(weight)))])
    except (ValueError, LookupError):
        raise Refused("bad_model", f"{file} cannot be read.", f"Download it again. Or: {_FIX}") from None
    if (activation := config.get("activation_function", "Tanh").rpartition(".")[2]) not in _ACTIVATIONS:
        raise Refused("bad_model", f"The model has a {activation} step, which omwatch cannot do.", _FIX)
    return Layer(weights.astype(np.float32), activation)
