"""Recognise Pi's session folders and files outside the usual places."""

from __future__ import annotations

import os
import re
from pathlib import Path

from omwatch.paths import Paths
from omwatch.system.text import read_json

_OWN_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_.+\.jsonl(\.gz|\.zst)?")


def is_session_dir(folder: str, cwd: str, paths: Paths) -> bool:
    """Whether a project's settings, or a relative path in the user's, send its sessions to this real folder."""
    files = (Path(cwd, ".pi", "settings.json"), paths.agent / "settings.json")
    named = (read_json(file).get("sessionDir") for file in files)
    return any(
        os.path.realpath(os.path.join(cwd, os.path.expanduser(path))) == folder
        for path in named
        if isinstance(path, str) and "\0" not in path
    )


def is_named_by_pi(path: str) -> bool:
    return _OWN_NAME.fullmatch(os.path.basename(path)) is not None
