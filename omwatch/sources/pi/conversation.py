"""What the entries of Pi and Oh-My-Pi add to the conversation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from omwatch.model.entry import Entry
from omwatch.model.message import INTERRUPTION, NO_CONTENT, MessageContent, Part, Role, task
from omwatch.sources import injected, tool_calls
from omwatch.sources.jsonl.parse import object_in, objects_in, text_in
from omwatch.sources.pi.messages import is_hint

# Pi puts a skill's whole file in place of `/skill:name`, and any file in place of an argument `@path`.
_SKILL = re.compile(r'\A<skill name="([^"]*)" location="[^"]*">\n.*\n</skill>(?:\n\n|\Z)', re.DOTALL)
_FILE, _FILE_END = re.compile(r'<file name="(/[^"\n]*)">'), "</file>"
_ASSIGNMENT = "Complete assignment thoroughly:"


def message_in(entry: Entry) -> MessageContent:
    fields = entry.fields
    if fields.get("excludeFromContext"):
        return NO_CONTENT
    match entry.type:
        case "message":
            return _message(object_in(fields.get("message")))
        case "custom_message" if fields.get("customType") == "skill-prompt":
            return _skill_prompt(fields)
        case "compaction":
            first_kept = text_in(fields.get("firstKeptEntryId")) or entry.id
            return MessageContent(_summary(fields), retells=True, context_starts_at=first_kept)
        case "reset_boundary":
            return MessageContent(context_starts_at=entry.id)
        case "branch_summary":
            return MessageContent(_summary(fields), retells=True)
        case "session_info":
            return MessageContent([Part(Role.TITLE, text_in(fields.get("name")))])
        case "title":  # a `title_change` says the same again
            return MessageContent([Part(Role.TITLE, text_in(fields.get("title")))], retells=True)
    return NO_CONTENT


def _summary(fields: dict[str, Any]) -> list[Part]:
    """Observational memory's own compaction only repeats its records."""
    is_folded = text_in(object_in(fields.get("details")).get("type")).startswith("om.")
    return [] if is_folded else [Part(Role.SUMMARY, text_in(fields.get("summary")))]


def _skill_prompt(fields: dict[str, Any]) -> MessageContent:
    if fields.get("attribution") != "user":
        return NO_CONTENT
    details = object_in(fields.get("details"))
    typed = (
        text_in(details.get("prompt"))
        or f"/skill:{text_in(details.get('name'))} {text_in(details.get('args'))}"
    )
    return MessageContent([Part(Role.USER, typed)], opens_exchange=True)


def _message(message: dict[str, Any]) -> MessageContent:
    if message.get("excludeFromContext"):
        return NO_CONTENT
    match message.get("role"):
        case "user" if not message.get("synthetic"):
            return _prompt(message)
        case "assistant":
            events = INTERRUPTION.events if message.get("stopReason") == "aborted" else ()
            return MessageContent(list(_reply(message)), events=events)
        # When Oh-My-Pi prunes a result, it leaves a note in the output's place.
        case "toolResult" if not message.get("prunedAt"):
            return MessageContent(_result(message))
        case "bashExecution" | "pythonExecution":
            command = tool_calls.command(text_in(message.get("command") or message.get("code")), "")
            output = tool_calls.output(text_in(message.get("output")), "", False, message.get("exitCode"))
            return NO_CONTENT if command.is_own else MessageContent([command, output])
    return NO_CONTENT


def _prompt(message: dict[str, Any]) -> MessageContent:
    typed = _SKILL.sub(r"/skill:\1 ", "\n".join(_texts(message)))
    if not (text := injected.without_context(_with_paths_for_files(typed)).strip()):
        return MessageContent(opens_exchange=True)
    is_task = message.get("attribution") == "agent"
    part = Part(Role.ASSISTANT, text.removeprefix(_ASSIGNMENT).lstrip()) if is_task else Part(Role.USER, text)
    if _FILE_END in typed and (pasted := _with_pasted_files(typed)) != text:
        part = part.shown_as(pasted)
    return task(part) if is_task else MessageContent([part], opens_exchange=True)


def _with_pasted_files(text: str) -> str:
    """Pi puts its files first, with nothing between them. Any other `<file>` element is the user's own text."""
    paths, end = [], 0
    while opening := _FILE.match(text, end):
        following = _FILE.search(text, opening.end())
        closing = text.rfind(f"{_FILE_END}\n", opening.end(), following.start() if following else len(text))
        if closing < 0:
            break
        paths.append(f"@{opening[1]}")
        end = closing + len(_FILE_END) + 1
    return injected.without_context(f"{' '.join(paths)}\n{text[end:]}").strip()


def _with_paths_for_files(text: str) -> str:
    """What a prompt's key is made from: all from the first element to the last is taken for attached files."""
    attached, found, after = text.rpartition(_FILE_END)
    if not (found and (first := _FILE.search(attached))):
        return text
    return attached[: first.start()] + " ".join(f"@{path}" for path in _FILE.findall(attached)) + after


def _reply(message: dict[str, Any]) -> Iterator[Part]:
    if text := "\n".join(_texts(message)):
        yield injected.reply(text)
    for block in objects_in(message.get("content")):
        if block.get("type") != "toolCall":
            continue
        name, id = text_in(block.get("name")), text_in(block.get("id"))
        arguments = object_in(block.get("arguments"))
        if name == "yield":  # how a subagent of Oh-My-Pi reports
            yield Part(Role.ASSISTANT, tool_calls.described(arguments.get("data") or arguments))
        yield tool_calls.omitted(id) if name in ("think", "yield") else tool_calls.call(name, arguments, id)


def _result(message: dict[str, Any]) -> list[Part]:
    name, id = text_in(message.get("toolName")), text_in(message.get("toolCallId"))
    failed, is_device = message.get("isError") is True, "xdev" in object_in(message.get("details"))
    if tool_calls.is_own(name) or (tool_calls.is_edit(name) and not failed and not is_device):
        return []
    # A script's text may not show what it went on to call.
    inner = [
        tool_calls.call(text_in(block.get("name")), object_in(block.get("arguments")), id)
        for block in objects_in(object_in(message.get("nestedCalls")).get("calls"))
    ]
    if any(part.is_own for part in inner):
        return []
    touched = [Part(part.role, " ".join(part.files), "", part.files) for part in inner if part.files]
    return [*touched, tool_calls.output(injected.without_context("\n".join(_texts(message))), id, failed)]


def _texts(message: dict[str, Any]) -> list[str]:
    return [text for text in tool_calls.texts_in(message.get("content")) if not is_hint(text)]
