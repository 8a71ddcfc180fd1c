"""A second record of which notes are private or forgotten, so that a page that is cut short exposes none.

A restriction is usually a later line than its note, and so the first thing that a damaged file loses.
"""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from omwatch.model.audience import Level, strictest
from omwatch.notes.note import Note
from omwatch.paths import write_atomically
from omwatch.system.validation import read_record

FILE = ".omwatch/restricted.json"


class Restricted(msgspec.Struct, frozen=True):
    level: Level
    forgotten: bool
    changes: int
    """How many later lines there were about the note."""
    file: str
    text: str


def read(root: Path) -> dict[str, Restricted]:
    return read_record(root / FILE, dict[str, Restricted], {})


def write(root: Path, records: Mapping[str, Restricted]) -> None:
    if records != read(root):
        with contextlib.suppress(OSError, UnicodeError):  # the note's own line has been written
            write_atomically(root / FILE, msgspec.json.encode(records))


def of_notes(notes: Mapping[str, Note], changes: Mapping[str, int]) -> dict[str, Restricted]:
    return {
        id: Restricted(note.level, note.forgotten, changes.get(id, 0), note.file, note.text)
        for id, note in notes.items()
        if note.forgotten or (note.privacy and note.privacy.is_private)
    }


def reapply(
    notes: dict[str, Note], changes: Mapping[str, int], records: Mapping[str, Restricted]
) -> dict[str, Restricted]:
    """Restrict again the notes that have lost a line, or the end of their own. Returns the records that did so."""
    applied = {}
    for id, record in records.items():
        if id in notes:
            bare = notes[id].privacy is None and record.level.is_private and not record.changes
            damaged = [notes[id]] if changes.get(id, 0) < record.changes or bare else []
        else:
            damaged = [
                note
                for note in notes.values()
                if note.file == record.file and note.text.startswith(record.text[: len(note.text)])
            ]
        for note in damaged:
            applied[id] = record
            notes[note.id] = restricted(note, record.level, record.forgotten)
    return applied


def restricted(note: Note, level: Level, forgotten: bool) -> Note:
    privacy = strictest([level, note.level]) if level.is_private else note.privacy
    return replace(note, privacy=privacy, forgotten=note.forgotten or forgotten)


def spread_to_copies(notes: dict[str, Note], replaced: Collection[str]) -> None:
    """A level or a forget covers the notes that one replaced, and a later copy with the same words."""
    is_settled = False
    while not is_settled:
        is_settled = True
        for id in replaced:
            later_id = notes[id].replaced_by or ""
            is_copy = notes[id].text == notes[later_id].text and notes[later_id].privacy is None
            for source, target in [(later_id, id), *[(id, later_id)] * is_copy]:
                note = restricted(notes[target], notes[source].level, notes[source].forgotten)
                is_settled &= note == notes[target]
                notes[target] = note
