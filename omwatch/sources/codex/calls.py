"""Codex's tool calls and their output."""

from __future__ import annotations

import re
from typing import Any

from omwatch.model.message import Part, Role
from omwatch.sources import diffs, tool_calls
from omwatch.sources.jsonl.parse import BadLine, object_in, parse_object, text_in

# What these say is in an event too, or in a subagent's own file.
_SAID_ELSEWHERE = frozenset({"close_agent", "request_user_input_async", "send_message_to_user_async"})
_SILENT_NAMESPACES = frozenset({"clock", "collaboration"})
_WAITING = frozenset({"wait", "wait_agent", "write_stdin"})
_HEADING = re.compile(
    r"(?:(?:Chunk ID:|Wall time|Original token count:|Total output lines:|Process running with|Script [a-z]{6}).*\n"
    r"|(?:Process exited with code|Exit code:) (-?\d{1,9})\n){1,8}Output:\n?"
)
_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
_FAILURE = re.compile(r"[\w /]{1,30} failed\b|failed to |unsupported call|aborted by user|patch rejected")
_NOT_OUTPUT = (
    "Success. Updated the following files",
    "Plan updated",
    "You are the newly spawned agent",
    '{"agent_id":',
    '{"submission_id":',
)
_MCP_BLOCKS = ('[{"type":"text"', '[{"type":"image"')
_SCRIPT_ERROR = "Script error:\n"


def in_item(kind: str, payload: dict[str, Any], scripts_have_events: bool) -> list[Part]:
    """The calls in an event. In code mode tools are called from a script, which is read only if they left no events."""
    id, name = text_in(payload.get("call_id")), text_in(payload.get("name"))
    match kind:
        case "function_call":
            return _function(text_in(payload.get("namespace")), name, payload.get("arguments"), id)
        case "custom_tool_call" if name == "exec" and scripts_have_events:
            return [tool_calls.omitted(id)] if tool_calls.runs_own(text_in(payload.get("input"))) else []
        case "custom_tool_call":
            return [tool_calls.call(name, {"input": payload.get("input")}, id)]
        case "local_shell_call" | "web_search_call":
            action = object_in(payload.get("action"))
            return [tool_calls.call(kind.removesuffix("_call"), action, id)] if action else []
    text = "\n".join(tool_calls.texts_in(payload.get("output")))
    if scripts_have_events and text.startswith("Script ") and _HEADING.match(text):
        _, failed, error = text.rpartition(_SCRIPT_ERROR)
        return [tool_calls.output(error, id, True)] if failed and text.startswith("Script failed") else []
    return _output(text, id)


def in_event(kind: str, item: dict[str, Any]) -> list[Part]:
    id, failed = text_in(item.get("id")), item.get("status") == "failed"
    match kind:
        case "CommandExecution":
            folder = text_in(item.get("cwd")).removeprefix("file://")
            return [
                tool_calls.command(
                    tool_calls.command_line(item.get("command")), id, "" if "%" in folder else folder
                ),
                tool_calls.output(text_in(item.get("aggregated_output")), id, failed, item.get("exit_code")),
            ]
        case "FileChange":
            edits = [
                _edit(path, object_in(change), id) for path, change in object_in(item.get("changes")).items()
            ]
            return [*edits, tool_calls.output(text_in(item.get("stderr")), id, failed)]
        case "McpToolCall":
            texts = tool_calls.texts_in(object_in(item.get("result")).get("content"))
            result = "\n".join([*texts, text_in(object_in(item.get("error")).get("message"))])
            name = f"mcp__{text_in(item.get('server'))}__{text_in(item.get('tool'))}"
            return [
                tool_calls.call(name, object_in(item.get("arguments")), id),
                tool_calls.output(result, id, failed),
            ]
        case "WebSearch":
            return [tool_calls.call("web_search", {"query": item.get("query")}, id)]
    return []


def _edit(path: str, change: dict[str, Any], call_id: str) -> Part:
    files = tuple(filter(None, (path, text_in(change.get("move_path")))))
    if patch := text_in(change.get("unified_diff")):
        return tool_calls.edit(files, patch, call_id)
    content, sign = text_in(change.get("content")), "-" if change.get("type") == "delete" else "+"
    return tool_calls.edit(files, content, call_id, diffs.marked(sign, content))


def _function(namespace: str, name: str, encoded: object, call_id: str) -> list[Part]:
    if name in _SAID_ELSEWHERE or namespace in _SILENT_NAMESPACES:
        return [tool_calls.omitted(call_id)]
    arguments = _parsed(text_in(encoded))
    if name in _WAITING and not arguments.get("chars"):
        process = arguments.get("session_id")
        return [Part(Role.COMMAND, "", call_id, process=f"process {process}")] if type(process) is int else []
    prefix = f"{namespace.rstrip('_')}__" if namespace.startswith("mcp") else ""
    return [tool_calls.call(prefix + name, arguments, call_id)]


def _output(text: str, call_id: str) -> list[Part]:
    """The exit code is in lines above the output, or beside it in JSON. A call that never ran has neither."""
    exit_code, failed, running = None, False, _RUNNING.search(text, 0, 2000)
    if text.startswith('{"answers":'):
        answers = object_in(_parsed(text).get("answers")).values()
        return [
            Part(Role.USER, tool_calls.described([object_in(answer).get("answers") for answer in answers]))
        ]
    if text.startswith('{"output":') and (wrapped := _parsed(text)):
        text, exit_code = text_in(wrapped.get("output")), object_in(wrapped.get("metadata")).get("exit_code")
    elif heading := _HEADING.match(
        text, text.find("\nChunk ID: ") + 1 if text.startswith("Command: ") else 0
    ):
        failed = text.startswith("Script failed")
        text, exit_code = text[heading.end() :], int(heading[1] or 0)
    else:
        failed = _FAILURE.match(text) is not None
    if text.startswith(_MCP_BLOCKS) and (wrapped := _parsed(f'{{"content":{text}}}')):
        text = "\n".join(tool_calls.texts_in(wrapped.get("content")))
    output = tool_calls.output(text, call_id, failed, exit_code)._replace(
        process=f"process {running[1]}" if running else ""
    )
    return [] if text.startswith(_NOT_OUTPUT) else [output]


def _parsed(text: str) -> dict[str, Any]:
    try:
        return parse_object(text.encode())
    except BadLine:
        return {}
