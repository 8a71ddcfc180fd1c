"""Where Pi keeps its ledgers."""

from __future__ import annotations

import os

from omwatch.paths import Paths
from omwatch.text import read_json


def roots(paths: Paths) -> list[str]:
    """As they are named, which may be relative or start with `~`."""
    configured = read_json(paths.agent / "settings.json").get("sessionDir")
    named = (str(paths.sessions), os.environ.get("PI_CODING_AGENT_SESSION_DIR"), configured)
    return [each for each in named if isinstance(each, str) and "\0" not in each]
