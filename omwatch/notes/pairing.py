"""Finding which bullets of two stores are the same note, before the stores are merged."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from omwatch.notes import markdown, snapshot, units
from omwatch.notes.line_buffer import LineBuffer
from omwatch.notes.note import GLOBAL, Note
from omwatch.notes.units import Unit
from omwatch.system import text

_PAGE = re.compile(rf"(?:{GLOBAL}|projects/([^/]+))/.+\.md")


class ParsedStore:
    """The pages of one of the two stores, parsed."""

    def __init__(self, root: Path, files: Mapping[str, bytes]) -> None:
        self.files = {file: data for file, data in sorted(files.items()) if _PAGE.fullmatch(file)}
        self.pages = {
            file: markdown.parse(text.decode(data), file, snapshot.scope_of(file))
            for file, data in self.files.items()
        }
        self.snapshot = snapshot.of_pages(root, self.pages)
        self._by_place = {(note.file, note.line): note for note in self.snapshot.every.values()}

    @functools.cached_property
    def units(self) -> dict[str, list[Unit]]:
        return {
            file: units.units(LineBuffer(self.files[file]).lines, page) for file, page in self.pages.items()
        }

    def current(self, bullet: Note) -> Note:
        """The bullet's note, with the id and the later changes that the whole store gives it."""
        return self._by_place.get((bullet.file, bullet.line)) or self.snapshot.every.get(bullet.id, bullet)

    def has_explicit_id(self, bullet: Note) -> bool:
        return self.snapshot.place_of(bullet).id_slot is None


def pairs(ours: ParsedStore, theirs: ParsedStore) -> Iterator[tuple[Note, Unit | None]]:
    """Pair each incoming bullet with the matching local one, if there is one.

    A bullet with no id is known by its words: in the same file, or under the same subject if it has moved.
    """
    by_id: dict[str, Unit] = {}
    by_words: dict[str, list[Unit]] = {}
    for unit in (unit for page in ours.units.values() for unit in page):
        if unit.note:
            by_id.setdefault(ours.current(unit.note).id, unit)
            by_words.setdefault(unit.note.text, []).append(unit)
    bullets = [unit.note for page in theirs.units.values() for unit in page if unit.note]
    their_places = {(note.file, note.text) for note in bullets}

    def is_same(our: Note, their: Note) -> bool:
        if ours.has_explicit_id(our) and theirs.has_explicit_id(their):
            return our.id == their.id
        has_moved = (our.file, our.text) not in their_places and our.subject == their.subject
        return our.file == their.file or has_moved

    for bullet in bullets:
        same_words = by_words.get(bullet.text, ())
        twin = next((unit for unit in same_words if unit.note and is_same(unit.note, bullet)), None)
        named = by_id.get(theirs.current(bullet).id)
        if named and named.note and (theirs.has_explicit_id(bullet) or named.note.text != bullet.text):
            twin = twin or named
        yield bullet, twin
