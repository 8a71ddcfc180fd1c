"""Ids as people and models type them."""

from __future__ import annotations

import re
from collections.abc import Sequence

from omwatch.errors import OmwatchError, Refused

_ID_OR_KEY = re.compile(r"\[?(?:om:(?:observation|reflection|note):)?([0-9a-f]{1,12})\]?")


def parse_prefix(typed: str) -> str:
    """The hex digits of an id, a prefix of one, or a Lean Context key."""
    if found := _ID_OR_KEY.fullmatch(typed.strip().lower()):
        return found[1]
    raise Refused(
        "bad_id", f"{typed[:40]!r} is not a memory id.", "Give its 12 hex digits, or the first few."
    )


def resolve_prefix(prefix: str, ids: Sequence[str], where: str) -> str:
    """The one id that a prefix stands for."""
    if not ids:
        fix = "Check the id, or name its project with --project."
        raise OmwatchError("not_found", f"No memory {prefix} in {where}.", fix)
    if len(ids) > 1:
        raise Refused("ambiguous", f"{prefix} could be any of {', '.join(sorted(ids))}.", "Give more digits.")
    return ids[0]
