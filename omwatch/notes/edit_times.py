"""When each note that was edited by hand got its present words, so that the latest edit wins a merge.

A backup carries these times, and a restore keeps them with the words. So the order of restores makes no difference.
"""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from omwatch.notes.snapshot import NotesSnapshot
from omwatch.paths import write_atomically
from omwatch.system.validation import read_record

_FILE = ".omwatch/edits.json"
EditTimes = dict[str, tuple[str, float]]
"""A bullet's digest and the time of its last edit, by note id. The time is 0 for a note as it was first seen."""


def observe(notes: NotesSnapshot, known: EditTimes | None = None) -> EditTimes:
    """Record the edits made since the last call, each at its file's time. Call under the store's lock.

    `known` is the result of the last call under the same lock, which saves reading it back.
    """
    known = known or read_record(notes.root / _FILE, EditTimes, {})
    found = {}
    for file, page in notes.pages.items():
        for note in page.notes:
            found[note.id] = entry = known.get(note.id) or (note.digest, 0.0)
            if entry[0] != note.digest:  # an edit is later than what it changed, whatever the clock says
                found[note.id] = note.digest, max((notes.root / file).stat().st_mtime, entry[1] + 0.001)
    if found != known:
        write(notes.root, found)
    return found


def write(root: Path, times: Mapping[str, tuple[str, float]]) -> None:
    with contextlib.suppress(OSError):  # without it, a merge goes by git's history
        write_atomically(root / _FILE, msgspec.json.encode(times))
