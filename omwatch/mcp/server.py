"""Serving the memory tools on stdin and stdout, until the client closes them."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator
from typing import Any, cast

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from omwatch import __version__, errors
from omwatch.errors import nearest
from omwatch.mcp import opening, tools
from omwatch.mcp.caller import Caller, InputNeeded
from omwatch.mcp.claude import ClaudeSession
from omwatch.mcp.memory import ToolAnswer, ToolRunner
from omwatch.model.audience import Audience, AudienceKind
from omwatch.render.rule import INSTRUCTIONS
from omwatch.system.text import encodable


def serve(memory: ToolRunner, claude: ClaudeSession, first_line: bytes) -> None:
    """`first_line` has been taken from stdin already."""
    try:
        asyncio.run(_serve(memory, claude, first_line))
    except* BrokenPipeError:  # the client went while it was being answered
        pass


async def _serve(memory: ToolRunner, claude: ClaudeSession, first_line: bytes) -> None:
    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if params.name not in tools.DEFINITIONS:
            name = encodable(params.name[:40])
            raise MCPError(
                types.INVALID_PARAMS, f"There is no tool {name!r}. {nearest(name, tools.DEFINITIONS)}"
            )
        try:
            call = tools.checked(params.name, params.arguments or {})
            caller = Caller(context, params)
            return _result(await _answer(memory, call, caller, caller.thread_id or claude.id()))
        except InputNeeded as needed:
            return needed.result
        except Exception as error:
            return _result(str(errors.explain(error)), is_error=True)

    server = Server(
        opening.NAME,
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
    )
    # Meanwhile the SDK points stdout at stderr, so no stray line of ours or of a child reaches the client.
    async with stdio_server(cast(Any, _lines(first_line))) as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _lines(line: bytes) -> AsyncIterator[str]:
    while line:
        yield line.decode(errors="replace")
        line = await asyncio.to_thread(sys.stdin.buffer.readline)


async def _list_tools(
    _context: ServerRequestContext[Any], _params: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[types.Tool.model_validate(definition) for definition in tools.OFFERED]
    )


async def _answer(memory: ToolRunner, call: tools.ToolCall, caller: Caller, session_id: str | None) -> str:
    folder = await caller.folder()

    async def perform(audience: Audience) -> ToolAnswer:
        return await asyncio.to_thread(memory.answer, call, folder, session_id, audience)

    first = await perform(Audience(AudienceKind.AGENT, can_confirm=caller.can_confirm))
    if first.held and await caller.confirms(first.question):
        return (await perform(Audience(AudienceKind.AGENT, confirmed=first.held))).text
    return first.text


def _result(text: str, is_error: bool = False) -> types.CallToolResult:
    # A path that is not UTF-8 would end the SDK's writer.
    content = types.TextContent(type="text", text=encodable(text))
    return types.CallToolResult(content=[content], is_error=is_error)
