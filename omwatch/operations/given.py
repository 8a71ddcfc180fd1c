"""Show what the agent gets unasked: the core notes, Lean Context's facts, and the latest hints and verdicts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Annotated, Any, TypedDict

import msgspec

from omwatch.context import given_log
from omwatch.leanctx.fact_status import FactStatuses
from omwatch.lookup import events
from omwatch.lookup.cards import Cards
from omwatch.model.audience import UNATTENDED, Audience
from omwatch.model.disclosed import Disclosed, HitJson
from omwatch.operations.context import core_notes_in
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.render import core_notes
from omwatch.system import audit, manifest

_PAGE = 50
_EVENTS = 10
_ADDITIONS = 30


class GivenRequest(ProjectRequest, frozen=True, kw_only=True):
    page: Annotated[int, msgspec.Meta(ge=0, le=200)] = 0
    """The page of the memories that are left out of Lean Context."""
    session: str | None = None
    """List only this session's additions."""


class LeftOutJson(TypedDict):
    item: HitJson
    standing: str


class EventJson(TypedDict):
    """A hint has `signal` and perhaps `item`. A verdict has `command`, `decision` and `reason`."""

    event: str
    at: str
    session_id: str
    signal: str | None
    item: HitJson | None
    command: str | None
    decision: str | None
    reason: str | None


class AdditionJson(TypedDict):
    kind: str
    at: str
    session_id: str
    text: Disclosed


class GivenResult(TypedDict):
    parts: list[str]
    block: str
    core_left_out: list[HitJson]
    lean_context: str
    budget: int | None
    other_rows: int
    facts: list[HitJson]
    left_out: list[LeftOutJson]
    has_more: bool
    events: list[EventJson]
    additions: list[AdditionJson]
    """The latest texts that sessions were given unasked."""


@operation()
def given(runtime: Runtime, request: GivenRequest, audience: Audience) -> GivenResult:
    page = request.page
    with runtime.view(request, UNATTENDED) as view:
        block = core_notes.block(core_notes_in(view), runtime.config.context.core_characters)
    logged = [] if request.session else audit.read(runtime.paths.audit)
    with runtime.view(request, audience) as view:
        cards, standings = Cards(view), FactStatuses(view.db, view.project.id, runtime.config.lean_ctx)
        present = sorted(
            cards.of_ids(standings.present), key=lambda hit: (hit["date"], hit["id"]), reverse=True
        )
        others = cards.newest_memories((page + 1) * _PAGE + 1, but_for=standings.present)[page * _PAGE :]
        unsent = {note.id for note in core_notes_in(view)} - {*core_notes.ids_in(block)}
        added = [
            line
            for line in audit.read(runtime.paths.given_log)
            if line.get("project_id") in view.project_ids and request.session in (None, line["session"])
        ]
        latest = _latest(event for event in logged if event.get("project_id") in view.project_ids)
        return {
            "parts": manifest.parts(runtime.paths),
            "block": block,
            "core_left_out": cards.of_ids(sorted(unsent)),
            "lean_context": standings.store,
            "budget": standings.progress.budget if standings.progress else None,
            "other_rows": standings.progress.other_rows if standings.progress else 0,
            "facts": present,
            "left_out": [{"item": hit, "standing": standings.of(hit)} for hit in others[:_PAGE]],
            "has_more": len(others) > _PAGE,
            "events": [_event(cards, event) for event in events.released(view, latest)],
            "additions": [
                {
                    "kind": line["event"],
                    "at": line["at"],
                    "session_id": line["session"],
                    "text": given_log.text_of(view, line),
                }
                for line in reversed(added[-_ADDITIONS:])
            ],
        }


def _latest(logged: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """A few of each sort, or the commands that were allowed would bury the rest."""
    by_sort: dict[tuple[str, object], list[dict[str, Any]]] = {}
    for event in logged:
        if event["event"] in ("hint", "verdict"):
            by_sort.setdefault((event["event"], event.get("decision") == "allow"), []).append(event)
    return sorted(
        (event for sort in by_sort.values() for event in sort[-_EVENTS:]),
        key=lambda event: event["at"],
        reverse=True,
    )


def _event(cards: Cards, logged: dict[str, Any]) -> EventJson:
    card = cards.of_id(logged["id"]) if "id" in logged else None
    return {
        "event": logged["event"],
        "at": logged["at"],
        "session_id": logged["session"],
        "signal": logged.get("signal"),
        "item": card,
        "command": logged.get("command"),
        "decision": logged.get("decision"),
        "reason": logged.get("reason"),
    }
