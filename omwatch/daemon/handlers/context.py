"""What goes before the model unasked. Nothing here waits for the writer."""

from __future__ import annotations

from omwatch.assist import core
from omwatch.daemon.context import Context
from omwatch.privacy import Way
from omwatch.protocol import Reply, Request


def context(context: Context, request: Request) -> Reply:
    with context.view(request, Way.INJECTION) as view:
        return {"block": core.block(view, context.config.context.core_characters)}
