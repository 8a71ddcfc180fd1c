"""The safety copy: a verified second archive beside the first, with the notes in it.

It holds every session, since an agent may delete a session's file at any time. It has no index, which makes it
smaller and lets a forget erase in it quickly. All of this runs under the lock, on the cleanup thread.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import time
from pathlib import Path

import apsw
from msgspec.structs import replace

from omwatch.errors import OmwatchError
from omwatch.notes import journal, snapshot
from omwatch.notes.git import Git, GitError
from omwatch.paths import Paths
from omwatch.privacy import conversations, expiry, tombstones
from omwatch.restoring import manifest, sifting
from omwatch.store import copying, database, integrity, residue, schema, witness
from omwatch.store.database import Database, all_rows, value
from omwatch.store.witness import SafetyRecord, Witness
from omwatch.system import text
from omwatch.system.policy import Policy

REFRESH_SECONDS = 24 * 3600
_LOST_NOTES_SECONDS = 7 * REFRESH_SECONDS  # how long it keeps notes that the store has lost
_SPARE_BYTES = 64 << 20  # left free for the archive itself


def record(paths: Paths) -> SafetyRecord | None:
    """None if there is no copy, or it is not as it was written."""
    found = witness.read(paths.state, SafetyRecord)
    return found if found.made and found.stamp == witness.stamp_of(paths.safety_copy) else None


def is_due(paths: Paths, db: Database, store: Path) -> bool:
    if (last := record(paths)) is None:
        return bool(
            value(db, "SELECT 1 FROM sessions UNION ALL SELECT 1 FROM occurrences")
            or snapshot.read(store).every
        )
    if abs(time.time() - last.made) < REFRESH_SECONDS:
        return False
    return (
        witness.read(paths.state, Witness).generation != last.generation
        or _digest(_notes_in(store)) != last.notes_digest
    )


def refresh(paths: Paths, store: Path) -> None:
    """Replace the copy. The caller has checked that the archive is sound and lacks nothing."""
    needed = paths.archive.stat().st_size
    short = OmwatchError(
        "safety_copy_short",
        f"The safety copy of the archive cannot be refreshed: that needs {text.size(needed)} of free disk space.",
        "Free some; omwatch then does it by itself.",
    )
    if shutil.disk_usage(paths.state).free < needed + _SPARE_BYTES:
        raise short
    last, notes = witness.read(paths.state, SafetyRecord), _notes_in(store)
    note_ids, notes_made, digest = sorted(snapshot.read(store).every), time.time(), _digest(notes)
    if abs(notes_made - last.notes_made) < _LOST_NOTES_SECONDS and lost_notes(paths, store):
        notes, note_ids, notes_made, digest = notes_of(paths.safety_copy), last.note_ids, last.notes_made, ""
    with copying.new_file(paths.safety_copy) as db:
        copying.copy(paths.archive, db)
        db.execute("CREATE TABLE note_files (name BLOB PRIMARY KEY, content BLOB NOT NULL)")
        db.executemany(
            "INSERT INTO note_files VALUES (?, ?)", [(os.fsencode(name), notes[name]) for name in notes]
        )
        if not integrity.is_sound(Path(db.filename)):
            raise OmwatchError(
                "safety_copy", "The safety copy did not read back as written.", "Check the disk."
            )
        made = SafetyRecord(
            made=time.time(),
            generation=witness.generation(db),
            erasures=residue.other_erasures(db),
            last_message=value(db, "SELECT max(message) FROM messages") or 0,
            last_occurrence=value(db, "SELECT max(occurrence_id) FROM occurrences") or 0,
            notes_made=notes_made,
            notes_digest=digest,
            note_ids=note_ids,
        )
    witness.write(paths.state, replace(made, stamp=witness.stamp_of(paths.safety_copy)))


def lacks_an_erasure(paths: Paths, db: Database) -> bool:
    """Whether only a new copy would be free of all that the archive has erased."""
    last = record(paths)
    return paths.safety_copy.exists() and (last is None or last.erasures != residue.other_erasures(db))


def erase_in(path: Path, paths: Paths, live: Database, policy: Policy | None) -> None:
    """Apply the archive's new tombstones to a copy. With `policy`, apply every rule again."""
    last = record(paths)
    with contextlib.closing(database.connect(path)) as db:
        db.execute("PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY")
        schema.migrate(db)
        wanted = tombstones.stored(live)
        new = wanted - tombstones.stored(db)
        if not (new or policy):
            return
        sifting.erase_forgotten(db, live, wanted if policy else new, paths.state)
        with database.transaction(db):
            tombstones.store(db, new)
            if policy:
                conversations.discard_unwanted(db, policy)
                expiry.erase_all(db, expiry.cutoff(live, policy))
        all_rows(db, "PRAGMA incremental_vacuum")
    if last and path == paths.safety_copy:
        witness.write(paths.state, replace(last, stamp=witness.stamp_of(path)))


def lost_notes(paths: Paths, store: Path) -> int:
    """How many of the copy's notes the store lacks, and not by an undo. The user may have deleted them."""
    if lost := set(witness.read(paths.state, SafetyRecord).note_ids) - snapshot.read(store).every.keys():
        with contextlib.suppress(GitError, OSError):
            undone = " ".join(commit.subject for commit in Git(store).our_commits("undo: ", 100))
            lost = {id for id in lost if id not in undone}
    return len(lost)


def notes_of(path: Path) -> dict[str, bytes]:
    with contextlib.suppress(apsw.Error), contextlib.closing(database.open_for_reading(path)) as db:
        return {os.fsdecode(name): content for name, content in all_rows(db, "SELECT * FROM note_files")}
    return {}


def _notes_in(store: Path) -> dict[str, bytes]:
    if not store.is_dir():
        return {}
    store = store.resolve()
    with journal.locked(store):
        names = manifest.files_in(store.parent, store.name)
        return {name.removeprefix(f"{store.name}/"): (store.parent / name).read_bytes() for name in names}


def _digest(notes: dict[str, bytes]) -> str:
    return hashlib.sha256(ascii(sorted(notes.items())).encode()).hexdigest()
