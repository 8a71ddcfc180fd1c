"""Resolve a filter's session, agent and file to the sessions that they stand for."""

from __future__ import annotations

import os
from dataclasses import replace

from omwatch.agents import DEFAULT_AGENT
from omwatch.errors import OmwatchError, Refused
from omwatch.lookup.view import View
from omwatch.model.filter import Filter
from omwatch.model.message import Role
from omwatch.paths import shorten
from omwatch.store import added_lines, ledgers, messages, occurrences, passages, projects, sessions
from omwatch.store.passages import Passage
from omwatch.system.text import encodable


def resolve(view: View, wanted: Filter) -> Filter:
    allowed = []
    if wanted.session:
        allowed.append({resolve_session(view, wanted.session)})
    if wanted.agent:
        agents = {
            session.id: DEFAULT_AGENT
            for id in view.project_ids
            for session in occurrences.sessions(view.db, id)
        }
        agents |= {session.id: session.agent for session in sessions.newest_first(view.db, view.project_ids)}
        allowed.append({id for id, agent in agents.items() if agent == wanted.agent})
    if wanted.file:
        holders = messages.with_keys(view.db, {passage.key for passage in touching(view, wanted.file)})
        allowed.append({message.session_id for message in holders})
    return replace(wanted, session_ids=frozenset(set.intersection(*allowed))) if allowed else wanted


def resolve_session(view: View, typed: str) -> str:
    """`typed` is an id, the start of one, or the path of a session's file."""
    prefix = encodable(typed.strip())
    if os.path.isabs(prefix) and (ledger := ledgers.find(view.db, os.path.realpath(typed))) and ledger.header:
        prefix = ledger.header.session_id
    known = {
        *(session.key for session in sessions.starting_with(view.db, prefix)),
        *occurrences.sessions(view.db, prefix=prefix),
    }
    ids = {session.id for session in known if session.project_id in view.project_ids}
    if prefix in ids or len(ids) == 1:
        return prefix if prefix in ids else ids.pop()
    if ids:
        raise Refused(
            "ambiguous", f"{prefix[:80]!r} could be any of {len(ids)} sessions.", "Give more of its id."
        )
    fix = "`omwatch session list` shows those that are kept; `--scope all` looks in every project."
    raise OmwatchError("not_found", f"No session {prefix[:80]!r} in {shorten(view.project.root)}.", fix)


def touching(view: View, path: str) -> list[Passage]:
    """The commands and edits on a file, or in a folder. A relative path may be the end of a longer one."""
    path = os.path.normpath(os.path.expanduser(encodable(path)))
    spellings, is_whole = {path}, os.path.isabs(path)
    if is_whole:
        real = os.path.realpath(path)
        roots = [view.project.root]
        roots += filter(None, (projects.root_of(view.db, id) for id in view.project_ids))
        spellings |= {f"{real}/".removeprefix(f"{root}/") for root in roots}
    numbers, hidden = (
        sessions.project_numbers(view.db, view.project_ids),
        {message.key for message in view.hidden_messages},
    )
    found = {
        passage
        for spelling in spellings
        for passage in passages.touching(view.db, numbers, spelling, is_whole)
    }
    return [passage for passage in found if passage.key not in hidden]


def last_edits(view: View, path: str) -> dict[str, str]:
    """The id of the passage in which each session last wrote the file, by the session's id."""
    calls = touching(view, path)
    added = added_lines.of_passages(view.db, [call.number for call in calls])
    edits = {call.key: call.id for call in calls if call.role is Role.EDIT or call.number in added}
    holders = sorted(messages.with_keys(view.db, edits), key=lambda message: message.cursor)
    return {message.session_id: edits[message.key] for message in holders}
