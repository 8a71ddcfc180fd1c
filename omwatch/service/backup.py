"""A consistent copy of what omwatch keeps, taken while the daemon runs."""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

from omwatch import __version__, clock
from omwatch.archive import database
from omwatch.errors import OmwatchError, Refused
from omwatch.paths import Paths, write_atomically

_MARKER = "omwatch-backup.json"


def back_up(paths: Paths, folder: Path) -> list[Path]:
    """Returns what was written. An earlier backup there is replaced, but only by a copy that is sound."""
    if not paths.archive.exists():
        raise OmwatchError(
            "not_found", f"There is no archive at {paths.archive} yet.", "Run `omwatch sync` first."
        )
    archive, tombstones = folder / paths.archive.name, folder / paths.tombstones.name
    if folder.resolve() == paths.state or (folder.exists() and not folder.is_dir()):
        raise Refused("bad_folder", f"{folder} cannot hold a backup.", "Name another folder.")
    if (archive.exists() or tombstones.exists()) and not (folder / _MARKER).exists():
        raise Refused(
            "bad_folder", f"{folder} holds files that are not an omwatch backup.", "Name an empty folder."
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    marker = {"version": __version__, "made": clock.iso(datetime.now(UTC))}
    draft = folder / f".{archive.name}.{os.getpid()}.tmp"
    try:
        _copy_database(paths.archive, draft)
        write_atomically(folder / _MARKER, json.dumps(marker).encode() + b"\n")
        # After the archive: a forget in between then leaves a tombstone that erases it on restoring.
        write_atomically(tombstones, paths.tombstones.read_bytes() if paths.tombstones.exists() else b"")
        draft.replace(archive)
    finally:
        draft.unlink(missing_ok=True)
    return [archive, tombstones, folder / _MARKER]


def _copy_database(source: Path, target: Path) -> None:
    target.touch(0o600)
    with contextlib.closing(sqlite3.connect(target)) as copy:
        try:
            with contextlib.closing(database.open_for_reading(source)) as db:
                db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, which opens on read-only media too
            database.check_sound(copy, source)
        except sqlite3.Error as error:
            out_of_space = error.sqlite_errorcode == sqlite3.SQLITE_FULL
            raise database.explain(error, target.parent if out_of_space else source) from None
