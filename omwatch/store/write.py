"""The one function that adds messages, passages, occurrences and evidence to the archive.

Sessions and backups both arrive here, after admission. The first copy of each thing wins, and a later copy only fills
in what that one lacks. So writing the same rows twice changes nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from omwatch.model.entry import Header
from omwatch.store import (
    documents,
    events,
    evidence,
    messages,
    occurrences,
    passages,
    restored_standings,
    sessions,
)
from omwatch.store.database import Database
from omwatch.store.evidence import EvidenceLine, Holders, Link
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message, NewMessage
from omwatch.store.occurrences import Occurrence
from omwatch.store.sessions import StoredSession


@dataclass(frozen=True)
class SessionRows:
    """Some of one session's rows."""

    session: SessionKey
    header: Header
    messages: Sequence[NewMessage] = ()
    occurrences: Sequence[Occurrence] = ()
    evidence: Callable[[Collection[str]], Iterable[EvidenceLine]] = lambda _entry_ids: ()
    """Gives those of the entries that may be kept. It is asked only for the ones that the session lacks."""
    has_entry: Callable[[str], bool] = lambda _entry_id: True
    """Whether the source still has an entry under this id."""
    extents: Mapping[int, int] | None = None
    """For a backup: by occurrence id, how far it had read the session when it decided the standing."""


@dataclass
class Written:
    passages: int = 0
    occurrences: int = 0
    evidence: int = 0
    statuses: int = 0
    awaited: list[str] = field(default_factory=list)
    """The entries and observations that the occurrences cite and the archive still lacks."""


def write(db: Database, rows: SessionRows) -> Written:
    written = Written()
    if rows.messages:
        written.passages = _write_messages(db, rows)
    if rows.occurrences:
        _write_occurrences(db, rows, written)
    return written


def _write_messages(db: Database, rows: SessionRows) -> int:
    session = sessions.find_or_add(db, rows.session, rows.header)
    entry_ids = [new.entry_id for new in rows.messages]
    known = {old.entry_id: old for old in messages.of_entries(db, rows.session, entry_ids)}
    unknown = [message for message in rows.messages if message.entry_id not in known]
    copies = [
        old for old in messages.with_keys(db, [new.key for new in unknown]) if old.project == session.project
    ]
    own = {copy.key: copy for copy in copies if copy.session_number == session.number}
    keys, added, pieces = {copy.key for copy in copies}, [], []
    for message in unknown:
        # An agent may give its entries new ids, as Pi does when it opens a file of version 1. A backup may have
        # either kind, and the real ids are shorter than the digests that stood in for them.
        if (old := own.pop(message.key, None)) and not rows.has_entry(old.entry_id):
            if rows.extents is None or len(message.entry_id) < len(old.entry_id):
                messages.rename(db, old, message.entry_id)
            continue
        added.append(message)
        if message.key not in keys:
            keys.add(message.key)
            pieces.append((message.key, list(message.pieces)))
    messages.add(db, session, added)
    sessions.widen(db, session.number, [message.time for message in added if message.time])
    events.add(db, session.number, [(new.entry_id, event) for new in rows.messages for event in new.events])
    if rows.extents is None:
        _refresh(db, session, [(known[new.entry_id], new) for new in rows.messages if new.entry_id in known])
    return passages.add(db, session, pieces) if pieces else 0


def _refresh(db: Database, session: StoredSession, read_again: Sequence[tuple[Message, NewMessage]]) -> None:
    """Bring stored messages up to date with how their rows read now. Their passages keep their ids."""
    # The reading goes through every branch again, and marks those that are still left.
    messages.set_off_branch(
        db, session.number, {old.entry_id: False for old, _ in read_again if old.is_off_branch}
    )
    for old, new in read_again:
        if new.may_read_differently and old.key == new.key:
            pieces = list(new.pieces)
            if [
                piece._replace(files=tuple(sorted(set(piece.files)))) for piece in pieces
            ] != passages.pieces_of(db, [old])[old]:
                passages.erase(db, passages.numbers_of(db, [old]))
                passages.add(db, session, [(old.key, pieces)])


