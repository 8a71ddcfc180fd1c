"""What a source entry says, as text, and what it shows the agent doing."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from omwatch.model.entry import Action, ActionKind, Content, Entry, HintGiven
from omwatch.sources import tool_calls
from omwatch.sources.jsonl.parse import object_in, objects_in, parse_object, text_in

HINT_TAG = "omwatch_hint"

_HINT = re.compile(rf'<{HINT_TAG} id="([0-9a-f]{{12}})" signal="([a-z_]+)">\n([^<]*)\n</{HINT_TAG}>')
_CORE_NOTES = "core_notes"
_ROLES = {"user": "User", "assistant": "Assistant", "system": "System", "bashExecution": "User shell"}


def content_of(line: bytes) -> Content | None:
    """None for an entry that the user kept out of the model's context, as Pi's `!!` does."""
    return _content_in(parse_object(line))


def _content_in(fields: dict[str, Any]) -> Content | None:
    message = object_in(fields.get("message"))
    if fields.get("excludeFromContext") or message.get("excludeFromContext"):
        return None
    if fields.get("type") == "branch_summary":
        return Content("Branch summary", _render(fields.get("summary")))
    if fields.get("type") == "custom_message":
        return Content("Custom message", _render(fields.get("content")))
    role = _name(message.get("role"))
    if role == "bashExecution":
        return Content(_ROLES[role], _render_shell(message), bool(message.get("exitCode")))
    if role == "system":
        return Content(_ROLES[role], _render_system(message))
    origin = f"Tool result: {_name(message.get('toolName'))}" if role == "toolResult" else _ROLES.get(role)
    text = _render(message.get("content") or message.get("summary"))
    return Content(origin or "Message", text, message.get("isError") is True)


def without_own(line: bytes) -> tuple[Content | None, bool]:
    """An entry's content without the calls of omwatch and their output, and whether it had any."""
    fields = parse_object(line)
    message = object_in(fields.get("message"))
    inner = objects_in(object_in(message.get("nestedCalls")).get("calls"))
    if (
        tool_calls.is_own(text_in(message.get("toolName")))
        or tool_calls.runs_own(text_in(message.get("command")))
        or any(map(_calls_own, inner))
    ):
        return None, True
    blocks = _blocks(message.get("content"))
    kept = [block for block in blocks if block.get("type") != "toolCall" or not _calls_own(block)]
    if len(kept) == len(blocks):
        return _content_in(fields), False
    return _content_in({**fields, "message": {**message, "content": kept}}), True


def _calls_own(call: dict[str, Any]) -> bool:
    return tool_calls.calls_own(text_in(call.get("name")), object_in(call.get("arguments")))


def call_answered_by(line: bytes) -> str:
    """The id of the call whose result it is, or ''."""
    return text_in(object_in(parse_object(line).get("message")).get("toolCallId"))


def actions_in(entry: Entry) -> Iterator[Action]:
    message = _message(entry)
    if message.get("role") == "toolResult":
        act = ActionKind.ERROR if message.get("isError") is True else ActionKind.SUCCESS
        text = "\n".join(text for text in _texts(message) if not is_hint(text))
        yield Action(act, _name(message.get("toolName")), _name(message.get("toolCallId")), text)
    elif message.get("role") == "assistant":
        calls = [block for block in _blocks(message.get("content")) if block.get("type") == "toolCall"]
        for call in calls:
            arguments = object_in(call.get("arguments"))
            yield Action(ActionKind.CALL, _name(call.get("name")), _name(call.get("id")), arguments=arguments)
        if not calls:
            yield Action(ActionKind.RUN_END)


def is_hint(block: str) -> bool:
    return _HINT.fullmatch(block) is not None


def hint_in(entry: Entry) -> HintGiven | None:
    """A hint is a block of its own, so output that quotes one does not count."""
    if HINT_TAG.encode() not in entry.line:
        return None
    texts = _texts(entry.fields) if entry.type == "custom_message" else _texts(_message(entry))[1:]
    return next((HintGiven(*found.groups()) for found in map(_HINT.fullmatch, texts) if found), None)


def _message(entry: Entry) -> dict[str, Any]:
    return object_in(entry.fields.get("message") if entry.type == "message" else None)


def _blocks(content: Any) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return objects_in(content)


def _texts(holder: dict[str, Any]) -> list[str]:
    return [block["text"] for block in _blocks(holder.get("content")) if isinstance(block.get("text"), str)]


def _render(content: Any) -> str:
    return "\n".join(filter(None, map(_render_block, _blocks(content))))


def _render_block(block: dict[str, Any]) -> str:
    if block.get("type") == "text" and isinstance(text := block.get("text"), str):
        # A hint quotes a memory, which may since have been forgotten or made private.
        hint = _HINT.fullmatch(text)
        return f"[a hint from omwatch about memory {hint[1]}]" if hint else text
    match block:
        case {"type": "thinking", "thinking": str(thought)}:
            return "" if block.get("redacted") else f"[thinking: {thought}]"
        case {"type": "toolCall"}:
            return f"[{_name(block.get('name'))}({_render_arguments(block.get('arguments', {}))})]"
        case {"type": "image"}:
            return f"[image: {_name(block.get('mimeType'))}]"
    return f"[{_name(block.get('type'))} block]"


def _render_shell(message: dict[str, Any]) -> str:
    parts = [f"$ {_render(message.get('command'))}", _render(message.get("output")).rstrip("\n")]
    if isinstance(code := message.get("exitCode"), int) and code:
        parts.append(f"[exit code {code}]")
    return "\n".join(filter(None, parts))


def _render_system(message: dict[str, Any]) -> str:
    """Pi keeps the prompt in `sections`. A later message holds only the sections and tools that changed."""
    parts = [_render(message.get("content"))]
    for name, text in object_in(message.get("sections")).items():
        if text is None:
            parts.append(f"[section removed: {_name(name)}]")
        else:
            # As with a hint, a note may since have been forgotten or made private.
            parts.append("[core notes from omwatch]" if name == _CORE_NOTES else _render(text))
    for key, label in (("toolsAdded", "tools added"), ("toolsRemoved", "tools removed")):
        if names := [_name(tool.get("name")) for tool in _blocks(message.get(key))]:
            parts.append(f"[{label}: {', '.join(names)}]")
    return "\n".join(filter(None, parts))


def _render_arguments(arguments: Any) -> str:
    try:
        return json.dumps(arguments, ensure_ascii=False, separators=(",", ":"))
    except RecursionError:
        return "arguments nested too deeply to show"


def _name(value: Any) -> str:
    return value[:100] if isinstance(value, str) and value else "unknown"
