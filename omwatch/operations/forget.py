"""Erase a memory, an exchange, a session, a project or some text for good, or hide a note.

Name exactly one of them. Without `confirm`, the reply only says what would go.
"""

from __future__ import annotations

import os
from datetime import date
from pathlib import Path

from omwatch.errors import OmwatchError, Refused
from omwatch.lookup import preview
from omwatch.lookup.preview import PreviewJson
from omwatch.lookup.view import View
from omwatch.model.audience import Audience
from omwatch.notes.note import CORE, Change
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import consent, note_changes
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.lean_ctx_removal import Withdrawal
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.paths import Paths, shorten
from omwatch.privacy import erasure, matching, selection
from omwatch.privacy.tombstones import Tombstone
from omwatch.render import changes
from omwatch.repositories import grouping, identify
from omwatch.store import memories, projects
from omwatch.store.ids import parse_prefix, resolve_prefix
from omwatch.store.ledgers import SessionKey
from omwatch.system import audit


class ForgetRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str | None = None
    session: str | None = None
    """A session's id, the start of that, or its file."""
    whole_project: bool = False
    matching: str | None = None
    """Everything that holds this text."""
    confirm: bool = False


class ForgetResult(NoteChangeResult, PreviewJson, total=False):
    """A note has `samples` and `file`, and no counts. The keys from `scrubbed` on come once the forget is confirmed."""

    kind: str
    target: str
    forgotten: int
    file: str
    notes_kept: list[str]
    scrubbed: bool
    knowledge: str
    errors: list[str]
    out_of_reach: list[str]


@operation(Runs.WITH_THE_LOCK)
def forget(runtime: Runtime, request: ForgetRequest, audience: Audience) -> ForgetResult:
    named = [target is not None for target in (request.id, request.session, request.matching)]
    if sum([*named, request.whole_project]) != 1:
        raise Refused(
            "bad_request", "Name one thing to forget.", "Give `id`, `session`, `matching` or `whole_project`."
        )
    needle = None if request.matching is None else matching.TextPattern(request.matching)
    engine, is_known = runtime.engine, False
    if request.id is not None:
        prefix = parse_prefix(request.id)
        with runtime.view(request, audience) as view:
            note_ids, in_reach = view.note_ids_starting(prefix), view.ids_starting(prefix)
        if note_ids:
            return _forget_note(
                runtime, request, audience, resolve_prefix(prefix, list({*note_ids, *in_reach}), "")
            )
        is_known = bool(in_reach)
    # What is still unread would otherwise arrive afterwards, with no tombstone.
    unread = [] if is_known and engine.is_up_to_date() else engine.read().errors
    with runtime.view(request, audience) as view:
        kind, target, tombstones = (
            _choose_by_text(view, needle, runtime.paths) if needle else _choose(view, request, runtime.paths)
        )
        plan = erasure.plan_for(view.db, tombstones, runtime.paths.state)
        subject: ForgetResult = {"kind": kind, "target": target}
        shown: ForgetResult = {**subject, **preview.of_erasure(view, plan), "forgotten": 0}
        if needle:
            holders = [
                note
                for note in view.notes()
                if needle.is_in(f"{note.statement} {view.evidence_of(note) or ''}")
            ]
            shown["notes_kept"] = [note.id for note in holders]
        withdrawal = Withdrawal(view, plan.memories) if request.confirm else None
    if withdrawal is None:
        return shown
    erased = engine.forget(tombstones)
    knowledge, failures = engine.lean_context.catch_up(erased.memories)
    left = withdrawal.check(runtime, knowledge)
    errors = [f"{error} Run this again once it can be read." for error in unread]
    errors += [*map(changes.facts_go_later, failures), *left.owed]
    if not (scrubbed := engine.finish_erasing()):
        errors.append(changes.still_in_files(engine.health().cleanup_obstacle))
    passages = len(erased.passages) if kind in ("exchange", "matching") else 0
    return {
        **shown,
        "forgotten": len(erased.occurrences) + passages,
        "scrubbed": scrubbed,
        "knowledge": knowledge,
        "errors": errors,
        "out_of_reach": left.out_of_reach,
    }


def _forget_note(runtime: Runtime, request: ForgetRequest, audience: Audience, id: str) -> ForgetResult:
    with runtime.view(request, audience) as view:
        samples, file = [preview.sample_of(view, id)], str(view.file_of(id))
    shown: ForgetResult = {"kind": "note", "target": id, "samples": samples, "file": file, "forgotten": 0}
    if not request.confirm:
        return shown
    with note_changes.writing(runtime, request) as opened:
        if CORE in opened.snapshot.every[id].tags and not audience.is_owner:
            raise consent.refusal()
        opened.change(opened.snapshot.every[id], Change(id, str(date.today()), forgotten=True))
    knowledge, failures = note_changes.withdraw(runtime, opened)
    errors = [*map(changes.facts_go_later, failures)]
    return {**shown, "forgotten": 1, "knowledge": knowledge, "errors": errors, **note_changes.outcome(opened)}


def _choose_by_text(
    view: View, needle: matching.TextPattern, paths: Paths
) -> tuple[str, str, list[Tombstone]]:
    """Choose what to forget by text. The reply names the project, so that it does not repeat the text.

    An agent is refused while anything is private, since it could guess that text by whether something matches.
    """
    if not view.audience.is_owner and view.hides_anything():
        cause = "Some memories or notes are withheld from the agent, so only the user can forget by text."
        raise Refused("withheld", cause, "Run the command in a terminal of your own.")
    project_ids, root = view.repository, view.project.root
    if tombstones := matching.tombstones_for(view.db, project_ids, needle, paths.state):
        return "matching", str(root), tombstones
    fix = "Check its spelling. Notes are forgotten one by one, by their ids."
    raise OmwatchError("not_found", f"No passage or memory in {shorten(root)} holds that text.", fix)


def _choose(view: View, request: ForgetRequest, paths: Paths) -> tuple[str, str, list[Tombstone]]:
    """The kind of thing to forget, its name, and its tombstones."""
    db, project_ids = view.db, view.repository
    if request.id is not None:
        prefix = parse_prefix(request.id)
        id = resolve_prefix(prefix, view.stored_ids(project_ids, prefix), shorten(view.project.root))
        if not memories.ids_starting(db, project_ids, id):
            return "exchange", id, selection.for_exchange(db, project_ids, id, paths.state)
        return "memory", id, selection.for_memory(db, project_ids, id, paths.state)
    logged = [SessionKey(*session) for session in audit.sessions(paths.audit)]
    if request.session is not None:
        session = selection.find_session(db, request.session, project_ids, logged)
        return (
            "session",
            session.id,
            selection.for_sessions(db, selection.with_subagents(db, session), paths.state),
        )
    # Only the very folder that was named: a mistyped one must not stand for the project around it.
    known = projects.record_of(db)
    named = identify.ever_at(known, Path(os.path.realpath(request.folder)))[-1]
    before_moves = (
        folder.project for folder in grouping.folders(known, grouping.earlier_places(known, named.id))
    )
    if sessions := {
        session for place in {named, *before_moves} for session in selection.sessions_in(db, place, logged)
    }:
        return "project", str(named.root), selection.for_sessions(db, sessions, paths.state)
    if view.project != named and named.root.exists():
        raise Refused(
            "not_a_project", f"{named.root} is only a part of the project {view.project.root}.", "Name that."
        )
    raise OmwatchError(
        "not_found", f"Nothing is archived for the project {named.root}.", "There is nothing to forget."
    )
