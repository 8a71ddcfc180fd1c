"""The privacy levels that the user has given to memories.

They are a file beside the archive, so that a rebuilt archive keeps them. An id is a hash of the memory's words,
so a level holds wherever those words are recorded.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.model.audience import Level
from omwatch.model.entry import MEMORY_ID
from omwatch.paths import write_atomically
from omwatch.system import text


def read(path: Path) -> Mapping[str, Level]:
    try:
        return parse(path.read_bytes(), path)
    except FileNotFoundError:
        return {}


def parse(data: bytes, path: Path) -> Mapping[str, Level]:
    try:
        given = json.loads(text.decode(data)).items()
        levels = {id.strip().lower(): Level(level.strip().lower()) for id, level in given}
        if not all(map(MEMORY_ID.fullmatch, levels)):
            raise ValueError
        return levels
    except (ValueError, AttributeError, RecursionError):
        cause = f"{path} cannot be read, so nothing is given out that it might protect."
        raise OmwatchError(
            "bad_levels", cause, 'Repair it: it is one JSON object, such as {"2cddcb613804": "secret"}.'
        ) from None


def put(path: Path, memory_id: str, level: Level) -> None:
    write(path, {**read(path), memory_id: level})


def write(path: Path, levels: Mapping[str, Level]) -> None:
    kept = {id: level for id, level in levels.items() if level is not Level.PROJECT}
    write_atomically(path, json.dumps(kept, indent=1).encode() + b"\n")
