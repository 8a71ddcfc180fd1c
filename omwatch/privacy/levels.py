"""The privacy levels that the user has given to memories.

They are a file beside the archive, so that a rebuilt archive keeps them. An id is a hash of the memory's words,
so a level holds wherever those words are recorded.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.model.audience import Level, strictest
from omwatch.model.entry import MEMORY_ID
from omwatch.paths import read_if_present, spare_of, write_atomically
from omwatch.system import text


def read(path: Path) -> dict[str, Level]:
    """A private level that the file has lost or loosened still holds, from its spare. Only `write` loosens one."""
    spare = _read_spare(path)
    if not (data := read_if_present(path)).strip():
        return spare
    given = parse(data, path)
    return given | {
        id: strictest([level, given.get(id, level)]) for id, level in spare.items() if level.is_private
    }


def _read_spare(path: Path) -> dict[str, Level]:
    try:
        return parse(read_if_present(spare_of(path)), path)
    except OmwatchError:
        return {}


def problem(path: Path) -> OmwatchError | None:
    try:
        if read(path) == parse(read_if_present(path).strip() or b"{}", path):
            return None
    except OmwatchError as error:
        return error
    return OmwatchError(
        "bad_levels", f"{path} has lost some levels. They still apply.", "Run `omwatch repair`."
    )


def heal(path: Path, even_if_invalid: bool = False) -> None:
    """Write again whichever of the file and its spare is behind the other."""
    try:
        given = read(path)
    except OmwatchError:
        if even_if_invalid and _read_spare(path):
            write(path, _read_spare(path))
        return
    if problem(path) or _read_spare(path) != _without_default(given):
        write(path, given)


def _without_default(levels: Mapping[str, Level]) -> dict[str, Level]:
    return {id: level for id, level in levels.items() if level is not Level.PROJECT}


def parse(data: bytes, path: Path) -> dict[str, Level]:
    try:
        given = json.loads(text.decode(data)).items()
        levels = {id.strip().lower(): Level(level.strip().lower()) for id, level in given}
        if not all(map(MEMORY_ID.fullmatch, levels)):
            raise ValueError
        return levels
    except (ValueError, AttributeError, RecursionError):
        cause = f"{path} cannot be read, so nothing is given out that it might protect."
        raise OmwatchError(
            "bad_levels",
            cause,
            'Run `omwatch repair`, or make it one JSON object, such as {"2cddcb613804": "secret"}.',
        ) from None


def put(path: Path, memory_id: str, level: Level) -> None:
    write(path, {**read(path), memory_id: level})


def write(path: Path, levels: Mapping[str, Level]) -> None:
    for file in (path, spare_of(path)):
        write_atomically(file, encode(levels))


def encode(levels: Mapping[str, Level]) -> bytes:
    return json.dumps(_without_default(levels), indent=1).encode() + b"\n"
