"""Which project a folder belongs to."""

from __future__ import annotations

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Project:
    root: Path
    era: str = ""
    """Empty, unless the path was another repository's before. `repositories` knows that."""

    @classmethod
    def containing(cls, folder: str | Path) -> Project:
        """The nearest folder at or above `folder` that holds `.git` or `.jj`, else `folder` itself.

        The home folder is passed over, or a repository of dotfiles would make one project of all that is in it.
        """
        real = Path(os.path.realpath(folder))
        checkouts = (up for up in (real, *real.parents) if is_checkout(up))
        return cls(next((checkout for checkout in checkouts if checkout == real or checkout != home()), real))

    @property
    def name(self) -> str:
        return f"{self.root}{self.era}"

    @property
    def id(self) -> str:
        return hashlib.sha256(os.fsencode(self.name)).hexdigest()[:24]


def is_checkout(folder: Path) -> bool:
    return os.path.exists(folder / ".git") or os.path.exists(folder / ".jj")


def home() -> Path:
    return Path(os.path.realpath(os.path.expanduser("~")))
