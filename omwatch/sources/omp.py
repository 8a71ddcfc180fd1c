"""Oh-My-Pi writes Pi's format, in folders of its own."""

from __future__ import annotations

import os

from omwatch.paths import Paths
from omwatch.sources.jsonl.file import PACKED_SUFFIXES
from omwatch.sources.pi.source import PiSource


class OmpSource(PiSource):
    def roots(self, paths: Paths) -> list[str]:
        data = os.environ.get("XDG_DATA_HOME")
        return ["~/.omp/agent/sessions", *([os.path.join(data, "omp", "sessions")] if data else ())]

    def resume_command(self, session_id: str, path: str) -> list[str] | None:
        return None if path.endswith(PACKED_SUFFIXES) else ["omp", "--resume", path]


SOURCE = OmpSource()
