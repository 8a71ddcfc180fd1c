"""Write the files that are derived from the operations and the commands. With --check, list those that are stale."""

import ast
import inspect
import itertools
import json
import sys
import textwrap
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from omwatch import cli
from omwatch.agents import AGENTS
from omwatch.guard import tools as guard_tools
from omwatch.model.tool import Tool
from omwatch.operations.core import registry
from omwatch.operations.core.operation import BaseRequest, Operation
from omwatch.operations.shared.fields import (
    FilteredRequest,
    NoteChangeRequest,
    ProjectRequest,
    SessionRequest,
)
from omwatch.system import validation

ROOT = Path(__file__).parents[1]
NOTICE = "<!-- Written by scripts/generate.py. Edit the source, and run `make generate`. -->"
# The front end fills these in, and a model must not.
CALLER_FIELDS = {"project", "store", "session_file", "session_id", "timeout_ms"}
SHARED_FIELDS = {
    BaseRequest: "Common fields",
    ProjectRequest: "Project fields",
    SessionRequest: "Session fields",
    FilteredRequest: "Filters",
    NoteChangeRequest: "Note change fields",
}


def docstrings(kind: type) -> dict[str, str]:
    """The docstring of each attribute that the class itself declares, or ''."""
    [definition] = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
    assert isinstance(definition, ast.ClassDef)
    found = {}
    for statement, following in itertools.pairwise([*definition.body, None]):
        if isinstance(statement, ast.AnnAssign):
            text = ast.literal_eval(following.value) if isinstance(following, ast.Expr) else ""
            found[ast.unparse(statement.target)] = " ".join(text.split())
    return found


def input_schema(operation: Operation[Any, Any], tool: Tool) -> tuple[dict[str, Any], dict[str, str]]:
    """The tool's JSON Schema, and the socket's field for each argument."""
    request = operation.request_type
    [schema] = msgspec.json.schema_components([request])[1].values()
    socket_names = {field.name: field.encode_name for field in msgspec.structs.fields(request)}
    properties: dict[str, Any] = {}
    fields = {}
    for kind in request.__mro__[: request.__mro__.index(BaseRequest)]:
        for name, description in docstrings(kind).items():
            if name in CALLER_FIELDS or name in tool.hidden:
                continue
            declared = schema["properties"][socket_names[name]]
            declared = declared.get("anyOf", [declared])[0]
            argument = tool.renamed.get(name, socket_names[name])
            fields[argument] = socket_names[name]
            kept = {
                key: declared[key]
                for key in ("type", "enum", "items", "minimum", "maximum")
                if key in declared
            }
            properties.setdefault(argument, kept | ({"description": description} if description else {}))
    return {"type": "object", "properties": properties, "required": schema["required"]}, fields


def tool_definitions() -> dict[str, dict[str, Any]]:
    operations = {op: registry.load(op) for op in registry.names()}
    declared = [(operation.tool, op) for op, operation in operations.items() if operation.tool]
    definitions: dict[str, dict[str, Any]] = {}
    for tool, op in [*declared, *((tool, "") for tool in guard_tools.TOOLS)]:
        definition = definitions[tool.name] = {
            "part": tool.part,
            "title": tool.title,
            "description": tool.description,
            "guidelines": tool.guidelines,
            "annotations": {
                "readOnlyHint": not tool.saves,
                "destructiveHint": tool.saves,
                "idempotentHint": True,
                "openWorldHint": False,
            },
            "inputSchema": {"type": "object", "properties": {}, "required": []},
        }
        if op:
            definition["inputSchema"], fields = input_schema(operations[op], tool)
            definition |= {"op": op, "fields": fields, "example": tool.example}
            definition["readsSessionsFor"] = tool.reads_sessions_for
        else:
            definition["command"] = tool.command
    return definitions