def _write_occurrences(db: Database, rows: SessionRows, written: Written) -> None:
    entry_ids = {occurrence.entry_id for occurrence in rows.occurrences}
    stored = {old.place: old for old in occurrences.in_session(db, rows.session, entry_ids)}
    new = [occurrence for occurrence in rows.occurrences if occurrence.place not in stored]
    pairs = [
        (old, copy)
        for copy in rows.occurrences
        if (old := stored.get(copy.place)) and old.memory_id == copy.memory_id
    ]
    incomplete = [_merged(old, copy) for old, copy in pairs if not old.is_complete]

    cited = {entry_id for occurrence in (*new, *incomplete) for entry_id in occurrence.sources}
    holders = Holders(db, rows.session, cited)
    for line in rows.evidence(cited - holders.by_entry.keys()):
        holders.add(line)
        written.evidence += 1
    kept = holders.by_entry

    added = occurrences.add(db, [_with_missing_sources(occurrence, kept) for occurrence in new])
    completed = [_with_missing_sources(occurrence, kept) for occurrence in incomplete]
    amended = [occurrence for occurrence in completed if occurrence != stored[occurrence.place]]
    for occurrence in amended:
        occurrences.update_provenance(db, occurrence)
    if amended:
        documents.reindex(db, [occurrence.id for occurrence in amended])
    links = (
        Link(occurrence.id, kept[entry_id], entry_id, ordinal)
        for occurrence in (*added, *amended)
        for ordinal, entry_id in enumerate(filter(kept.__contains__, occurrence.sources))
    )
    evidence.link(db, rows.session.project_id, links)

    written.occurrences = len(added)
    for occurrence in (*added, *completed):
        written.awaited += occurrence.missing_sources + occurrence.missing_supports
    if rows.extents is not None:
        for occurrence, copy in zip(added, new, strict=True):
            restored_standings.put(db, occurrence.id, rows.session, copy.standing, rows.extents[copy.id])
        written.statuses = _merge_standings(db, rows.session, pairs, rows.extents)


def _merged(old: Occurrence, copy: Occurrence) -> Occurrence:
    """A reflection's sources are those of its observations, so the copy that has more observations lists more."""
    first, second = sorted((old, copy), key=lambda occurrence: len(occurrence.missing_supports))
    return old._replace(
        sources=list(dict.fromkeys(first.sources + second.sources)),
        non_sources=old.non_sources + copy.non_sources,
        missing_supports=[id for id in old.missing_supports if id in copy.missing_supports],
    )


def _with_missing_sources(occurrence: Occurrence, kept: Collection[str]) -> Occurrence:
    absent = [entry_id for entry_id in occurrence.sources if entry_id not in kept]
    if not (absent or occurrence.missing_sources or occurrence.non_sources):
        return occurrence
    return occurrence._replace(
        missing_sources=[entry_id for entry_id in absent if entry_id not in occurrence.non_sources],
        non_sources=[entry_id for entry_id in absent if entry_id in occurrence.non_sources],
    )


def _merge_standings(
    db: Database,
    session: SessionKey,
    pairs: Sequence[tuple[Occurrence, Occurrence]],
    extents: Mapping[int, int],
) -> int:
    """Returns how many changed."""
    if not pairs:
        return 0
    known, own, changed = (
        restored_standings.extents(db, session),
        restored_standings.own_extent(db, session),
        0,
    )
    for old, copy in pairs:
        standing = restored_standings.merged(
            old.standing, known.get(old.id), own, copy.standing, extents[copy.id]
        )
        if standing is not None:
            restored_standings.put(db, old.id, session, standing, extents[copy.id])
            changed += standing != old.standing
    return changed
