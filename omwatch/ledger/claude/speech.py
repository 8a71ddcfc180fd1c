"""What Claude Code's rows add to the conversation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from omwatch.ledger import tools
from omwatch.ledger.entry import Entry
from omwatch.ledger.jsonl import object_in, objects_in, text_in
from omwatch.ledger.speech import SILENCE, Part, Role, Speech

_INJECTED_TAGS = (
    "system-reminder",
    "ide_selection",
    "ide_opened_file",
    "ide_diagnostics",
    "user-prompt-submit-hook",
)
_NOT_A_PROMPT = ("<command-name>", "<local-command-", "<task-notification>", "[Request interrupted by user")
_SHELL_CALL = "typed"  # a `!` command and its output are in two rows, and neither names the other


def speech_in(entry: Entry) -> Speech:
    fields = entry.fields
    content = object_in(fields.get("message")).get("content")
    if fields.get("isMeta") or fields.get("isApiErrorMessage"):
        return SILENCE
    match entry.type:
        case "ai-title":
            return Speech([Part(Role.TITLE, text_in(fields.get("aiTitle")))], retells=True)
        case "custom-title":
            return Speech([Part(Role.TITLE, text_in(fields.get("customTitle")))])
        case "assistant":
            return Speech(list(_reply(content)))
        case "attachment":
            return _prompt(_said(object_in(fields.get("attachment")).get("prompt")), fields)
    if fields.get("isCompactSummary"):
        return Speech([Part(Role.SUMMARY, _said(content))], retells=True, context_starts_at=entry.id)
    if results := [each for each in objects_in(content) if each.get("type") == "tool_result"]:
        is_edit = "structuredPatch" in object_in(fields.get("toolUseResult"))
        return SILENCE if is_edit else Speech([_output(each) for each in results])
    return _prompt(_said(content), fields)


def _prompt(text: str, fields: dict[str, Any]) -> Speech:
    if text.startswith("<bash-input>"):
        return Speech([tools.command(_inside("bash-input", text), _SHELL_CALL)])
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        both = f"{_inside('bash-stdout', text)}\n{_inside('bash-stderr', text)}"
        return Speech([tools.output(both, _SHELL_CALL, False)])
    if text.startswith("<command-message>"):
        text = f"{_inside('command-name', text)} {_inside('command-args', text)}".strip()
    if not text or text.startswith(_NOT_A_PROMPT):
        return SILENCE
    role = Role.ASSISTANT if fields.get("isSidechain") else Role.USER  # a subagent's prompt is the agent's
    return Speech([Part(role, text)], opens_exchange=True, exchange_name=text_in(fields.get("promptId")))


def _reply(content: object) -> Iterator[Part]:
    yield Part(Role.ASSISTANT, "\n".join(tools.texts_in(content)))
    for block in objects_in(content):
        if block.get("type") == "tool_use":
            name, arguments = text_in(block.get("name")), object_in(block.get("input"))
            if name == "ExitPlanMode":
                yield Part(Role.ASSISTANT, text_in(arguments.get("plan")))
            else:
                yield tools.call(name, arguments, text_in(block.get("id")))


def _output(block: dict[str, Any]) -> Part:
    return tools.output(
        _said(block.get("content")), text_in(block.get("tool_use_id")), block.get("is_error") is True
    )


def _said(content: object) -> str:
    text = "\n".join(tools.texts_in(content))
    for tag in _INJECTED_TAGS if "</" in text else ():
        text = _without(tag, text)
    return text.strip()


def _without(tag: str, text: str) -> str:
    """A tag that is never closed is only being talked about."""
    kept, *others = text.split(f"<{tag}>")
    closing = f"</{tag}>"
    return kept + "".join(
        each.partition(closing)[2] if closing in each else f"<{tag}>{each}" for each in others
    )


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
