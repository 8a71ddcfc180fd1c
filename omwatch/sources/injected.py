"""Taking out what an agent's own program put between the words of its user, its model or its tools."""

from __future__ import annotations

import re

from omwatch.model.message import Part, Role

CONTEXT_TAG = "omwatch_context"
OWN_CONTEXT = re.compile(f"<({CONTEXT_TAG})>")
_OPENING = re.compile(
    r"<(system-(?:reminder|notice)|ide_(?:selection|opened_file|diagnostics)|user-prompt-submit-hook"
    rf"|fork-boilerplate|{CONTEXT_TAG})(?: [^<>\n]{{0,500}})?>"
)
_THOUGHT = re.compile(r"\s*<(think|thinking)>(.*?)(?:(</\1>)|\Z)", re.DOTALL)


def without_context(text: str, opening: re.Pattern[str] = _OPENING) -> str:
    """A tag that is never closed is only being talked about."""
    kept, unclosed, start = [], set(), 0
    for found in opening.finditer(text):
        if found.start() < start or found[1] in unclosed:
            continue
        if (end := text.find(closing := f"</{found[1]}>", found.end())) < 0:
            unclosed.add(found[1])
        else:
            kept.append(text[start : found.start()])
            start = end + len(closing)
    return "".join(kept) + text[start:]


def reply(text: str) -> Part:
    """Some servers leave a model's thinking at the start of its reply. A tag that is never closed hides nothing."""
    if not (found := _THOUGHT.match(text)):
        return Part(Role.ASSISTANT, text)
    part = Part(Role.ASSISTANT, text[found.end() :].lstrip())
    return part if found[3] else part.shown_as(found[2].strip())
