"""How much was said on each day, by this machine's clock."""

from __future__ import annotations

import itertools
from datetime import date, timedelta
from typing import NamedTuple

from omwatch.lookup.view import View
from omwatch.store import activity, sessions
from omwatch.system import clock

_FIRST_DAY, _LAST_DAY = date(1975, 1, 1), date(8999, 1, 1)


class Calendar(NamedTuple):
    messages: dict[date, int]
    earlier: date | None
    later: date | None


def up_to(view: View, last: date | None, days: int) -> Calendar:
    db, projects = view.db, sessions.project_numbers(view.db, view.project_ids)
    last = last or _day_of(activity.last_before(db, projects, clock.end_of(date.today()))) or date.today()
    last = min(max(last, _FIRST_DAY), _LAST_DAY)
    span = [last - timedelta(days=back) for back in range(days - 1, -2, -1)]
    starts = list(map(clock.start_of, span))
    counts = [activity.between(db, projects, *span) for span in itertools.pairwise(starts)]
    return Calendar(
        dict(zip(span, counts, strict=False)),
        _day_of(activity.last_before(db, projects, starts[0])),
        _day_of(activity.first_from(db, projects, starts[-1])),
    )


def _day_of(time: str | None) -> date | None:
    day = clock.local(time)[:10]
    return date.fromisoformat(day) if day[:4].isdigit() else None
