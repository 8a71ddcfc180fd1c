"""Search hits as a short answer for the agent."""

from __future__ import annotations

from collections.abc import Sequence

from omwatch.search.hit import Hit

_CERTAIN_MISS = (
    "No memory matches, and the index is up to date. Try other words, or say that you found nothing."
)
_UNCERTAIN_MISS = "No memory matches so far, but the index is still catching up, so one may turn up later."
_BEHIND = "The index is still catching up, so there may be more."


def answer(hits: Sequence[Hit], caught_up: bool, how_to_recall: str, room: int) -> str:
    if not hits:
        return _CERTAIN_MISS if caught_up else _UNCERTAIN_MISS
    footer = how_to_recall if caught_up else f"{_BEHIND} {how_to_recall}"
    return "\n".join([*_fit([line(hit) for hit in hits], room - len(footer)), footer])


def line(hit: Hit) -> str:
    labels = " ".join(
        filter(
            None, (hit.date, "global" if hit.scope == "global" else None, hit.kind, hit.relevance, hit.status)
        )
    )
    return f"[{hit.id}] {labels}: {' '.join(hit.text.split())}"


def _fit(lines: list[str], room: int) -> list[str]:
    """Shorten the longest lines, so that one long memory does not push out the others."""
    lines = lines[: max(1, room // 120)]
    share = room
    for index, length in enumerate(sorted(len(each) + 1 for each in lines)):
        if length > (share := room // (len(lines) - index)):
            break
        room -= length
    return [each if len(each) < share else each[: share - 2] + "…" for each in lines]


def how_to_recall(has_recall: bool, scope: str) -> str:
    if scope != "project":
        return f'For evidence, call memory_search with the `id` of a hit and scope "{scope}".'
    call = "recall" if has_recall else "memory_search"
    return f"For a hit's evidence, call {call} with its `id`; start with the best one."
