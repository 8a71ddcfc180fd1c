"""What a hit has to do with others, in the same words for the terminal and for the agent."""

from __future__ import annotations

from omwatch.model.disclosed import HitJson
from omwatch.system.text import some_of

CODE_CHANGED = "its code has since changed"

_IDS_SHOWN = 3


def remarks(hit: HitJson) -> list[str]:
    said = (
        hit["later_than"] and f"later than {hit['later_than']}",
        hit["replaces"] and f"replaces {some_of(hit['replaces'], _IDS_SHOWN)}",
        hit["rests_on_closed"]
        and f"may be outdated, rests on closed {some_of(hit['rests_on_closed'], _IDS_SHOWN)}",
        hit["code_changed"] and CODE_CHANGED,
        hit["count"] > 1 and f"{hit['count']} times",
    )
    return [remark for remark in said if isinstance(remark, str) and remark]
