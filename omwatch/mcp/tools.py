"""The memory tools as the extension defines them, and the request that a call of one stands for."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omwatch.errors import Refused, nearest
from omwatch.operations import requests

_EVERY = json.loads((Path(__file__).parents[1] / "pi" / "tools.json").read_bytes())
DEFINITIONS: dict[str, dict[str, Any]] = {
    name: tool for name, tool in _EVERY.items() if tool["part"] == "tools"
}
OFFERED = [
    {"name": name, **{key: tool[key] for key in ("title", "description", "inputSchema", "annotations")}}
    for name, tool in DEFINITIONS.items()
]

_FIELDS = {"agent": "agent_name", "global": "is_global"}
_KINDS = {"string": "text", "boolean": "true or false", "array": "a list of texts"}
_EXAMPLES = {
    "memory_search": {"query": "why integer cents"},
    "memory_note": {"text": "Money is always integer cents."},
    "memory_close": {"id": "2cddcb613804"},
}


@dataclass(frozen=True)
class Call:
    """Made only by `checked`, so that a model cannot choose the project, the store or a privacy level."""

    tool: str
    arguments: Mapping[str, Any]

    @property
    def saves(self) -> bool:
        return not DEFINITIONS[self.tool]["annotations"]["readOnlyHint"]

    @property
    def needs_the_archive(self) -> bool:
        return self.tool != "memory_note" or "replaces" in self.arguments or "pointer" in self.arguments

    def request(self, project: str, store: str, session_id: str | None) -> requests.Placed[Mapping[str, Any]]:
        fields = {_FIELDS.get(name, name): each for name, each in self.arguments.items()}
        if self.tool == "memory_note":
            return requests.NoteAdd(project=project, store=store, **fields)
        if self.tool == "memory_close":
            return requests.NoteClose(project=project, store=store, **fields)
        if "id" in fields:
            scope = fields.get("scope", "project")
            return requests.Recall(project=project, store=store, id=fields["id"], scope=scope)
        return requests.Search(project=project, store=store, session_id=session_id, **fields)


def checked(tool: str, given: Mapping[str, Any]) -> Call:
    if tool not in DEFINITIONS:
        raise Refused("bad_request", f"There is no tool {tool[:40]!r}.", nearest(tool[:40], DEFINITIONS))
    schema = DEFINITIONS[tool]["inputSchema"]
    declared, arguments = schema["properties"], {}
    for name, value in given.items():
        if name not in declared:
            raise _refusal(tool, f"{tool} has no argument {name[:40]!r}.")
        if value is None or value == "":  # models fill optional arguments with these
            continue
        if not _fits(value, declared[name]):
            raise _refusal(tool, f"`{name}` must be {_expected(declared[name])}.")
        arguments[name] = tuple(value) if isinstance(value, list) else value
    if missing := [name for name in schema["required"] if name not in arguments]:
        raise _refusal(tool, f"{tool} needs `{missing[0]}`.")
    return Call(tool, arguments)


def _fits(value: object, schema: Mapping[str, Any]) -> bool:
    match schema["type"]:
        case "array":
            return isinstance(value, list) and all(_fits(each, schema["items"]) for each in value)
        case "integer":
            return type(value) is int and bool(schema["minimum"] <= value <= schema["maximum"])
        case "boolean":
            return isinstance(value, bool)
    return isinstance(value, str) and value in schema.get("enum", [value])


def _expected(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return f"one of {', '.join(schema['enum'])}"
    return _KINDS.get(schema["type"]) or f"a whole number from {schema['minimum']} to {schema['maximum']}"


def _refusal(tool: str, cause: str) -> Refused:
    names = ", ".join(DEFINITIONS[tool]["inputSchema"]["properties"])
    return Refused("bad_request", cause, f"Call it like {json.dumps(_EXAMPLES[tool])}. It takes: {names}.")
