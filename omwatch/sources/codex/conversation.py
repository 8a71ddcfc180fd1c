"""What Codex's rows add to the conversation."""

from __future__ import annotations

import re
from typing import Any

from omwatch.model.entry import Entry
from omwatch.model.message import INTERRUPTION, NO_CONTENT, MessageContent, Part, Role, task
from omwatch.sources import injected, tool_calls
from omwatch.sources.codex import calls
from omwatch.sources.codex.rows import OWN_TURN, PROMPT, REPLAYED_TURN, TASK
from omwatch.sources.codex.sequence import IMPORTED_TIME
from omwatch.sources.jsonl.parse import object_in, text_in

_INJECTED = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_instructions>",
)
_REQUEST = "\n## My request for Codex:"  # an editor puts its open files and selection above this
_APP_CONTEXT = re.compile(
    r"# (?:Context from my IDE|Files mentioned by|In app browser|Selected text)\b.*?\n## My request:",
    re.DOTALL,
)
_NOTICES = ("<heartbeat>", "<goal_context>", "<codex_internal_context", "<user_action>", "<hook_prompt")
_PLAN = "PLEASE IMPLEMENT THIS PLAN:"
_IMPORTED_CALL = re.compile(
    r"\[(external_agent_tool_(?:call|result))\b.*?(?:\[/\1\]|\Z)|<EXTERNAL SESSION IMPORTED>", re.DOTALL
)
_SUMMARY_OPENING = "Another language model started"


def message_in(entry: Entry) -> MessageContent:
    content = _content(entry)
    if not (imported_time := entry.fields.get(IMPORTED_TIME)):
        return content
    # An import turns tool calls into text, in which omwatch's own output cannot be told from the rest.
    parts = [part.shown_as(_IMPORTED_CALL.sub("", part.text)) for part in content.parts]
    return content._replace(parts=parts, imported_time=text_in(imported_time))


def _content(entry: Entry) -> MessageContent:
    kind, payload = entry.type, object_in(entry.fields.get("payload"))
    item = object_in(payload.get("item"))
    if kind in (OWN_TURN, REPLAYED_TURN):
        return MessageContent(replays=kind == REPLAYED_TURN)
    if kind in (PROMPT, TASK):
        return _prompt(_said(item or payload), Role.USER if kind == PROMPT else Role.ASSISTANT)
    match kind:
        case "agent_message" | "AgentMessage" | "Plan":
            return MessageContent([injected.reply(_said(item or payload))])
        case "turn_context":
            return NO_CONTENT
        case "turn_aborted":
            return INTERRUPTION
        case "thread_goal_updated":
            goal = text_in(object_in(payload.get("goal")).get("objective")).strip()
            return MessageContent([Part(Role.USER, goal)], bool(goal), may_join_exchange=True)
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
    if text.startswith(_INJECTED):
        return NO_CONTENT
    part = Part(role, text := injected.without_context(text, injected.OWN_CONTEXT).strip())
    if text.startswith(_NOTICES):
        part = part.shown_as("")
    elif context := _APP_CONTEXT.match(text):
        part = part.shown_as(text[context.end() :].strip())
    elif text.startswith(_PLAN):
        part = part.shown_as(text.removeprefix(_PLAN).strip(), Role.ASSISTANT)
    return MessageContent([part], opens_exchange=True) if part.role is Role.USER else task(part)
