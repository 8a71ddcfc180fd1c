"""What one audience may see of the memories, passages and notes in scope.

Text leaves here through `disclosure.disclose`.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

from omwatch.lookup import context_window, restrictions
from omwatch.lookup.disclosure import disclose
from omwatch.lookup.restrictions import Restriction
from omwatch.model.audience import OWNER, Audience, Disclosure, Level
from omwatch.model.disclosed import Disclosed
from omwatch.notes import snapshot
from omwatch.notes.corrections import Corrections, is_observed_again
from omwatch.notes.note import GLOBAL, Change, Note, Unreadable
from omwatch.notes.scopes import Scopes
from omwatch.notes.snapshot import NotesSnapshot
from omwatch.privacy import levels
from omwatch.repositories.project import Project
from omwatch.secrets.redact import scrub
from omwatch.store import evidence, memories, messages, occurrences, passages, projects, sessions
from omwatch.store.database import Database
from omwatch.store.ledgers import SessionKey
from omwatch.store.messages import Message

NOTE_CACHE_SIZE = 50_000  # a cache smaller than the store would miss every time

_CONFIRM_CHARACTERS = 400


class AwaitingConsent(NamedTuple):
    """Something sensitive, for the user to read before agreeing that the model may."""

    id: str
    text: Disclosed

    @classmethod
    def of(cls, id: str, text: str, limit: int | None = _CONFIRM_CHARACTERS) -> AwaitingConsent:
        return cls(id, disclose(OWNER, text, Level.SENSITIVE, [id], limit))


class View:
    def __init__(
        self, db: Database, store: Path, levels_file: Path, project: Project, audience: Audience, scope: str
    ) -> None:
        self.db, self.store, self.project, self.audience, self.scope = db, store, project, audience, scope
        self._levels_file = levels_file
        self.titles: dict[SessionKey, Disclosed | None] = {}
        """A cache for `hits.title_of`."""

    @functools.cached_property
    def repository(self) -> list[str]:
        """The ids of the projects that are read from its folder, whatever the scope."""
        return projects.reach(self.db, self.project.id)

    @functools.cached_property
    def project_ids(self) -> list[str]:
        if self.scope == "project":
            return self.repository
        return list(projects.roots(self.db)) if self.scope == "all" else []

    def ids_starting(self, prefix: str) -> list[str]:
        """The ids in scope that have this prefix. Private items are included, since their existence is no secret."""
        tagged = [
            id
            for id in self.levels
            if id.startswith(prefix) and self.stored_ids(self.projects_holding(id), id)
        ]
        notes = [
            note.id
            for note in self.stored_notes.notes
            if note.id.startswith(prefix) and self._disclosure_of(note) is not Disclosure.WITHHOLD
        ]
        return list(dict.fromkeys([*self.stored_ids(self.project_ids, prefix), *tagged, *notes]))

    def stored_ids(self, project_ids: Sequence[str], prefix: str) -> list[str]:
        said = passages.ids_starting(self.db, sessions.project_numbers(self.db, project_ids), prefix)
        return [*memories.ids_starting(self.db, project_ids, prefix), *said]

    def level_of(self, id: str) -> Level:
        """The level of a note, a memory or a passage."""
        if note := self.stored_notes.every.get(id):
            return note.level
        restriction = self.restriction_on(id)
        return restriction.level if restriction else self.levels.get(id, Level.PROJECT)

    def sees(self, id: str) -> bool:
        """Whether the audience may see an item's level. Scope is not checked."""
        return self.audience.sees(id, self.level_of(id))

    def may_ask_about(self, id: str) -> bool:
        return self.audience.can_confirm and self.audience.disclosure(id, self.level_of(id)) is Disclosure.ASK

    def root_of(self, project_id: str) -> str:
        return str(projects.root_of(self.db, project_id))

    def disclose(self, id: str, text: str, limit: int | None = None) -> Disclosed:
        """Text that belongs to the note, memory or passage with this id."""
        return disclose(self.audience, text, self.level_of(id), [id], limit)

    def disclose_message(self, key: int, text: str) -> Disclosed:
        """Text that belongs to the message with this key."""
        restriction = self.restrictions.get(key)
        return disclose(
            self.audience, text, self.level_of_key(key), restriction.given_to if restriction else ()
        )

    def gist(self, id: str, limit: int) -> Disclosed:
        """The start of an item's own words."""
        return self.disclose(id, self._stored_text(id), limit)

    def held(self, ids: Iterable[str]) -> list[AwaitingConsent]:
        """The items among these that await the user's consent."""
        return [AwaitingConsent.of(id, self._stored_text(id)) for id in ids if self.may_ask_about(id)]

    def words_of(self, id: str, limit: int) -> str:
        """Like `gist`, but empty for an item that is withheld, out of scope or no longer stored."""
        if note := self.stored_notes.every.get(id):
            return "" if note.forgotten or not self.shown(note) else self.gist(id, limit)
        return (
            self.gist(id, limit) if self.sees(id) and self.stored_ids(self.projects_holding(id), id) else ""
        )

    def _stored_text(self, id: str) -> str:
        if note := self.stored_notes.every.get(id):
            return note.statement
        if said := passages.with_id(self.db, id):
            return said[0].text
        holders = {key.session.project_id for key in occurrences.keys_of_memories(self.db, [id])}
        return occurrences.occurrences_of(self.db, sorted(holders), id)[0].content

    def hides_anything(self) -> bool:
        return bool(self.hidden_ids) or not all(map(self.sees, self.stored_notes.every))

    # Memories

    @functools.cached_property
    def levels(self) -> Mapping[str, Level]:
        return levels.read(self._levels_file)

    @functools.cached_property
    def hidden_ids(self) -> list[str]:
        """The ids of the memories, passages and exchanges whose level the audience may not see."""
        return [id for id, level in self.levels.items() if not self.audience.sees(id, level)]

    def projects_holding(self, memory_id: str) -> list[str]:
        """The projects in which to look for a memory: any, if it may leave its own."""
        is_public = self.levels.get(memory_id) is Level.PUBLIC
        return list(projects.roots(self.db)) if is_public else self.project_ids

    def entries_behind(self, memory_ids: Collection[str]) -> set[tuple[str, str]]:
        """The entries that have their level from these ids, each as its id and time, which are the same in every fork.

        An exchange's hash may be among the ids, and gives all the entries of that exchange.
        """
        stored = occurrences.keys_of_memories(self.db, memory_ids)
        said = messages.entries_in(self.db, [int(id, 16) for id in memory_ids])
        wanted = set(memory_ids)
        for restriction in self.restrictions.values():
            if not wanted.isdisjoint(restriction.given_to):
                said |= {(message.entry_id, message.time) for message in restriction.messages}
        return said | {
            (key.entry_id, key.timestamp)
            for occurrence_key in stored
            for key in evidence.cited_by(self.db, occurrence_key.id)
        }

    # Passages

    @functools.cached_property
    def restrictions(self) -> dict[int, Restriction]:
        return restrictions.by_key(self.db, self.levels)

    def restriction_on(self, passage_id: str) -> Restriction | None:
        said = passages.with_id(self.db, passage_id) if self.restrictions else ()
        return self.restrictions.get(said[0].key) if said else None

    def level_of_key(self, key: int) -> Level:
        """The level of a message, if it is stricter than the default."""
        return self.restrictions[key].level if key in self.restrictions else Level.PROJECT

    def level_of_message(self, key: int, passage_ids: Iterable[str]) -> Level:
        """The level of a message's passages, without looking them up."""
        is_public = key not in self.restrictions and Level.PUBLIC in map(self.levels.get, passage_ids)
        return Level.PUBLIC if is_public else self.level_of_key(key)

    def exchange_of(self, passage_id: str) -> int | None:
        said = passages.with_id(self.db, passage_id)
        return messages.exchange_of(self.db, said[0].key) if said else None

    @functools.cached_property
    def hidden_messages(self) -> set[Message]:
        """The messages whose passages the audience may not see. An agent may still ask the user about one by its id."""
        if self.audience.is_owner:
            return set()
        return {
            message
            for restriction in self.restrictions.values()
            if not all(self.audience.sees(id, restriction.level) for id in restriction.given_to)
            for message in restriction.messages
        }

    def messages_in_view(self, session_id: str | None, session_file: str | None) -> list[Message]:
        return context_window.of_session(self.db, session_id, session_file)

    # Notes

    @functools.cached_property
    def stored_notes(self) -> NotesSnapshot:
        """The notes as they are stored: unmasked, and whatever their privacy."""
        return snapshot.read(self.store)

    @functools.cached_property
    def note_scopes(self) -> Scopes:
        return self.stored_notes.scopes_of(projects.record_of(self.db), self.project)

    def closings(self, day: date) -> Corrections:
        def applies(scope: str, line: Change) -> bool:
            is_public = self.scope == "all" or self.levels.get(line.id) is Level.PUBLIC
            return (is_public or scope in self.note_scopes.ever) and not is_observed_again(
                self.db, self.projects_holding(line.id), line
            )

        return Corrections(self.stored_notes, day, applies)

    def kept_from_lean_context(self) -> set[str]:
        """The ids of facts that it may still have, and that the audience must not be given."""
        stale = (
            id
            for id, note in self.stored_notes.every.items()
            if note.status_on(date.today()) == "closed" or not self.audience.sees(id, note.level)
        )
        return {*self.hidden_ids, *self.closings(date.today()).closed, *stale}

    def scopes_of(self, project_id: str) -> Scopes:
        known = projects.record_of(self.db)
        folder = known.folder(project_id)
        return self.stored_notes.scopes_of(known, folder.project) if folder else self.note_scopes

    def stored_note(self, id: str) -> Note | None:
        """The note as it is stored. Use it to make a change, and never show it."""
        return self.stored_notes.every.get(id)

    def shown(self, note: Note | None) -> Note | None:
        """Masked. None if the audience may not see it from here."""
        return _masked(note) if note and self._disclosure_of(note) is Disclosure.SHOW else None

    def searchable(self, note: Note) -> Note | None:
        """Like `shown`, but also gives a note that the user can be asked about."""
        disclosure = Disclosure.WITHHOLD if note.forgotten else self._disclosure_of(note)
        can_ask = disclosure is Disclosure.ASK and self.audience.can_confirm
        return _masked(note) if can_ask or disclosure is Disclosure.SHOW else None

    def notes(self, to_ask_about: bool = False) -> list[Note]:
        """Masked, and closed ones too. With `to_ask_about`, instead those that the user can be asked about."""
        wanted = Disclosure.ASK if to_ask_about else Disclosure.SHOW
        if to_ask_about and not self.audience.can_confirm:
            return []
        return [_masked(note) for note in self.stored_notes.notes if self._disclosure_of(note) is wanted]

    def note_ids_starting(self, prefix: str) -> list[str]:
        """The note ids with this prefix in the whole store, including private ones."""
        return [note.id for note in self.stored_notes.notes if note.id.startswith(prefix)]

    def count_own_notes(self, day: date) -> int:
        """The project's that are current on that day, private ones too."""
        return sum(
            note.scope in self.note_scopes.visible and note.status_on(day) == "active"
            for note in self.stored_notes.notes
        )

    def file_of(self, note_id: str) -> Path:
        """A file is named for its subject, so of a private note only the store is given."""
        return self.store / self.stored_notes.every[note_id].file if self.sees(note_id) else self.store

    def raw_lines_of(self, note: Note) -> list[str]:
        """The unmasked evidence. It is empty for any audience but the owner at a terminal."""
        return list(self.stored_notes.lines_of(note)) if self.audience.sees_raw else []

    def evidence_of(self, note: Note) -> str | None:
        found = self.stored_notes.evidence(note)
        return found and _cached_scrub(found)

    def unreadable(self) -> list[Unreadable]:
        return self.stored_notes.unreadable_for(self.audience)

    def _disclosure_of(self, note: Note) -> Disclosure:
        if note.scope == GLOBAL:
            # It is every project's own, unless its level says `project`, which then names none.
            in_scope = self.scope != "project" or note.level is not Level.PROJECT
        elif self.scope == "global":
            return Disclosure.WITHHOLD
        else:
            in_scope = self.scope == "all" or note.scope in self.note_scopes.visible
        return self.audience.disclosure(note.id, note.level, in_scope)


_cached_scrub = functools.lru_cache(maxsize=NOTE_CACHE_SIZE)(scrub)


@functools.lru_cache(maxsize=NOTE_CACHE_SIZE)
def _masked(note: Note) -> Note:
    """A file that is edited by hand can hold anything."""
    subject = replace(
        note.subject, name=scrub(note.subject.name), aliases=tuple(map(scrub, note.subject.aliases))
    )
    return replace(note, text=scrub(note.text), subject=subject, tags=tuple(map(scrub, note.tags)))
