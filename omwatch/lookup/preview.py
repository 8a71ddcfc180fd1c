"""What a forget would erase."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed
from omwatch.store import passages
from omwatch.store.erase import ErasurePlan

_SAMPLES = 10
_CHARACTERS = 200


class Sample(NamedTuple):
    id: str
    text: Disclosed
    level: Level


@dataclass(frozen=True)
class Preview:
    occurrences: int
    memories: int
    sessions: int
    evidence: int
    samples: list[Sample]
    reflections: list[Sample]
    """The reflections that are kept although a supporting observation is erased."""
    shared_evidence: list[Sample]
    """The other memories that lose evidence."""
    passages: int
    passage_samples: list[Sample]


def sample_of(view: View, id: str) -> Sample:
    return Sample(id, view.gist(id, _CHARACTERS), view.level_of(id))


def of_erasure(view: View, plan: ErasurePlan) -> Preview:
    going = list(dict.fromkeys(key.memory_id for key in plan.occurrences))
    resting = dict.fromkeys(
        bystander.key.memory_id for bystander in plan.bystanders if bystander.lost_supports
    )
    prose_first = sorted(plan.passages, key=lambda number: (number & passages.TOOL_STRAND, number))
    first = prose_first[: 10 * _SAMPLES]
    return Preview(
        occurrences=len(plan.occurrences),
        memories=len(going),
        sessions=len({key.session for rows in (plan.occurrences, plan.messages) for key in rows}),
        evidence=len(plan.evidence),
        samples=[sample_of(view, id) for id in going[:_SAMPLES]],
        reflections=[sample_of(view, id) for id in resting],
        shared_evidence=[
            sample_of(view, id)
            for id in sorted({bystander.key.memory_id for bystander in plan.bystanders} - resting.keys())
        ],
        passages=len(plan.passages),
        passage_samples=[
            sample_of(view, passage.id)
            for passage in passages.by_number(view.db, first)
            if not passage.continues
        ][:_SAMPLES],
    )
