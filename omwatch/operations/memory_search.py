"""Answer the agent's `memory_search` tool: as `why` for a line, as `recall` for an id, else as `search`."""

from __future__ import annotations

import re
from typing import Annotated

import msgspec

from omwatch.errors import OmwatchError
from omwatch.model.audience import Audience
from omwatch.model.tool import Tool
from omwatch.model.why_json import WhyResult
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.recall import RecallRequest, RecallResult, recall
from omwatch.operations.search import SearchRequest, SearchResult, search
from omwatch.operations.why import Target, WhyRequest, why

_TOOL = Tool(
    name="memory_search",
    title="Search what earlier sessions said and learnt",
    description=(
        "Search all that was said, run and learnt in this project's earlier sessions, in any agent, and the "
        "saved notes. Use it before answering about the user or the project's past, and say so if it finds "
        "nothing. Give `id` instead of `query` to get a hit's evidence or exchange. With no query, "
        "`since` or `file` lists the sessions, and `session` gives one's outline. "
        "`why` gives the conversation behind a line of code or a commit."
    ),
    guidelines=(
        "Call memory_search before answering about the user or the project's past: "
        "decisions, conventions, earlier work.",
        "If memory_search finds nothing, say so rather than guess. Memories tell what was true; files tell what is.",
    ),
    hidden=("has_recall",),
    renamed={"by": "agent"},
    example={"query": "why integer cents"},
)
_A_LINE = re.compile(r"(?is)(?:why\b.*?\s)?`?([\w./@+-]+:\d+(?:-\d+)?)`?(?:\?|(?<=\S) here\??)?")


class MemorySearchRequest(SearchRequest, frozen=True, kw_only=True):
    id: str | None = None
    """The id of a hit, to see its evidence or its exchange."""
    full: bool = False
    """With `id`: the whole exchange, with its tool calls."""
    why: Target | None = None
    """FILE:LINE, FILE or a commit: the session that wrote it, and the reason."""
    limit: Annotated[int, msgspec.Meta(ge=1, le=20)] | None = None


@operation(tool=_TOOL)
def memory_search(
    runtime: Runtime, request: MemorySearchRequest, audience: Audience
) -> SearchResult | RecallResult | WhyResult:
    asked = _A_LINE.fullmatch(request.query or request.file or "")
    if target := request.why or (asked and asked[1]):
        try:
            return why(
                runtime, WhyRequest(target=target, project=request.project, store=request.store), audience
            )
        except OmwatchError:
            if request.why:
                raise
    if not request.id:
        return search(runtime, request, audience)
    named = RecallRequest(
        id=request.id, project=request.project, store=request.store, scope=request.scope, full=request.full
    )
    return recall(runtime, named, audience)