def table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def field_table(request: type[msgspec.Struct]) -> str:
    own = docstrings(request)
    rows = [
        [
            f"`{field.encode_name}`" + " (required)" * field.required,
            validation.describe(msgspec.inspect.type_info(field.type)),
            own[field.name],
        ]
        for field in msgspec.structs.fields(request)
        if field.name in own
    ]
    return table(["Field", "Is", "Meaning"], rows)


def requests_page() -> Iterator[str]:
    yield "# Requests"
    yield "Every request that the [socket](../protocol.md) takes. Groups of fields that several share come last."
    for op in registry.names():
        operation = registry.load(op)
        request, module = operation.request_type, sys.modules[operation.handler.__module__]
        yield f"## {op}"
        yield inspect.getdoc(module) or ""
        if request not in SHARED_FIELDS:
            yield field_table(request)
        shared = [name for kind, name in SHARED_FIELDS.items() if issubclass(request, kind)][1:]
        links = ", ".join(f"[{name.lower()}](#{name.lower().replace(' ', '-')})" for name in shared)
        result = eval(operation.handler.__annotations__["return"], vars(module))
        meanings = docstrings(result) if typing.is_typeddict(result) else {}
        keys = [
            f"`{key}`" + (f" ({meanings[key][0].lower()}{meanings[key][1:-1]})" if meanings.get(key) else "")
            for key in getattr(result, "__annotations__", ())
        ]
        sentences = [links and f"Takes the {links}.", keys and f"The reply has {', '.join(keys)}."]
        yield " ".join(map(str, filter(None, [*sentences, meanings and result.__doc__])))
    for kind, name in SHARED_FIELDS.items():
        yield f"## {name}"
        yield field_table(kind)


def tools_page() -> Iterator[str]:
    yield "# Tools"
    yield "What a model is offered, in Pi and over [MCP](../mcp.md). MCP has only those of the part `tools`."
    for name, tool in tool_definitions().items():
        yield f"## {name}"
        yield f"Part `{tool['part']}`. {tool['description']}"
        rows = [
            [
                f"`{argument}`" + " (required)" * (argument in tool["inputSchema"]["required"]),
                ", ".join(schema.get("enum", [schema["type"]])),
                schema.get("description", ""),
            ]
            for argument, schema in tool["inputSchema"]["properties"].items()
        ]
        if rows:
            yield table(["Argument", "Is", "Meaning"], rows)


def command_help(command: click.Command, name: str, parent: click.Context | None) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}"
    yield f"```\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for child_name in command.list_commands(context):
            if child := command.get_command(context, child_name):
                yield from command_help(child, child_name, context)


def generated() -> dict[str, str]:
    tools = tool_definitions()
    own = {
        "tools": list(tools),
        "commands": [name for name in cli.COMMANDS if name not in cli.SHOW_NO_STORED_TEXT],
    }
    opt_in_agents = {
        agent.name: {"title": agent.title, "shellVariables": agent.shell_variables}
        for agent in AGENTS.values()
        if agent.opt_in
    }
    pages = {
        "requests": requests_page(),
        "tools": tools_page(),
        "commands": ["# Commands", *command_help(cli.omwatch, "omwatch", None)],
    }
    return {
        "omwatch/pi/tools.json": json.dumps(tools, indent=1) + "\n",
        "omwatch/pi/agents.json": json.dumps(opt_in_agents, indent=1) + "\n",
        "omwatch/sources/own_names.json": json.dumps(own) + "\n",
        **{f"docs/reference/{name}.md": "\n\n".join([NOTICE, *page]) + "\n" for name, page in pages.items()},
    }


def main() -> None:
    files = {ROOT / name: content for name, content in generated().items()}
    stale = [path for path, content in files.items() if not path.exists() or path.read_text() != content]
    if stale and "--check" in sys.argv:
        sys.exit(f"Out of date: {', '.join(map(str, stale))}. Run `make generate`.")
    for path in stale:
        path.write_text(files[path])


if __name__ == "__main__":
    main()
