"""What Pi's entries add to the conversation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from omwatch.ledger import tools
from omwatch.ledger.entry import Entry
from omwatch.ledger.jsonl import object_in, objects_in, text_in
from omwatch.ledger.pi.messages import is_hint
from omwatch.ledger.speech import SILENCE, Part, Role, Speech

_SKILL = re.compile(r'\A<skill name="([^"]*)" location="[^"]*">.*</skill>\s*', re.DOTALL)


def speech_in(entry: Entry) -> Speech:
    fields = entry.fields
    if fields.get("excludeFromContext"):
        return SILENCE
    match entry.type:
        case "message":
            return _message(object_in(fields.get("message")))
        case "compaction":
            first_kept = text_in(fields.get("firstKeptEntryId")) or entry.id
            return Speech(_summary(fields), retells=True, context_starts_at=first_kept)
        case "branch_summary":
            return Speech(_summary(fields), retells=True)
        case "session_info":
            return Speech([Part(Role.TITLE, text_in(fields.get("name")))])
        case "title" | "title_change":
            return Speech([Part(Role.TITLE, text_in(fields.get("title")))], retells=True)
    return SILENCE


def _summary(fields: dict[str, Any]) -> list[Part]:
    """Observational memory's own compaction only repeats its records."""
    is_folded = text_in(object_in(fields.get("details")).get("type")).startswith("om.")
    return [] if is_folded else [Part(Role.SUMMARY, text_in(fields.get("summary")))]


def _message(message: dict[str, Any]) -> Speech:
    if message.get("excludeFromContext"):
        return SILENCE
    match message.get("role"):
        case "user" if not message.get("synthetic"):
            # Pi puts a skill's whole file in place of the command that named it.
            text = _SKILL.sub(r"/skill:\1 ", _said(message))
            return Speech([Part(Role.USER, text)], opens_exchange=True)
        case "assistant":
            return Speech(list(_reply(message)))
        case "toolResult":
            name, failed = text_in(message.get("toolName")), message.get("isError") is True
            if tools.is_own(name) or (tools.is_edit(name) and not failed):
                return SILENCE
            return Speech([tools.output(_said(message), text_in(message.get("toolCallId")), failed)])
        case "bashExecution":
            if (command := tools.command(text_in(message.get("command")), "")).is_own:
                return SILENCE
            return Speech(
                [command, tools.output(text_in(message.get("output")), "", False, message.get("exitCode"))]
            )
    return SILENCE


def _reply(message: dict[str, Any]) -> Iterator[Part]:
    yield Part(Role.ASSISTANT, _said(message))
    for block in objects_in(message.get("content")):
        if block.get("type") == "toolCall":
            yield tools.call(
                text_in(block.get("name")), object_in(block.get("arguments")), text_in(block.get("id"))
            )


def _said(message: dict[str, Any]) -> str:
    return "\n".join(each for each in tools.texts_in(message.get("content")) if not is_hint(each))
