"""What depends on the order of Claude Code's rows: rewinds, and messages that the user typed during a turn."""

from __future__ import annotations

from collections.abc import Iterator

from omwatch.model.entry import BLANK, Entry, id_from
from omwatch.model.message import MessageContent
from omwatch.sources import branching
from omwatch.sources.claude import conversation
from omwatch.sources.claude.rows import QUEUE
from omwatch.sources.jsonl.parse import text_in
from omwatch.sources.jsonl.source import State

_MAX_REMEMBERED = 20


def entries_for(entry: Entry, state: State) -> Iterator[Entry]:
    if entry.type == QUEUE:
        yield from _queue_operation(entry, state)
        return
    if entry.type == "assistant":
        state["chain"] = []
        yield entry
        return
    parent = text_in(entry.fields.get("parentUuid"))
    chain: list[str] = state.get("chain", [])
    chain = chain[: chain.index(parent) + 1] if parent in chain else [parent] if parent else []
    is_typed = entry.type in ("user", "attachment") and "toolUseResult" not in entry.fields
    if is_typed and (content := conversation.message_in(entry)).opens_exchange:
        yield from _repeated(content, state, "waiting")
        if entry.type == "attachment":
            yield from _repeated(content, state, "sent")
        else:
            state["sent"] = []
        if parent and entry.type == "user":
            yield from _anchors(entry, chain)
        chain = []
    if "uuid" in entry.fields:
        state["chain"] = [*chain, entry.id][-_MAX_REMEMBERED:]
    if entry.type != BLANK:
        yield entry


def _anchors(prompt: Entry, chain: list[str]) -> Iterator[Entry]:
    """A prompt that follows the same row as an earlier prompt is a rewind.

    `chain` is the rows that lead to it from the last reply. A rewind may go back to any of them.
    """
    above = None
    for id in chain:
        yield (above := branching.anchor(id, above))
        prompt.parent_id = above.id


def _queue_operation(entry: Entry, state: State) -> Iterator[Entry]:
    """A queued message counts from when it is typed, since it may get no other row.

    It is retracted if the user takes it back, or if a row of its own follows.
    """
    waiting: list[list[str]] = state.get("waiting", [])
    match entry.fields.get("operation"):
        case "enqueue" if parts := conversation.message_in(entry).parts:
            state["waiting"] = [*waiting, [entry.id, _line_digests(parts[0].text)[0]]][-_MAX_REMEMBERED:]
            yield entry
        case "remove":  # the whole queue goes to the model
            state["waiting"], state["sent"] = [], (state.get("sent", []) + waiting)[-_MAX_REMEMBERED:]
        case "popAll":
            state["waiting"] = []
            yield from (branching.retraction(id) for id, _ in waiting)


def _repeated(prompt: MessageContent, state: State, name: str) -> Iterator[Entry]:
    """Retract the queued messages whose first line is in this prompt, each line standing for one."""
    for digest in _line_digests("\n".join(part.text for part in prompt.parts)) if state.get(name) else ():
        if queued := next((queued for queued in state[name] if queued[1] == digest), None):
            state[name].remove(queued)
            yield branching.retraction(queued[0])


def _line_digests(text: str) -> list[str]:
    return [id_from(line.strip().encode()) for line in text.strip().split("\n")]
