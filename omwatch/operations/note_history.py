"""List the latest changes to the notes, newest first. Those that are out of scope or withheld are left out."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TypedDict

from omwatch.lookup.cards import Cards
from omwatch.model.audience import Audience
from omwatch.model.disclosed import HitJson
from omwatch.notes import store
from omwatch.notes.git import Git
from omwatch.operations.core.operation import Runs, operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.store.ids import parse_prefix
from omwatch.system import clock

_COMMITS_READ = 500
_EVENTS = 30
_ACTIONS = {
    "note": "add",
    "close": "close",
    "set": "set",
    "edit": "edit",
    "reopen": "reopen",
    "undo: close": "reopen",
}


class NoteHistoryRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str | None = None
    """List only changes to this note."""


class NoteEventJson(TypedDict):
    at: str
    action: str
    item: HitJson
    can_undo: bool


class NoteHistoryResult(TypedDict):
    events: list[NoteEventJson]


@operation(Runs.HERE)
def note_history(runtime: Runtime, request: NoteHistoryRequest, audience: Audience) -> NoteHistoryResult:
    about = parse_prefix(request.id) if request.id else ": "
    commits = Git(runtime.store(request)).our_commits(about, _COMMITS_READ)
    events: list[NoteEventJson] = []
    with runtime.view(request, audience) as view:
        cards = Cards(view)
        for commit in commits:
            action, _, id = commit.subject.rpartition(": ")
            if action in _ACTIONS and (card := cards.of_id(id)) and len(events) < _EVENTS:
                events.append(
                    {
                        "at": clock.iso(datetime.fromtimestamp(commit.seconds, UTC)),
                        "action": _ACTIONS[action],
                        "item": card,
                        "can_undo": commit.is_head and commit.subject.startswith(store.UNDOABLE),
                    }
                )
    return {"events": events}
