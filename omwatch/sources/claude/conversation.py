"""What Claude Code's rows add to the conversation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from omwatch.model.entry import Entry
from omwatch.model.message import NO_CONTENT, MessageContent, Part, Role
from omwatch.sources import injected, tool_calls
from omwatch.sources.jsonl.parse import object_in, objects_in, text_in

_NOT_A_PROMPT = ("<local-command-", "<task-notification>", "[Request interrupted by user", "Tool loaded.")
_BOOKKEEPING = frozenset({"EnterPlanMode", "Skill", "TaskList", "TaskUpdate", "ToolSearch"})
_SHELL_CALL = "typed"  # a `!` command and its output are in two rows, and neither names the other
_PASTE_MARK = re.compile(r'</?pasted_content id="\w*">\n?')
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
    if fields.get("isMeta") or fields.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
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
        case "attachment":
            queued = object_in(fields.get("attachment"))
            return (
                NO_CONTENT if queued.get("isMeta") else _prompt(_said(queued.get("prompt")), fields | queued)
            )
    if fields.get("isCompactSummary"):
        summary = Part(Role.SUMMARY, _unframed(_said(content)))
        return MessageContent([summary], retells=True, context_starts_at=entry.id)
    if results := [block for block in objects_in(content) if block.get("type") == "tool_result"]:
        parts = [
            part for result in results for part in _result(result, object_in(fields.get("toolUseResult")))
        ]
        if not (remark := _prompt(_said(content), fields)).parts:
            return MessageContent(parts)
        # The user's words on allowing a call, or a forked subagent's task.
        parts += remark.parts
        return remark._replace(parts=parts) if fields.get("isSidechain") else MessageContent(parts)
    return _prompt(_said(content), fields)


def _prompt(text: str, fields: dict[str, Any]) -> MessageContent:
    if text.startswith("<bash-input>"):
        return MessageContent([tool_calls.command(_inside("bash-input", text), _SHELL_CALL)])
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        both = f"{_inside('bash-stdout', text)}\n{_inside('bash-stderr', text)}"
        plain = both.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        return MessageContent([tool_calls.output(plain, _SHELL_CALL, False)])
    if text.startswith(("<command-message>", "<command-name>")):
        # The program's own commands start with their name. Only words after one make it a prompt.
        arguments = _inside("command-args", text).strip()
        is_prompt = text.startswith("<command-message>") or " " in arguments
        text = f"{_inside('command-name', text)} {arguments}".strip() if is_prompt else ""
    if not text or text.startswith(_NOT_A_PROMPT) or fields.get("promptSource") == "system":
        return NO_CONTENT
    role = Role.ASSISTANT if fields.get("isSidechain") else Role.USER  # a subagent's prompt is the agent's
    # A fork puts its own first `promptId` on every row that it copies.
    name = text_in(fields.get("turnPromptId") or fields.get("promptId"))
    return MessageContent(
        [Part(role, _PASTE_MARK.sub("", text).strip())], opens_exchange=True, exchange_name=name
    )


def _reply(content: object) -> Iterator[Part]:
    if text := "\n".join(tool_calls.texts_in(content)):
        yield Part(Role.ASSISTANT, injected.without_thought(text))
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


def _result(block: dict[str, Any], details: dict[str, Any]) -> list[Part]:
    if "structuredPatch" in details:
        return []
    if "questions" in details and (answers := object_in(details.get("answers"))):
        return [Part(Role.USER, "\n".join(f"{asked} {text_in(answer)}" for asked, answer in answers.items()))]
    # A subagent's report is bare in the details, and wrapped in instructions in the block.
    text = _said(("agentId" in details and details.get("content")) or block.get("content"))
    failed = block.get("is_error") is True
    if failed and text.startswith(_REFUSED):
        return [Part(Role.USER, reason)] if (reason := text.partition(_REASON)[2]) else []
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


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
