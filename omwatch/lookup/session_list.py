"""List sessions, with subagents folded under their parent and repeated unattended runs collapsed into one."""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from omwatch.lookup import filters, headings
from omwatch.lookup.headings import Heading
from omwatch.lookup.view import View
from omwatch.model.entry import SessionKind
from omwatch.model.filter import Filter
from omwatch.store import events, messages, sessions
from omwatch.store.messages import Message
from omwatch.store.sessions import StoredSession
from omwatch.system import clock

_SEARCHED_FOR_A_BRANCH = 200


class SessionList:
    """Newest first, and read as they are needed."""

    def __init__(
        self, view: View, wanted: Filter, in_view: Collection[Message] = (), unfolded: bool = False
    ) -> None:
        self._view, self._agent, self._unfolded = view, wanted.agent, unfolded
        self._span = clock.start_of(wanted.since), clock.end_of(wanted.until)
        self._ids = filters.resolve(view, replace(wanted, agent=None)).session_ids
        self._left_out = {*view.hidden_messages, *in_view}
        self._runs: dict[str, list[StoredSession]] = {}

    def headings(
        self, folder: str, after: StoredSession | None = None, branch: str = ""
    ) -> Iterator[Heading]:
        """`folder` is where a resume command will be typed. `branch` is looked for among the newest sessions only."""
        view = self._view
        every = sessions.kept(view.db, view.project_ids, *self._span, after)
        if branch:
            newest = itertools.islice(every, _SEARCHED_FOR_A_BRANCH)
            every = (session for session in newest if events.last_branch(view.db, session.number) == branch)
        for session in every:
            if not self._is_wanted(session):
                continue
            runs = (
                [session]
                if self._unfolded or session.kind == SessionKind.INTERACTIVE
                else self._runs_like(session)
            )
            if (
                runs[:1] == [session]
                and (heading := headings.of(view, session, self._left_out, folder, self._span)).title
            ):
                yield replace(heading, repeats=len(runs) - 1)

    def _is_wanted(self, session: StoredSession) -> bool:
        if self._agent not in (None, session.agent) or not (self._ids is None or session.id in self._ids):
            return False
        return messages.any_between(self._view.db, session.number, *self._span, self._left_out)

    def _runs_like(self, session: StoredSession) -> list[StoredSession]:
        """The runs that share a row with this one, the newest first. None if it is folded under its parent."""
        if self._is_folded(session):
            return []
        group = self._unattended[0].get(session.number)
        return self._runs_in(group) if group else [session]

    def _is_folded(self, session: StoredSession) -> bool:
        parents = (
            sessions.starting_with(self._view.db, session.parent_id)
            if session.is_spawned and session.parent_id
            else []
        )
        return any(
            parent.id == session.parent_id != session.id
            and parent.project_id in self._view.project_ids
            and self._is_wanted(parent)
            for parent in parents
        )

    def _runs_in(self, group: str) -> list[StoredSession]:
        if group not in self._runs:
            alike = self._unattended[1][group]
            self._runs[group] = [run for run in alike if self._is_wanted(run) and not self._is_folded(run)]
        return self._runs[group]

    @functools.cached_property
    def _unattended(self) -> tuple[dict[int, str], dict[str, list[StoredSession]]]:
        """The group of each run that had one prompt, and the runs of each group."""
        every = sessions.kept(self._view.db, self._view.project_ids, *self._span)
        runs = [session for session in every if session.kind != SessionKind.INTERACTIVE]
        prompts = events.only_prompts(self._view.db, (run.number for run in runs))
        group_of, groups = {}, defaultdict(list)
        for run in runs:
            if run.number in prompts:
                group = group_of[run.number] = f"{run.project} {run.agent} {prompts[run.number]}"
                groups[group].append(run)
        return group_of, groups


def first(listed: Iterable[Heading], limit: int) -> tuple[list[Heading], bool]:
    """The first few, and whether there are more."""
    found = list(itertools.islice(listed, limit + 1))
    return found[:limit], len(found) > limit
