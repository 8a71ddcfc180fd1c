"""Open the notes for a change, and report how it went. The notes have their own lock, so this needs no daemon."""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator
from typing import TypedDict

from omwatch.errors import OmwatchError
from omwatch.leanctx.reconciler import SyncState
from omwatch.lookup.view import View
from omwatch.model.audience import UNATTENDED
from omwatch.notes import core_marker, corrections, store
from omwatch.notes.note import CORE, Note
from omwatch.notes.scopes import Scopes
from omwatch.notes.store import NoteStore
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.excerpts import ExcerptJson
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.render import changes
from omwatch.repositories import identify, registry


class NoteChangeResult(TypedDict, total=False):
    """How a change to the notes went in git. With `question`, it is made once the ids come back as `confirmed`."""

    committed: bool
    warning: str | None
    question: str
    confirm: list[ExcerptJson]
    lean_context_is_behind: bool


@contextlib.contextmanager
def writing(runtime: Runtime, request: ProjectRequest) -> Iterator[NoteStore]:
    with store.opened(runtime.store(request)) as opened:
        yield opened
    before, after = opened.as_opened.core_notes, opened.snapshot.core_notes
    # The extension falls back on these when the daemon is away, and they must not outlive a note in them.
    if not before <= after:
        shutil.rmtree(runtime.paths.last_blocks, ignore_errors=True)
    if before or after:
        core_marker.refresh(runtime.paths, runtime.store(request))
    if runtime.running and _concerns_lean_context(opened):
        # If this fails the note is still saved, and Lean Context follows at its next round.
        with contextlib.suppress(OmwatchError):
            runtime.running.follow_notes()


def _concerns_lean_context(opened: NoteStore) -> bool:
    return corrections.digests(opened.as_opened) != corrections.digests(opened.snapshot)


def writable_scopes(runtime: Runtime, opened: NoteStore, view: View) -> Scopes:
    """The folder is recorded even if there is no archive yet, so that its notes follow a move."""
    with contextlib.suppress(OSError):
        runtime.paths.prepare_state()
    known = registry.read(runtime.paths.state)
    return opened.snapshot.scopes_of(known, identify.look_around(known, view.project.root))


def outcome(opened: NoteStore) -> NoteChangeResult:
    error = opened.journal.error
    return {"committed": error is None, "warning": changes.not_committed(error) if error else None}


def saved(opened: NoteStore) -> NoteChangeResult:
    return {**outcome(opened), "lean_context_is_behind": _concerns_lean_context(opened)}


def withdraw(runtime: Runtime, opened: NoteStore) -> tuple[SyncState, list[str]]:
    """After a note was forgotten or made private: wait until Lean Context has given it up, if it had it."""
    if not _concerns_lean_context(opened):
        return SyncState.OFF, []
    return runtime.engine.lean_context.catch_up(runtime.engine.follow_notes())


def takes_out_core(opened: NoteStore, again: Note) -> bool:
    """Whether saving it would end or hide a core note that has the same id or words."""
    if UNATTENDED.sees(again.id, again.level) and not again.until:
        return False
    same = [*opened.snapshot.with_words(again.words), opened.snapshot.every.get(again.id)]
    return any(
        note and CORE in note.tags and UNATTENDED.sees(note.id, note.level) and not note.until
        for note in same
    )
