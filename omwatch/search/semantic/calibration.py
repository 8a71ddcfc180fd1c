"""Bringing a model's cosines to the scale that ranking expects, on which unrelated texts score about zero.

Many models give all texts, or all texts in one language, a large shared part. Those directions are measured on
fixed samples, and the encoder removes them from every vector.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np

from omwatch.errors import Refused
from omwatch.search.semantic.encoder import Encoder, unit
from omwatch.search.semantic.graph import NOT_FOR_SENTENCES, Matrix

_DIMENSIONS_PER_DIRECTION = 8  # a small model would have too little left
_SHUFFLES = 20
_FEWEST_MATCHED = 0.75


def samples() -> dict[str, list[tuple[str, str]]]:
    """Questions with their answers, by language."""
    found: dict[str, list[tuple[str, str]]] = {}
    for line in Path(__file__).with_name("samples.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            language, question, answer = line.split(" | ")
            found.setdefault(language, []).append((question, answer))
    return found


def common_directions(encoder: Encoder) -> Matrix:
    """Orthonormal rows. Refuses a model that can match questions to answers in none of the languages."""
    languages = [
        np.array([(encoder.encode_query(question), encoder.encode(answer)) for question, answer in pairs])
        for pairs in samples().values()
    ]
    if not all(np.isfinite(language).all() for language in languages):
        fix = "Use another of its ONNX files, or download this one again."
        raise Refused("bad_model", "The model's vectors are not numbers.", fix)
    if max(map(_matched, languages)) < _FEWEST_MATCHED:
        cause = "The model's vectors do not tell related texts from unrelated ones."
        raise Refused("bad_model", cause, f"Check its pooling and its tokenizer.json. {NOT_FOR_SENTENCES}")
    _, strengths, directions = np.linalg.svd(_means(languages), full_matrices=False)
    count = min(
        int((strengths > _by_chance(languages)).sum()), directions.shape[1] // _DIMENSIONS_PER_DIRECTION
    )
    common: Matrix = directions[:count]
    return common


def _means(groups: list[Matrix]) -> Matrix:
    """Two rows for each group: the mean of its questions and the mean of its answers."""
    return np.vstack([group.mean(axis=0) for group in groups])


def _by_chance(languages: list[Matrix]) -> float:
    """How strong a direction gets when the groups mix all languages. Such a one is meaning, and has to stay."""
    within = np.concatenate([language - language.mean(axis=0) for language in languages])
    shuffle = np.random.RandomState(0).permutation
    trials = [_means(np.array_split(shuffle(within), len(languages))) for _ in range(_SHUFFLES)]
    return max(float(np.linalg.norm(trial, 2)) for trial in trials)


def _matched(pairs: Matrix) -> float:
    """The share of questions that are nearest to their own answer."""
    centred = unit(pairs - pairs.mean(axis=0))
    return float(np.mean((centred[:, 0] @ centred[:, 1].T).argmax(axis=1) == np.arange(len(pairs))))
