"""What Gemini CLI's entries add to the conversation."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from omwatch.model.entry import Entry
from omwatch.model.message import INTERRUPTION, NO_CONTENT, MessageContent, Part, Role, task
from omwatch.sources import injected, tool_calls
from omwatch.sources.jsonl.parse import BadLine, object_in, objects_in, parse_object, text_in

TITLE, TASK, CALL = "title", "task", "call"
INTERRUPTED = "[The previous response was interrupted before it completed.]"

_INJECTED = (
    "This is the Gemini CLI. We are setting up",
    "System: ",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
_CONTINUE = "Please continue."
_ATTACHED_FILES = "--- Content from referenced files ---"
_SHELL = re.compile(
    r"I ran the following shell command:\n```sh\n(.*?)\n```\n+This produced the following result:\n```\n(.*)```",
    re.DOTALL,
)
_CONTEXT = re.compile("<((?:hook|loaded|omwatch|session)_context)>")
_SUMMARY = "<state_snapshot>"
_BOOKKEEPING = frozenset(
    {"activate_skill", "complete_task", "enter_plan_mode", "update_topic", "write_todos"}
)
_FRAME = re.compile(
    r"\A(?:<untrusted_context>\n)?(?:Output: )?|\n(?:Process Group PGID: \d+|</untrusted_context>)$",
    re.MULTILINE,
)
_EXIT_CODE = re.compile(r"\nExit Code: (-?\d{1,9})\s*\Z")


def message_in(entry: Entry) -> MessageContent:
    if entry.type == CALL:
        events = INTERRUPTION.events if entry.fields.get("status") == "cancelled" else ()
        return MessageContent(_call(entry.fields), events=events)
    text = _said(entry.fields.get("displayContent") or entry.fields.get("content"))
    if text == INTERRUPTED:
        return INTERRUPTION
    if not text:
        return NO_CONTENT
    if entry.type == TITLE:
        return MessageContent([Part(Role.TITLE, text)], retells=True)
    return MessageContent([injected.reply(text)]) if entry.type == "gemini" else _prompt(entry, text)


def _prompt(entry: Entry, text: str) -> MessageContent:
    if text.startswith((_SUMMARY, "<scratchpad>")):
        summary = text.rpartition(_SUMMARY)[2].partition("</state_snapshot>")[0]
        return MessageContent([Part(Role.SUMMARY, summary)], retells=True, context_starts_at=entry.id)
    if typed := _SHELL.match(text):
        return MessageContent(
            [tool_calls.command(typed[1], entry.id), tool_calls.output(typed[2], entry.id, False)]
        )
    text = injected.without_context(text.partition(_ATTACHED_FILES)[0], _CONTEXT).strip()
    is_result = any("functionResponse" in block for block in objects_in(entry.fields.get("content")))
    if not text or text == _CONTINUE or text.startswith(_INJECTED) or is_result:
        return NO_CONTENT
    if entry.type == TASK:
        return task(Part(Role.ASSISTANT, text), entry.id)
    return MessageContent([Part(Role.USER, text)], True, entry.id)


def _said(content: object) -> str:
    spoken = [block for block in objects_in(content) if not block.get("thought")]
    return "".join(tool_calls.texts_in(content if isinstance(content, str) else spoken)).strip()


def _call(call: dict[str, Any]) -> list[Part]:
    name, id, arguments = text_in(call.get("name")), text_in(call.get("id")), object_in(call.get("args"))
    if name == "complete_task":  # how a subagent reports
        result = arguments.get("result", arguments)
        return [Part(Role.ASSISTANT, tool_calls.described(object_in(result).get("response") or result))]
    if name in _BOOKKEEPING:
        return []
    responses = [
        object_in(object_in(block.get("functionResponse")).get("response"))
        for block in objects_in(call.get("result"))
    ]
    text = _FRAME.sub(
        "", "\n".join(text_in(response.get("output") or response.get("error")) for response in responses)
    )
    if name == "ask_user" and call.get("status") == "success":
        questions = [text_in(question.get("question")) for question in objects_in(arguments.get("questions"))]
        return [Part(Role.ASSISTANT, "\n".join(questions)), Part(Role.USER, _answers(text))]
    part, failed = tool_calls.call(name, arguments, id), call.get("status") != "success"
    if part.role is Role.EDIT and not failed:
        return [part]
    exit_code = _EXIT_CODE.search(text)
    return [part, tool_calls.output(_EXIT_CODE.sub("", text), id, failed, exit_code and int(exit_code[1]))]


def _answers(output: str) -> str:
    with contextlib.suppress(BadLine):
        return tool_calls.described(list(object_in(parse_object(output.encode()).get("answers")).values()))
    return ""
