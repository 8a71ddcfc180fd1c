"""What a hit has to do with others, in the same words for the terminal and for the agent."""

from __future__ import annotations

from collections.abc import Sequence

from omwatch.model.disclosed import HitJson

CODE_CHANGED = "its code has since changed"

_IDS_SHOWN = 3


def remarks(hit: HitJson) -> list[str]:
    said = (
        hit["later_than"] and f"later than {hit['later_than']}",
        hit["replaces"] and f"replaces {_listed(hit['replaces'])}",
        hit["rests_on_closed"] and f"may be outdated, rests on closed {_listed(hit['rests_on_closed'])}",
        hit["code_changed"] and CODE_CHANGED,
        hit["count"] > 1 and f"{hit['count']} times",
    )
    return [remark for remark in said if isinstance(remark, str) and remark]


def _listed(ids: Sequence[str]) -> str:
    more = len(ids) - _IDS_SHOWN
    return ", ".join(ids[:_IDS_SHOWN]) + (f" and {more} more" if more > 0 else "")
