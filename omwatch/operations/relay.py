"""What to do with the result of one of the agent's tool calls. The extension only applies the answer."""

from __future__ import annotations

from dataclasses import replace

from omwatch.errors import OmwatchError, Refused
from omwatch.model.audience import Audience, AudienceKind
from omwatch.operations import requests, results
from omwatch.operations.recall import recall
from omwatch.operations.runtime import Runtime
from omwatch.operations.search import search
from omwatch.render import lean_ctx, om_details


def relay(runtime: Runtime, request: requests.Relay, audience: Audience) -> results.Relayed:
    audience = replace(audience, kind=AudienceKind.AGENT, sees_raw=False)  # whoever asks, a model reads it
    try:
        return (_recall if request.tool == "recall" else _lookup)(runtime, request, audience)
    except OmwatchError as error:
        if error.code == "bad_levels":  # an error reply would let the result through as it is
            return {"text": str(error), "details": om_details.empty("", str(error)), "withheld": True}
        raise


def _lookup(runtime: Runtime, request: requests.Relay, audience: Audience) -> results.Relayed:
    result = request.text or ""
    with runtime.view(request, audience) as view:
        cleared = lean_ctx.without(result, view.kept_from_lean_context())
    if cleared != result:  # Lean Context has not caught up with a new level, or a closing
        return {"text": cleared, "withheld": True}
    added = (
        lean_ctx.is_miss(result) and _from_the_archive(runtime, request, audience)
    ) or lean_ctx.for_lookup(result)
    return {"append": added} if added else {}


def _from_the_archive(runtime: Runtime, request: requests.Relay, audience: Audience) -> str | None:
    if not (request.query or "").strip():
        return None
    question = requests.Search(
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
    found = search(runtime, question, replace(audience, can_confirm=False))
    return f"{lean_ctx.MISS}\n{lean_ctx.IN_ARCHIVE}\n{found['text']}" if found["hits"] else None


def _recall(runtime: Runtime, request: requests.Relay, audience: Audience) -> results.Relayed:
    if request.id is None:
        raise Refused("bad_request", "A `relay` of `recall` needs `id`.", "See docs/protocol.md.")
    question = requests.Recall(
        project=request.project, store=request.store, scope=request.scope, id=request.id
    )
    try:
        found = recall(runtime, question, audience)
    except OmwatchError as error:
        if error.code in ("not_found", "bad_id", "ambiguous"):
            return {}
        raise
    relayed: results.Relayed = {"text": found["text"], "details": found["details"]}
    if "withheld" in found:
        relayed["withheld"] = found["withheld"]
    if "confirm" in found:
        relayed["confirm"] = found["confirm"]
    return relayed
