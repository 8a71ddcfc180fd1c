"""How much was said when, in each project. `messages` keeps it in step."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence

from omwatch.store.database import Database, array, value

_SPAN = len("2026-03-01T09:0")
_IN_PROJECTS = "project IN (SELECT value FROM json_each(?))"


def tally(db: Database, project: int, times: Iterable[str], change: int) -> None:
    """`change` is 1 for messages that come, and -1 for those that go."""
    counts = Counter(time[:_SPAN] for time in times if time)
    db.executemany(
        "INSERT INTO activity VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET messages = messages + ?3",
        [(project, span, change * count) for span, count in counts.items()],
    )
    if change < 0:
        query = "DELETE FROM activity WHERE project = ? AND span = ? AND messages = 0"
        db.executemany(query, [(project, span) for span in counts])


def between(db: Database, projects: Sequence[int], since: str, before: str) -> int:
    query = f"SELECT total(messages) FROM activity WHERE {_IN_PROJECTS} AND span >= ? AND span < ?"
    return int(value(db, query, (array(projects), since[:_SPAN], before[:_SPAN])))


def last_before(db: Database, projects: Sequence[int], time: str) -> str | None:
    query = "SELECT max(span) FROM activity WHERE project = ? AND span < ?"
    spans = (value(db, query, (project, time[:_SPAN])) for project in projects)
    return max((_end_of(span) for span in spans if span), default=None)


def first_from(db: Database, projects: Sequence[int], time: str) -> str | None:
    query = "SELECT min(span) FROM activity WHERE project = ? AND span >= ?"
    spans = (value(db, query, (project, time[:_SPAN])) for project in projects)
    return min((_end_of(span) for span in spans if span), default=None)


def _end_of(span: str) -> str:
    """A slot's last moment, which is on the day that it counts for even where midnight falls inside the slot."""
    return f"{span}9:59.999Z"
