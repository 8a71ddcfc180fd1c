"""What Claude Code's rows add to the conversation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from omwatch.model.entry import BLANK, Entry
from omwatch.model.message import NO_CONTENT, SPOKEN, Event, EventKind, MessageContent, Part, Role
from omwatch.sources import injected, tool_calls
from omwatch.sources.claude import prompts
from omwatch.sources.jsonl.parse import object_in, objects_in, text_in

_BOOKKEEPING = frozenset({"EnterPlanMode", "Skill", "TaskList", "TaskUpdate", "ToolSearch"})
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)|$")
_REFUSED, _REASON = "The user doesn't want to ", "the user said:\n"
_NOT_OUTPUT = re.compile(
    r"(?:Pre|Post)ToolUse\S* hook |Async agent launched|Fork started|User has approved |Todos have been modified"
    r"|Task #\d+ created|\(Bash completed with no output\)|File created successfully|The file .{1,500} has been updated"
)
_SUMMARY_OPENING = "This session is being continued from a previous conversation"
_SUMMARY_CLOSINGS = (
    "\nIf you need specific details from before compaction",
    "\nPlease continue the conversation from where",
    "\nContinue the conversation from where",
    "\nThe messages after this summary",
)


def message_in(entry: Entry) -> MessageContent:
    fields = entry.fields
    message = object_in(fields.get("message"))
    content = message.get("content")
    if (
        entry.type == BLANK
        or fields.get("isMeta")
        or fields.get("isApiErrorMessage")
        or message.get("model") == "<synthetic>"
    ):
        return NO_CONTENT
    match entry.type:
        case "assistant":
            return MessageContent(list(_reply(content)))
        case "ai-title":
            return MessageContent([Part(Role.TITLE, text_in(fields.get("aiTitle")))], retells=True)
        case "custom-title":
            return MessageContent([Part(Role.TITLE, text_in(fields.get("customTitle")))])
        case "system":
            recap = text_in(fields.get("content")).removesuffix(" (disable recaps in /config)")
            return MessageContent([Part(Role.SUMMARY, recap)], retells=True)
        case "pr-link":
            return MessageContent(events=[Event(EventKind.PULL_REQUEST, text_in(fields.get("prUrl")))])
        case "queue-operation":
            typed = prompts.prompt(_said(fields.get("content")), fields).parts
            # Commands wait for the end of the turn, and then get rows of their own.
            is_prose = bool(typed) and typed[0].role in SPOKEN and not _COMMAND.match(typed[0].text)
            return MessageContent(typed[:1]) if is_prose else NO_CONTENT
        case "attachment":
            queued = object_in(fields.get("attachment"))
            return (
                NO_CONTENT
                if queued.get("isMeta")
                else prompts.prompt(_said(queued.get("prompt")), fields | queued)
            )
    if fields.get("isCompactSummary"):
        summary = Part(Role.SUMMARY, _unframed(_said(content)))
        return MessageContent([summary], retells=True, context_starts_at=entry.id)
    if results := [block for block in objects_in(content) if block.get("type") == "tool_result"]:
        parts = [
            part for result in results for part in _result(result, object_in(fields.get("toolUseResult")))
        ]
        if not (remark := prompts.prompt(_said(content), fields)).parts:
            return MessageContent(parts)
        # The user's words on allowing a call, or a forked subagent's task.
        parts += remark.parts
        return remark._replace(parts=parts) if fields.get("isSidechain") else MessageContent(parts)
    return prompts.prompt(_said(content), fields)


def _reply(content: object) -> Iterator[Part]:
    if text := "\n".join(tool_calls.texts_in(content)):
        yield injected.reply(text)
    for block in objects_in(content):
        if block.get("type") != "tool_use":
            continue
        name, arguments, id = (
            text_in(block.get("name")),
            object_in(block.get("input")),
            text_in(block.get("id")),
        )
        if name == "ExitPlanMode":
            yield Part(Role.ASSISTANT, text_in(arguments.get("plan")))
        elif name == "AskUserQuestion":
            yield Part(Role.ASSISTANT, "\n".join(_questions(arguments)))
        else:
            yield tool_calls.omitted(id) if name in _BOOKKEEPING else tool_calls.call(name, arguments, id)


def _questions(arguments: dict[str, Any]) -> Iterator[str]:
    for question in objects_in(arguments.get("questions")):
        yield text_in(question.get("question"))
        for option in objects_in(question.get("options")):
            yield f"- {text_in(option.get('label'))}: {text_in(option.get('description'))}"


def _answers(answers: dict[str, Any], annotations: dict[str, Any]) -> Part:
    lines = {asked: f"{asked} {text_in(answer)}" for asked, answer in answers.items()}
    part = Part(Role.USER, "\n".join(lines.values()))
    for asked, annotation in annotations.items():
        if notes := text_in(object_in(annotation).get("notes")):
            line = lines.get(asked, asked)
            lines[asked] = line if notes in line else f"{line}\n{notes}"
    return part.shown_as("\n".join(lines.values()))


def _result(block: dict[str, Any], details: dict[str, Any]) -> list[Part]:
    if "structuredPatch" in details:
        return []
    if "questions" in details and (answers := object_in(details.get("answers"))):
        return [_answers(answers, object_in(details.get("annotations")))]
    # A subagent's report is bare in the details, and wrapped in instructions in the block.
    text = _said(("agentId" in details and details.get("content")) or block.get("content"))
    failed = block.get("is_error") is True
    if failed and text.startswith(_REFUSED):
        return [prompts.own_words(Part(Role.USER, reason))] if (reason := text.partition(_REASON)[2]) else []
    return (
        []
        if _NOT_OUTPUT.match(text)
        else [tool_calls.output(text, text_in(block.get("tool_use_id")), failed)]
    )


def _unframed(summary: str) -> str:
    if not summary.startswith(_SUMMARY_OPENING):
        return summary
    before, found, after = summary.partition("\nSummary:\n")  # an analysis, which is thinking, may come first
    summary = after if found else before.partition("\n")[2]
    for closing in _SUMMARY_CLOSINGS:
        summary = summary.rpartition(closing)[0] or summary
    return summary.strip()


def _said(content: object) -> str:
    return injected.without_context("\n".join(tool_calls.texts_in(content))).strip()
