"""What Codex's rows add to the conversation."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from omwatch.ledger import tools
from omwatch.ledger.codex.rows import OWN_TURN, REPLAYED_TURN
from omwatch.ledger.entry import Entry
from omwatch.ledger.jsonl import BadLine, object_in, objects_in, parse_object, text_in
from omwatch.ledger.speech import SILENCE, Part, Role, Speech

_INJECTED = (
    "# AGENTS.md",
    "<environment_context>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_instructions>",
)
_IDE_CONTEXT, _REQUEST = "# Context from my IDE setup:", "## My request for Codex:"
_OUTPUT_HEADING = re.compile(
    r"(?:(?:(?:Command|Chunk ID|Wall time|Original token count|Total output lines): .*|Process running with .*"
    r"|(?:Process exited with code|Exit code:) (-?\d{1,9}))\n){1,8}Output:\n?"
)
_PATCH_APPLIED = "Success. Updated the following files"


def speech_in(entry: Entry) -> Speech:
    payload = object_in(entry.fields.get("payload"))
    item = object_in(payload.get("item"))
    kind, from_agent, _ = entry.type.partition("_from_agent")
    if kind in (OWN_TURN, REPLAYED_TURN):
        return Speech(replays=kind == REPLAYED_TURN)
    match kind:
        case "user_message" | "UserMessage":
            return _prompt(_said(item or payload), Role.ASSISTANT if from_agent else Role.USER)
        case "agent_message" | "AgentMessage" | "Plan":
            return Speech([Part(Role.ASSISTANT, _said(item or payload))])
        case "compacted":
            return Speech([Part(Role.SUMMARY, _said(payload))], retells=True, context_starts_at=entry.id)
        case "thread_name_updated":
            return Speech([Part(Role.TITLE, text_in(payload.get("thread_name")))], retells=True)
    return Speech(_completed(kind, item) if item else _call_or_output(kind, payload))


def _said(holder: dict[str, Any]) -> str:
    return "\n".join(tools.texts_in(holder.get("content") or holder.get("message") or holder.get("text")))


def _prompt(text: str, role: Role) -> Speech:
    if text.lstrip().startswith(_IDE_CONTEXT):
        text = text.rpartition(_REQUEST)[2]
    return SILENCE if text.startswith(_INJECTED) else Speech([Part(role, text)], opens_exchange=True)


def _completed(kind: str, item: dict[str, Any]) -> list[Part]:
    id, failed = text_in(item.get("id")), item.get("status") == "failed"
    match kind:
        case "CommandExecution":
            parsed = objects_in(item.get("parsed_cmd"))
            reads = tuple(text_in(each.get("path")) for each in parsed if each.get("type") == "read")
            return [
                tools.command(tools.command_line(item.get("command")), id, tuple(filter(None, reads))),
                tools.output(text_in(item.get("aggregated_output")), id, failed, item.get("exit_code")),
            ]
        case "FileChange":
            changes = [(path, object_in(each)) for path, each in object_in(item.get("changes")).items()]
            edits = [
                tools.edit((path,), text_in(each.get("unified_diff") or each.get("content")), id)
                for path, each in changes
            ]
            return [*edits, tools.output(text_in(item.get("stderr")), id, failed)]
        case "McpToolCall":
            texts = tools.texts_in(object_in(item.get("result")).get("content"))
            result = "\n".join([*texts, text_in(object_in(item.get("error")).get("message"))])
            name = f"mcp__{text_in(item.get('server'))}__{text_in(item.get('tool'))}"
            return [tools.call(name, object_in(item.get("arguments")), id), tools.output(result, id, failed)]
        case "WebSearch":
            return [tools.call("web_search", {"query": item.get("query")}, id)]
    return []


def _call_or_output(kind: str, payload: dict[str, Any]) -> list[Part]:
    id, name = text_in(payload.get("call_id")), text_in(payload.get("name"))
    match kind:
        case "function_call":
            arguments = _parsed(text_in(payload.get("arguments")))
            is_waiting = name == "write_stdin" and not arguments.get("chars")
            return [] if is_waiting else [tools.call(name, arguments, id)]
        case "custom_tool_call":
            return [tools.call(name, {"code" if name == "exec" else "input": payload.get("input")}, id)]
        case "local_shell_call" | "web_search_call":
            return [tools.call(kind.removesuffix("_call"), object_in(payload.get("action")), id)]
        case "function_call_output" | "custom_tool_call_output":
            return _output("\n".join(tools.texts_in(payload.get("output"))), id)
    return []


def _output(text: str, call_id: str) -> list[Part]:
    """The exit code is in lines above the output, or beside it in JSON."""
    exit_code = None
    if text.startswith('{"output":') and (wrapped := _parsed(text)):
        text, exit_code = text_in(wrapped.get("output")), object_in(wrapped.get("metadata")).get("exit_code")
    elif heading := _OUTPUT_HEADING.match(text):
        text, exit_code = text[heading.end() :], int(heading[1] or 0)
    return [] if text.startswith(_PATCH_APPLIED) else [tools.output(text, call_id, False, exit_code)]


def _parsed(text: str) -> dict[str, Any]:
    with contextlib.suppress(BadLine):
        return parse_object(text.encode())
    return {}
