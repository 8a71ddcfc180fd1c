"""Decide which of a session's messages are kept, and cut them into passages."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from omwatch.ingest.outline import REPLAYED
from omwatch.model.entry import Entry, Found, Header
from omwatch.model.message import OUTPUT, PROSE, MessageContent, Part, Role, next_position
from omwatch.privacy.admission import Admission, Admitted, Refusal
from omwatch.sources import loader, own_data, passages
from omwatch.store import entries, projects, sessions
from omwatch.store.database import Database
from omwatch.store.entries import EntryLocation
from omwatch.store.ledgers import Ledger, SessionKey
from omwatch.store.messages import NewMessage
from omwatch.store.sessions import StoredSession
from omwatch.store.write import SessionRows, write
from omwatch.system import clock

_LARGE_BYTES = 32 << 10


class JudgedEntry(NamedTuple):
    timestamp: str | None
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

    def take(self, batch: Sequence[JudgedEntry]) -> int:
        """Store the admitted messages. Returns how many passages were new."""
        admitted = list(self._admitted(batch))
        written = write(
            self._db, SessionRows(self._session, self._header, admitted, has_entry=self._has_entry)
        )
        self._prepared.clear()
        return written.passages

    def prepare(self, found: Iterable[Found]) -> Iterator[None]:
        """Mask the large messages of a batch in short steps, so that no other session waits for them."""
        for entry in found:
            if isinstance(entry, Entry) and len(entry.line) > _LARGE_BYTES:
                parts = loader.source_of(self._header.agent).message_in(entry).parts
                yield from passages.prepare(map(self._with_short_paths, parts), self._prepared)

    def _has_entry(self, entry_id: str) -> bool:
        return bool(entries.slots(self._db, self._ledger.id, [entry_id]))

    def _admitted(self, batch: Sequence[JudgedEntry]) -> Iterator[NewMessage]:
        """An entry that can be cited has a message even if it says nothing, which gives a memory its exchange."""
        ledger, admission = self._ledger, self._admission
        call_ids = {
            id for entry in batch for part in entry.content.parts for id in (part.call_id, part.process)
        }
        own_calls = entries.own_calls(self._db, ledger.id, call_ids)
        for timestamp, verdict, location, content in batch:
            ledger.has_speech |= bool(content.parts)
            parts = self._not_our_own(content.parts, own_calls)
            if location.exchange == REPLAYED or not (parts or location.is_source):
                continue
            time, is_title = clock.normalise(timestamp) or "", bool(parts) and parts[0].role is Role.TITLE
            ledger.last_position = next_position(ledger.last_position, time)
            # A title with no time is rewritten as the session goes on, so it may repeat anything.
            position = "" if is_title and not time else ledger.last_position
            if isinstance(verdict, Refusal) or not admission.admit_passages(location.exchange):
                self._note_gap((ledger.last_position or self._stored.latest or "0") if parts else "")
            elif admission.has_expired(location.exchange, time):
                self._note_expired(time)
            elif content.retells and admission.may_retell_expired(self._stored):
                continue
            elif not admission.admit_passages(key := passages.key_of(verdict, content.parts)):
                self._note_gap(position if content.retells else admission.gap_left_by(key, position))
            elif not content.retells or admission.admit_retelling(key, position):
                pieces = passages.cut(map(self._with_short_paths, parts), self._prepared)
                yield NewMessage(
                    verdict.id, time, position, key, location.exchange, content.retells, is_title, pieces
                )

    def _note_expired(self, time: str) -> None:
        if "" < time < self._stored.earliest:
            self._stored.earliest = time
            sessions.widen(self._db, self._stored.number, [time])

    def _note_gap(self, position: str) -> None:
        if "" < position < (self._stored.gap_at or clock.END_OF_TIME):
            self._stored.gap_at = position
            self._admission.note_gap(self._stored.number, position)

    def _not_our_own(self, parts: Sequence[Part], own_calls: set[str]) -> list[Part]:
        """What omwatch prints repeats stored text, which may since have been forgotten or made private."""

        def note(id: str, is_own: bool) -> None:
            if is_own != (id in own_calls):
                own_calls.symmetric_difference_update([id])
                entries.note_own_call(self._db, self._ledger.id, id, is_own)

        kept = []
        for part in parts:
            reads_own_data = part.role is Role.COMMAND and own_data.is_named_in(part.text)
            if part.role in OUTPUT and part.process:
                note(part.process, part.call_id in own_calls)
            elif part.role not in PROSE and part.role not in OUTPUT:
                note(
                    part.call_id,
                    part.is_own or reads_own_data or (bool(part.process) and part.process in own_calls),
                )
            if part.role in OUTPUT and own_data.is_shown_in(part.text):
                continue
            if (
                part.text
                and not part.text.isspace()
                and (part.role in PROSE or reads_own_data or part.call_id not in own_calls)
            ):
                kept.append(part)
        return kept

    @functools.cached_property
    def _stored(self) -> StoredSession:
        return sessions.find_or_add(self._db, self._session, self._header)

    def _with_short_paths(self, part: Part) -> Part:
        if not part.files:
            return part
        files = tuple(map(self._within_project, part.files))
        # An edit's first line names its files, and the project's own path would be in every one.
        text = (
            part.text.replace(" ".join(part.files), " ".join(files), 1)
            if part.role is Role.EDIT
            else part.text
        )
        return part._replace(text=text, files=files)

    def _within_project(self, path: str) -> str:
        cwd, real_cwd, root = self._folders
        whole = os.path.normpath(os.path.join(real_cwd, path.removeprefix(f"{cwd}/")))
        return path if path.startswith("~") else whole.removeprefix(f"{root}/")

    @functools.cached_property
    def _folders(self) -> tuple[str, str, str]:
        cwd = self._header.cwd
        root = projects.root_of(self._db, self._session.project_id)
        return cwd, os.path.realpath(cwd) if os.path.isabs(cwd) else cwd, str(root)
