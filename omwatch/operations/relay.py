"""Say what to do with the result of the agent's `recall` or `ctx_knowledge` call. The extension applies the answer."""

from __future__ import annotations

from typing import Any, TypedDict

from omwatch.errors import OmwatchError, Refused
from omwatch.model.audience import Audience, AudienceKind
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.recall import RecallRequest, recall
from omwatch.operations.search import SearchRequest, search
from omwatch.operations.shared.excerpts import ExcerptJson
from omwatch.operations.shared.fields import Limit, SessionRequest
from omwatch.render import lean_ctx, om_details


class RelayRequest(SessionRequest, frozen=True, kw_only=True):
    tool: str
    id: str | None = None
    """For `recall`: the id that was asked for."""
    text: str | None = None
    """For `ctx_knowledge`: its result."""
    query: str | None = None
    limit: Limit | None = None
    has_recall: bool = False


class RelayResult(TypedDict, total=False):
    """`text` and `details` replace the tool's result, and `append` adds to it. With neither, it is left.

    `details.asText` means that the result is no observation or reflection, and should be shown as its text.
    """

    text: str
    details: dict[str, Any]
    append: str
    withheld: bool
    confirm: list[ExcerptJson]


@operation()
def relay(runtime: Runtime, request: RelayRequest, audience: Audience) -> RelayResult:
    audience = audience._replace(kind=AudienceKind.AGENT, sees_raw=False)  # whoever asks, a model reads it
    try:
        return (_recall if request.tool == "recall" else _lookup)(runtime, request, audience)
    except OmwatchError as error:
        if error.code == "bad_levels":  # an error reply would let the result through as it is
            return {"text": str(error), "details": om_details.empty("", str(error)), "withheld": True}
        raise


def _lookup(runtime: Runtime, request: RelayRequest, audience: Audience) -> RelayResult:
    result = request.text or ""
    with runtime.view(request, audience) as view:
        cleared = lean_ctx.without(result, view.kept_from_lean_context())
    if cleared != result:  # Lean Context has not caught up with a new level, or a closing
        return {"text": cleared, "withheld": True}
    added = (
        lean_ctx.is_miss(result) and _from_the_archive(runtime, request, audience)
    ) or lean_ctx.for_lookup(result)
    return {"append": added} if added else {}


def _from_the_archive(runtime: Runtime, request: RelayRequest, audience: Audience) -> str | None:
    if not (request.query or "").strip():
        return None
    question = SearchRequest(
        project=request.project,
        store=request.store,
        scope=request.scope,
        session_file=request.session_file,
        session_id=request.session_id,
        query=request.query,
        limit=request.limit,
        has_recall=request.has_recall,
        timeout_ms=request.timeout_ms,
    )
    found = search(runtime, question, audience._replace(can_confirm=False))
    return f"{lean_ctx.MISS}\n{lean_ctx.IN_ARCHIVE}\n{found['text']}" if found["hits"] else None


def _recall(runtime: Runtime, request: RelayRequest, audience: Audience) -> RelayResult:
    if request.id is None:
        raise Refused("bad_request", "A `relay` of `recall` needs `id`.", "See docs/reference/socket.md.")
    question = RecallRequest(project=request.project, store=request.store, scope=request.scope, id=request.id)
    try:
        found = recall(runtime, question, audience)
    except OmwatchError as error:
        if error.code in ("not_found", "bad_id", "ambiguous"):
            return {}
        raise
    relayed: RelayResult = {"text": found["text"], "details": found["details"]}
    if "withheld" in found:
        relayed["withheld"] = found["withheld"]
    if "confirm" in found:
        relayed["confirm"] = found["confirm"]
    return relayed
