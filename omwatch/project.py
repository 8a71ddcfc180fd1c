"""Which project a folder belongs to."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def containing(cls, folder: str | Path) -> Project:
        """The nearest folder at or above `folder` that holds `.git`, else `folder` itself."""
        real = Path(os.path.realpath(folder))
        return cls(next((up for up in (real, *real.parents) if os.path.exists(up / ".git")), real))

    @property
    def id(self) -> str:
        return hashlib.sha256(os.fsencode(self.root)).hexdigest()[:24]

    def repository(self) -> Path:
        """The git directory that this project shares with its other worktrees."""
        git = self.root / ".git"
        try:
            own = self.root / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
            return Path(os.path.realpath(own / os.fsdecode((own / "commondir").read_bytes()).strip()))
        except (OSError, ValueError):
            return git
