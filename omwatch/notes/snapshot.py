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
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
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
    """The store's notes at one moment. `read` gives the same snapshot for as long as no file changes."""

    root: Path
    every: dict[str, Note]
    """All notes by id, including forgotten ones, with all changes applied."""
    pages: dict[str, NotePage]
    """The content of each file."""
    unreadable: list[Unreadable]
    withheld: frozenset[str]
    """The ids that an unreadable line is about. Their notes count as forgotten until it is corrected."""
    closed_elsewhere: list[tuple[str, Change]]
    """The lines that close a memory or a passage, each with its scope."""
    replaced: list[str]
    """The ids of the notes whose place another has taken."""
    restricted: dict[str, Restricted]
    """What the pages themselves make private or forgotten."""
    reapplied: dict[str, Restricted]
    """The restrictions that hold though their lines are gone."""

    def with_words(self, words: str) -> list[Note]:
        longest = max(words.split(" "), key=len)  # a substring test is much cheaper than `Note.words`
        return [
            note for note in self.every.values() if longest in note.text.casefold() and note.words == words
        ]

    def place_of(self, note: Note) -> NoteLocation:
        return self.pages[note.file].place_of(note)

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

    @functools.cached_property
    def core_notes(self) -> set[tuple[str, str | None, Level]]:
        """The id of each core note, with the fields that decide whether it reaches a prompt."""
        return {
            (note.id, note.until, note.level)
            for note in self.every.values()
            if CORE in note.tags and not note.forgotten
        }

    def scopes_of(self, record: ProjectRegistry, project: Project) -> Scopes:
        clones = scopes.parse_clones("\n".join(_lines(self.root / scopes.CLONES)))
        return scopes.of_project(record, project, clones)

    def evidence_versions(self) -> dict[str, Version]:
        """The version of each file of evidence, by the start of a pointer into it."""
        found = {}
        for path in (self.root / "raw").glob("*.jsonl"):
            with contextlib.suppress(OSError):
                found[f"raw:{path.stem}"] = _version(path)
        return found

    def evidence(self, note: Note) -> str | None:
        """The words that a note's pointer leads to, if it leads to a stored line."""
        owner_id, words = self.evidence_line(note)
        if words is None or owner_id in self.withheld:
            return None
        # Another note's evidence is as private as that note, however a pointer came to name it.
        owner = self.every.get(owner_id, note)
        is_near = owner.scope in (note.scope, GLOBAL)
        is_shared = not owner.forgotten and UNATTENDED.sees(owner.id, owner.level, is_near)
        return words if owner.id == note.id or is_shared else None

    def evidence_line(self, note: Note) -> tuple[str, str | None]:
        """The id of the note that the line was stored for, and its words, whoever may see them."""
        found = markdown.POINTER.fullmatch(note.pointer or "")
        if not found or not found[1]:
            return note.id, None
        lines = _lines(self.root / "raw" / f"{found[1]}.jsonl")
        numbered = lines[int(found[2]) - 1 : int(found[2])]
        # A merge can move a line, so one that names its note outranks the number.
        named = (
            numbered if note.id in "".join(numbered) else [line for line in lines if f'"{note.id}"' in line]
        )
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            line = json.loads((named or numbered)[0])
            if isinstance(owner_id := line.get("note") or "", str):
                return owner_id, str(line["text"])
        return note.id, None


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
    root: Path, pages: dict[str, NotePage], records: Mapping[str, Restricted] | None = None
) -> NotesSnapshot:
    """`pages` are in the order of their files' names."""
    changes = [change for page in pages.values() for change in page.changes]
    damaged = [item for page in pages.values() for item in page.others if isinstance(item, Unreadable)]
    counts = Counter(change.id for change in changes)
    notes, clashes = _by_id(pages, counts.keys())
    for change in changes:
        if change.id in notes:
            notes[change.id] = notes[change.id].after(change)
    restricted = restrictions.of_notes(notes, counts)
    reapplied = restrictions.reapply(notes, counts, records or {})
    replaced = [id for id in counts if id in notes and notes[id].replaced_by in notes]
    replaced.sort(key=lambda id: (notes[id].file, notes[id].line))
    restrictions.spread_to_copies(notes, replaced)
    damaged, withheld = _withheld_by(damaged, notes)
    for id in withheld & notes.keys():
        notes[id] = replace(notes[id], forgotten=True)
    elsewhere = [
        (page.scope, change)
        for page in pages.values()
        for change in page.changes
        if change.until and not change.forgotten and change.id not in notes
    ]
    return NotesSnapshot(
        root, notes, pages, damaged + clashes, frozenset(withheld), elsewhere, replaced, restricted, reapplied
    )


