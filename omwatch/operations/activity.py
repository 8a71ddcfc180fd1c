"""Count the messages on each of some days."""

from __future__ import annotations

from typing import TypedDict

from omwatch.lookup import calendar
from omwatch.model.audience import Audience
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import Limit, ProjectRequest
from omwatch.system import clock


class ActivityRequest(ProjectRequest, frozen=True, kw_only=True):
    until: str | None = None
    """The last day. By default, the last on which anything was said."""
    days: Limit = 56


class DayJson(TypedDict):
    date: str
    messages: int


class ActivityResult(TypedDict):
    """`earlier` and `later` are the nearest days outside these on which anything was said."""

    days: list[DayJson]
    earlier: str | None
    later: str | None


@operation()
def activity(runtime: Runtime, request: ActivityRequest, audience: Audience) -> ActivityResult:
    until = clock.parse_date(request.until, last=True) if request.until else None
    with runtime.view(request, audience) as view:
        found = calendar.up_to(view, until, request.days)
    return {
        "days": [{"date": str(day), "messages": messages} for day, messages in found.messages.items()],
        "earlier": str(found.earlier) if found.earlier else None,
        "later": str(found.later) if found.later else None,
    }
