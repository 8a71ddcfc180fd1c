"""The memory tools as `pi/tools.json` defines them, and the request that a call stands for."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omwatch.errors import Refused

_ALL_TOOLS = json.loads((Path(__file__).parents[1] / "pi" / "tools.json").read_bytes())
DEFINITIONS: dict[str, dict[str, Any]] = {name: tool for name, tool in _ALL_TOOLS.items() if "op" in tool}
OFFERED = [
    {"name": name, **{key: tool[key] for key in ("title", "description", "inputSchema", "annotations")}}
    for name, tool in DEFINITIONS.items()
]


@dataclass(frozen=True)
class ToolCall:
    """Made only by `checked`, so that a model cannot choose the project, the store or a privacy level."""

    op: str
    fields: Mapping[str, Any]
    saves: bool
    needs_the_archive: bool


def checked(name: str, arguments: Mapping[str, Any]) -> ToolCall:
    from omwatch.operations.core import registry  # not needed to list the tools, which has to be quick

    tool = DEFINITIONS[name]
    advice = f"Call it like {json.dumps(tool['example'])}. It takes: {', '.join(tool['fields'])}."
    if unknown := [argument for argument in arguments if argument not in tool["fields"]]:
        raise Refused("bad_request", f"{name} has no argument {unknown[0][:40]!r}.", advice)
    # Models fill optional arguments with null and "".
    fields = {tool["fields"][key]: value for key, value in arguments.items() if value not in (None, "")}
    try:
        registry.load(tool["op"]).parse(fields)
    except Refused as error:
        cause = error.cause.replace(f"`{tool['op']}`", name)
        for argument, field in tool["fields"].items():
            cause = cause.replace(f"`{field}`", f"`{argument}`")
        raise Refused(error.code, cause, advice) from None
    triggers = tool.get("readsSessionsFor")
    saves = not tool["annotations"]["readOnlyHint"]
    return ToolCall(tool["op"], fields, saves, triggers is None or not fields.keys().isdisjoint(triggers))
