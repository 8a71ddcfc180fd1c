"""Recognise a tool's output that was read from omwatch's files or an agent's sessions.

Those hold text that is off, private or forgotten, so another session's shell must not bring it into the archive.
"""

from __future__ import annotations

import functools
import os
import re

from omwatch.paths import Paths, shorten
from omwatch.sources import loader
from omwatch.sources.injected import CONTEXT_TAG

_USUAL_PLACES = (
    r"\.(?:pi|omp)/agent/sessions|\.claude[\w-]*/(?:projects|history\.jsonl)|observational-memory/(?:\w+\.(?:sqlite|json))"
    r"|\.codex[\w-]*/(?:sessions|archived_sessions|history\.jsonl)|omwatch/notes/(?:global|projects|raw)"
    r"|(?:share|Support)/omwatch|\$\{?(?:PI_SESSION_FILE|OMWATCH_STORE)"
)
# A row of Pi, Claude Code or Codex, and a note's bullet. They show whatever command led there.
_CONTENT = re.compile(
    r'"parent(?:Id|Uuid)": ?(?:null|"[\w-]+"),\s*"(?:timestamp|isSidechain)"'
    r'|"type": ?"(?:response_item|event_msg)",\s*"payload"|\[id:[0-9a-f]{12}[ \]]'
)


def is_named_in(command: str) -> bool:
    return _places(os.environ.get("HOME")).search(command) is not None


def is_shown_in(output: str) -> bool:
    return f"<{CONTEXT_TAG}>\n" in output or (
        ('"parent' in output or '"payload"' in output or "[id:" in output) and bool(_CONTENT.search(output))
    )


@functools.lru_cache(maxsize=1)
def _places(_home: str | None) -> re.Pattern[str]:
    paths = Paths.from_environment()
    folders = [root for source in loader.all_sources() for root in source.roots(paths)]
    folders += map(str, (paths.state, paths.store("")))
    spellings = {spelling for folder in folders for spelling in (os.path.expanduser(folder), shorten(folder))}
    return re.compile(
        "|".join([_USUAL_PLACES, *(re.escape(path) for path in spellings if path.count("/") > 1)])
    )
