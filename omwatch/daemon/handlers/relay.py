"""What to do with the result of one of the agent's tool calls. The extension only applies the answer."""

from __future__ import annotations

from omwatch.archive import details
from omwatch.assist import advice
from omwatch.daemon.context import Context
from omwatch.daemon.handlers.recall import recall
from omwatch.daemon.handlers.search import search
from omwatch.errors import OmwatchError
from omwatch.privacy import Verdict
from omwatch.protocol import Reply, Request


def relay(context: Context, request: Request) -> Reply:
    """Replies with `text` and `details` to replace the result, `append` to add to it, or nothing to leave it."""
    request = Request(request.op, {**request.fields, "agent": True})
    try:
        return (_recall if request.required("tool", str) == "recall" else _lookup)(context, request)
    except OmwatchError as error:
        if error.code == "bad_levels":  # an error reply would let the result through as it is
            return {"text": str(error), "details": details.empty("", str(error)), "withheld": True}
        raise


def _lookup(context: Context, request: Request) -> Reply:
    result = request.optional("text", str) or ""
    with context.view(request) as view:
        private = [id for id, level in view.levels.items() if view.verdict(id, level) is not Verdict.SHOW]
    if (
        cleared := advice.without(result, private)
    ) != result:  # Lean Context has not caught up with a new level
        return {"text": cleared, "withheld": True}
    added = (advice.is_miss(result) and _from_the_archive(context, request)) or advice.for_lookup(result)
    return {"append": added} if added else {}


def _from_the_archive(context: Context, request: Request) -> str | None:
    if not (request.optional("query", str) or "").strip():
        return None
    found = search(context, request)
    return f"{advice.MISS}\n{advice.IN_ARCHIVE}\n{found['text']}" if found["hits"] else None


def _recall(context: Context, request: Request) -> Reply:
    try:
        found = recall(context, request)
    except OmwatchError as error:
        if error.code in ("not_found", "bad_id", "ambiguous"):
            return {}
        raise
    return {key: found[key] for key in ("text", "details", "confirm", "withheld") if key in found}
