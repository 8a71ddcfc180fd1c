"""Give all that is known of a memory, a note or a passage, as data. `recall` says the same in words."""

from __future__ import annotations

from datetime import date
from typing import TypedDict

from omwatch.context import outcomes
from omwatch.errors import OmwatchError, Refused
from omwatch.leanctx.fact_status import FactStatuses
from omwatch.lookup import recall
from omwatch.lookup.cards import Cards
from omwatch.lookup.recall import RecalledMemory, RecalledNote, Withheld
from omwatch.lookup.view import View
from omwatch.model.audience import Audience
from omwatch.model.disclosed import Disclosed, HitJson
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.excerpts import HintJson, hints_tried
from omwatch.operations.shared.fields import ProjectRequest
from omwatch.store.ledgers import SessionKey


class DescribeRequest(ProjectRequest, frozen=True, kw_only=True):
    id: str
    with_later: bool = False
    """Also find what was said later about the same thing."""


class OccurrenceJson(TypedDict):
    session_id: str
    project_id: str
    entry_id: str | None
    """The first of the entries that it cites which the kept conversation has."""
    time: str | None
    status: str


class EvidenceJson(TypedDict):
    session_id: str
    project_id: str
    entry_id: str
    in_conversation: bool
    off_branch: bool
    time: str
    origin: str
    text: Disclosed
    privacy: str


class DescribeResult(TypedDict):
    """For a note or a passage, the keys that only apply to a memory are empty."""

    item: HitJson
    until: str | None
    replaced_by: HitJson | None
    replaces: list[HitJson]
    later: list[HitJson]
    supports: list[HitJson]
    supported: list[HitJson]
    """The reflections that rest on it."""
    occurrences: list[OccurrenceJson]
    total: int
    evidence: list[EvidenceJson]
    truncated: bool
    gaps: dict[str, list[str]]
    hints: list[HintJson]
    lean_context: str | None


@operation()
def describe(runtime: Runtime, request: DescribeRequest, audience: Audience) -> DescribeResult:
    with runtime.view(request, audience) as view:
        found, cards = recall.recall(view, request.id), Cards(view)
        if isinstance(found, Withheld):
            raise Refused(
                "withheld", f"The user has marked {found.id} as private.", "Only the user can see it."
            )
        id = found.id
        if (card := cards.of_id(id)) is None:
            raise OmwatchError(
                "not_found", f"No memory {id} is in reach from here.", "Open it in its own project."
            )
        succession = recall.succession_of(view, id)
        card["rests_on_closed"] = succession.rests_on_closed

        replacement = cards.of_ids([succession.replacement.id] if succession.replacement else [])
        described: DescribeResult = {
            "item": card,
            "until": found.note.until
            if isinstance(found, RecalledNote)
            else view.closings(date.today()).until(id),
            "replaced_by": next(iter(replacement), None),
            "replaces": cards.of_ids(succession.replaces),
            "later": cards.later_than(card) if request.with_later else [],
            "supports": [],
            "supported": [],
            "occurrences": [],
            "total": 0,
            "evidence": [],
            "truncated": False,
            "gaps": {},
            "hints": hints_tried(outcomes.history(view.db, id)),
            "lean_context": None,
        }
        if not isinstance(found, RecalledMemory):
            return described
        return {
            **described,
            "item": {**card, "text": view.gist(id, recall.MAX_CHARACTERS)},
            "supports": cards.of_ids(occurrence.memory_id for occurrence in found.supports),
            "supported": cards.of_ids(recall.reflections_resting_on(view, found)),
            "occurrences": _occurrences(view, found),
            "total": found.total,
            "evidence": _evidence(view, found),
            "truncated": sum(len(source.text) + len(source.time) for source in found.sources)
            >= recall.MAX_CHARACTERS,
            "gaps": {label: ids for label, ids in found.gaps().items() if ids},
            "lean_context": FactStatuses(view.db, view.project.id, runtime.config.lean_ctx).of(card),
        }


def _occurrences(view: View, found: RecalledMemory) -> list[OccurrenceJson]:
    return [
        {
            "session_id": occurrence.session_id,
            "project_id": occurrence.project_id,
            "entry_id": next(
                (
                    id
                    for id in occurrence.sources
                    if recall.is_in_conversation(
                        view, SessionKey(occurrence.project_id, occurrence.session_id), id
                    )
                ),
                None,
            ),
            "time": occurrence.recorded_at,
            "status": occurrence.standing.status,
        }
        for occurrence in found.occurrences
    ]


def _evidence(view: View, found: RecalledMemory) -> list[EvidenceJson]:
    return [
        {
            "session_id": source.session_id,
            "project_id": source.key.session.project_id,
            "entry_id": source.entry_id,
            "in_conversation": recall.is_in_conversation(view, source.key.session, source.entry_id),
            "off_branch": recall.is_off_branch(view, source.key.session, source.entry_id),
            "time": source.key.timestamp,
            "origin": source.origin,
            "text": source.text,
            "privacy": level,
        }
        for source, level in zip(found.sources, recall.levels_of_sources(view, found.sources), strict=True)
    ]
