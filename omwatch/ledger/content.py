"""What a source entry says, as text for people and models."""

from __future__ import annotations

import json
from typing import Any, NamedTuple

from omwatch.ledger.activity import HINT
from omwatch.ledger.parse import parse_object

_ROLES = {"user": "User", "assistant": "Assistant", "system": "System", "bashExecution": "User shell"}


class Content(NamedTuple):
    origin: str
    text: str
    failed: bool = False
    """Whether it is the output of a tool or command that failed."""


def content_of(line: bytes) -> Content | None:
    """None for an entry that the user kept out of the model's context, as Pi's `!!` does."""
    fields = parse_object(line)
    message = fields.get("message")
    if not isinstance(message, dict):
        message = {}
    if fields.get("excludeFromContext") or message.get("excludeFromContext"):
        return None
    if fields.get("type") == "branch_summary":
        return Content("Branch summary", _blocks(fields.get("summary")))
    if fields.get("type") == "custom_message":
        return Content("Custom message", _blocks(fields.get("content")))
    role = str(message.get("role"))
    if role == "bashExecution":
        return Content(_ROLES[role], _shell(message), bool(message.get("exitCode")))
    origin = f"Tool result: {_name(message.get('toolName'))}" if role == "toolResult" else _ROLES.get(role)
    text = _blocks(message.get("content") or message.get("summary"))
    return Content(origin or "Message", text, message.get("isError") is True)


def _shell(message: dict[str, Any]) -> str:
    parts = [f"$ {_blocks(message.get('command'))}", _blocks(message.get("output")).rstrip("\n")]
    if isinstance(code := message.get("exitCode"), int) and code:
        parts.append(f"[exit code {code}]")
    return "\n".join(filter(None, parts))


def _blocks(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(filter(None, (_block(block) for block in content if isinstance(block, dict))))
    return _without_hint(content) if isinstance(content, str) else ""


def _block(block: dict[str, Any]) -> str:
    if block.get("type") == "text" and isinstance(text := block.get("text"), str):
        return _without_hint(text)
    match block:
        case {"type": "thinking", "thinking": str(thought)}:
            return "" if block.get("redacted") else f"[thinking: {thought}]"
        case {"type": "toolCall"}:
            return f"[{_name(block.get('name'))}({_arguments(block.get('arguments', {}))})]"
        case {"type": "image"}:
            return f"[image: {_name(block.get('mimeType'))}]"
    return f"[{_name(block.get('type'))} block]"


def _without_hint(text: str) -> str:
    """A hint quotes a memory, which may since have been forgotten or made private."""
    hint = HINT.fullmatch(text)
    return f"[a hint from omwatch about memory {hint[1]}]" if hint else text


def _arguments(arguments: Any) -> str:
    try:
        return json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
    except RecursionError:
        return "arguments nested too deeply to show"


def _name(value: Any) -> str:
    return value[:100] if isinstance(value, str) and value else "unknown"
