"""A consistent copy of what omwatch keeps, taken while the daemon runs."""

from __future__ import annotations

import contextlib
import shutil
from datetime import UTC, datetime
from pathlib import Path

import apsw

from omwatch import __version__
from omwatch.errors import OmwatchError, Refused
from omwatch.install import staging
from omwatch.model.audience import Audience
from omwatch.notes import journal, rewording
from omwatch.paths import Paths, write_atomically
from omwatch.repositories import registry
from omwatch.restoring import manifest
from omwatch.restoring.backup import Backup
from omwatch.restoring.manifest import DRAFT, NOTES, Manifest
from omwatch.store import database
from omwatch.system import clock, config


def back_up(paths: Paths, folder: Path, store: Path | None) -> list[Path]:
    """Returns what was written. An earlier backup there is replaced, but only by a copy that is sound."""
    store = store or paths.store(config.load(paths.config).store)
    if not paths.archive.exists() and not store.is_dir():
        raise OmwatchError(
            "not_found", "There is no archive and there are no notes yet.", "Run `omwatch sync` first."
        )
    _refuse_unfit(paths, folder, store)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with staging.folder_in(folder, _move_into_place) as scratch:
        draft = scratch / DRAFT
        draft.mkdir()
        if paths.archive.exists():
            _copy_database(paths.archive, draft / paths.archive.name)
        # An earlier archive that stays needs its own tombstones and levels.
        keeps_earlier = not (draft / paths.archive.name).exists() and (folder / paths.archive.name).exists()
        # After the archive: a forget in between then leaves a tombstone that erases it on restoring.
        for file, empty in _beside_the_archive(paths).items():
            if not (keeps_earlier and (folder / file.name).exists()):
                write_atomically(draft / file.name, file.read_bytes() if file.exists() else empty)
        reworded: set[str] = set()
        if store.is_dir():
            with journal.locked(store):
                shutil.copytree(store, draft / NOTES, symlinks=True)
                reworded = rewording.former(store)
        made, files = clock.iso(datetime.now(UTC)), _checksums(paths, draft, folder)
        names = [*sorted(path.name for path in draft.iterdir()), manifest.NAME]
        manifest.write(draft, Manifest(__version__, made, files, tuple(sorted(reworded))))
        _move_into_place(scratch)
    return [folder / name for name in names]


def refuse_unless_restorable(paths: Paths, folder: Path, audience: Audience) -> None:
    """Call before taking the lock. That makes or upgrades the archive, which a refused restore must not do."""
    Backup(folder, paths, audience)


def _beside_the_archive(paths: Paths) -> dict[Path, bytes]:
    """The files that are backed up beside the archive, each with the content to use if it is missing."""
    return {paths.tombstones: b"", paths.levels: b"{}\n", paths.state / registry.FILE: b""}


def _parts(paths: Paths) -> list[str]:
    return [paths.archive.name, *(path.name for path in _beside_the_archive(paths)), NOTES]


def _checksums(paths: Paths, draft: Path, folder: Path) -> dict[str, str]:
    """A part that this machine has lost stays as the earlier backup had it."""
    homes = {part: draft if (draft / part).exists() else folder for part in _parts(paths)}
    return {
        name: manifest.checksum(home / name)
        for part, home in homes.items()
        for name in manifest.files_in(home, part)
    }


def _move_into_place(scratch: Path) -> None:
    """A draft is whole once it has its manifest. If a run ends while that is being moved, the next goes on."""
    folder, draft, earlier_notes = scratch.parent, scratch / DRAFT, scratch / "old"
    if (whole := draft / manifest.NAME).exists():
        write_atomically(folder / manifest.NAME, whole.read_bytes())
        if (draft / NOTES).exists() and (folder / NOTES).exists():
            (folder / NOTES).rename(earlier_notes)
        for path in sorted(set(draft.iterdir()) - {whole}):
            path.replace(folder / path.name)
        whole.unlink()
    elif earlier_notes.exists() and not (folder / NOTES).exists():  # as a killed run of version 0.1.0 left it
        earlier_notes.rename(folder / NOTES)


def _refuse_unfit(paths: Paths, folder: Path, store: Path) -> None:
    real, notes = folder.resolve(), store.resolve()
    if (
        real == paths.state
        or real.is_relative_to(notes)
        or notes.is_relative_to(real / NOTES)
        or folder.is_file()
    ):
        raise Refused("bad_folder", f"{folder} cannot hold a backup: it is in use.", "Name another folder.")
    if any((folder / name).exists() for name in _parts(paths)) and not (folder / manifest.NAME).exists():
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
