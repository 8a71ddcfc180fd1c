"""Rewriting a file that belongs to the user or to another program."""

from __future__ import annotations

import stat
from pathlib import Path

from omwatch.paths import write_atomically


def rewrite(file: Path, data: bytes, mode_if_new: int = 0o600) -> None:
    """Replace the file's content, and keep its mode and its links. It is often a link into a dotfiles repository."""
    target = file.resolve()
    if not target.exists():
        write_atomically(target, data, mode_if_new)
    elif (found := target.stat()).st_nlink > 1:  # a new file would not have its other names
        with target.open("r+b") as same:
            same.write(data)
            same.truncate()
    else:
        write_atomically(target, data, stat.S_IMODE(found.st_mode))
        target.chmod(stat.S_IMODE(found.st_mode))  # whatever the umask
