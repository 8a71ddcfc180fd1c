"""A list of sessions as a report of work: by day, each with its outcome."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from omwatch.model.entry import SessionKind
from omwatch.model.session_json import SessionJson
from omwatch.render.quoting import quote
from omwatch.system import clock
from omwatch.system.text import count, inert, some_of

_FILES_SHOWN = 3


def by_day(sessions: Iterable[SessionJson]) -> Iterator[tuple[str, list[SessionJson]]]:
    """Each under the last day on which it was worked on. The order within a day stays."""

    def day_of(session: SessionJson) -> str:
        return clock.local(session["ended"]).partition(" ")[0]

    for day, on_that_day in itertools.groupby(sorted(sessions, key=day_of, reverse=True), day_of):
        yield f"{date.fromisoformat(day):%a} {day}" if day[0].isdigit() else "Undated", list(on_that_day)


def remarks(session: SessionJson) -> list[str]:
    """What sets it apart, and what came of it."""
    subagents, urls = session["helpers"] - session["repeats"], session["pull_requests"]
    found = [
        session["kind"] != SessionKind.INTERACTIVE and session["kind"],
        session["forked_from"] and "fork",
        session["commits"] and count(len(session["commits"]), "commit"),
        urls and f"PR {', '.join('#' + url.rpartition('/')[2] for url in urls[-3:])}",
        subagents and count(subagents, "subagent"),
        session["repeats"] and f"and {count(session['repeats'], 'run')} like it",
    ]
    return [remark for remark in found if isinstance(remark, str)]


def for_model(sessions: Sequence[SessionJson], more: bool) -> str:
    lines = []
    for day, on_that_day in by_day(sessions):
        lines += [day, *map(line_for_model, on_that_day)]
    if more:
        lines.append(
            f'[Cut: there are older sessions. Call again with `after` "{inert(sessions[-1]["id"])}" for them.]'
        )
    return "\n".join([*lines, "For one's outline, call memory_search with its id as `session` and no query."])


def line_for_model(session: SessionJson) -> str:
    labels = [session["agent"], *([f"branch {quote(session['branch'], 100)}"] if session["branch"] else [])]
    line = f"- Session {inert(session['id'])} ({', '.join(labels + remarks(session))}): {quote(session['title'], 200)}"
    line += f" Outcome: {quote(session['outcome'], 300)}" if session["outcome"] else ""
    return line + (
        f" Wrote {quote(some_of(session['written'], _FILES_SHOWN), 300)}." if session["written"] else ""
    )
