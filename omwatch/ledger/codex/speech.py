"""What Codex's rows add to the conversation."""

from __future__ import annotations

from typing import Any

from omwatch.ledger import injected, tools
from omwatch.ledger.codex import calls
from omwatch.ledger.codex.rows import OWN_TURN, PROMPT, REPLAYED_TURN, TASK
from omwatch.ledger.entry import Entry
from omwatch.ledger.jsonl import object_in, text_in
from omwatch.ledger.speech import SILENCE, Part, Role, Speech

_INJECTED = (
    "# AGENTS.md instructions",
    "<environment_context>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_instructions>",
)
_REQUEST = "\n## My request for Codex:"  # an editor puts its open files and selection above this
_SUMMARY_OPENING = "Another language model started"


def speech_in(entry: Entry) -> Speech:
    kind, payload = entry.type, object_in(entry.fields.get("payload"))
    item = object_in(payload.get("item"))
    if kind in (OWN_TURN, REPLAYED_TURN):
        return Speech(replays=kind == REPLAYED_TURN)
    if kind in (PROMPT, TASK):
        return _prompt(_said(item or payload), Role.USER if kind == PROMPT else Role.ASSISTANT)
    match kind:
        case "agent_message" | "AgentMessage" | "Plan":
            return Speech([Part(Role.ASSISTANT, injected.without_thought(_said(item or payload)))])
        case "compacted":
            text = _said(payload)
            summary = text.partition("\n")[2] if text.startswith(_SUMMARY_OPENING) else text
            return Speech([Part(Role.SUMMARY, summary)], retells=True, context_starts_at=entry.id)
        case "thread_name_updated":
            return Speech([Part(Role.TITLE, text_in(payload.get("thread_name")))], retells=True)
    if item:
        return Speech(calls.in_event(kind, item))
    return Speech(calls.in_item(kind, payload, scripts_have_events="ordinal" in entry.fields))


def _said(holder: dict[str, Any]) -> str:
    return "\n".join(tools.texts_in(holder.get("content") or holder.get("message") or holder.get("text")))


def _prompt(text: str, role: Role) -> Speech:
    if text.lstrip().startswith("# "):
        text = text.rpartition(_REQUEST)[2]
    return SILENCE if text.startswith(_INJECTED) else Speech([Part(role, text.strip())], opens_exchange=True)
