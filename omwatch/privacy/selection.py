"""Choosing the tombstones for a memory, an exchange, a session or a project."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from omwatch.agents import AGENTS
from omwatch.errors import OmwatchError, Refused
from omwatch.privacy import erasure, forks, tombstones
from omwatch.privacy.forks import Lineage
from omwatch.privacy.tombstone_rules import TombstoneRules
from omwatch.privacy.tombstones import Tombstone
from omwatch.repositories.project import Project
from omwatch.sources import scan
from omwatch.store import evidence, ledgers, messages, occurrences, passages, projects
from omwatch.store import sessions as stored_sessions
from omwatch.store.database import Database
from omwatch.store.erase import ErasurePlan
from omwatch.store.ledgers import SessionKey
from omwatch.system import clock
from omwatch.system.text import encodable

_EntryName = tuple[str, str]
"""An entry's id and time."""


def for_memory(db: Database, project_ids: Sequence[str], memory_id: str, scratch: Path) -> list[Tombstone]:
    """The memory and the entries that it cites, in these projects and in any that a fork has carried them to."""
    stored = [
        key for key in occurrences.keys_of_memories(db, [memory_id]) if key.session.project_id in project_ids
    ]
    names = sorted(
        {
            (key.entry_id, key.timestamp)
            for occurrence_key in stored
            for key in evidence.cited_by(db, occurrence_key.id)
        }
    )
    cited = (messages.of_entries(db, key.session, occurrences.sources_of(db, key.id)) for key in stored)
    exchanges = sorted({message.exchange for said in cited for message in said})

    def tombstones_in(ids: Iterable[str]) -> list[Tombstone]:
        return [
            tombstone
            for id in sorted(ids)
            for tombstone in (
                Tombstone.for_memory(id, memory_id),
                *(Tombstone.for_entry(id, *name) for name in names),
                *(Tombstone.for_passages(id, exchange) for exchange in exchanges),
            )
        ]

    return _wherever_they_reach(db, project_ids, tombstones_in, scratch)


def for_exchange(db: Database, project_ids: Sequence[str], passage_id: str, scratch: Path) -> list[Tombstone]:
    """The exchange of a passage. Its evidence is named too, for an archive that knows no exchanges."""
    holders = messages.with_keys(db, {passage.key for passage in passages.with_id(db, passage_id)})
    exchanges = {message.exchange for message in holders if message.project_id in project_ids}
    said = [message for message in messages.in_exchanges(db, exchanges) if message.project_id in project_ids]
    cited = {key.entry_id for key in evidence.with_ids(db, {message.entry_id for message in said})}
    names = sorted({(message.entry_id, message.time) for message in said if message.entry_id in cited})

    def tombstones_in(ids: Iterable[str]) -> list[Tombstone]:
        whole = [Tombstone.for_words(id, exchange) for id in sorted(ids) for exchange in sorted(exchanges)]
        return whole + [Tombstone.for_entry(id, *name) for id in sorted(ids) for name in names]

    return _wherever_they_reach(db, project_ids, tombstones_in, scratch)


def _wherever_they_reach(
    db: Database,
    project_ids: Sequence[str],
    tombstones_in: Callable[[Iterable[str]], list[Tombstone]],
    scratch: Path,
) -> list[Tombstone]:
    """The tombstones for these projects and any that a fork has carried the same to, and for what goes with it."""
    plan = erasure.plan_for(db, tombstones_in(project_ids), scratch)
    reached = {
        *project_ids,
        *plan.memories,
        *(key.session.project_id for rows in (plan.evidence, plan.messages) for key in rows),
    }
    stones = tombstones_in(reached)
    return stones + _following(plan, stones)


def _following(plan: ErasurePlan, stones: Collection[Tombstone]) -> list[Tombstone]:
    """Tombstones for the summaries and subagents that go with `stones`.

    They need their own, since a fork may have only the summary, and a subagent's file may outlast its parent's.
    """
    named = {tombstone.id for tombstone in stones}
    hashes = {
        (message.project_id, message.key if message.retells else message.exchange)
        for message in plan.messages
    }
    return sorted(Tombstone.for_passages(*found) for found in hashes if passages.as_id(found[1]) not in named)


def for_sessions(db: Database, sessions: Collection[SessionKey], scratch: Path) -> list[Tombstone]:
    """Tombstones by entry and not by memory, so that another session may learn the same thing.

    Their entries go from their forks too. Those that they copied from a parent that is kept stay in that parent.
    """
    stones = {_cutoff(db, session, scratch) for session in sessions}
    naming, holders = tombstones.by_id(stones), {session: [session] for session in sessions}
    for fork, lineage in forks.every_fork(db, scratch).items():
        for ancestor, cutoff in TombstoneRules(db, fork.project_id, lineage, naming).cutoffs:
            if ancestor is not lineage.own and fork not in sessions:
                holders[SessionKey(cutoff.project_id, cutoff.id)].append(fork)
                # The fork gets a cutoff of its own, which holds even when nothing is left to link the two.
                if copied := [
                    entry
                    for entry in _entries_in_file(db, fork, scratch) or ()
                    if lineage.came_from(ancestor, *entry)
                ]:
                    stones.add(Tombstone.for_session(fork, max(time for _, time in copied), copied[-1][0]))
    for session in sessions:
        inherited = _inherited(db, session, sessions, scratch)
        stones.update(
            Tombstone.for_entry(holder.project_id, *name, holder.id if name in inherited else "")
            for name in _stored_entries(db, session)
            for holder in holders[session]
        )
    return sorted(stones | _own_exchanges(db, sessions))


