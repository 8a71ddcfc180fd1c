"""What a hit has to do with others, in the same words for the terminal and for the agent."""

from __future__ import annotations

from collections.abc import Sequence

_IDS_SHOWN = 3


def remarks(
    count: int, later_than: str | None, replaces: Sequence[str], rests_on_closed: Sequence[str]
) -> list[str]:
    said = (
        later_than and f"later than {later_than}",
        replaces and f"replaces {_listed(replaces)}",
        rests_on_closed and f"may be outdated, rests on closed {_listed(rests_on_closed)}",
        count > 1 and f"{count} times",
    )
    return [remark for remark in said if isinstance(remark, str) and remark]


def _listed(ids: Sequence[str]) -> str:
    more = len(ids) - _IDS_SHOWN
    return ", ".join(ids[:_IDS_SHOWN]) + (f" and {more} more" if more > 0 else "")
