"""A passage in its exchange: the conversation first, then tool calls if there is room, then the user's next prompt."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from omwatch.lookup.sessions import Exchange, TranscriptLine
from omwatch.model.message import OUTPUT, PROSE, Role
from omwatch.render.conversation import QUOTED, joined, label
from omwatch.render.quoting import quote_whole
from omwatch.system import clock
from omwatch.system.text import count, inert

_USUAL_ROOM, _FULL_ROOM, _FULL_TOOL_ROOM = 2500, 30_000, 8000
_NEXT_PROMPT_CHARACTERS = 400
_LINE_OVERHEAD = 50


def as_text(found: Exchange, for_model: bool, remarks: Sequence[str], in_full: bool) -> tuple[str, bool]:
    """The text, and whether anything was left out of it."""

    def shown(line: TranscriptLine, text: str | None = None) -> str:
        words = quote_whole(text or line.text) if for_model else (text or line.text).strip()
        return f"[{line.id}] {label(line)} @ {clock.local(line.time)}: {words}"

    following = next(joined(found.next_prompt), None)
    ending = following and f"Next: {shown(following, _start_of(following.text))}"
    kept = _fitting(found, in_full, len(ending or ""))
    heading = f"Passage [{found.id}], in its exchange. Session {found.session_id} ({found.agent})."
    sections = ["\n".join([heading, *remarks, *[QUOTED] * for_model])]
    prose, tools = (
        [line for line in found.lines if (line.role in PROSE) == is_prose] for is_prose in (True, False)
    )
    for lines in [found.lines] if in_full else [prose, [line for line in tools if line in kept]]:
        for is_kept, run in itertools.groupby(lines, kept.__contains__):
            group = list(run)
            sections += (
                map(shown, joined(group))
                if is_kept
                else [f"[Cut: {count(len(group), 'passage')}. Recall {group[0].id} to see the first.]"]
            )
    if not in_full and (
        calls := sum(line.role not in OUTPUT and not line.continues and line not in kept for line in tools)
    ):
        how = "memory_search with `full` true" if for_model else "--full"
        sections.append(f"[Cut: {count(calls, 'tool call')}. {how} shows the exchange with them.]")
    return inert("\n\n".join([*sections, *filter(None, [ending])])), len(kept) < len(set(found.lines))


def _fitting(found: Exchange, in_full: bool, used: int) -> set[TranscriptLine]:
    """The passage, the prompt, the final reply, and then what is nearest to the passage."""
    lines = found.lines
    at = next(number for number, line in enumerate(lines) if line.id == found.id)
    replies = [
        number for number, line in enumerate(lines) if line.role is Role.ASSISTANT and not line.continues
    ]
    first = [at, 0, *replies[-1:]]
    by_worth = [
        lines[number]
        for number in dict.fromkeys([*first, *sorted(range(len(lines)), key=lambda number: abs(number - at))])
    ]
    room, kept = _FULL_ROOM if in_full else _USUAL_ROOM - used, set[TranscriptLine]()
    for line in by_worth:
        # A hit in tool output comes with its call.
        is_wanted = (
            line.role in PROSE
            or line is lines[at]
            or (lines[at].role in OUTPUT and at and line is lines[at - 1])
        )
        if is_wanted and (_cost(line) <= room or not kept):
            kept.add(line)
            room -= _cost(line)
    tools = [line for line in by_worth if line not in kept and line.role not in PROSE]
    if in_full:
        totals = itertools.accumulate(map(_cost, tools))
        return kept | {line for line, total in zip(tools, totals, strict=True) if total <= _FULL_TOOL_ROOM}
    return kept | set(tools) if sum(map(_cost, tools)) <= room else kept


def _cost(line: TranscriptLine) -> int:
    return len(line.text) + line.text.count("\n") + _LINE_OVERHEAD


def _start_of(text: str) -> str:
    return text if len(text) <= _NEXT_PROMPT_CHARACTERS else f"{text[:_NEXT_PROMPT_CHARACTERS]}…"
