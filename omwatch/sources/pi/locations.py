"""Where Pi and Oh-My-Pi keep their ledgers."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path

from omwatch.model.entry import Agent
from omwatch.paths import Paths
from omwatch.sources.jsonl.file import PACKED_SUFFIXES
from omwatch.system.text import read_json

_OWN_NAME = re.compile(r"\d{4}-\d\d-\d\dT[\d-]+Z_.+\.jsonl(\.gz|\.zst)?")


def roots(paths: Paths) -> list[str]:
    """As they are named, which may be relative or start with `~`."""
    configured = read_json(paths.agent / "settings.json").get("sessionDir")
    named = (str(paths.sessions), os.environ.get("PI_CODING_AGENT_SESSION_DIR"), configured, *_omp_roots())
    return [each for each in named if isinstance(each, str) and "\0" not in each]


def _omp_roots() -> list[str]:
    data = os.environ.get("XDG_DATA_HOME")
    return ["~/.omp/agent/sessions", *([os.path.join(data, "omp", "sessions")] if data else ())]


def files_of(session_id: str, near: str) -> list[str]:
    """Oh-My-Pi may name a fork's parent by its id, and keeps the two side by side."""
    return glob.glob(f"{glob.escape(os.path.dirname(near))}/*_{glob.escape(session_id)}.jsonl*")


def is_session_dir(folder: str, cwd: str, paths: Paths) -> bool:
    """Whether a project's settings, or a relative path in the user's, send its sessions to this real folder."""
    files = (Path(cwd, ".pi", "settings.json"), paths.agent / "settings.json")
    named = (read_json(file).get("sessionDir") for file in files)
    return any(
        os.path.realpath(os.path.join(cwd, os.path.expanduser(each))) == folder
        for each in named
        if isinstance(each, str) and "\0" not in each
    )


def is_named_by_pi(path: str) -> bool:
    return _OWN_NAME.fullmatch(os.path.basename(path)) is not None


def resume_command(agent: Agent, session_id: str, path: str) -> list[str] | None:
    if path.endswith(PACKED_SUFFIXES):
        return None
    return ["omp", "--resume", path] if agent is Agent.OMP else ["pi", "--session", path]