def _by_id(pages: Mapping[str, NotePage], changed_ids: Set[str]) -> tuple[dict[str, Note], list[Unreadable]]:
    """The notes, and the bullets whose id another note has taken."""
    notes = {note.id: note for page in pages.values() for note in page.notes}
    # An id that a change names and no note has may be one that a hand-written note had before.
    orphans = {id for id in changed_ids if id not in notes}
    is_renamed = any(
        orphans.intersection(place.former_ids) for page in pages.values() for place in page.places.values()
    )
    if not is_renamed and len(notes) == sum(len(page.notes) for page in pages.values()):
        return notes, []
    notes, clashes = {}, []
    for note in (note for page in pages.values() for note in page.notes):
        if former := orphans.intersection(pages[note.file].place_of(note).former_ids):
            note = replace(note, id=min(former))
        if note.id in notes and note.id == markdown.derived_id(note.text):  # under two subjects
            note = replace(note, id=markdown.derived_id(f"{note.subject.name}\n{note.text}"))
        if (first := notes.setdefault(note.id, note)).text != note.text:
            clashes.append(Unreadable(note.file, note.line, f"its id is taken by {first.file}:{first.line}"))
    return notes, clashes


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
def _page_cache(root: Path) -> dict[str, tuple[Version, NotePage]]:
    """Holds a store's pages between reads. A cache of some fixed size would miss every time in a larger store."""
    return {}


def _pages(root: Path, files: tuple[tuple[str, Version], ...]) -> dict[str, NotePage]:
    cache, pages = _page_cache(root), {}
    for file, version in files:
        cached_version, page = cache.get(file, (None, None))
        pages[file] = page if page and cached_version == version else _parse(root, file, version, page)
    cache.clear()
    cache.update((file, (version, pages[file])) for file, version in files)
    return pages


def _parse(root: Path, file: str, version: Version, previous: NotePage | None) -> NotePage:
    scope = scope_of(file)
    try:
        content = text.decode((root / file).read_bytes())
    except OSError as error:
        return replace(markdown.parse("", file, scope), items=[Unreadable(file, 1, str(error.strerror))])
    return markdown.parse(content, file, scope, _latest_day(root, version), previous)


def _latest_day(root: Path, version: Version) -> date:
    """The latest day that a writer can have taken for today."""
    day = datetime.fromtimestamp(min(version[1] / 1e9, time.time()), _EASTMOST).date()
    with contextlib.suppress(ValueError):
        return max(day, date.fromisoformat("".join(_lines(root / _LATEST_WRITE))))
    return day


def record_write_day(root: Path) -> None:
    """Remember the day, in case the clock is ahead. A note that began today must not wait for that day to come."""
    if "".join(_lines(root / _LATEST_WRITE)) < str(date.today()):
        with contextlib.suppress(OSError):
            write_atomically(root / _LATEST_WRITE, str(date.today()).encode())


def _lines(path: Path) -> Sequence[str]:
    try:
        return _read_lines(path, _version(path))
    except OSError:
        return ()


@functools.lru_cache(maxsize=1024)
def _read_lines(path: Path, _version: Version) -> Sequence[str]:
    return text.decode(path.read_bytes()).split("\n")
