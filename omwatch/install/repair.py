"""Repair omwatch's files from what can still be read, the safety copy and the session files.

Each step either only adds, or is one rename. So a repair that is killed loses nothing, and the next one finishes it.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import NamedTuple

import apsw

from omwatch.daemon.engine import Engine
from omwatch.errors import OmwatchError, Refused
from omwatch.model.audience import OWNER
from omwatch.notes import snapshot
from omwatch.notes.note import Change
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import damage, note_changes, restoring
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.paths import Paths
from omwatch.privacy import levels, tombstones
from omwatch.repositories import registry
from omwatch.restoring import safety_copy
from omwatch.restoring.backup import OwnCopy
from omwatch.store import copying, database, integrity, schema, witness
from omwatch.store.database import Database
from omwatch.store.pool import ReaderPool
from omwatch.store.witness import Inventory, SafetyRecord, Witness
from omwatch.system import last_config, lock
from omwatch.system.text import count
from omwatch.system.threads import Threads


class Repaired(NamedTuple):
    recovered: dict[str, int]
    """What the archive and the notes have gained, by kind."""
    lost: Inventory
    """What each session had and no longer has."""
    errors: list[str]


def examine(paths: Paths) -> list[OmwatchError]:
    """Reads the whole archive, and changes nothing."""
    found: list[OmwatchError] = []
    try:
        settings = last_config.load(paths)
    except Refused as error:
        if not last_config.can_restore(paths):
            raise
        return [error]
    if paths.archive.exists() and not integrity.is_sound(paths.archive):
        found = [*filter(None, [last_config.problem(paths)]), database.corrupt(paths.archive)]
    else:
        with contextlib.closing(ReaderPool(partial(_open, paths))) as readers:
            found = damage.find(paths, readers, "sound")
    if lines := registry.read(paths.state).damaged_lines:
        cause = f"{paths.state / registry.FILE} has {count(lines, 'line')} that cannot be read."
        found.append(OmwatchError("projects_lost", cause))
    if notes := safety_copy.lost_notes(paths, paths.store(settings.store)):
        found.append(
            OmwatchError("notes_lost", f"The notes lack {count(notes, 'note')} that the safety copy has.")
        )
    elif (current := snapshot.read(paths.store(settings.store))).reapplied.keys() & current.every:
        found.append(
            OmwatchError("notes_lost", "The notes have lost a line that made one private or forgot it.")
        )
    return found


def repair(paths: Paths, on_wait: Callable[[lock.Holder], None]) -> Repaired:
    """The caller has stopped the daemon."""
    with lock.hold(paths, "command", on_wait):
        if paths.archive.exists() and not integrity.is_sound(paths.archive):
            _set_aside(paths)
        _repair_decisions(paths)
        expected = witness.read(paths.state, Witness).unprotected
        with Engine(paths, last_config.load(paths), Threads(), in_command=True) as engine:
            return _refill(Runtime(paths, engine.config, engine.readers, engine), expected)


def _open(paths: Paths) -> Database:
    if paths.archive.exists() and database.stored_version(paths.archive) == database.VERSION:
        return database.open_for_reading(paths.archive)
    schema.migrate(empty := database.EmptyArchive(paths.archive))
    return empty


def _set_aside(paths: Paths) -> None:
    # If that exists, an earlier repair was killed, and this archive holds only what that one added.
    if not paths.salvaged.exists():
        with copying.new_file(paths.salvaged) as db:
            copying.salvage(paths.archive, db)
    Path(f"{paths.archive}-shm").unlink(missing_ok=True)
    for suffix in ("-wal", ""):
        with contextlib.suppress(FileNotFoundError):
            Path(f"{paths.archive}{suffix}").replace(f"{paths.damaged_archive}{suffix}")


def _repair_decisions(paths: Paths) -> None:
    try:
        last_config.load(paths)
        is_config_damaged = last_config.problem(paths) is not None
    except Refused:
        is_config_damaged = True
    if is_config_damaged:
        last_config.restore(paths)
    levels.heal(paths.levels, even_if_invalid=True)
    registry.read(paths.state).heal(drop_damaged=True)
    # The safety copy may still have a tombstone that the user has lifted since, so it is the last resort.
    for file in filter(Path.exists, (paths.archive, paths.salvaged, paths.safety_copy)):
        with contextlib.suppress(apsw.Error), contextlib.closing(database.open_for_reading(file)) as db:
            if file == paths.safety_copy and paths.tombstones.exists() and _can_parse(paths.tombstones):
                break
            if known := tombstones.stored(db):
                tombstones.rewrite(paths.tombstones, sorted(known))
                break


def _can_parse(file: Path) -> bool:
    with contextlib.suppress(OmwatchError):
        tombstones.read(file)
        return bool(file.stat().st_size)
    return False


def _refill(runtime: Runtime, expected: Inventory) -> Repaired:
    """Session files go first, since they are exact, and what was salvaged last, since it may be garbled."""
    paths, engine, everything = runtime.paths, runtime.engine, ProjectRequest(scope="all")
    before = _totals(runtime)
    errors = engine.read().errors
    for file in filter(Path.exists, (paths.safety_copy, paths.salvaged)):
        errors += restoring.merge_backup(runtime, OwnCopy(file, paths), everything, OWNER)["errors"]
    _rewrite_restrictions(runtime, everything)
    with runtime.readers.snapshot() as db:
        now = witness.inventory(db)
    lost = {}
    for session_id, (messages, memories) in expected.items():
        has_messages, has_memories = now.get(session_id, (0, 0))
        if messages > has_messages or memories > has_memories:
            lost[session_id] = max(0, messages - has_messages), max(0, memories - has_memories)
    paths.salvaged.unlink(missing_ok=True)
    engine.write(witness.note_repaired, paths.state)
    engine.finish_erasing()
    witness.write(paths.state, SafetyRecord())  # so that the copy is made again
    engine.protect()
    return Repaired(
        {kind: max(0, total - before[kind]) for kind, total in _totals(runtime).items()}, lost, errors
    )


def _rewrite_restrictions(runtime: Runtime, request: ProjectRequest) -> None:
    """Write again the lines that restrict a note, where even the safety copy lacked them."""
    if not snapshot.read(runtime.store(request)).reapplied:
        return
    with note_changes.writing(runtime, request) as store:
        for id, record in store.snapshot.reapplied.items():
            if note := store.snapshot.every.get(id):
                forgetting = Change(id, note.until or str(date.today()), forgotten=True)
                store.change(note, forgetting if record.forgotten else Change(id, privacy=record.level))


def _totals(runtime: Runtime) -> dict[str, int]:
    with runtime.readers.snapshot() as db:
        sizes = witness.inventory(db).values()
    return {
        "sessions": len(sizes),
        "messages": sum(messages for messages, _ in sizes),
        "memories": sum(memories for _, memories in sizes),
        "notes": len(snapshot.read(runtime.store(ProjectRequest())).every),
    }
