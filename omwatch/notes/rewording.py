"""Tell which of two bullets with one id is the later, where `edit_times` knows of no edit.

A store's git history has the forms that its notes had before. A backup lists their digests, so that no git has
to run in it.
"""

from __future__ import annotations

import contextlib
from pathlib import Path

from omwatch.notes import edit_times, markdown, snapshot
from omwatch.notes.git import Git, GitError
from omwatch.notes.note import GLOBAL, Note


def former(root: Path) -> set[str]:
    """The digests of the bullets that were edited or deleted. Without git's history there are none."""
    removed: list[str] = []
    with contextlib.suppress(GitError):
        removed = Git(root).removed_lines() if (root / ".git").exists() else []
    old = [item for lines in removed for item in markdown.parse(lines, "removed.md", GLOBAL).items]
    current = [item for _, page in snapshot.read(root).pages.values() for item in page.items] if old else []
    before, now = (
        {edit_times.digest(note) for note in items if isinstance(note, Note)} for items in (old, current)
    )
    return before - now
