"""A consistent copy of what omwatch keeps, taken while the daemon runs."""

from __future__ import annotations

import contextlib
import json
import shutil
from datetime import UTC, datetime
from pathlib import Path

import apsw

from omwatch import __version__, clock, config
from omwatch.archive import database
from omwatch.errors import OmwatchError, Refused
from omwatch.notes import journal
from omwatch.paths import Paths, write_atomically
from omwatch.service import drafts

_NOTES = "notes"
_MARKER = "omwatch-backup.json"


def back_up(paths: Paths, folder: Path, store: Path | None) -> list[Path]:
    """Returns what was written. An earlier backup there is replaced, but only by a copy that is sound."""
    store = store or paths.store(config.load(paths.config).store)
    if not paths.archive.exists() and not store.is_dir():
        raise OmwatchError(
            "not_found", "There is no archive and there are no notes yet.", "Run `omwatch sync` first."
        )
    _refuse_unfit(paths, folder, store)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with drafts.folder_in(folder, _put_back_notes) as scratch:
        draft = scratch / "new"
        draft.mkdir()
        if paths.archive.exists():
            _copy_database(paths.archive, draft / paths.archive.name)
        # After the archive: a forget in between then leaves a tombstone that erases it on restoring.
        for file, empty in ((paths.tombstones, b""), (paths.levels, b"{}\n")):
            write_atomically(draft / file.name, file.read_bytes() if file.exists() else empty)
        if store.is_dir():
            with journal.locked(store):
                shutil.copytree(store, draft / _NOTES, symlinks=True)
        marker = {"version": __version__, "made": clock.iso(datetime.now(UTC))}
        write_atomically(folder / _MARKER, json.dumps(marker).encode() + b"\n")
        if (draft / _NOTES).exists() and (folder / _NOTES).exists():
            (folder / _NOTES).rename(scratch / "old")
        return [*(each.replace(folder / each.name) for each in sorted(draft.iterdir())), folder / _MARKER]


def _put_back_notes(scratch: Path) -> None:
    """A run that ended just after it set the earlier notes aside has the backup's only copy of them."""
    if (scratch / "old").exists() and not (scratch.parent / _NOTES).exists():
        (scratch / "old").rename(scratch.parent / _NOTES)


def _refuse_unfit(paths: Paths, folder: Path, store: Path) -> None:
    real, notes = folder.resolve(), store.resolve()
    if (
        real == paths.state
        or real.is_relative_to(notes)
        or notes.is_relative_to(real / _NOTES)
        or folder.is_file()
    ):
        raise Refused("bad_folder", f"{folder} cannot hold a backup: it is in use.", "Name another folder.")
    names = (paths.archive.name, paths.tombstones.name, paths.levels.name, _NOTES)
    if any((folder / name).exists() for name in names) and not (folder / _MARKER).exists():
        raise Refused(
            "bad_folder", f"{folder} holds files that are not an omwatch backup.", "Name an empty folder."
        )


def _copy_database(source: Path, target: Path) -> None:
    target.touch(0o600)
    with contextlib.closing(database.connect(target)) as copy:
        try:
            with (
                contextlib.closing(database.open_for_reading(source)) as db,
                copy.backup("main", db, "main") as backup,
            ):
                backup.step()
            copy.execute("PRAGMA journal_mode = DELETE")  # one file, which opens on read-only media too
            database.check_sound(copy, source)
        except apsw.Error as error:
            out_of_space = isinstance(error, apsw.FullError)
            raise database.explain(error, target.parent if out_of_space else source) from None
