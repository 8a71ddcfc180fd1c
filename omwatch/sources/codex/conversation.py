"""What Codex's rows add to the conversation."""

from __future__ import annotations

from typing import Any

from omwatch.model.entry import Entry
from omwatch.model.message import NO_CONTENT, MessageContent, Part, Role
from omwatch.sources import injected, tool_calls
from omwatch.sources.codex import calls
from omwatch.sources.codex.rows import OWN_TURN, PROMPT, REPLAYED_TURN, TASK
from omwatch.sources.jsonl.parse import object_in, text_in

_INJECTED = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_instructions>",
)
_REQUEST = "\n## My request for Codex:"  # an editor puts its open files and selection above this
_SUMMARY_OPENING = "Another language model started"


def message_in(entry: Entry) -> MessageContent:
    kind, payload = entry.type, object_in(entry.fields.get("payload"))
    item = object_in(payload.get("item"))
    if kind in (OWN_TURN, REPLAYED_TURN):
        return MessageContent(replays=kind == REPLAYED_TURN)
    if kind in (PROMPT, TASK):
        return _prompt(_said(item or payload), Role.USER if kind == PROMPT else Role.ASSISTANT)
    match kind:
        case "agent_message" | "AgentMessage" | "Plan":
            return MessageContent([Part(Role.ASSISTANT, injected.without_thought(_said(item or payload)))])
        case "turn_context":
            return NO_CONTENT
        case "compacted":
            text = _said(payload)
            summary = text.partition("\n")[2] if text.startswith(_SUMMARY_OPENING) else text
            return MessageContent([Part(Role.SUMMARY, summary)], retells=True, context_starts_at=entry.id)
        case "thread_name_updated":
            return MessageContent([Part(Role.TITLE, text_in(payload.get("thread_name")))], retells=True)
    if item:
        return MessageContent(calls.in_event(kind, item))
    return MessageContent(calls.in_item(kind, payload, scripts_have_events="ordinal" in entry.fields))


def _said(holder: dict[str, Any]) -> str:
    return "\n".join(
        tool_calls.texts_in(holder.get("content") or holder.get("message") or holder.get("text"))
    )


def _prompt(text: str, role: Role) -> MessageContent:
    if text.lstrip().startswith("# "):
        text = text.rpartition(_REQUEST)[2]
    return (
        NO_CONTENT
        if text.startswith(_INJECTED)
        else MessageContent([Part(role, text.strip())], opens_exchange=True)
    )
