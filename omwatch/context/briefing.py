"""The briefing that opens a new session: the last few pieces of work in its repository."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from omwatch.context.given_log import Addition
from omwatch.errors import OmwatchError
from omwatch.lookup import closed, outdated
from omwatch.lookup.headings import Heading
from omwatch.lookup.session_list import SessionList
from omwatch.lookup.view import View
from omwatch.model.entry import SessionKind
from omwatch.model.filter import Filter
from omwatch.render import unasked
from omwatch.render.quoting import quote
from omwatch.render.remarks import CODE_CHANGED
from omwatch.repositories import checkout, git
from omwatch.store.ledgers import SessionKey
from omwatch.system import clock
from omwatch.system.text import count

CHARACTERS = 2000
_SESSIONS, _ON_THIS_BRANCH = 5, 3
_COMMITS_COUNTED = 100
_GIT_SECONDS = 0.25
_LEAD = (
    f"From omwatch: the latest work in this repository. {unasked.DATA} "
    "For an outline of one, call memory_search with its id as `session`."
)


def for_new_session(view: View, session_id: str | None) -> tuple[Addition, list[Heading]] | None:
    root, listed = view.project.root, SessionList(view, Filter(), closed.messages_of(view))

    def newest(limit: int, branch: str = "") -> Iterator[Heading]:
        headings = listed.headings(str(root), branch=branch)
        return itertools.islice(
            (found for found in headings if found.id != session_id and found.kind != SessionKind.SUBAGENT),
            limit,
        )

    branch = checkout.branch(root)
    chosen = {
        found.id: found for found in (*newest(_ON_THIS_BRANCH if branch else 0, branch), *newest(_SESSIONS))
    }
    if not chosen:
        return None
    commit_times = _commit_times(root)
    by_line = {_line(view, found, branch, commit_times): found for found in list(chosen.values())[:_SESSIONS]}
    kept = unasked.fitting(by_line, CHARACTERS - len(unasked.framed([_LEAD])))
    shown = [by_line[line] for line in kept]
    notice = f"a briefing on {count(len(shown), 'session')}"
    return Addition(
        "briefing", unasked.framed([_LEAD, *kept]), notice, (), [found.id for found in shown]
    ), shown


def _commit_times(root: Path) -> list[str] | None:
    """None if git cannot tell."""
    with contextlib.suppress(OmwatchError, ValueError):
        if checkout.git_dir(root):
            log = git.run(root, "log", f"-{_COMMITS_COUNTED}", "--format=%ct", seconds=_GIT_SECONDS)
            return [clock.from_epoch(int(seconds)) or "" for seconds in log.split()]
    return None


def _line(view: View, found: Heading, branch: str, commit_times: Sequence[str] | None) -> str:
    outcome = found.outcome
    place = outcome.branch and (
        "this branch" if outcome.branch == branch else f"branch {unasked.name(outcome.branch)}"
    )
    labels: list[object] = [
        found.agent,
        place,
        outcome.commits and f"made {count(len(outcome.commits), 'commit')}",
    ]
    labels.append(outdated.has_changed(view, SessionKey(found.project_id, found.id)) and CODE_CHANGED)
    about = ", ".join(label for label in labels if isinstance(label, str))
    line = f"- {clock.local(found.ended)[:10]} session {unasked.name(found.id)} ({about}): {quote(found.title, 100)}"
    line += f" Outcome: {quote(outcome.words, 240)}" if outcome.words else ""
    if commit_times is None:
        return line
    since = sum(time > found.ended for time in commit_times)
    moved = f"{since}+ commits" if since == _COMMITS_COUNTED else count(since, "commit")
    return f"{line} Git has moved since: {moved}." if since else f"{line} Git has not moved since."
