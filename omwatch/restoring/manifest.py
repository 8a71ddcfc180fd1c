"""The file that marks a folder as a backup, and says what should be in it."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path

from omwatch import __version__
from omwatch.errors import Refused
from omwatch.paths import write_atomically

NAME = "omwatch-backup.json"
NOTES = "notes"
DRAFT = "new"
"""The hidden folder in a backup that holds the parts which have not been moved into place yet."""

_SHOWN = 3


@dataclass(frozen=True)
class Manifest:
    version: str
    made: str
    files: Mapping[str, str] | None = None
    """The SHA-256 of each, by its path in the folder. Version 0.1.0 wrote none."""
    reworded: tuple[str, ...] = ()
    """See `notes.rewording`."""
    edited: Mapping[str, float] = field(default_factory=dict)
    """When each note was last edited by hand, by its id."""


def write(folder: Path, manifest: Manifest) -> None:
    write_atomically(folder / NAME, json.dumps(asdict(manifest), indent=1).encode() + b"\n")


def read(folder: Path) -> Manifest:
    if not (folder / NAME).is_file():
        raise _no_backup(folder)
    try:
        fields = json.loads((folder / NAME).read_bytes())
        if _numbers(version := fields["version"]) > _numbers(__version__):
            raise newer(folder, f"version {version[:40]}; this is {__version__}")
        files, reworded = fields.get("files"), tuple(map(str, fields.get("reworded", ())))
        if files is not None and not all(map(_is_restorable_name, files.keys())):
            raise ValueError
        edited = {id: float(time) for id, time in fields.get("edited", {}).items()}
        return Manifest(version, str(fields["made"]), files, reworded, edited)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise damaged(folder, f"{NAME} cannot be read") from None


def files_in(folder: Path, part: str) -> Iterator[str]:
    """The files of one part that a restore reads. Hidden files, such as git's, and links that lead out are skipped."""
    if (folder / part).is_file():
        yield part
    for above, folders, names in os.walk(folder / part, onerror=_raise if (folder / part).is_dir() else None):
        folders[:] = sorted(filter(_is_restorable_name, folders))
        for path in (Path(above, name) for name in sorted(filter(_is_restorable_name, names))):
            if path.is_file() and path.resolve().is_relative_to((folder / part).resolve()):
                yield path.relative_to(folder).as_posix()


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged(folder: Path, reason: str) -> Refused:
    fix = (
        "If it is still being copied or synced, wait. Otherwise run `omwatch backup` again where it was made."
    )
    return Refused(
        "backup_damaged", f"The backup in {folder} is damaged: {reason}. Nothing was changed.", fix
    )


def newer(folder: Path, detail: str) -> Refused:
    cause = f"The backup in {folder} is from a newer omwatch ({detail}). Nothing was changed."
    return Refused("backup_newer", cause, "Upgrade omwatch on this machine.")


def _no_backup(folder: Path) -> Refused:
    reason = f"it has no {NAME}" if folder.is_dir() else "there is no such folder"
    inside = [str(path.parent) for path in sorted(folder.glob(f"*/{NAME}"))[:_SHOWN]]
    fix = (
        f"Name one of those in it: {', '.join(inside)}."
        if inside
        else "Name a folder that `omwatch backup` wrote."
    )
    return Refused("not_a_backup", f"{folder} is not an omwatch backup: {reason}.", fix)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def _is_restorable_name(name: str) -> bool:
    return "\0" not in name and all(part and not part.startswith(".") for part in name.split("/"))


def _raise(error: OSError) -> None:
    raise error
