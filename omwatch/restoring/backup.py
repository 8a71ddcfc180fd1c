"""Reading a backup's folder, which is never written. All that is used of it has been checked first.

Each file is checked as it is read, and read once, since a program that syncs the folder may replace it at any time.
"""

from __future__ import annotations

import contextlib
import hashlib
import io
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

import apsw

from omwatch.errors import OmwatchError, Refused
from omwatch.model.audience import Audience
from omwatch.paths import Paths
from omwatch.privacy import levels, tombstones
from omwatch.repositories import registry
from omwatch.restoring import manifest, safety_copy
from omwatch.restoring.manifest import DRAFT, NOTES
from omwatch.store import background, copying, database, integrity, schema, upgrades
from omwatch.store.database import Database, all_rows

_SQLITE = b"SQLite format 3\0"
_VERSION_BYTES = slice(60, 64)
_PIECE_BYTES = 1 << 20


def refuse_agent(audience: Audience, what: str) -> None:
    if not audience.is_owner:
        raise Refused(
            "needs_user", f"Only the user can {what}.", "Run the command in a terminal of your own."
        )


class Backup:
    may_be_damaged = False

    def __init__(self, folder: Path, paths: Paths, audience: Audience) -> None:
        """Raises `Refused` for all that shows without reading the archive through."""
        refuse_agent(audience, "restore a backup: it can change core notes and what the agent may see")
        self.folder, self._paths = folder, paths
        self.manifest = manifest.read(folder)
        self._names = list(self.manifest.files or self._found())
        self._has_archive = paths.archive.name in self._names
        if self._has_archive:
            self._check_format()
        elif not any(name.startswith(f"{NOTES}/") for name in self._names):
            raise manifest.damaged(folder, f"{paths.archive.name} is missing")
        stones, given = (self._read(path.name) for path in (paths.tombstones, paths.levels))
        try:
            self.tombstones = tombstones.parse(stones, Path(paths.tombstones.name))
            self.levels = levels.parse(given, Path(paths.levels.name))
        except OmwatchError as error:
            raise manifest.damaged(folder, error.cause.partition(",")[0]) from None
        self.projects = self._read(registry.FILE).split(b"\n") if registry.FILE in self._names else []
        self.notes: Mapping[str, bytes] = {
            name.removeprefix(f"{NOTES}/"): self._read(name)
            for name in self._names
            if name.startswith(f"{NOTES}/")
        }

    @contextlib.contextmanager
    def archive(self) -> Iterator[Database]:
        """A copy of it at the current version, for the caller to change.

        The copy's file loses its name before a byte is in it, so nothing is left however the process ends.
        """
        self._paths.prepare_state()
        descriptor, name = tempfile.mkstemp(".sqlite", "restoring-", self._paths.state)
        path = Path(name)
        with contextlib.ExitStack() as stack:
            with open(descriptor, "wb") as file:
                try:
                    db = stack.enter_context(contextlib.closing(database.connect(path)))
                finally:
                    path.unlink()
                if self._has_archive:
                    self._copy(self._paths.archive.name, file)
            try:
                all_rows(
                    db, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY"
                )
                self._prepare(db)
            except apsw.FullError:
                raise database.disk_full(self._paths.state) from None
            except apsw.Error as error:
                raise manifest.damaged(
                    self.folder, f"{self._paths.archive.name} is corrupt ({error})"
                ) from None
            yield db

    def _prepare(self, db: Database) -> None:
        if self._has_archive and not self.manifest.files:
            faults = integrity.structural_faults(db) or [
                f"{evidence_id} is altered" for evidence_id in integrity.altered_evidence(db)
            ]
            if faults:
                reason = f"{self._paths.archive.name} is corrupt ({' '.join(faults[0].split())[:200]})"
                raise manifest.damaged(self.folder, reason)
        schema.migrate(db)
        while background.run_step(db, [upgrades.POSITIONS]):
            pass

    def _found(self) -> Iterator[str]:
        for part in (self._paths.archive.name, NOTES):
            yield from manifest.files_in(self.folder, part)

    def _check_format(self) -> None:
        name = self._paths.archive.name
        place, live = self._places(name)[0], self._paths.archive
        if live.exists() and place.samefile(live):  # closing it would also release the writer's locks
            raise Refused(
                "not_a_backup", f"{place} is the archive that is in use.", "Name a backup's folder."
            )
        with place.open("rb") as file:
            header = file.read(_VERSION_BYTES.stop)
        if not header.startswith(_SQLITE):
            raise manifest.damaged(self.folder, f"{name} is not an SQLite database")
        if (version := int.from_bytes(header[_VERSION_BYTES])) > database.VERSION:
            raise manifest.newer(self.folder, f"format {version}; this one reads up to {database.VERSION}")

    def _read(self, name: str) -> bytes:
        self._copy(name, data := io.BytesIO())
        return data.getvalue()

    def _copy(self, name: str, target: BinaryIO) -> None:
        for place in self._places(name):
            digest = hashlib.sha256()
            target.seek(0)
            target.truncate()
            with place.open("rb") as file:
                while piece := file.read(_PIECE_BYTES):
                    digest.update(piece)
                    target.write(piece)
            if not self.manifest.files or self.manifest.files.get(name) == digest.hexdigest():
                return
        raise manifest.damaged(self.folder, f"{name} does not match its checksum")

    def _places(self, name: str) -> list[Path]:
        """A backup that was killed after it wrote its manifest still has some parts in its hidden folder."""
        drafts = self.folder.glob(f".omwatch-*/{DRAFT}") if self.manifest.files else ()
        if places := [path / name for path in (self.folder, *drafts) if (path / name).is_file()]:
            return places
        raise manifest.damaged(self.folder, f"{name} is missing")


class OwnCopy(Backup):
    """An archive's file that may be damaged, such as the safety copy, read as a backup with no rules of its own."""

    may_be_damaged = True

    def __init__(self, file: Path, paths: Paths) -> None:
        self.folder, self._file, self._paths, self._has_archive = paths.state, file, paths, False
        self.manifest = manifest.Manifest("", "")
        self.tombstones, self.projects = [], []
        self.levels, self.notes = levels.read(paths.levels), safety_copy.notes_of(file)

    def _prepare(self, db: Database) -> None:
        if integrity.is_sound(self._file):
            copying.copy(self._file, db)
        else:
            copying.salvage(self._file, db)
