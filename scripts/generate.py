"""Write the files that are derived from the operations, commands and config. With --check, list the stale ones."""

import ast
import copy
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
from omwatch.system import config, validation

ROOT = Path(__file__).parents[1]
# A page of the reference keeps its own introduction, above this line.
NOTICE = "<!-- The rest is written by scripts/generate.py. Edit the source, and run `make generate`. -->"
# The page's introduction explains these once. A command that gives one another meaning still lists it.
SHARED_OPTIONS = {
    "--project": "The project's folder, which need not exist any more. Default: the current one.",
    "--store": "The notes' folder. Default: OMWATCH_STORE, else the config's.",
    "--json": "Print the result as JSON.",
}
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


def field_line(name: str, is_required: bool, kind: str, meaning: str) -> str:
    return f"- `{name}` ({'required, ' * is_required}{kind})" + (f": {meaning}" if meaning else "")


def field_list(request: type[msgspec.Struct]) -> str:
    own = docstrings(request)
    return "\n".join(
        field_line(
            field.encode_name,
            field.required,
            validation.describe(msgspec.inspect.type_info(field.type)),
            own[field.name],
        )
        for field in msgspec.structs.fields(request)
        if field.name in own
    )


def config_rows(settings: msgspec.Struct, prefix: str = "") -> Iterator[list[str]]:
    meanings = docstrings(type(settings))
    for field in msgspec.structs.fields(settings):
        key, default = prefix + field.name, getattr(settings, field.name)
        if isinstance(default, msgspec.Struct):
            yield from config_rows(default, f"{key}.")
            continue
        assert meanings[field.name], f"The config key {key} needs a docstring."
        limits = msgspec.inspect.type_info(field.type)
        is_number = isinstance(limits, msgspec.inspect.IntType | msgspec.inspect.FloatType)
        yield [
            f"`{key}`",
            f"`{json.dumps(default).removesuffix('.0')}`" if default != "" else "unset",
            validation.describe(limits).partition(" from ")[2] if is_number else "",
            meanings[field.name],
        ]


def config_page() -> Iterator[str]:
    yield "## Keys"
    yield table(["Key", "Default", "Range", "Meaning"], list(config_rows(config.Config())))


def socket_page() -> Iterator[str]:
    for op in registry.names():
        operation = registry.load(op)
        request, module = operation.request_type, sys.modules[operation.handler.__module__]
        yield f"## {op}"
        yield inspect.getdoc(module) or ""
        if request not in SHARED_FIELDS:
            yield field_list(request)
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
        yield field_list(kind)


def tools_page() -> Iterator[str]:
    for name, tool in tool_definitions().items():
        yield f"## {name}"
        yield f"Part `{tool['part']}`. {tool['description']}"
        yield "\n".join(
            field_line(
                argument,
                argument in tool["inputSchema"]["required"],
                f"one of {', '.join(schema['enum'])}" if "enum" in schema else schema["type"],
                schema.get("description", ""),
            )
            for argument, schema in tool["inputSchema"]["properties"].items()
        )


def command_help(command: click.Command, name: str, parent: click.Context | None) -> Iterator[str]:
    shared = {
        option: option.opts[0]
        for option in command.params
        if isinstance(option, click.Option) and (option.opts[0], option.help) in SHARED_OPTIONS.items()
    }
    command = copy.copy(command)
    command.params = [option for option in command.params if option not in shared]
    command.add_help_option = parent is None
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}"
    yield f"```\n{command.get_help(context)}\n```"
    if flags := [f"`{flag}`" for flag in shared.values() if flag != "--json"]:
        yield f"Also takes {' and '.join(flags)}."
    if isinstance(command, click.Group):
        for child_name in command.list_commands(context):
            if child := command.get_command(context, child_name):
                yield from command_help(child, child_name, context)


def with_introduction(name: str, sections: Iterator[str]) -> str:
    introduction = (ROOT / name).read_text().partition(NOTICE)[0].rstrip()
    return "\n\n".join([introduction, NOTICE, *filter(None, sections)]) + "\n"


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
        "docs/reference/commands.md": command_help(cli.omwatch, "omwatch", None),
        "docs/reference/config.md": config_page(),
        "docs/reference/socket.md": socket_page(),
        "docs/reference/tools.md": tools_page(),
    }
    return {
        "omwatch/pi/tools.json": json.dumps(tools, indent=1) + "\n",
        "omwatch/pi/agents.json": json.dumps(opt_in_agents, indent=1) + "\n",
        "omwatch/sources/own_names.json": json.dumps(own) + "\n",
        **{name: with_introduction(name, sections) for name, sections in pages.items()},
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
