"""Search hits as a short answer for the agent."""

from __future__ import annotations

from collections.abc import Sequence

from omwatch.model.disclosed import HitJson
from omwatch.render.conversation import QUOTED
from omwatch.render.quoting import quote_whole
from omwatch.render.remarks import remarks
from omwatch.search.excerpt import THEN
from omwatch.system.text import count, cut, inert

_CERTAIN_MISS = (
    "No memory matches, and the index is up to date. Try other words, or say that you found nothing."
)
_UNCERTAIN_MISS = "No memory matches so far, but the index is still catching up, so one may turn up later."
_WEAK = "These are only the closest, and may well be about something else:"
_BEHIND = "The index is still catching up, so there may be more."
_LATER = "Where a later hit contradicts an earlier one, go by the later."
_SHORTEST_LINE = 120


def answer(
    hits: Sequence[HitJson], caught_up: bool, how_to_recall: str, room: int, closest: Sequence[HitJson] = ()
) -> str:
    if not hits:
        weak = [_WEAK, *_fit(closest, room // 2), QUOTED] if closest else []
        return "\n".join([_CERTAIN_MISS if caught_up else _UNCERTAIN_MISS, *weak])
    is_quoting = any(hit["kind"] == "passage" or hit["excerpt"] for hit in hits)
    footer = " ".join(
        [QUOTED] * is_quoting
        + [_LATER] * any(hit["later_than"] for hit in hits)
        + [_BEHIND] * (not caught_up)
        + [how_to_recall]
    )
    least = _SHORTEST_LINE * (1 + any(hit["kind"] == "passage" for hit in hits))
    shown = hits[: max(1, (room - len(footer)) // least)]
    if left := len(hits) - len(shown):
        footer = f"[Cut: {count(left, 'more hit')}. Narrow the search.] {footer}"
    return "\n".join([*_fit(shown, room - len(footer)), footer])


def line(hit: HitJson, room: int | None = None) -> str:
    if hit["kind"] == "passage":
        branch = ", on a branch that was left" if hit["status"] != "active" else ""
        place = f"{hit['role']} in {hit['agent']} session {inert(hit['session_id'] or '')}{branch}"
        start = f"[{hit['id']}] {hit['date']} {place}{_remarks(hit)}: "
        return start + _quoted(hit["text"], room and room - len(start))
    labels = (
        hit["date"],
        "global" if hit["scope"] == "global" else None,
        hit["kind"],
        hit["relevance"],
        hit["status"],
    )
    own = f"[{hit['id']}] {' '.join(filter(None, labels))}{_remarks(hit)}: {' '.join(hit['text'].split())}"
    if not hit["excerpt"] or (room and room < 2 * _SHORTEST_LINE):
        return cut(own, room)
    start = f"{cut(own, room and room // 2)} Its evidence ({hit['role']}): "
    return start + _quoted(hit["excerpt"], room and room - len(start))


def _remarks(hit: HitJson) -> str:
    """The remarks come before the text, which may be cut."""
    said = remarks(hit)
    return f" ({'; '.join(said)})" if said else ""


def _quoted(text: str, room: int | None) -> str:
    """The passage and what came next share the room."""
    own, mark, later = text.partition(THEN)
    parts = [" ".join(own.split()), " ".join((mark + later).split())]
    while (
        room is not None
        and (excess := len(quote_whole(" ".join(parts))) - room) > 0
        and len(max(parts, key=len)) > 1
    ):
        longer = len(parts[1]) > len(parts[0])
        parts[longer] = cut(parts[longer], max(1, len(parts[longer]) - min(excess, 40)))
    return quote_whole(" ".join(parts))


def _fit(hits: Sequence[HitJson], room: int) -> list[str]:
    """Shorten the longest lines, so that one long memory does not push out the others."""
    share = room
    for index, length in enumerate(sorted(len(line(hit)) + 1 for hit in hits)):
        if length > (share := room // (len(hits) - index)):
            break
        room -= length
    return [line(hit, share - 1) for hit in hits]


def how_to_recall(has_recall: bool, scope: str) -> str:
    if scope != "project":
        return f'For evidence, call memory_search with the `id` of a hit and scope "{scope}".'
    call = "recall" if has_recall else "memory_search"
    return f"For a hit's evidence, call {call} with its `id`; start with the best one."
