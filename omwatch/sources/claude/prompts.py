"""Tell the user's words from what Claude Code writes into the user's rows."""

from __future__ import annotations

import re
from typing import Any

from omwatch.model.message import INTERRUPTION, NO_CONTENT, NOT_IN_KEY, MessageContent, Part, Role, task
from omwatch.sources import tool_calls
from omwatch.sources.jsonl.parse import object_in, text_in

_NOT_A_PROMPT = ("<local-command-", "<task-notification>", "Tool loaded.")
_INTERRUPTED = "[Request interrupted by user"
_SHELL_CALL = "typed"  # a `!` command and its output are in two rows, and neither names the other
_PASTE_MARK = re.compile(r'</?pasted_content id="\w*">\n?')
_NOTICE = re.compile(
    r"<[\w-]+-notification>|<tick>|Operation stopped by hook: |\w+ hook (?:feedback|blocking error)\b"
    r"|Caveat: The messages below were generated|Unknown (?:skill|slash command): \S+$"
)
_ADVICE = "Note: The user's next message may contain a correction"
_CLARIFY = "The user wants to clarify these questions"
_ANSWERED = re.compile(r'^- "(.*)"\n\s+Answer: (.*)', re.MULTILINE)
_PLAN = "Implement the following plan:"
_AFTER_PLAN = re.compile(
    r"\n+(?:If you need specific details from before exiting plan mode|If this plan can be broken down).*"
)
_PLAN_FEEDBACK = "\nUser feedback on this plan:"
_TEAMMATE = re.compile(r"<teammate-message\b[^<>]*>")
_TEAM_SIGNAL = re.compile(r'\{\s*"type":\s*"\w+"')


def prompt(text: str, fields: dict[str, Any]) -> MessageContent:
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
    if text.startswith(_INTERRUPTED):
        return INTERRUPTION
    if not text or text.startswith(_NOT_A_PROMPT) or fields.get("promptSource") == "system":
        return NO_CONTENT
    part = Part(Role.USER, _PASTE_MARK.sub("", text).strip())
    # A fork puts its own first `promptId` on every row that it copies.
    name = text_in(fields.get("turnPromptId") or fields.get("promptId"))
    if _TEAMMATE.match(text):
        return MessageContent([part.shown_as(_from_teammates(text), Role.ASSISTANT)], True, name)
    if fields.get("isSidechain"):
        return task(part._replace(role=Role.ASSISTANT), name)
    if text.startswith(_PLAN):
        return _plan(part, name)
    is_notice = _NOTICE.match(text) or object_in(fields.get("origin")).get("kind") == "task-notification"
    return MessageContent([part.shown_as("") if is_notice else own_words(part)], True, name)


def own_words(part: Part) -> Part:
    """Leave out the instructions that come with the refusal of a tool call."""
    text = part.text
    if text.startswith(_CLARIFY):
        return part.shown_as("\n".join(map(" ".join, _ANSWERED.findall(text))))
    before, found, advice = f"\n{text}".rpartition(f"\n{_ADVICE}")
    return part.shown_as(before.strip()) if found and "\n" not in advice.strip() else part


def _plan(part: Part, exchange_name: str) -> MessageContent:
    """A plan that the user has approved opens a session of its own. The assistant wrote it."""
    plan, _, feedback = part.text.removeprefix(_PLAN).partition(_PLAN_FEEDBACK)
    content = task(part.shown_as(_AFTER_PLAN.sub("", plan).strip(), Role.ASSISTANT), exchange_name)
    return content._replace(parts=[*content.parts, Part(Role.USER, feedback.strip(), key_text=NOT_IN_KEY)])


def _from_teammates(text: str) -> str:
    """Without the envelopes, and without signals such as an idle notice."""
    bodies = (piece.partition("</teammate-message>")[0].strip() for piece in _TEAMMATE.split(text)[1:])
    return "\n\n".join(body for body in bodies if not _TEAM_SIGNAL.match(body))


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]