def _own_exchanges(db: Database, going: Collection[SessionKey]) -> set[Tombstone]:
    """The exchanges that began in these sessions.

    They identify the copies in a Claude Code fork, which names no parent.
    """
    exchanges = {message.exchange for session in going for message in messages.in_session(db, session)}
    said = messages.in_exchanges(db, exchanges)
    known = stored_sessions.by_number(db, {message.session_number for message in said})
    first = {
        message.exchange: message
        for message in sorted(said, key=lambda message: known[message.session_number].age_order, reverse=True)
    }
    return {
        Tombstone.for_passages(message.project_id, message.exchange)
        for message in first.values()
        if message.session in going and not AGENTS[known[message.session_number].agent].forks_name_parent
    }


def with_subagents(db: Database, session: SessionKey) -> list[SessionKey]:
    return [
        session,
        *(child.key for child in stored_sessions.descendants(db, session.id, spawned_only=True)),
    ]


def _cutoff(db: Database, session: SessionKey, scratch: Path) -> Tombstone:
    """Up to the ledger's newest entry. The clock may be wrong, so it is used only if no ledger can be read."""
    written = _entries_in_file(db, session, scratch)
    times = [time for _, time in (*_stored_entries(db, session), *_said(db, session), *(written or ()))]
    if written is None:
        times.append(clock.iso(datetime.now(UTC)))
    return Tombstone.for_session(session, max(times, default=""), written[-1][0] if written else "")


def _entries_in_file(db: Database, session: SessionKey, scratch: Path) -> list[_EntryName] | None:
    """A session's entries in file order, from its longest copy. None if no file of it can be read."""
    paths = [
        ledger.path
        for ledger in ledgers.with_session_id(db, session.id)
        if ledger.project_id in (session.project_id, None)
    ]
    copies = [
        [(entry.id, clock.normalise(entry.timestamp) or "") for entry in scan.entries_at(path, scratch)]
        for path in paths
        if scan.header_at(path, scratch) or os.access(path, os.R_OK)
    ]
    return max(
        copies, key=lambda names: (max((time for _, time in names), default=""), len(names)), default=None
    )


def _inherited(
    db: Database, session: SessionKey, going: Collection[SessionKey], scratch: Path
) -> set[_EntryName]:
    headers = [
        generation.header
        for generation in Lineage.of_session(db, session, scratch).ancestors
        if generation.header
    ]
    ancestors = {SessionKey(projects.of_session(db, header)[0], header.session_id) for header in headers}
    return {
        name
        for session_key in ancestors
        if session_key not in going
        for name in _stored_entries(db, session_key) | _said(db, session_key)
    }


def _said(db: Database, session: SessionKey) -> set[_EntryName]:
    return {(message.entry_id, message.time) for message in messages.in_session(db, session)}


def _stored_entries(db: Database, session: SessionKey) -> set[_EntryName]:
    recorded = {(key.entry_id, key.recorded_at) for key in occurrences.keys_in_session(db, session)}
    return recorded | {(key.entry_id, key.timestamp) for key in evidence.in_session(db, session)}


def sessions_in(db: Database, project: Project, logged: Iterable[SessionKey]) -> set[SessionKey]:
    """The projects' sessions, including those that are empty, excluded, or known only from the audit log."""
    known = {*occurrences.sessions(db, project.id), *(session for session, *_ in ledgers.places(db)), *logged}
    excluded = [ledger.header for ledger in ledgers.excluded(db) if ledger.header]
    return {session for session in known if session.project_id == project.id} | {
        SessionKey(project.id, header.session_id)
        for header in excluded
        if project in projects.once_possible(db, header.cwd)
    }


def find_session(
    db: Database, typed: str, preferred: Sequence[str], logged: Iterable[SessionKey]
) -> SessionKey:
    """The session that an id, a prefix of one, or a ledger's path names."""
    if os.path.isabs(typed):
        ledger = ledgers.find(db, os.path.realpath(typed))
        found = [ledger.session] if ledger and ledger.session else []
    else:
        prefix = encodable(typed) or "\0"
        known = {
            *occurrences.sessions(db, prefix=prefix),
            *(session for session, *_ in ledgers.places(db)),
            *logged,
        }
        found = [session for session in known if session.id.startswith(prefix)]
    found = [session for session in found if session.id == typed] or found
    found = [session for session in found if session.project_id in preferred] or found
    if not found:
        raise OmwatchError(
            "not_found",
            f"Nothing is archived for a session {typed!r}.",
            "`omwatch session list` shows session ids.",
        )
    if len(found) > 1:
        cause = f"{typed!r} could be any of {len(found)} sessions."
        raise Refused("ambiguous", cause, "Give the whole id, and its project with --project.")
    return found[0]
