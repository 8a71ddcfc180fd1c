"""Writing what is said in one session as passages. The first copy of each message wins."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from omwatch.ingest.outline import REPLAYED
from omwatch.model.entry import Header
from omwatch.model.message import OUTPUT, PROSE, MessageContent, Part, Role
from omwatch.privacy.admission import Admission, Admitted, Refusal
from omwatch.sources import passages
from omwatch.store import entries, messages, projects, sessions
from omwatch.store import passages as stored_passages
from omwatch.store.database import Database
from omwatch.store.entries import EntryLocation
from omwatch.store.ledgers import Ledger, SessionKey
from omwatch.store.messages import NewMessage
from omwatch.store.sessions import StoredSession
from omwatch.system import clock


class JudgedEntry(NamedTuple):
    timestamp: str | None
    verdict: Admitted | Refusal
    slot: EntryLocation
    speech: MessageContent


class Conversation:
    def __init__(
        self, db: Database, ledger: Ledger, session: SessionKey, header: Header, admission: Admission
    ) -> None:
        self._db, self._ledger, self._session, self._header = db, ledger, session, header
        self._admission = admission

    def take(self, piece: Sequence[JudgedEntry]) -> int:
        """Returns how many passages were new."""
        if not (said := list(self._admitted(piece))):
            return 0
        db, stored = self._db, self._stored
        known = {
            each.entry_id
            for each in messages.of_entries(db, self._session, [each.entry_id for each, _ in said])
        }
        said = [(each, parts) for each, parts in said if each.entry_id not in known]
        copies = [
            each
            for each in messages.with_keys(db, [each.key for each, _ in said])
            if each.project == stored.project
        ]
        own = {each.key: each for each in copies if each.session_number == stored.number}
        keys, new, pieces = {each.key for each in copies}, [], []
        for message, parts in said:
            # Pi gives a file of version 1 its ids when it opens it.
            if (earlier := own.pop(message.key, None)) and not entries.slots(
                db, self._ledger.id, [earlier.entry_id]
            ):
                messages.rename(db, earlier, message.entry_id)
                continue
            new.append(message)
            if message.key not in keys:
                keys.add(message.key)
                pieces.append(
                    (message.key, list(passages.cut([self._with_short_paths(each) for each in parts])))
                )
        messages.add(db, stored, new)
        sessions.widen(db, stored.number, [each.time for each in new if each.time])
        return stored_passages.add(db, stored, pieces) if pieces else 0

    def _admitted(self, piece: Sequence[JudgedEntry]) -> Iterator[tuple[NewMessage, list[Part]]]:
        """A source with nothing to say has a message too, to tell the exchange of a memory that cites it."""
        call_ids = {id for each in piece for part in each.speech.parts for id in (part.call_id, part.process)}
        own_calls = entries.own_calls(self._db, self._ledger.id, call_ids)
        for timestamp, verdict, slot, speech in piece:
            self._ledger.has_speech |= bool(speech.parts)
            parts = self._not_our_own(speech.parts, own_calls)
            if slot.exchange == REPLAYED or not (parts or slot.is_source):
                continue
            time = clock.normalise(timestamp) or ""
            if isinstance(verdict, Refusal) or not self._admission.admit_passages(slot.exchange):
                self._note_gap((time or self._stored.latest or "0") if parts else "")
            elif self._admission.has_expired(slot.exchange, time):
                self._note_expired(time)
            elif speech.retells and self._admission.may_retell_expired(self._stored):
                continue
            elif not self._admission.admit_passages(key := passages.key_of(verdict, speech.parts)):
                self._note_gap(time if speech.retells else "")
            elif not speech.retells or self._admission.admit_retelling(key, time):
                is_title = bool(parts) and parts[0].role is Role.TITLE
                yield NewMessage(verdict.id, time, key, slot.exchange, speech.retells, is_title), parts

    def _note_expired(self, time: str) -> None:
        if "" < time < self._stored.earliest:
            self._stored.earliest = time
            sessions.widen(self._db, self._stored.number, [time])

    def _note_gap(self, time: str) -> None:
        if "" < time < (self._stored.gap_at or clock.END_OF_TIME):
            self._stored.gap_at = time
            self._admission.note_gap(self._stored.number, time)

    def _not_our_own(self, parts: Sequence[Part], own_calls: set[str]) -> list[Part]:
        """What omwatch prints repeats stored text, which may since have been forgotten or made private."""

        def note(id: str, is_own: bool) -> None:
            if is_own != (id in own_calls):
                own_calls.symmetric_difference_update([id])
                entries.note_own_call(self._db, self._ledger.id, id, is_own)

        kept = []
        for part in parts:
            if part.role in OUTPUT and part.process:
                note(part.process, part.call_id in own_calls)
            elif part.role not in PROSE and part.role not in OUTPUT:
                note(part.call_id, part.is_own or (bool(part.process) and part.process in own_calls))
            if (
                part.text
                and not part.text.isspace()
                and (part.role in PROSE or part.call_id not in own_calls)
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
