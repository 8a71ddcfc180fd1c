"""What a search asks the sentence model, and what that answers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple


class Key(NamedTuple):
    """Names a memory by its project and id, or a text that has no stored vector by None and its id."""

    project_id: str | None
    id: str


class Nearest(NamedTuple):
    """A question for the model: the `limit` nearest memories and passages, and how near these others are."""

    query: str
    limit: int
    projects: Sequence[str]
    memories: Sequence[Key]
    passage_projects: Sequence[int]
    passages: Sequence[int]
    unstored: Mapping[str, str]
    """Texts that have no stored vector, by id, the most wanted first."""


class Closeness(NamedTuple):
    cosine: float
    contrast: float
    """The cosine once what all of the project's texts have in common is taken away."""


class Neighbourhood(NamedTuple):
    memories: dict[Key, Closeness]
    """The memories' closeness, and that of the texts without a stored vector."""
    passages: dict[int, Closeness]


Similarity = Callable[[Nearest], Neighbourhood | None]
"""None if the model is unavailable."""
