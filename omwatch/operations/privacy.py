"""Set the privacy level of a memory, a passage or a note."""

from __future__ import annotations

from omwatch.errors import Refused
from omwatch.leanctx.reconciler import SyncState
from omwatch.model.audience import LEAN_CONTEXT, Audience
from omwatch.notes import rules
from omwatch.notes.note import CORE, Change
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import consent, note_changes
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.operations.shared.lean_ctx_removal import Withdrawal
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.paths import shorten
from omwatch.store import memories, projects
from omwatch.store.ids import parse_prefix, resolve_prefix


class PrivacyRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str
    level: str
    """`public`, `project`, `sensitive` or `secret`."""


class PrivacyResult(NoteChangeResult):
    id: str
    privacy: str
    knowledge: str
    errors: list[str]
    out_of_reach: list[str]


@operation(Runs.WITH_THE_LOCK)
def privacy(runtime: Runtime, request: PrivacyRequest, audience: Audience) -> PrivacyResult:
    prefix, level = parse_prefix(request.id), rules.level(request.level)
    with runtime.view(request, audience) as view:
        note_ids = view.note_ids_starting(prefix)
        id = resolve_prefix(prefix, list({*view.ids_starting(prefix), *note_ids}), shorten(view.project.root))
        if not view.sees(id) and level.is_looser_than(view.level_of(id)):
            cause = f"{id} is withheld from the agent, so only the user can loosen its level."
            raise Refused("withheld", cause, "Run the command in a terminal of your own.")
        exchange = view.exchange_of(id)
        holders = [] if LEAN_CONTEXT.sees(id, level) else projects.roots(view.db)
        withdrawal = Withdrawal(
            view, {holder: [id] for holder in holders if memories.ids_starting(view.db, [holder], id)}
        )
    if id in note_ids:
        with note_changes.writing(runtime, request) as opened:
            if (note := opened.snapshot.every[id]).level is not level:
                if CORE in note.tags and not audience.is_owner:
                    raise consent.refusal()
                opened.change(note, Change(id, privacy=level))
        knowledge, errors = note_changes.withdraw(runtime, opened)
        return {
            "id": id,
            "privacy": level,
            "errors": errors,
            "out_of_reach": [],
            "knowledge": knowledge,
            **note_changes.outcome(opened),
        }
    if exchange is not None:
        runtime.engine.set_passage_level(id, exchange, level)
        with runtime.view(request, audience) as view:
            restriction = view.restriction_on(id)
        remarks = []
        if restriction and restriction.level is not level:
            level = restriction.level
            remarks.append(f"Its exchange has that stricter level from {', '.join(restriction.given_to)}.")
        return {"id": id, "privacy": level, "errors": [], "out_of_reach": remarks, "knowledge": SyncState.OFF}
    knowledge, errors = runtime.engine.lean_context.catch_up(runtime.engine.set_level(id, level))
    left = withdrawal.check(runtime, knowledge)
    return {
        "id": id,
        "privacy": level,
        "knowledge": knowledge,
        "errors": errors,
        "out_of_reach": left.owed + left.out_of_reach,
    }
