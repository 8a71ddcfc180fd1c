"""What the agent does, as a ledger shows it: tool calls, their results, the ends of runs, and hints."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from omwatch.ledger.entries import Entry

HINT_TAG = "omwatch_hint"
HINT = re.compile(rf'<{HINT_TAG} id="([0-9a-f]{{12}})" signal="([a-z_]+)">\n([^<]*)\n</{HINT_TAG}>')


class Act(Enum):
    CALL = auto()
    SUCCESS = auto()
    ERROR = auto()
    RUN_END = auto()


@dataclass(frozen=True)
class Action:
    act: Act
    tool: str = ""
    call_id: str = ""
    text: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)


def actions_in(entry: Entry) -> Iterator[Action]:
    message = _message(entry)
    if message.get("role") == "toolResult":
        act = Act.ERROR if message.get("isError") is True else Act.SUCCESS
        text = "\n".join(each for each in _texts(message) if not HINT.fullmatch(each))
        yield Action(act, str(message.get("toolName")), str(message.get("toolCallId")), text)
    elif message.get("role") == "assistant":
        calls = [block for block in _blocks(message) if block.get("type") == "toolCall"]
        for call in calls:
            arguments = call["arguments"] if isinstance(call.get("arguments"), dict) else {}
            yield Action(Act.CALL, str(call.get("name")), str(call.get("id")), arguments=arguments)
        if not calls:
            yield Action(Act.RUN_END)


def hint_in(entry: Entry) -> re.Match[str] | None:
    """The memory id, signal and words of a hint. It is a block of its own, so output that quotes one does not count."""
    if HINT_TAG.encode() not in entry.line:
        return None
    texts = _texts(entry.fields) if entry.type == "custom_message" else _texts(_message(entry))[1:]
    return next(filter(None, map(HINT.fullmatch, texts)), None)


def _message(entry: Entry) -> dict[str, Any]:
    message = entry.fields.get("message") if entry.type == "message" else None
    return message if isinstance(message, dict) else {}


def _blocks(holder: dict[str, Any]) -> list[dict[str, Any]]:
    content = holder.get("content")
    if isinstance(content, str):
        return [{"text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _texts(holder: dict[str, Any]) -> list[str]:
    return [block["text"] for block in _blocks(holder) if isinstance(block.get("text"), str)]
