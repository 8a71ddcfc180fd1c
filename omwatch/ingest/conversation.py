"""Decide which of a session's messages are kept, and cut them into passages."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from omwatch.ingest.calls import Calls
from omwatch.ingest.file_paths import FilePaths
from omwatch.ingest.outline import REPLAYED
from omwatch.model.entry import Entry, Found, Header, SessionKind, id_from
from omwatch.model.message import (
    NO_CONTENT,
    Event,
    EventKind,
    MessageContent,
    Part,
    Role,
    next_position,
)
from omwatch.privacy.admission import Admission, Admitted, Refusal
from omwatch.repositories import checkout
from omwatch.secrets.redact import scrub
from omwatch.sources import loader, passages, written
from omwatch.store import entries, messages, projects, sessions
from omwatch.store import events as stored_events
from omwatch.store.database import Database
from omwatch.store.entries import EntryLocation
from omwatch.store.erase import ErasurePlan, erase
from omwatch.store.ledgers import Ledger, SessionKey
from omwatch.store.messages import NewMessage
from omwatch.store.sessions import StoredSession
from omwatch.store.write import SessionRows, write
from omwatch.system import clock

_LARGE_BYTES = 32 << 10
_BRANCH_CHARACTERS = 100
_OPENING_CHARACTERS = 40
_VARYING = re.compile(r"\w*\d\w*|\W+")


class JudgedEntry(NamedTuple):
    entry: Entry
    verdict: Admitted | Refusal
    location: EntryLocation
    content: MessageContent


class Conversation:
    def __init__(
        self, db: Database, ledger: Ledger, session: SessionKey, header: Header, admission: Admission
    ) -> None:
        self._db, self._ledger, self._session, self._header = db, ledger, session, header
        self._admission = admission
        self._prepared: dict[Part, list[str]] = {}
        self._branch: str | None = None if ledger.cursor else ""
        """The branch that was last recorded, or None if that is still to be looked up."""
        self._positions: dict[str, str] = {}
        """By entry id, where the messages were that a batch amends."""
        self.has_erased = False

    def take(self, batch: Sequence[JudgedEntry]) -> int:
        """Store the admitted messages. Returns how many passages were new."""
        admitted = list(self._admitted(self._with_amendments_applied(batch)))
        stored = write(
            self._db, SessionRows(self._session, self._header, admitted, has_entry=self._has_entry)
        )
        self._prepared.clear()
        return stored.passages

    def prepare(self, found: Iterable[Found]) -> Iterator[None]:
        """Mask the large messages of a batch in short steps, so that no other session waits for them."""
        for entry in found:
            if isinstance(entry, Entry) and len(entry.line) > _LARGE_BYTES:
                parts = loader.source_of(self._header.agent).message_in(entry).parts
                yield from passages.prepare(self._with_short_paths(parts, entry), self._prepared)

    def _has_entry(self, entry_id: str) -> bool:
        return bool(entries.slots(self._db, self._ledger.id, [entry_id]))

    def _with_amendments_applied(self, batch: Sequence[JudgedEntry]) -> list[JudgedEntry]:
        """Erase the stored messages that these entries change, and return the entries that are left to store."""
        latest = {judged.entry.id: self._unless_read_elsewhere(judged) for judged in batch}
        amended = [id for id, judged in latest.items() if judged.entry.amends]
        stale = []
        for old in messages.of_entries(self._db, self._session, amended) if amended else ():
            entry, _, _, content = latest[old.entry_id]
            if old.key != passages.key_of(entry, content.parts) or content.imported_time not in (
                None,
                old.time,
            ):
                stale.append(old)
            self._positions[old.entry_id] = "" if content.imported_time else old.position
        if stale:
            erase(self._db, ErasurePlan(messages=stale))
            self.has_erased = True
        return list(latest.values())

    def _unless_read_elsewhere(self, judged: JudgedEntry) -> JudgedEntry:
        """An imported message is a copy. Its original has its first date, and is what the user forgets or hides."""
        is_copy = judged.content.imported_time and self._admission.has_original_of_import
        self._ledger.has_speech |= bool(judged.content.parts)
        return judged._replace(content=NO_CONTENT) if is_copy else judged

    def _admitted(self, batch: Sequence[JudgedEntry]) -> Iterator[NewMessage]:
        """An entry that can be cited has a message even if it says nothing, which gives a memory its exchange."""
        ledger, admission = self._ledger, self._admission
        calls = Calls(self._db, ledger.id, (part for judged in batch for part in judged.content.parts))
        for entry, verdict, location, content in batch:
            parts, events = calls.follow(content.parts)
            events += content.events
            is_changed = any(part.key_text is not None or part.files for part in content.parts)
            if location.exchange == REPLAYED or not (parts or events or is_changed or location.is_source):
                continue
            time = content.imported_time or clock.normalise(entry.timestamp) or ""
            is_title = bool(parts) and parts[0].role is Role.TITLE
            if not (position := self._positions.pop(entry.id, "")):
                ledger.last_position = next_position(ledger.last_position, time)
                # A title with no time is rewritten as the session goes on, so it may repeat anything.
                position = "" if is_title and not time else ledger.last_position
            if isinstance(verdict, Refusal) or not admission.admit_passages(location.exchange):
                self._note_gap(
                    (position or ledger.last_position or self._stored.latest or "0") if parts else ""
                )
            elif admission.has_expired(location.exchange, time):
                self._note_expired(time)
            elif content.retells and admission.may_retell_expired(self._stored):
                continue
            elif not admission.admit_passages(key := passages.key_of(verdict, content.parts)):
                self._note_gap(position if content.retells else admission.gap_left_by(key, position))
            elif not content.retells or admission.admit_retelling(key, position):
                yield NewMessage(
                    verdict.id,
                    time,
                    position,
                    key,
                    location.exchange,
                    content.retells,
                    is_title,
                    pieces=passages.cut(self._with_added_lines(parts, entry), self._prepared),
                    events=self._with_context(events, entry, time, parts if content.opens_exchange else ()),
                    may_read_differently=is_changed or any(map(written.may_write, parts)),
                )

    def _with_context(
        self, events: list[Event], entry: Entry, time: str, prompt: Sequence[Part]
    ) -> list[Event]:
        """Add any change of branch, and how the prompt of an unattended session begins."""
        if self._branch is None:
            self._branch = stored_events.last_branch(self._db, self._stored.number)
        branch = next((event.value for event in events if event.kind is EventKind.BRANCH), entry.branch)
        if prompt and not branch:
            seconds = datetime.fromisoformat(time).timestamp() if time else 0
            branch = checkout.branch_at(self._root, seconds) or self._branch or self._header.branch
        events = [event for event in events if event.kind is not EventKind.BRANCH]
        if branch not in ("", "HEAD", self._branch):
            self._branch = branch
            events.append(Event(EventKind.BRANCH, scrub(branch, _BRANCH_CHARACTERS)))
        if prompt and (self._header.spawned_by or self._header.kind is not SessionKind.INTERACTIVE):
            opening = _VARYING.sub("", prompt[0].text[: 10 * _OPENING_CHARACTERS])[:_OPENING_CHARACTERS]
            events.append(Event(EventKind.UNATTENDED_PROMPT, id_from(opening.encode())[:6]))
        return events

    def _with_short_paths(self, parts: Iterable[Part], entry: Entry) -> Iterator[Part]:
        return (self._paths.shortened(part, entry.cwd) if part.files else part for part in parts)

    def _with_added_lines(self, parts: Iterable[Part], entry: Entry) -> Iterator[Part]:
        for part in self._with_short_paths(parts, entry):
            yield passages.with_added_lines(part, lambda path: self._paths.relative(path, entry.cwd))

    @functools.cached_property
    def _paths(self) -> FilePaths:
        return FilePaths(self._root, self._header.cwd)

    @functools.cached_property
    def _root(self) -> Path:
        return projects.root_of(self._db, self._session.project_id) or Path(self._header.cwd)

    def _note_expired(self, time: str) -> None:
        if "" < time < self._stored.earliest:
            self._stored.earliest = time
            sessions.widen(self._db, self._stored.number, [time])

    def _note_gap(self, position: str) -> None:
        if "" < position < (self._stored.gap_at or clock.END_OF_TIME):
            self._stored.gap_at = position
            self._admission.note_gap(self._stored.number, position)

    @functools.cached_property
    def _stored(self) -> StoredSession:
        return sessions.find_or_add(self._db, self._session, self._header)
