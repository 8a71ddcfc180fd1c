"""Telling which of two bullets with one id is the later, when a note was edited by hand.

A store's git history has the forms that its notes had before. A backup lists their digests, so that no git has
to run in it.
"""

from __future__ import annotations

import contextlib
import hashlib
from pathlib import Path

from omwatch.notes import markdown, snapshot
from omwatch.notes.git import Git, GitError
from omwatch.notes.note import GLOBAL, Note


def digest(note: Note) -> str:
    """A digest of a bullet's text, ignoring wrapping, escapes and the pointer, which differs between stores."""
    fields = (note.id, note.text, note.since, note.until, note.trust, sorted(note.tags), str(note.privacy))
    return hashlib.sha256(ascii(fields).encode()).hexdigest()[:16]


def former(root: Path) -> set[str]:
    """The digests of the bullets that were edited or deleted. Without git's history there are none."""
    removed: list[str] = []
    with contextlib.suppress(GitError):
        removed = Git(root).removed_lines() if (root / ".git").exists() else []
    old = [item for lines in removed for item in markdown.parse(lines, "removed.md", GLOBAL).items]
    current = [item for _, page in snapshot.read(root).pages.values() for item in page.items] if old else []
    before, now = ({digest(note) for note in items if isinstance(note, Note)} for items in (old, current))
    return before - now
