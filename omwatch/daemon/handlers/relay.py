"""What to do with the result of one of the agent's tool calls. The extension only applies the answer."""

from __future__ import annotations

from omwatch.assist import advice
from omwatch.daemon.context import Context
from omwatch.daemon.handlers.recall import recall
from omwatch.errors import OmwatchError
from omwatch.protocol import Reply, Request


def relay(context: Context, request: Request) -> Reply:
    """Replies with `text` and `details` to replace the result, `append` to add to it, or nothing to leave it."""
    if request.required("tool", str) == "recall":
        return _recall(context, request)
    added = advice.for_lookup(request.optional("text", str) or "")
    return {"append": added} if added else {}


def _recall(context: Context, request: Request) -> Reply:
    try:
        found = recall(context, request)
    except OmwatchError as error:
        if error.code in ("not_found", "bad_id", "ambiguous"):
            return {}
        raise
    return {"text": found["text"], "details": found["details"]}
