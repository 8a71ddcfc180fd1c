"""The one way in. The archive, the index, signals and the audit log see only what `Admission.admit` returns."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from enum import Enum, auto
from pathlib import Path
from typing import NewType

from omwatch.model.entry import Entry, MemoryRecord
from omwatch.privacy import conversations, exclusion, expiry, tombstones
from omwatch.privacy.forks import Lineage
from omwatch.privacy.tombstone_rules import TombstoneRules
from omwatch.privacy.tombstones import Covers
from omwatch.sources import passages, pi, scan
from omwatch.store import entries, ledgers, memories, messages, sessions
from omwatch.store.database import Database
from omwatch.store.entries import EntryLocation
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.ledgers import Ledger
from omwatch.store.messages import Message
from omwatch.store.sessions import StoredSession
from omwatch.system.clock import END_OF_TIME
from omwatch.system.policy import Policy

Admitted = NewType("Admitted", Entry)
"""An entry that may be kept. Only `Admission.admit` makes one."""


class Refusal(Enum):
    EXCLUDED = auto()
    FORGOTTEN = auto()
    OFF = auto()


class Admission:
    """For one pass over one ledger. It is out of date once the tombstones or the exclusions change."""

    def __init__(
        self, db: Database, ledger: Ledger, lineage: Lineage, policy: Policy, include_off: bool
    ) -> None:
        self._db, self._ledger, self._lineage, self._include_off = db, ledger, lineage, include_off
        self.excluded_by = exclusion.still_applying(policy.exclude, ledger, lineage) or exclusion.first_match(
            policy.exclude, lineage
        )
        """The pattern that keeps the whole ledger out, so that it need not be read."""
        self._policy = policy
        self.is_excluded = functools.cache(self._excludes_folder)
        self.has_erased = False
        self._expired_before = expiry.cutoff(db, policy)
        self._expired: set[int] = set()

    def admit(self, entry: Entry, slot: EntryLocation) -> Admitted | Refusal:
        if self.excluded_by or (entry.cwd and self.is_excluded(entry.cwd)):
            return Refusal.EXCLUDED
        if self._forgotten and self._forgotten.has_entry(entry.id, entry.timestamp):
            return Refusal.FORGOTTEN
        if slot.is_off and not self._include_off:
            return Refusal.OFF
        return Admitted(entry)

    def _excludes_folder(self, cwd: str) -> bool:
        if not self._policy.exclude or "\0" in cwd:
            return False
        return exclusion.covers(self._db, self._policy.exclude, cwd, self._lineage.scratch)

    def refusal_of(
        self, record: MemoryRecord, sources: Iterable[EntryLocation], absent: Collection[str]
    ) -> Refusal | None:
        """Why a record must stay out though its entry is admitted. `absent` is what it cites and the ledger lacks."""
        if self._forgotten and self._forgotten.has_memory(record.id):
            return Refusal.FORGOTTEN
        if not self._include_off and (any(location.is_off for location in sources) or self._was_off(absent)):
            return Refusal.OFF
        return None

    def note_refused(self, record: MemoryRecord, refusal: Refusal) -> None:
        """If it is off, what rests on it must stay out too. If it is forgotten, Lean Context must lose its fact."""
        if refusal is Refusal.OFF:
            entries.withhold(self._db, self._ledger.id, record.id)
        elif refusal is Refusal.FORGOTTEN and self._ledger.project_id:
            memories.note_forgotten(self._db, self._ledger.project_id, [record.id])

    def exchanges_to_forget(self, heard: Iterable[tuple[Entry, EntryLocation]]) -> set[int]:
        """The exchanges in which one of these entries was the evidence of a forgotten memory."""
        rules = self._forgotten
        if rules is None:
            return set()
        return {
            slot.exchange
            for entry, slot in heard
            if slot.is_source and rules.takes_its_exchange(entry.id, entry.timestamp)
        }

    def forget_exchanges(self, exchanges: Collection[int]) -> None:
        """Keep their passages out from now on, and erase those that are stored already."""
        if exchanges and self._forgotten:
            stored = self._within_reach(messages.in_exchanges(self._db, exchanges))
            going = conversations.with_what_follows(self._db, stored)
            self._erase(going, conversations.first_positions(going), exchanges)

    def note_gap(self, session_number: int, position: str) -> None:
        """Record that something at `position` is not kept, and erase the later summaries that may repeat it."""
        gaps = {session_number: position}
        self._erase(conversations.retelling(self._db, gaps), gaps)

    def may_forget_exchanges(self) -> bool:
        """Whether an entry further on may turn out to take its exchange with it."""
        return self._any_tombstone(Covers.MEMORY, Covers.ENTRY)

    def admit_passages(self, hash: int) -> bool:
        """Whether an admitted entry may have passages. `hash` is its exchange's or its message's."""
        return not (self._forgotten and self._forgotten.has_passages(hash))

    @functools.cached_property
    def has_original_of_import(self) -> bool:
        """Whether the session that this one was imported from is read, was read, or is kept out.

        Codex names it only after writing the import. Until then it is taken to be one of Claude Code's.
        """
        if not self._lineage.ancestors:
            return self._policy.reads("claude") or ledgers.any_read(self._db, "claude")
        original = self._lineage.ancestors[0]
        was_read = any(ledger.project_id for ledger in ledgers.with_session_id(self._db, original.session_id))
        is_there = original.header and self._policy.reads(original.header.agent)
        return bool(was_read or is_there or (self._forgotten and self._forgotten.cutoffs))

    def gap_left_by(self, key: int, position: str) -> str:
        return self._forgotten.gap_left_by(key, position) if self._forgotten else position

    def has_expired(self, exchange: int, time: str) -> bool:
        """Whether this message, or an earlier one of its exchange, is older than `sessions.keep`."""
        if "" < time < self._expired_before:
            self._expired.add(exchange)
        return exchange in self._expired

    def may_retell_expired(self, session: StoredSession) -> bool:
        return session.earliest < self._expired_before

    def forgotten_words(self, fetch: Callable[[], Iterable[tuple[Entry, EntryLocation]]]) -> set[str]:
        """The ids of the fetched entries whose words were forgotten. No memory may bring those back as evidence."""
        if not (self._forgotten and self._has_forgotten_words):
            return set()
        return {
            entry.id
            for entry, slot in fetch()
            if slot.is_source
            and any(
                map(
                    self._forgotten.has_words,
                    (slot.exchange, passages.key_of(entry, pi.message_in(entry).parts)),
                )
            )
        }

    def admit_retelling(self, key: int, position: str) -> bool:
        """A summary may repeat anything before it, also from a branch that only an ancestor has.

        A fork may have copied one that is refused, and nothing else, so it is kept out everywhere.
        """
        session_ids = [generation.session_id for generation in self._lineage.generations]
        if not sessions.any_gap(self._db, session_ids, position or END_OF_TIME):
            return self._include_off or not self._off_in_ancestors
        if self._forgotten and position:
            copies = self._within_reach(messages.with_keys(self._db, [key]))
            self._erase(copies, conversations.first_positions(copies), [key])
        return False

    def _within_reach(self, said: Iterable[Message]) -> list[Message]:
        return [
            message
            for message in said
            if self._forgotten and message.project_id in self._forgotten.every_project
        ]

    def _erase(self, going: Collection[Message], gaps: Mapping[int, str], hashes: Iterable[int] = ()) -> None:
        """`hashes` are the exchanges or summaries that must stay out from now on."""
        implied = [(hash, self._ledger.project_id or "") for hash in hashes]
        erase(self._db, ErasurePlan(messages=going, gaps=gaps, implied=implied))
        self.has_erased |= bool(going)

    @functools.cached_property
    def _has_forgotten_words(self) -> bool:
        return self._any_tombstone(Covers.WORDS)

    def _any_tombstone(self, *kinds: Covers) -> bool:
        return self._forgotten is not None and tombstones.any_for(
            self._db, self._forgotten.every_project, *kinds
        )

    def is_off(self, entry: Entry, parent: EntryLocation | None) -> bool:
        if entry.cwd:  # the entries that name no folder stay with the last one that did
            return self.is_excluded(entry.cwd)
        if parent or entry.parent_id is None:
            return _is_off(entry, parent.is_off if parent else None, if_orphan=False)
        return _is_off(entry, None, if_orphan=self._ledger.last_off or self._was_off([entry.parent_id]))

    def _was_off(self, ids: Collection[str]) -> bool:
        """A fork copies one branch, so a record in it can cite an off entry that only an ancestor has."""
        if not ids:
            return False
        ledger_ids = [
            self._ledger.id,
            *(id for generation in self._lineage.ancestors for id in generation.ledger_ids),
        ]
        return any(entries.any_off(self._db, ledger_id, ids) for ledger_id in ledger_ids) or any(
            id in self._off_in_ancestors for id in ids
        )

    @functools.cached_property
    def _off_in_ancestors(self) -> set[str]:
        """The off entries of the ancestors, read from their files, since a fork is usually read before its parent."""
        paths = [path for generation in self._lineage.ancestors for path in generation.paths]
        return {id for path in paths for id in _off_ids(path, self._lineage.scratch)}

    @functools.cached_property
    def _forgotten(self) -> TombstoneRules | None:
        if not tombstones.any_stored(self._db):
            return None
        naming = functools.partial(tombstones.naming, self._db)
        return TombstoneRules(self._db, self._ledger.project_id or "", self._lineage, naming)


def ends_off(path: str, scratch: Path) -> bool:
    """Whether persistence is off at the end of a file, which the archive may not have read."""
    last = deque(_entries_with_off_state(path, scratch), maxlen=1)
    return bool(last) and last[0][1]


def _off_ids(path: str, scratch: Path) -> set[str]:
    """The entries that a file's off switches cover, and the observations that rest on them."""
    off: set[str] = set()
    for entry, is_off in _entries_with_off_state(path, scratch):
        off.update([entry.id] if is_off else ())
        for record in pi.records_in(entry):
            if isinstance(record, MemoryRecord) and (is_off or not off.isdisjoint(record.cites)):
                off.add(record.id)
    return off


def _entries_with_off_state(path: str, scratch: Path) -> Iterator[tuple[Entry, bool]]:
    """Yield each entry of a file with whether it is off, or nothing if the file has no switch."""
    known: dict[str | None, bool] = {}
    last = False
    for entry in scan.entries_at(path, scratch, only_if=pi.SWITCH_MARKS):
        last = known[entry.id] = _is_off(entry, known.get(entry.parent_id), if_orphan=last)
        yield entry, last


def _is_off(entry: Entry, parent_is_off: bool | None, if_orphan: bool) -> bool:
    """The nearest switch among an entry's ancestors decides. A lost parent must not end an off span."""
    if entry.switch is not None:
        return not entry.switch
    if parent_is_off is None:
        return entry.parent_id is not None and if_orphan
    return parent_is_off
