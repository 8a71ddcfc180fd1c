"""Where Codex keeps its rollout files, and how they are recognised and resumed."""

from __future__ import annotations

import glob
import os
from typing import Any

from omwatch.model.entry import Entry, Found, Head, Header
from omwatch.model.message import MessageContent
from omwatch.paths import Paths
from omwatch.sources.codex import conversation, rows
from omwatch.sources.jsonl.source import JsonlSource

_ARCHIVE = "archived_sessions"


class CodexSource(JsonlSource):
    row_key = "payload"
    marks = (b'"session_meta"',)

    def roots(self, paths: Paths) -> list[str]:
        home = os.environ.get("CODEX_HOME") or "~/.codex"
        return [os.path.join(home, folder) for folder in ("sessions", _ARCHIVE)]

    def header_in(self, fields: dict[str, Any], path: str) -> Header | None:
        return rows.header_of(fields)

    def read_row(self, head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
        return rows.read_row(head, offset, line, fields)

    def message_in(self, entry: Entry) -> MessageContent:
        return conversation.message_in(entry)

    def related_paths(self, session_id: str, near: str) -> list[str]:
        """Under the same home as the file `near`."""
        folder = os.path.dirname(near)
        home = glob.escape(
            os.path.normpath(f"{folder}/.." if folder.endswith(_ARCHIVE) else f"{folder}/../../../..")
        )
        return [
            path
            for folder in ("sessions/*/*/*", _ARCHIVE)
            for path in glob.glob(f"{home}/{folder}/*-{session_id}.jsonl*")
        ]

    def resume_command(self, session_id: str, path: str) -> list[str] | None:
        if not rows.SESSION_ID.fullmatch(session_id):
            return None
        if os.path.basename(os.path.dirname(path)) == _ARCHIVE:  # Codex refuses to resume from there
            return ["sh", "-c", f"codex unarchive {session_id} && codex resume {session_id}"]
        return ["codex", "resume", session_id]


SOURCE = CodexSource()
