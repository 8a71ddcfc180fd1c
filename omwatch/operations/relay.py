"""What to do with the result of one of the agent's tool calls. The extension only applies the answer."""

from __future__ import annotations

from omwatch.errors import OmwatchError
from omwatch.operations.recall import recall
from omwatch.operations.runtime import Runtime
from omwatch.operations.search import search
from omwatch.privacy import Disclosure
from omwatch.protocol import Reply, Request
from omwatch.wording import lean_ctx, om_details


def relay(context: Runtime, request: Request) -> Reply:
    """Replies with `text` and `details` to replace the result, `append` to add to it, or nothing to leave it."""
    request = Request(request.op, {**request.fields, "agent": True})
    try:
        return (_recall if request.required("tool", str) == "recall" else _lookup)(context, request)
    except OmwatchError as error:
        if error.code == "bad_levels":  # an error reply would let the result through as it is
            return {"text": str(error), "details": om_details.empty("", str(error)), "withheld": True}
        raise


def _lookup(context: Runtime, request: Request) -> Reply:
    result = request.optional("text", str) or ""
    with context.view(request) as view:
        private = [id for id, level in view.levels.items() if view.verdict(id, level) is not Disclosure.SHOW]
    if (
        cleared := lean_ctx.without(result, private)
    ) != result:  # Lean Context has not caught up with a new level
        return {"text": cleared, "withheld": True}
    added = (lean_ctx.is_miss(result) and _from_the_archive(context, request)) or lean_ctx.for_lookup(result)
    return {"append": added} if added else {}


def _from_the_archive(context: Runtime, request: Request) -> str | None:
    if not (request.optional("query", str) or "").strip():
        return None
    found = search(context, request)
    return f"{lean_ctx.MISS}\n{lean_ctx.IN_ARCHIVE}\n{found['text']}" if found["hits"] else None


def _recall(context: Runtime, request: Request) -> Reply:
    try:
        found = recall(context, request)
    except OmwatchError as error:
        if error.code in ("not_found", "bad_id", "ambiguous"):
            return {}
        raise
    return {key: found[key] for key in ("text", "details", "confirm", "withheld") if key in found}
