"""Count the messages on each of some days, by this machine's clock."""

from __future__ import annotations

from datetime import date, timedelta
from typing import TypedDict

from omwatch.model.audience import Audience
from omwatch.operations.core.operation import operation
from omwatch.operations.core.runtime import Runtime
from omwatch.operations.shared.fields import Limit, ProjectRequest
from omwatch.store import activity as stored
from omwatch.store import sessions
from omwatch.system import clock

_FIRST_DAY, _LAST_DAY = date(1975, 1, 1), date(8999, 1, 1)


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
    last = clock.parse_date(request.until, last=True) if request.until else None
    with runtime.view(request, audience) as view:
        db, projects = view.db, sessions.project_numbers(view.db, view.project_ids)
        if last is None:
            latest = _day_of(stored.last_before(db, projects, clock.end_of(date.today())))
            last = date.fromisoformat(latest) if latest else date.today()
        last = min(max(last, _FIRST_DAY), _LAST_DAY)
        days = [last - timedelta(days=back) for back in reversed(range(request.days))]
        return {
            "days": [
                {
                    "date": str(day),
                    "messages": stored.between(db, projects, clock.start_of(day), clock.end_of(day)),
                }
                for day in days
            ],
            "earlier": _day_of(stored.last_before(db, projects, clock.start_of(days[0]))),
            "later": _day_of(stored.first_from(db, projects, clock.end_of(last))),
        }


def _day_of(time: str | None) -> str | None:
    day = clock.local(time)[:10]
    return day if day[:4].isdigit() else None
