"""Save a note.

An agent's global core note is answered with a `question` and `confirm` instead, or refused without `can_confirm`.
"""

from __future__ import annotations

import contextlib
from datetime import date
from typing import Annotated

import msgspec

from omwatch.errors import OmwatchError, Refused
from omwatch.lookup.view import View
from omwatch.model.audience import Audience
from omwatch.model.tool import Tool
from omwatch.notes import markdown, rules, store
from omwatch.notes.note import CORE, GLOBAL, TRUSTS, TYPES, Note, Subject
from omwatch.notes.rules import Draft
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared import consent, corrections, note_changes
from omwatch.operations.shared.corrections import Stale
from omwatch.operations.shared.fields import NoteChangeRequest
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.render import changes
from omwatch.store import memories
from omwatch.store.ids import parse_prefix, resolve_prefix
from omwatch.system.validation import one_of

_TOOL = Tool(
    name="memory_note",
    title="Save a lasting fact",
    description=(
        "Save one fact that will still matter in later sessions: a decision, a preference, a convention. One "
        "sentence on one line, 400 characters at most, with no secrets. When a note, memory or passage is "
        "contradicted, save what is true now with its id in `replaces`."
    ),
    guidelines=(
        "Save what will last with memory_note, one fact a call. Leave out what is passing, or plain from the files.",
        "When you find that a hit is no longer true, call memory_note with the new fact "
        "and the hit's id in `replaces`.",
    ),
    saves=True,
    hidden=("privacy", "scope"),
    reads_sessions_for=("replaces", "pointer"),
    example={"text": "Money is always integer cents."},
)


class NoteAddRequest(NoteChangeRequest, frozen=True, kw_only=True):
    text: str
    """The fact, worded so that it stands alone."""
    replaces: str | None = None
    """The id of the note, memory or passage that this corrects. That is closed."""
    is_global: bool = msgspec.field(default=False, name="global")
    """Save it for every project, as suits a preference of the user's."""
    core: bool = False
    """Keep it in every prompt. Use this rarely."""
    type: Annotated[str, one_of(TYPES, checked=False)] | None = None
    """What its subject is."""
    name: str | None = None
    """Who or what it is about."""
    aliases: tuple[str, ...] = ()
    trust: Annotated[str, one_of(TRUSTS, checked=False)] | None = None
    """`stated` if the user said it."""
    since: str | None = None
    """YYYY-MM-DD or YYYY-MM, if it became true before today."""
    tags: tuple[str, ...] = ()
    privacy: str | None = None
    evidence: str | None = None
    """The words that it came from."""
    pointer: str | None = None
    """Instead of evidence: the id of a memory that shows it."""


class NoteAddResult(NoteChangeResult):
    id: str
    created: bool
    file: str
    text: str
    closed: list[str]


@operation(Runs.CHANGING_NOTES, tool=_TOOL)
def note_add(runtime: Runtime, request: NoteAddRequest, audience: Audience) -> NoteAddResult:
    consent.refuse_if_off(request.session_file, runtime.paths.state)
    with runtime.view(request, audience) as view:
        stale = corrections.find(view, request.replaces) if request.replaces else None
        draft = rules.checked(_draft(request, view, stale))
        if stale:
            corrections.refuse_if_replaced(view, stale, draft.note)
    # The note has no id yet. One is derived from its words, so that a confirmation cannot be reused for other words.
    asked_id = markdown.derived_id(draft.note.statement + (stale.id if stale else ""))
    if (asked := _question_about(draft.note, stale)) and (
        question := consent.to_ask(audience, asked_id, *asked)
    ):
        return {
            "id": asked_id,
            "created": False,
            "file": str(view.store),
            "text": changes.UNCONFIRMED,
            "closed": [],
            **question,
        }
    with note_changes.writing(runtime, request) as opened:
        if not audience.is_owner and note_changes.takes_out_core(opened, draft.note):
            raise consent.refusal()
        project = note_changes.writable_scopes(runtime, opened, view)
        note, created = opened.add(draft, project, audience, stale.target if stale else None)
    file = view.store / note.file if created or audience.sees(note.id, note.level) else view.store
    closed = list(stale.target.scopes) if stale else []
    return {
        "id": note.id,
        "created": created,
        "file": str(file),
        "text": changes.note_saved(note.id, created, closed),
        "closed": closed,
        **note_changes.saved(opened),
    }


def _question_about(new: Note, stale: Stale | None) -> tuple[str, str] | None:
    """What to show the user, and what to ask, if an agent may not do this by itself."""
    if stale and stale.note and CORE in stale.note.tags:
        return changes.old_and_new(stale.note.statement, new.statement), changes.REPLACE_CORE
    return (new.statement, changes.SAVE_GLOBAL_CORE) if consent.is_global_core(new) else None


def _draft(request: NoteAddRequest, view: View, stale: Stale | None) -> Draft:
    """Models fill optional arguments with empty strings, so those count as absent."""
    scope = GLOBAL if request.is_global else view.note_scopes.home
    note = Note(
        id=store.new_id(),
        text=request.text,
        scope=scope,
        subject=Subject(request.type or Subject.type, request.name or Subject.name, request.aliases),
        trust=request.trust or Note.trust,
        since=request.since or str(date.today()),
        tags=(*request.tags, *([CORE] if request.core else [])),
        privacy=rules.level(request.privacy) if request.privacy else None,
        pointer=_pointer(request.pointer.strip().removeprefix("^"), view, scope) if request.pointer else None,
    )
    return Draft(corrections.in_place_of(stale, note) if stale else note, request.evidence or None)


def _pointer(typed: str, view: View, scope: str) -> str:
    if not typed.startswith("raw:"):
        with contextlib.suppress(OmwatchError):
            prefix = parse_prefix(typed.removeprefix("memory:"))
            return "memory:" + resolve_prefix(
                prefix, memories.ids_starting(view.db, view.project_ids, prefix), ""
            )
    elif (
        markdown.POINTER.fullmatch(typed)
        and view.evidence_of(Note("-" * 12, "", scope, pointer=typed)) is not None
    ):
        return typed
    fix = "Give the id of one of this project's memories, or raw:YYYY-MM-DD#N, or the words themselves as evidence."
    raise Refused("dangling_pointer", f"The pointer {typed[:60]!r} leads nowhere.", fix)
