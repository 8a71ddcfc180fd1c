"""The memories and passages that the notes close, and the notes that replace them."""

from __future__ import annotations

import functools
import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import date

from omwatch.notes.note import Change, Note, Subject
from omwatch.notes.snapshot import NotesSnapshot
from omwatch.store import occurrences
from omwatch.store.database import Database
from omwatch.system import clock

SUBJECT = Subject("topic", "Closed memories")


class Corrections:
    def __init__(self, snapshot: NotesSnapshot, day: date, applies: Callable[[str, Change], bool]) -> None:
        """`applies` is given a line and its scope: the same words may be stale in one project and true in another."""
        self._snapshot, self.day = snapshot, day
        self._stated: dict[str, Note] = {}
        for scope, change in snapshot.closed_elsewhere:
            if applies(scope, change):
                before = self._stated.get(change.id) or Note(change.id, "", scope)
                self._stated[change.id] = before.after(change)

    @property
    def stated(self) -> Collection[Note]:
        """What the lines that apply say of each memory and passage, as a note with no words."""
        return self._stated.values()

    def until(self, id: str) -> str | None:
        """The day on which a memory or a passage is closed, even if that day is still to come."""
        return self._stated[id].until if id in self._stated else None

    @functools.cached_property
    def closed(self) -> frozenset[str]:
        """The ids of the memories and passages that are closed on that day."""
        return frozenset(id for id, note in self._stated.items() if note.status_on(self.day) == "closed")

    def replacement(self, id: str) -> Note | None:
        """The note that stands in its place on that day, after however many replacements."""
        passed = {id}
        found = self._snapshot.every.get(id) or self._stated.get(id)
        while found and found.status_on(self.day) == "closed" and found.replaced_by not in (None, *passed):
            found = self._snapshot.every.get(found.replaced_by or "")
            passed.add(found.id if found else "")
        return found if found and found.id != id and not found.forgotten else None

    @functools.cached_property
    def replaced(self) -> dict[str, list[str]]:
        """The ids that each note replaces, by the note's id."""
        found = defaultdict(list)
        for id in (*self._stated, *self._snapshot.replaced):
            if note := self.replacement(id):
                found[note.id].append(id)
        return dict(found)

    @functools.cached_property
    def corrections(self) -> list[Note]:
        """The current notes that stand in place of a memory or a passage, the newest first."""
        notes = (
            self._snapshot.every[id] for id, ids in self.replaced.items() if not self.closed.isdisjoint(ids)
        )
        current = [note for note in notes if note.status_on(self.day) == "active"]
        return sorted(current, key=lambda note: (note.since or "", note.id), reverse=True)


def is_observed_again(db: Database, project_ids: Sequence[str], closing: Change) -> bool:
    """Whether the same was observed anew after it was closed, and so is true again."""
    last_day = clock.parse_day(max(closing.until or "", closing.saved or ""), last=True)
    return occurrences.recorded_since(db, project_ids, closing.id, clock.end_of(last_day))


def digests(snapshot: NotesSnapshot) -> dict[str, str]:
    """A digest for each scope, which changes whenever its closed memories or their corrections do."""

    def digest(wanted: str) -> str:
        closings = Corrections(snapshot, date.today(), lambda scope, _change: scope == wanted)
        notes = [(note.id, note.statement, note.since, note.level) for note in closings.corrections]
        return hashlib.sha256(ascii((sorted(closings.closed), notes)).encode()).hexdigest()[:16]

    return {scope: digest(scope) for scope in dict(snapshot.closed_elsewhere)}
