"""A consistent copy of what omwatch keeps, taken while the daemon runs."""

from __future__ import annotations

import contextlib
import shlex
import shutil
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

import apsw

from omwatch import __version__
from omwatch.errors import OmwatchError, Refused
from omwatch.install import staging
from omwatch.model.audience import Audience
from omwatch.notes import edit_times, journal, rewording, snapshot
from omwatch.paths import Paths, write_atomically
from omwatch.privacy import levels, tombstones
from omwatch.repositories import registry
from omwatch.restoring import comparing, manifest
from omwatch.restoring.backup import OwnCopy, refuse_agent
from omwatch.restoring.manifest import DRAFT, NOTES, Manifest
from omwatch.store import database
from omwatch.system import clock, last_config, text
from omwatch.system.policy import Policy

_NOUNS = {"memories": ("memory", "memories"), "messages": ("message", "messages"), "notes": ("note", "notes")}


def back_up(paths: Paths, folder: Path, store: Path | None, audience: Audience) -> list[Path]:
    """Returns what was written. An earlier backup there is replaced only by a sound one that has all it had."""
    refuse_agent(audience, "make a backup: it holds everything that is private")
    settings = last_config.load(paths)
    store = store or paths.store(settings.store)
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
        for file, content in _decisions(paths, draft / paths.archive.name).items():
            if not (keeps_earlier and (folder / file.name).exists()):
                write_atomically(draft / file.name, content)
        reworded, edited = set(), {}
        if store.is_dir():
            with journal.locked(store):
                edited = {
                    id: time for id, (_, time) in edit_times.observe(snapshot.read(store)).items() if time
                }
                shutil.copytree(store, draft / NOTES, symlinks=True)
                reworded = rewording.former(store)
        if (folder / manifest.NAME).exists():
            _refuse_loss(paths, folder, draft, reworded, Policy.load(paths, settings))
        made, files = clock.iso(datetime.now(UTC)), _checksums(paths, draft, folder)
        names = [*sorted(path.name for path in draft.iterdir()), manifest.NAME]
        manifest.write(draft, Manifest(__version__, made, files, tuple(sorted(reworded)), edited))
        _move_into_place(scratch)
    return [folder / name for name in names]


def _refuse_loss(paths: Paths, folder: Path, draft: Path, reworded: Collection[str], policy: Policy) -> None:
    earlier = OwnCopy(folder / paths.archive.name, paths)  # unlike a restore, this reads a damaged backup too
    missing: Counter[str] = Counter()
    if (draft / paths.archive.name).exists() and (folder / paths.archive.name).exists():
        with contextlib.suppress(apsw.Error):
            database.stored_version(folder / paths.archive.name)  # raises if a newer omwatch wrote it
        stones = tombstones.read(draft / paths.tombstones.name)
        with earlier.archive() as old, OwnCopy(draft / paths.archive.name, paths).archive() as new:
            missing = comparing.missing_from(new, old, stones, policy, paths.state)
    if (draft / NOTES).exists():
        ours = snapshot.read(draft / NOTES).every
        # A line that the user deleted is in the history of the notes, which the new backup has.
        missing["notes"] = sum(
            id not in ours and not note.forgotten and note.digest not in reworded
            for id, note in snapshot.read(folder / NOTES).every.items()
        )
    if missing := +missing:
        listed = ", ".join(text.count(number, *_NOUNS[kind]) for kind, number in missing.items())
        raise Refused(
            "backup_would_lose",
            f"The backup in {folder} holds what this machine lacks: {listed}. It has not been changed.",
            f"Run `omwatch restore {shlex.quote(str(folder))}` and then back up again, or name another folder.",
        )


def _decisions(paths: Paths, archive: Path) -> dict[Path, bytes]:
    """The files that are backed up beside the archive, with any lines that they have lost."""
    if archive.exists() and database.stored_version(archive) == database.VERSION:
        with contextlib.closing(database.open_for_reading(archive)) as db:
            stones = tombstones.in_force(db, paths.tombstones)
    else:
        stones = tombstones.read_if_present(paths.tombstones)
    return {
        paths.tombstones: tombstones.encode(stones),
        paths.levels: levels.encode(levels.read(paths.levels)),
        paths.state / registry.FILE: registry.content(paths.state / registry.FILE),
    }


def _parts(paths: Paths) -> list[str]:
    return [paths.archive.name, paths.tombstones.name, paths.levels.name, registry.FILE, NOTES]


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
