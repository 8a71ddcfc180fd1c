"""Tell which of two bullets with one id is the later, where `edit_times` knows of no edit.

A store's git history has the forms that its notes had before. A backup lists their digests, so that no git has
to run in it.
"""

from __future__ import annotations

import contextlib
from pathlib import Path

from omwatch.notes import markdown, snapshot
from omwatch.notes.git import Git, GitError
from omwatch.notes.note import GLOBAL


def former(root: Path) -> set[str]:
    """The digests of the bullets that were edited or deleted. Without git's history there are none."""
    removed: list[str] = []
    with contextlib.suppress(GitError):
        removed = Git(root).removed_lines() if (root / ".git").exists() else []
    old = {note.digest for lines in removed for note in markdown.parse(lines, "removed.md", GLOBAL).notes}
    pages = snapshot.read(root).pages.values() if old else ()
    return old - {note.digest for page in pages for note in page.notes}
