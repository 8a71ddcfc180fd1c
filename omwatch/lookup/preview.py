"""What a forget would erase."""

from __future__ import annotations

from typing import TypedDict

from omwatch.lookup.view import View
from omwatch.model.disclosed import Disclosed
from omwatch.store import passages
from omwatch.store.erase import ErasurePlan

_SAMPLES = 10
_CHARACTERS = 200


class SampleJson(TypedDict):
    id: str
    text: Disclosed
    privacy: str


class PreviewJson(TypedDict, total=False):
    occurrences: int
    memories: int
    sessions: int
    evidence: int
    samples: list[SampleJson]
    reflections: list[SampleJson]
    """The reflections that are kept although a supporting observation is erased."""
    shared_evidence: list[str]
    """The other memories that lose evidence."""
    shared_evidence_samples: list[SampleJson]
    passages: int
    passage_samples: list[SampleJson]


def sample_of(view: View, id: str) -> SampleJson:
    return {"id": id, "text": view.gist(id, _CHARACTERS), "privacy": view.level_of(id)}


def of_erasure(view: View, plan: ErasurePlan) -> PreviewJson:
    erased = list(dict.fromkeys(key.memory_id for key in plan.occurrences))
    resting = dict.fromkeys(
        bystander.key.memory_id for bystander in plan.bystanders if bystander.lost_supports
    )
    sharing = sorted({bystander.key.memory_id for bystander in plan.bystanders} - resting.keys())
    prose_first = sorted(plan.passages, key=lambda number: (number & passages.TOOL_STRAND, number))
    first = passages.by_number(view.db, prose_first[: 10 * _SAMPLES])
    starts = [passage.id for passage in first if not passage.continues]
    return {
        "occurrences": len(plan.occurrences),
        "memories": len(erased),
        "sessions": len({key.session for rows in (plan.occurrences, plan.messages) for key in rows}),
        "evidence": len(plan.evidence),
        "samples": [sample_of(view, id) for id in erased[:_SAMPLES]],
        "reflections": [sample_of(view, id) for id in resting],
        "shared_evidence": sharing,
        "shared_evidence_samples": [sample_of(view, id) for id in sharing],
        "passages": len(plan.passages),
        "passage_samples": [sample_of(view, id) for id in starts[:_SAMPLES]],
    }
