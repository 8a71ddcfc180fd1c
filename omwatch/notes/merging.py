"""Merging another store's files into this one, line by line.

Lines are added, and none is taken away. A bullet here is replaced only by a later form of itself, and git keeps the
earlier. Whatever the order of the lines, a note ends as closed, as forgotten and as private as on either side.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from omwatch.model.audience import Level, strictest
from omwatch.notes import edit_times, front_matter, markdown, pairing, rewording, scopes, snapshot
from omwatch.notes.line_buffer import LineBuffer, StagedFiles
from omwatch.notes.note import Change, Note, Subject
from omwatch.notes.pairing import ParsedStore
from omwatch.notes.snapshot import NotesSnapshot
from omwatch.notes.store import NoteStore
from omwatch.notes.units import Unit
from omwatch.system import text
from omwatch.system.clock import END_OF_TIME

_RAW = re.compile(r"raw/([^/]+)\.jsonl")
_POINTER = re.compile(r"(from:raw:(\d{4}-\d\d-\d\d)\\?#)(\d+)")
_ONLY_A_LEVEL = re.compile(rf"\[set:\w+ privacy:({'|'.join(Level)})\]")


@dataclass
class MergeResult:
    notes: int = 0
    lines: int = 0
    """Changes, rewordings and whatever else was added to a page."""
    differing: list[str] = field(default_factory=list)
    """The places in the other store that disagree with this one, and were left."""


def merge(
    store: NoteStore, files: Mapping[str, bytes], reworded: Collection[str], edited: Mapping[str, float]
) -> MergeResult:
    """`reworded` and `edited` are as in the other store's backup. All goes into one commit."""
    ours = {id: time for id, (_, time) in edit_times.observe(store.snapshot).items()}
    merger = _Merger(store.snapshot, files, reworded, ours, edited)
    if contents := merger.contents():
        store.journal.write(contents, f"restore: {text.count(merger.result.notes, 'note')}")
        store.reload()
    now = edit_times.observe(store.snapshot)
    times = {id: (digest, max(ours.get(id, 0), edited.get(id, 0))) for id, (digest, _) in now.items()}
    edit_times.write(store.snapshot.root, times)
    return merger.result


