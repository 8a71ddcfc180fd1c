"""Reading the store. The files are the truth: each read stats them, and parses again those that changed."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from omwatch import text
from omwatch.notes import markdown, scopes
from omwatch.notes.markdown import Page
from omwatch.notes.note import CORE, GLOBAL, Change, Note, Unreadable
from omwatch.notes.scopes import Scopes
from omwatch.privacy import UNATTENDED, Audience, Level
from omwatch.project import Project
from omwatch.scrub import scrub

Version = tuple[int, int, int, int]

_QUOTATION = re.compile(r"""(['"]).*\1""")


@dataclass(frozen=True)
class Shelf:
    root: Path
    every: dict[str, Note]
    """By id, forgotten ones too, with all changes applied."""
    pages: dict[str, tuple[str, Page]]
    """By file: its scope and its content."""
    unreadable: list[Unreadable]

    @property
    def notes(self) -> list[Note]:
        return [note for note in self.every.values() if not note.forgotten]

    def unreadable_for(self, audience: Audience) -> list[Unreadable]:
        """With whole paths. A reason can quote its line, whose privacy is unknown."""
        return [
            Unreadable(
                str(self.root / each.file),
                each.line,
                scrub(each.reason if audience.is_owner else _QUOTATION.sub("that", each.reason)),
            )
            for each in self.unreadable
        ]

    def core_notes(self) -> set[tuple[str, str | None, Level]]:
        """Each one's id, and what decides whether it reaches a prompt."""
        return {(note.id, note.until, note.level) for note in self.notes if CORE in note.tags}

    def scopes_of(self, project: Project) -> Scopes:
        return scopes.of_project(project, scopes.parse_clones("\n".join(_lines(self.root / scopes.CLONES))))

    def evidence(self, note: Note) -> str | None:
        """The words that a note's pointer leads to, if it leads to a stored line."""
        found = markdown.POINTER.fullmatch(note.pointer or "")
        if not found or not found[1]:
            return None
        lines = _lines(self.root / "raw" / f"{found[1]}.jsonl")
        numbered = lines[int(found[2]) - 1 : int(found[2])]
        # A merge can move a line, so one that names its note outranks the number.
        named = (
            numbered if note.id in "".join(numbered) else [each for each in lines if f'"{note.id}"' in each]
        )
        with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            line = json.loads((named or numbered)[0])
            owner = self.every.get(line.get("note"), note)
            # Another note's evidence is as private as that note, however a pointer came to name it.
            near = owner.scope in (note.scope, GLOBAL)
            shared = not owner.forgotten and UNATTENDED.sees(owner.id, owner.level, near)
            return str(line["text"]) if owner.id == note.id or shared else None
        return None


def folder_of(scope: str) -> str:
    return GLOBAL if scope == GLOBAL else f"projects/{scope}"


def read(root: Path) -> Shelf:
    return _assemble(root, tuple(sorted(_files(root))))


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
def _assemble(root: Path, files: tuple[tuple[str, Version], ...]) -> Shelf:
    pages = {file: _page(root, file, version) for file, version in files}
    items = [item for _, page in pages.values() for item in page.items]
    notes: dict[str, Note] = {}
    unreadable = [item for item in items if isinstance(item, Unreadable)]
    for note in (item for item in items if isinstance(item, Note)):
        if note.id in notes and note.id == markdown.derived_id(
            note.text
        ):  # the same words under two subjects
            note = replace(note, id=markdown.derived_id(f"{note.subject.name}\n{note.text}"))
        if (first := notes.setdefault(note.id, note)).text != note.text:
            unreadable.append(
                Unreadable(note.file, note.line, f"its id is taken by {first.file}:{first.line}")
            )
    for change in (item for item in items if isinstance(item, Change)):
        if change.id in notes:
            notes[change.id] = _changed(notes[change.id], change)
    return Shelf(root, notes, pages, unreadable)


@functools.lru_cache(maxsize=4096)
def _page(root: Path, file: str, _version: Version) -> tuple[str, Page]:
    scope = GLOBAL if file.startswith(GLOBAL) else file.split("/")[1]
    try:
        return scope, markdown.parse(text.decode((root / file).read_bytes()), file, scope)
    except OSError as error:
        return scope, replace(
            markdown.parse("", file, scope), items=[Unreadable(file, 1, str(error.strerror))]
        )


def _changed(note: Note, change: Change) -> Note:
    return replace(
        note,
        until=min(filter(None, (note.until, change.until)), default=None),
        forgotten=note.forgotten or change.forgotten,
        tags=tuple(dict.fromkeys(note.tags + change.tags)),
        privacy=change.privacy or note.privacy,
    )


def _lines(path: Path) -> Sequence[str]:
    try:
        return _read_lines(path, _version(path))
    except OSError:
        return ()


@functools.lru_cache(maxsize=1024)
def _read_lines(path: Path, _version: Version) -> Sequence[str]:
    return text.decode(path.read_bytes()).split("\n")
