"""Adding, editing, closing and undoing notes."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import NamedTuple

from omwatch.errors import Refused
from omwatch.model.audience import Audience
from omwatch.notes import corrections, front_matter, inline, journal, markdown, rules, scopes, snapshot
from omwatch.notes.blocks import MARKER
from omwatch.notes.journal import Journal
from omwatch.notes.line_buffer import LineBuffer, StagedFiles
from omwatch.notes.note import CORE, GLOBAL, Change, Note, Subject
from omwatch.notes.rules import Draft
from omwatch.notes.scopes import Scopes
from omwatch.system import clock
from omwatch.system.text import encodable

UNDOABLE = ("note: ", "close: ")


class CloseTarget(NamedTuple):
    """What is to be closed."""

    scopes: dict[str, str]
    """The scope in which each closed note, memory or passage is no longer true, by id."""
    link: str | None = None
    """See `Scopes.link`."""


def new_id() -> str:
    return os.urandom(6).hex()


def same_facts(with_same_words: Iterable[Note], note: Note, project: Scopes) -> list[Note]:
    visible = project.visible if note.scope == project.home else {note.scope}
    return [
        other
        for other in with_same_words
        if other.scope in visible
        and other.subject.type == note.subject.type
        and other.subject.answers_to(note.subject.name)
    ]


@contextlib.contextmanager
def opened(root: Path) -> Iterator[NoteStore]:
    """The store, locked. It is made if it does not exist."""
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with journal.locked(root):
        store = NoteStore(root)
        store.journal.open()
        yield store


class NoteStore:
    def __init__(self, root: Path) -> None:
        self.journal = Journal(root)
        self._root = root
        self.reload()
        self.as_opened = self.snapshot
        self._subjects = {file: (page.scope, page.subject) for file, page in self.snapshot.pages.items()}

    def add(
        self, draft: Draft, project: Scopes, audience: Audience, target: CloseTarget | None = None
    ) -> tuple[Note, bool]:
        """Returns the note, and whether it is new. What it replaces is closed in the same commit.

        The same current fact again only adds its tags and privacy, and nothing if it is hidden from the audience.
        """
        note = draft.note
        for known in same_facts(self.snapshot.with_words(note.words), note, project):
            status = known.status_on(date.today())
            if status == "active" or (status == "future" and (known.since or "") <= (note.since or "")):
                if target and known.id in target.scopes:
                    raise Refused(
                        "bad_note", f"Note {known.id} says just that.", "Give the fact that is true now."
                    )
                tags = tuple(tag for tag in note.tags if tag not in known.tags)
                change = Change(
                    known.id, tags=tags, privacy=note.privacy if note.privacy != known.level else None
                )
                if change != Change(known.id) and audience.sees(known.id, known.level):
                    known = self.change(known, change)
                if target:
                    self.end(target, note.since, known.id)
                return known, False
        self.stage(draft, project)
        if target:
            self._stage_closing(target, note.since, note.id)
        self.commit(f"note: {note.id}")
        return self.snapshot.every[note.id], True

    def end(self, target: CloseTarget, until: str | None, by: str | None = None) -> None:
        self._stage_closing(target, until, by)
        self.commit(f"close: {next(iter(target.scopes))}")

    def _stage_closing(self, target: CloseTarget, until: str | None, by: str | None) -> None:
        for id, scope in target.scopes.items():
            day = until or str(date.today())
            if note := self.snapshot.every.get(id):
                self._stage_change(note, Change(id, max(day, note.since or ""), by=by))
            else:
                line = markdown.line_for(Change(id, day, by=by, saved=str(date.today())))
                self._staged.append(self._file_for(scope, corrections.SUBJECT), [line])
        self._stage_link(target.link)

    def _stage_link(self, link: str | None) -> None:
        if link and scopes.CLONES not in self._staged:
            self._staged[scopes.CLONES].append([link])

    def change(self, note: Note, change: Change) -> Note:
        """Commits at once, so nothing else may be staged."""
        self._stage_change(note, change)
        self.commit(f"{'forget' if change.forgotten else 'close' if change.until else 'set'}: {note.id}")
        return self.snapshot.every[note.id]

    def _stage_change(self, note: Note, change: Change) -> None:
        if change.privacy or change.forgotten or not inline.is_plain(note.text):
            self._pin(note)
        self._staged.append(note.file, [markdown.line_for(change, date.today())])

    def close(self, note: Note, until: str | None) -> Note:
        day = rules.day(until) if until else max(str(date.today()), note.since or "")
        if note.since and clock.parse_day(day) < clock.parse_day(note.since):
            raise Refused("bad_date", f"The note starts on {note.since}, after {day}.", "Give a later date.")
        brings_forward = note.until and note.until > day and note.status_on(date.today()) != "closed"
        return note if note.until and not brings_forward else self.change(note, Change(note.id, day))

    def take_out_of_core(self, note: Note, project: Scopes) -> Note:
        """A line can only add tags, so a copy without that one takes the note's place."""
        since = max(str(date.today()), note.since or "")
        tags = tuple(tag for tag in note.tags if tag != CORE)
        copy = Note(
            new_id(), note.text, note.scope, note.subject, note.trust, since, note.until, tags, note.privacy
        )
        words = self.snapshot.evidence(note)
        draft = Draft(copy, words) if words else Draft(replace(copy, pointer=note.pointer))
        self.stage(rules.checked(draft), project)
        self._stage_closing(CloseTarget({note.id: note.scope}), since, copy.id)
        self.commit(f"note: {copy.id}")
        return self.snapshot.every[copy.id]

    def rewrite(self, old: Note, new: Note, project: Scopes) -> None:
        """Replace a note's bullet. The lines that changed the note go, since the new bullet includes them."""
        self._stage_rewrite(old, new, project)
        self.commit(f"edit: {old.id}")

    def reopen(self, target: CloseTarget, replacements: Collection[Note], project: Scopes) -> None:
        for id, scope in target.scopes.items():
            if note := self.snapshot.every.get(id):
                self._stage_rewrite(note, replace(note, until=None, replaced_by=None), project)
            else:
                self._remove_changes(id, {scope, *project.ever})
        self._stage_closing(CloseTarget({note.id: note.scope for note in replacements}), None, None)
        self.commit(f"reopen: {next(iter(target.scopes))}")

    def _stage_rewrite(self, old: Note, new: Note, project: Scopes) -> None:
        source, rows = self._staged[old.file], range(old.line - 1, self.snapshot.place_of(old).last_line)
        marker = MARKER.match(source.lines[rows.start])
        bullet = (marker[0] if marker else "- ") + markdown.line_for(new, date.today()).removeprefix("- ")
        source.replace(rows, [bullet] * (new.scope == old.scope))
        self._remove_changes(old.id)
        if new.scope != old.scope:
            self.stage(Draft(new), project)

    def _remove_changes(self, id: str, in_scopes: Collection[str] | None = None) -> None:
        start = re.compile(rf"\s*(?:[-*+]|\d+[.)])\s+\\?\[(?:close|set):{id}\b")
        for file, page in self.snapshot.pages.items():
            if (in_scopes is None or page.scope in in_scopes) and any(
                change.id == id for change in page.changes
            ):
                self._staged[file].remove_bullets(start)

    def undo(self, about: str | None = None) -> str:
        """Returns the subject of the commit that was undone. With `about`, it must be about that id."""
        if self.journal.error:
            raise self.journal.error
        subject, files = self.journal.git.our_last_commit()
        if not subject.startswith(UNDOABLE):
            cause = "The store's latest commit is not an add or a close of omwatch's."
            raise Refused("cannot_undo", cause, f"Close the note instead, or use git in {self._root}.")
        if about and subject.partition(": ")[2] != about:
            raise Refused(
                "cannot_undo", "The notes have been changed since.", "Close or correct the note instead."
            )
        if edited := self.journal.git.changed(files):
            raise Refused("cannot_undo", f"{edited[0]} has been edited since.", "Close the note instead.")
        self.journal.queue_commit(files, f"undo: {subject}")
        self.journal.git.restore_parent(files)
        self.journal.record_restrictions(self.snapshot)
        self.journal.commit_pending()
        self.reload()
        return subject

    def stage(self, draft: Draft, project: Scopes) -> None:
        """Prepare a note's lines for the next `commit`."""
        note = draft.note
        if draft.evidence:
            file = f"raw/{date.today()}.jsonl"
            line = {"note": note.id, "at": clock.iso(datetime.now(UTC)), "text": draft.evidence}
            number = self._staged[file].append([encodable(json.dumps(line, ensure_ascii=False))])
            note = replace(note, pointer=f"raw:{date.today()}#{number}")
        if note.scope == project.home != GLOBAL:
            self._stage_link(project.link)
        self._staged.append(self._file_for(note.scope, note.subject), [markdown.line_for(note, date.today())])

    def commit(self, message: str) -> None:
        """Write whatever is staged."""
        if self._staged:
            self.journal.write(self._staged.encoded(), message)
            self.reload()

    def reload(self) -> None:
        self.snapshot = snapshot.read(self._root)
        self._staged = StagedFiles(self._root, self.snapshot.pages)

    def _pin(self, note: Note) -> None:
        """Write a hand-made note's id in its bullet, so that a later edit of its words cannot undo a change."""
        if id_slot := self.snapshot.place_of(note).id_slot:
            row, column, pattern = id_slot
            self._staged[note.file].insert(row, column, pattern.format(note.id))

    def _file_for(self, scope: str, subject: Subject) -> str:
        """The subject's file, started or given new aliases as needed."""
        for file, (known_scope, known) in self._subjects.items():
            if (known_scope, known.type) == (scope, subject.type) and known.answers_to(subject.name):
                if more := tuple(alias for alias in subject.aliases if not known.answers_to(alias)):
                    self._subjects[file] = scope, replace(known, aliases=known.aliases + more)
                    source = self._staged[file]
                    source.replace(*front_matter.with_aliases(source.lines, self._subjects[file][1]))
                return file
        stem = scopes.slug(subject.name)
        names = filter(None, [stem, *(f"{stem or 'subject'}-{end}" for end in (subject.digest, new_id()))])
        files = (f"{snapshot.folder_of(scope)}/{subject.type}/{name}.md" for name in names)
        file = next(file for file in files if file not in self._subjects and not (self._root / file).exists())
        self._subjects[file] = scope, subject
        self._staged[file] = LineBuffer(markdown.new_page(subject).encode())
        return file