class _Merger:
    def __init__(
        self,
        here: NotesSnapshot,
        files: Mapping[str, bytes],
        reworded: Collection[str],
        our_edits: Mapping[str, float],
        their_edits: Mapping[str, float],
    ) -> None:
        self._our_edits, self._their_edits = our_edits, their_edits
        self._root, self._files, self._reworded = here.root, files, reworded
        self._ours = ParsedStore(here.root, {file: (here.root / file).read_bytes() for file in here.pages})
        self._theirs = ParsedStore(here.root, files)
        self._staged = StagedFiles(here.root, self._ours.pages, self._ours.files)
        self._raw_numbers: dict[tuple[str, int], int] = {}
        self._replacements: list[tuple[Unit, list[str]]] = []
        self._aliases: dict[str, Subject] = {}
        self._wanted: dict[str, Note] = {}
        """The state that each incoming note must have (closed, forgotten, private), by its local id."""
        self._changes = {
            self._change_key(file, unit) for file, page in self._ours.units.items() for unit in page
        }
        self.result = MergeResult()

    def contents(self) -> dict[str, bytes]:
        """The files that change, in the order in which to write them."""
        others = self._take_other_files()
        twins = {}
        for bullet, twin in pairing.pairs(self._ours, self._theirs):
            if twin:
                twins[bullet] = twin
            self._record_strictest(bullet, twin.note if twin else None)
        for file in self._theirs.pages:
            self._take_page(file, twins)
        for unit, lines in sorted(self._replacements, key=lambda pair: -pair[0].rows.start):
            assert unit.note
            source = self._staged[unit.note.file]
            margin = re.split(r"\S", source.lines[unit.rows.start])[0]
            source.replace(unit.rows, [margin + line for line in lines])
        for file, subject in self._aliases.items():
            self._staged[file].replace(*front_matter.with_aliases(self._staged[file].lines, subject))
        self._make_strict()
        return others | self._staged.encoded()

    def _take_other_files(self) -> dict[str, bytes]:
        whole = {}
        for file, data in self._files.items():
            if file in self._theirs.pages:
                continue
            if not (self._root / file).exists():
                whole[file] = data
            elif file == scopes.CLONES or _RAW.fullmatch(file):
                self._merge_lines(file, data)
            elif (self._root / file).read_bytes() != data:
                self.result.differing.append(file)
        return whole

    def _merge_lines(self, file: str, data: bytes) -> None:
        ours = LineBuffer((self._root / file).read_bytes()).lines
        numbers = {line: number for number, line in reversed(list(enumerate(ours, 1)))}
        for number, line in enumerate(LineBuffer(data).lines, 1):
            if line.strip():
                numbers[line] = numbers.get(line) or self._staged[file].append([line])
                self._raw_numbers[Path(file).stem, number] = numbers[line]

    def _record_strictest(self, bullet: Note, twin: Note | None) -> None:
        """Record the earliest end and the strictest level that either side gives a note, and whether it is forgotten.

        A note that is only withheld by a damaged line does not count as forgotten. That line is copied like any other.
        """
        sides = [(self._theirs, self._theirs.current(bullet))]
        sides += [(self._ours, self._ours.current(twin))] if twin else []
        home = sides[-1][1]
        self._wanted[home.id] = replace(
            home,
            until=min(filter(None, (note.until for _, note in sides)), default=None),
            forgotten=any(note.forgotten and note.id not in side.snapshot.withheld for side, note in sides),
            privacy=strictest(replace(note, scope=home.scope).level for _, note in sides),
        )

    def _take_page(self, file: str, twins: Mapping[Note, Unit]) -> None:
        theirs = self._theirs.units[file]
        target = self._target_for(
            file, {twins[unit.note].note for unit in theirs if unit.note and unit.note in twins}
        )
        is_new = target not in self._ours.pages
        known = {unit.words for unit in self._ours.units.get(target, ())}
        new = []
        for unit in theirs:
            if unit.note and unit.note in twins:
                self._reconcile(unit, twins[unit.note])
            elif unit.note or (
                self._is_new_change(file, unit, is_new) if unit.changed_id else unit.words not in known
            ):
                new.append(unit)
        self.result.notes += sum(unit.note is not None for unit in new)
        self.result.lines += sum(unit.note is None for unit in new)
        if not is_new:
            for unit in new:
                lines = self._lines_for(unit)
                # Without a blank line, prose would run on from the bullet above.
                self._staged.append(target, lines if unit.is_bullet else ["", *lines, ""], unit.heading)
            self._take_aliases(file, target)
        elif new or not theirs:
            source = self._staged[target] = LineBuffer(self._files[file])
            source.lines[:] = map(self._repointed, source.lines)
            taken = {unit.rows for unit in new}
            for unit in reversed(theirs):
                if unit.rows not in taken:
                    source.replace(unit.rows, [])

    def _target_for(self, file: str, twins: Collection[Note | None]) -> str:
        """The page of the same subject. Two subjects can have been given one file name on two machines."""
        page = self._theirs.pages[file]
        shared = [note.file for note in twins if note]
        name = (page.scope, page.subject.type, page.subject.name.casefold())
        same = [
            path
            for path, ours in self._ours.pages.items()
            if (ours.scope, ours.subject.type, ours.subject.name.casefold()) == name
        ]
        if file in (*shared, *same) or (file in self._ours.pages and not page.items):
            return file
        only_ours = [path for path in (*sorted(shared), *same) if path not in self._theirs.pages]
        if candidates := only_ours or same:
            return candidates[0]
        return (
            f"{file.removesuffix('.md')}-{page.subject.digest}.md" if (self._root / file).exists() else file
        )

    def _change_key(self, file: str, unit: Unit) -> tuple[str, str]:
        """A change to a note holds wherever it is written. One to anything else belongs to its project."""
        is_to_a_note = any(unit.changed_id in side.snapshot.every for side in (self._ours, self._theirs))
        return "" if is_to_a_note else snapshot.scope_of(file), unit.words

    def _is_new_change(self, file: str, unit: Unit, page_is_new: bool) -> bool:
        level, wanted = _ONLY_A_LEVEL.fullmatch(unit.words), self._wanted.get(unit.changed_id or "")
        if (
            level
            and wanted
            and level[1] != wanted.level
            and (wanted.id in self._ours.snapshot.every or not page_is_new)
        ):
            return False
        return self._change_key(file, unit) not in self._changes

    def _reconcile(self, theirs: Unit, ours: Unit) -> None:
        assert theirs.note and ours.note
        their_digest, our_digest = theirs.note.digest, ours.note.digest
        if their_digest == replace(ours.note, id=theirs.note.id).digest:
            is_later = self._theirs.has_explicit_id(theirs.note) and not self._ours.has_explicit_id(ours.note)
            is_later = is_later and theirs.note.id == self._ours.current(ours.note).id
        elif (their_time := self._their_edits.get(theirs.note.id, 0)) != (
            our_time := self._our_edits.get(ours.note.id, 0)
        ):
            is_later = their_time > our_time
        else:
            is_ours_old, is_theirs_old = our_digest in self._reworded, their_digest in self._reworded_here
            is_later = is_ours_old and not is_theirs_old
            if is_ours_old == is_theirs_old:
                self.result.differing.append(f"{theirs.note.file}:{theirs.note.line}")
        if is_later and all(unit is not ours for unit, _ in self._replacements):
            self._replacements.append((ours, self._lines_for(theirs)))
            self.result.lines += 1

    @functools.cached_property
    def _reworded_here(self) -> set[str]:
        return rewording.former(self._root)

    def _take_aliases(self, file: str, target: str) -> None:
        ours = self._aliases.get(target, self._ours.pages[target].subject)
        if more := [
            alias for alias in self._theirs.pages[file].subject.aliases if not ours.answers_to(alias)
        ]:
            self._aliases[target] = replace(ours, aliases=(*ours.aliases, *more))
            self.result.lines += 1

    def _make_strict(self) -> None:
        """Append a change for each note that the merge has left looser than `_wanted` says.

        That happens because the last `set` decides a level, and a bullet edited by hand may say less than its twin.
        """
        result = ParsedStore(self._root, self._ours.files | self._staged.encoded())
        self._staged.headings = StagedFiles(self._root, result.pages).headings | self._staged.headings
        last_set = {
            change.id: file
            for file, page in result.pages.items()
            for change in page.changes
            if change.privacy
        }
        for id, wanted in self._wanted.items():
            if (note := result.snapshot.every.get(id)) is None:
                continue
            changes = [Change(id, privacy=wanted.level)] if note.level.is_looser_than(wanted.level) else []
            ends_sooner = (wanted.until or END_OF_TIME) < (note.until or END_OF_TIME)
            if ends_sooner or (wanted.forgotten and not note.forgotten):
                changes.append(Change(id, wanted.until, wanted.forgotten))
            for change in changes:
                self._staged.append(last_set.get(id, note.file), [markdown.line_for(change, date.today())])
                self.result.lines += 1

    def _lines_for(self, unit: Unit) -> list[str]:
        """What a backslash means depends on the rest of its page, so such a bullet is spelt anew."""
        lines = unit.lines
        if unit.changed_id:
            lines = [f"- {unit.words}"]
        elif unit.note and any("\\" in line for line in lines):
            lines = [
                markdown.line_for(replace(unit.note, id=self._theirs.current(unit.note).id), date.today())
            ]
        return list(map(self._repointed, lines))

    def _repointed(self, line: str) -> str:
        return _POINTER.sub(
            lambda found: f"{found[1]}{self._raw_numbers.get((found[2], int(found[3])), found[3])}", line
        )
