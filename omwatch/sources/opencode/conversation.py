"""What OpenCode's entries add to the conversation."""

from __future__ import annotations

import re
from typing import Any

from omwatch.model.entry import Entry
from omwatch.model.message import INTERRUPTION, NO_CONTENT, MessageContent, Part, Role, task
from omwatch.sources import injected, tool_calls
from omwatch.sources.jsonl.parse import object_in, objects_in, text_in

TITLE, TASK, SUMMARY, ABORTED = "title", "task", "summary", "aborted"
PART_TYPES = tuple(
    "agent compaction file patch reasoning retry snapshot step-finish step-start subtask text tool".split()
)

_BOOKKEEPING = frozenset({"plan_enter", "plan_exit", "skill", "todoread", "todowrite"})
_ARGUMENT_NAMES = {"filePath": "file_path", "patchText": "input"}
_QUOTED_ARGUMENT = re.compile(
    r'\A"((?:\\"|[^"])*+)"(?=\n|\Z)'
)  # as `opencode run` stores one that has spaces


def message_in(entry: Entry) -> MessageContent:
    fields, text = entry.fields, text_in(entry.fields.get("text"))
    if entry.type in ("user", TASK):
        return _prompt(objects_in(fields.get("parts")), entry.type == TASK)
    if entry.type == ABORTED:
        return INTERRUPTION
    if entry.type == "tool":
        return MessageContent(_tool(fields))
    if not _is_said(fields):
        return NO_CONTENT
    if entry.type == SUMMARY:
        return MessageContent([Part(Role.SUMMARY, text)], retells=True, context_starts_at=entry.id)
    return (
        MessageContent([Part(Role.TITLE, text)], retells=True)
        if entry.type == TITLE
        else MessageContent([injected.reply(text)])
    )


def _is_said(part: dict[str, Any]) -> bool:
    return bool(text_in(part.get("text"))) and not (part.get("synthetic") or part.get("ignored"))


def _prompt(parts: list[dict[str, Any]], is_task: bool) -> MessageContent:
    texts = [part["text"] for part in parts if part.get("type") == "text" and _is_said(part)]
    texts += [
        f"/{part['command']}" for part in parts if part.get("type") == "subtask" and part.get("command")
    ]
    text = _QUOTED_ARGUMENT.sub(lambda found: found[1].replace('\\"', '"'), "\n".join(texts))
    if not (text := injected.without_context(text).strip()):
        return NO_CONTENT
    return task(Part(Role.ASSISTANT, text)) if is_task else MessageContent([Part(Role.USER, text)], True)


def _tool(part: dict[str, Any]) -> list[Part]:
    name, id, state = text_in(part.get("tool")), text_in(part.get("callID")), object_in(part.get("state"))
    arguments = {_ARGUMENT_NAMES.get(key, key): value for key, value in object_in(state.get("input")).items()}
    details, failed = object_in(state.get("metadata")), state.get("status") == "error"
    if name in _BOOKKEEPING:
        return []
    if name == "question" and not failed:
        questions = [text_in(question.get("question")) for question in objects_in(arguments.get("questions"))]
        return [
            Part(Role.ASSISTANT, "\n".join(questions)),
            Part(Role.USER, tool_calls.described(details.get("answers"))),
        ]
    call = tool_calls.call(name, arguments, id)
    if call.role is Role.EDIT and not failed:
        return [call]
    output = injected.without_context(text_in(state.get("error") if failed else state.get("output")))
    return [call, tool_calls.output(output, id, failed, details.get("exit"))]
