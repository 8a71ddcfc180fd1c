"""What to add to the result of a `ctx_knowledge` lookup."""

from __future__ import annotations

import re
from collections.abc import Collection

from omwatch.leanctx.facts import KEY

HIT = (
    "[omwatch] The 12 hex digits in each om: key are a memory id. Compare the hits, then call `recall` for only "
    "the best one first, favouring a [current] note, the newest reflection or the most relevant observation "
    "that is not [historical:dropped] or [off-branch]. Recall another id only if that evidence is not enough."
)
MISS = (
    "[omwatch] Lean Context holds only a project's best memories. If a memory id that fits is already in view, "
    "in your observations or reflections, call `recall` with that id."
)
IN_ARCHIVE = "These memories in the full archive match:"

# Lean Context flags none of its misses as an error, so their wording is all there is to go on.
_MISS = re.compile(
    r"^\s*No (facts matching|results found for|facts in category|knowledge stored for this project"
    r"|knowledge for wake-up briefing|knowledge yet\.)",
    re.MULTILINE,
)
# A value is printed as it is, so any of its lines can look like the start of a row. Rows end with a remark in
# brackets, and in a wake-up briefing each fact ends with stars.
_BETWEEN_FACTS = re.compile(
    r"(?<=\n)(?= {0,8}\[[\w-]{1,80}/om:[a-z]+:[0-9a-f]{12}\])"
    r"|(?<=\)\n)(?=  \[[^\]/\n]+/[^\]\n]+\])"
    r"|(?<=★[|\n])(?=[^\s=★]{1,200}=|‹)"
)


def is_miss(result: str) -> bool:
    """A miss quotes its query, which may itself be a key."""
    found = _MISS.search(result)
    return found is not None and not KEY.search(result, 0, found.start())


def for_lookup(result: str) -> str | None:
    if is_miss(result):
        return MISS
    return HIT if KEY.search(result) else None


def without(result: str, memory_ids: Collection[str]) -> str:
    """The result less each fact about these memories. One whose end is not recognised takes the next with it."""
    kept = []
    for fact in _BETWEEN_FACTS.split(result):
        hidden = next((match for match in KEY.finditer(fact) if match[2] in memory_ids), None)
        # The lines above the key are the result's heading.
        kept.append(fact[: fact.rfind("\n", 0, hidden.start()) + 1] if hidden else fact)
    return "".join(kept)
