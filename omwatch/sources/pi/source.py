"""Where Pi keeps its sessions, and how they are resumed."""

from __future__ import annotations

import glob
import os
from typing import Any

from omwatch.model.entry import Entry, Found, Head
from omwatch.model.message import MessageContent
from omwatch.paths import Paths
from omwatch.sources.jsonl.file import PACKED_SUFFIXES
from omwatch.sources.jsonl.source import JsonlSource
from omwatch.sources.pi import conversation, entries
from omwatch.system.text import read_json


class PiSource(JsonlSource):
    row_key = entries.ROW_KEY

    def roots(self, paths: Paths) -> list[str]:
        configured = read_json(paths.agent / "settings.json").get("sessionDir")
        named = (str(paths.sessions), os.environ.get("PI_CODING_AGENT_SESSION_DIR"), configured)
        return [path for path in named if isinstance(path, str) and "\0" not in path]

    def read_row(self, head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
        return entries.read_row(head, offset, line, fields)

    def message_in(self, entry: Entry) -> MessageContent:
        return conversation.message_in(entry)

    def related_paths(self, session_id: str, near: str) -> list[str]:
        """Oh-My-Pi may name a fork's parent by its id, and keeps the two side by side."""
        return glob.glob(f"{glob.escape(os.path.dirname(near))}/*_{glob.escape(session_id)}.jsonl*")

    def resume_command(self, session_id: str, path: str) -> list[str] | None:
        return None if path.endswith(PACKED_SUFFIXES) else ["pi", "--session", path]


SOURCE = PiSource()
