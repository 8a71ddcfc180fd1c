"""Reading the store. The files are the truth: each read stats them, and parses again those that changed."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
import threading
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, timezone
from pathlib import Path

from omwatch.model.audience import UNATTENDED, Audience, Level
from omwatch.model.entry import MEMORY_ID
from omwatch.notes import markdown, restrictions, scopes
from omwatch.notes.markdown import NoteLocation, NotePage
from omwatch.notes.note import CORE, GLOBAL, Change, Note, Unreadable
from omwatch.notes.restrictions import Restricted
from omwatch.notes.scopes import Scopes
from omwatch.paths import write_atomically
from omwatch.repositories.project import Project
from omwatch.repositories.registry import ProjectRegistry
from omwatch.secrets.redact import scrub
from omwatch.system import text

Version = tuple[int, int, int, int]

_QUOTATION = re.compile(r"""(['"]).*\1""")
_EASTMOST = timezone(timedelta(hours=14))
_ID_ENDS = 4
_LATEST_WRITE = ".omwatch/latest-write"

_reading = threading.Lock()
"""Makes a second thread wait for the first one's result, instead of parsing the same files."""


@dataclass(frozen=True, eq=False)
class NotesSnapshot:
    """`read` gives the same one for as long as no file changes."""

    root: Path
    every: dict[str, Note]
    """All notes by id, including forgotten ones, with all changes applied."""
    pages: dict[str, tuple[str, NotePage]]
    """The scope and the content of each file."""
    unreadable: list[Unreadable]
    withheld: frozenset[str]
    """The ids that an unreadable line is about. Their notes count as forgotten until it is corrected."""
    closed_elsewhere: list[tuple[str, Change]]
    """The lines that close a memory or a passage, each with its scope."""
    restricted: dict[str, Restricted]
    """What the pages themselves make private or forgotten."""
    reapplied: dict[str, Restricted]
    """The restrictions that hold though their lines are gone."""

    @functools.cached_property
    def by_words(self) -> dict[tuple[str, ...], list[Note]]:
        found: dict[tuple[str, ...], list[Note]] = {}
        for note in self.every.values():
            found.setdefault(note.words, []).append(note)
        return found

    def place_of(self, note: Note) -> NoteLocation:
        return self.pages[note.file][1].places[note.line]

    def lines_of(self, note: Note) -> Sequence[str]:
        """The note's bullet, as the file has it."""
        return _lines(self.root / note.file)[note.line - 1 : self.place_of(note).last_line]

    @property
    def notes(self) -> list[Note]:
        return [note for note in self.every.values() if not note.forgotten]

    def unreadable_for(self, audience: Audience) -> list[Unreadable]:
        """The unreadable lines, with absolute paths. A reason can quote its line, whose privacy is unknown."""
        return [
            Unreadable(
                str(self.root / unreadable.file),
                unreadable.line,
                scrub(unreadable.reason if audience.is_owner else _QUOTATION.sub("that", unreadable.reason)),
            )
            for unreadable in self.unreadable
        ]

    def core_notes(self) -> set[tuple[str, str | None, Level]]:
        """The id of each core note, with the fields that decide whether it reaches a prompt."""
        return {(note.id, note.until, note.level) for note in self.notes if CORE in note.tags}

    def scopes_of(self, record: ProjectRegistry, project: Project) -> Scopes:
        clones = scopes.parse_clones("\n".join(_lines(self.root / scopes.CLONES)))
        return scopes.of_project(record, project, clones)

    def evidence_versions(self) -> frozenset[Version]:
        """Version stamps that change whenever any note's `evidence` may have changed."""
        found = set()
        for path in (self.root / "raw").glob("*.jsonl"):
            with contextlib.suppress(OSError):
                found.add(_version(path))
        return frozenset(found)

    def evidence(self, note: Note) -> str | None:
        """The words that a note's pointer leads to, if it leads to a stored line."""
        found = markdown.POINTER.fullmatch(note.pointer or "")
        if not found or not found[1]:
            return None
        lines = _lines(self.root / "raw" / f"{found[1]}.jsonl")
        numbered = lines[int(found[2]) - 1 : int(found[2])]
        # A merge can move a line, so one that names its note outranks the number.
        named = (
            numbered if note.id in "".join(numbered) else [line for line in lines if f'"{note.id}"' in line]
        )
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            line = json.loads((named or numbered)[0])
            if line.get("note") in self.withheld:
                return None
            owner = self.every.get(line.get("note"), note)
            # Another note's evidence is as private as that note, however a pointer came to name it.
            near = owner.scope in (note.scope, GLOBAL)
            shared = not owner.forgotten and UNATTENDED.sees(owner.id, owner.level, near)
            return str(line["text"]) if owner.id == note.id or shared else None
        return None


def folder_of(scope: str) -> str:
    return GLOBAL if scope == GLOBAL else f"projects/{scope}"


def scope_of(file: str) -> str:
    return GLOBAL if file.startswith(GLOBAL) else file.split("/")[1]


def read(root: Path) -> NotesSnapshot:
    with _reading:
        return _assemble(root, tuple(sorted(_files(root))), tuple(_lines(root / restrictions.FILE)))


def _files(root: Path) -> Iterator[tuple[str, Version]]:
    for top in (GLOBAL, "projects"):
        for folder, _, names in os.walk(root / top):
            for name in names if folder != str(root / "projects") else ():
                if name.endswith(".md") and not name.startswith("."):
                    with contextlib.suppress(FileNotFoundError):
                        path = os.path.join(folder, name)
                        yield path[len(str(root)) :].lstrip("/"), _version(path)


def _version(path: str | Path) -> Version:
    found = os.stat(path)
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino


@functools.lru_cache(maxsize=2)
def _assemble(root: Path, files: tuple[tuple[str, Version], ...], _restrictions: Hashable) -> NotesSnapshot:
    return of_pages(root, _pages(root, files), restrictions.read(root))


def of_pages(
    root: Path, pages: dict[str, tuple[str, NotePage]], records: Mapping[str, Restricted] | None = None
) -> NotesSnapshot:
    """`pages` are in the order of their files' names."""
    items = [item for _, page in pages.values() for item in page.items]
    changes = [item for item in items if isinstance(item, Change)]
    damaged = [item for item in items if isinstance(item, Unreadable)]
    written = [item for item in items if isinstance(item, Note)]
    # An id that a change names and no note has may be one that a hand-written note had before.
    orphans = {change.id for change in changes} - {note.id for note in written}
    notes: dict[str, Note] = {}
    clashes = []
    for note in written:
        if former := orphans.intersection(pages[note.file][1].places[note.line].former_ids):
            note = replace(note, id=min(former))
        if note.id in notes and note.id == markdown.derived_id(note.text):  # under two subjects
            note = replace(note, id=markdown.derived_id(f"{note.subject.name}\n{note.text}"))
        if (first := notes.setdefault(note.id, note)).text != note.text:
            clashes.append(Unreadable(note.file, note.line, f"its id is taken by {first.file}:{first.line}"))
    for change in changes:
        if change.id in notes:
            notes[change.id] = changed(notes[change.id], change)
    counts = Counter(change.id for change in changes)
    restricted = restrictions.of_notes(notes, counts)
    reapplied = restrictions.reapply(notes, counts, records or {})
    restrictions.spread_to_copies(notes)
    damaged, withheld = _withheld_by(damaged, notes)
    for id in withheld & notes.keys():
        notes[id] = replace(notes[id], forgotten=True)
    elsewhere = [
        (scope, item)
        for scope, page in pages.values()
        for item in page.items
        if isinstance(item, Change) and item.until and not item.forgotten and item.id not in notes
    ]
    return NotesSnapshot(
        root, notes, pages, damaged + clashes, frozenset(withheld), elsewhere, restricted, reapplied
    )


def _withheld_by(damaged: list[Unreadable], notes: dict[str, Note]) -> tuple[list[Unreadable], set[str]]:
    """The lines, each saying what it costs, and the ids that they are about.

    Of a damaged id one end is usually whole. If neither is, the line may be about any note of its file.
    """
    near: dict[tuple[str, str], list[str]] = {}
    for note in notes.values() if any(line.about for line in damaged) else ():
        for end in {"", note.id[:_ID_ENDS], note.id[-_ID_ENDS:]}:
            near.setdefault((note.file, end), []).append(note.id)
    lines, withheld, groups = [], set(), set()
    for line in damaged:
        whole = {id for id in line.about if MEMORY_ID.fullmatch(id)}
        keys = set()
        for rest in set(line.about) - whole:
            ends = {(line.file, rest[:_ID_ENDS]), (line.file, rest[-_ID_ENDS:])}
            keys |= {end for end in ends if end in near} or {(line.file, "")}
        withheld |= whole
        groups |= keys
        if known := sorted(id for id in whole if id in notes):
            line = replace(line, reason=f"{line.reason}, so note {', '.join(known)} is withheld")
        elif keys:
            line = replace(line, reason=f"{line.reason}, so each note that it may be about is withheld")
        lines.append(line)
    return lines, withheld.union(*(near.get(key, ()) for key in groups))


@functools.lru_cache(maxsize=8)
def _parsed(root: Path) -> dict[tuple[str, Version], tuple[str, NotePage]]:
    """Holds a store's pages between reads. A cache of some fixed size would miss every time in a larger store."""
    return {}


def _pages(root: Path, files: tuple[tuple[str, Version], ...]) -> dict[str, tuple[str, NotePage]]:
    parsed = _parsed(root)
    current = {key: parsed.get(key) or _page(root, *key) for key in files}
    parsed.update(current)
    for key in parsed.copy().keys() - current.keys():
        parsed.pop(key, None)
    return {file: page for (file, _), page in current.items()}


def _page(root: Path, file: str, version: Version) -> tuple[str, NotePage]:
    scope = scope_of(file)
    try:
        return scope, markdown.parse(
            text.decode((root / file).read_bytes()), file, scope, _latest_day(root, version)
        )
    except OSError as error:
        return scope, replace(
            markdown.parse("", file, scope), items=[Unreadable(file, 1, str(error.strerror))]
        )


def _latest_day(root: Path, version: Version) -> date:
    """The latest day that a writer can have taken for today."""
    day = datetime.fromtimestamp(min(version[1] / 1e9, time.time()), _EASTMOST).date()
    with contextlib.suppress(ValueError):
        return max(day, date.fromisoformat("".join(_lines(root / _LATEST_WRITE))))
    return day


def note_write(root: Path) -> None:
    """Remember the day, in case the clock is ahead. A note that began today must not wait for that day to come."""
    if "".join(_lines(root / _LATEST_WRITE)) < str(date.today()):
        with contextlib.suppress(OSError):
            write_atomically(root / _LATEST_WRITE, str(date.today()).encode())


def changed(note: Note, change: Change) -> Note:
    return replace(
        note,
        until=min(filter(None, (note.until, change.until)), default=None),
        forgotten=note.forgotten or change.forgotten,
        tags=tuple(dict.fromkeys(note.tags + change.tags)),
        privacy=change.privacy or note.privacy,
        reached=max(filter(None, (note.reached, change.reached)), default=None),
        replaced_by=change.by or note.replaced_by,
    )


def _lines(path: Path) -> Sequence[str]:
    try:
        return _read_lines(path, _version(path))
    except OSError:
        return ()


@functools.lru_cache(maxsize=1024)
def _read_lines(path: Path, _version: Version) -> Sequence[str]:
    return text.decode(path.read_bytes()).split("\n")
