"""Copying a model out of its folder, trying it and calibrating it.

This runs as a process of its own, since a damaged model can crash the runtime. It prints a refusal as JSON.
"""

from __future__ import annotations

import contextlib
import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tokenizers

from omwatch import errors
from omwatch.errors import OmwatchError, Refused
from omwatch.search.semantic import calibration, dense, files, recipe, source
from omwatch.search.semantic.encoder import Encoder
from omwatch.search.semantic.graph import NOT_FOR_SENTENCES, Graph

_FEWEST_DIMENSIONS = 16


def stage(model: Path, into: Path) -> None:
    model = source.root(model)
    choices = recipe.choices_in(model)
    usage = recipe.of(model, choices)
    weights = source.weights(model, choices.get("weights"))
    tokenizer = source.tokenizer(model, weights)
    copies = source.external_data(weights) | {files.WEIGHTS: weights, files.TOKENIZER: tokenizer}
    for name, file in copies.items():
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, into / name)
    # Ranking was tuned on the default model as it is, and archives already hold its vectors.
    if choices.keys() <= {"weights"} and files.is_default(into):
        return
    with _refusing(f"{tokenizer} cannot be read", "Download it again."):
        last_token = tokenizers.Tokenizer.from_file(str(tokenizer)).compile().get_vocab_size() - 1
    if not _try_graph(weights, into, usage, last_token):
        dense.stage(model, into)
    usage.save(into)
    with _refusing("The model cannot run", "Check that all of its files come from the same model."):
        common = calibration.common_directions(Encoder(into))
    np.save(into / files.COMMON, common)


def _try_graph(original: Path, staged: Path, usage: recipe.Recipe, last_token: int) -> bool:
    """Whether the graph pools. It gets the extremes, since a text that failed later would stop all embedding."""
    fix = "If it or its data is cut short, download it again. Else use another of the model's ONNX files."
    with _refusing(f"{original} cannot be loaded", fix):
        graph = Graph(staged / files.WEIGHTS, usage)
    with _refusing(f"{original} cannot run", NOT_FOR_SENTENCES):
        output = graph.run([0] * 8)
    if output.shape[:-1] not in ((), (8,)) or not output.ndim or output.shape[-1] < _FEWEST_DIMENSIONS:
        raise Refused("bad_model", "The model gives scores and not vectors.", NOT_FOR_SENTENCES)
    with _refusing("The tokenizer has tokens that the model lacks", "Use the model's own tokenizer.json."):
        graph.run([last_token] * 8)
    with _refusing(
        f"The model cannot take {usage.max_tokens} tokens", f"Set a lower max_tokens in {recipe.CHOICES}."
    ):
        graph.run([last_token] * usage.max_tokens)
    return output.ndim == 1


@contextlib.contextmanager
def _refusing(cause: str, fix: str) -> Iterator[None]:
    """The runtime's and the tokenizer's errors have no narrower type in common."""
    try:
        yield
    except OmwatchError:
        raise
    except Exception as error:
        detail = " ".join(str(error).rpartition("failed:")[2].split())[-160:].rstrip(".")
        raise Refused("bad_model", f"{cause} ({detail}).", fix) from None


if __name__ == "__main__":
    try:
        stage(Path(sys.argv[1]), Path(sys.argv[2]))
    except Exception as error:
        told = errors.explain(error)
        print(json.dumps([isinstance(told, Refused), told.code, told.cause, told.fix]))
