"""Where Gemini CLI keeps its chats, and how they are recognised and resumed."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from omwatch.model.entry import PREVIOUS, Entry, Found, Head, Header, SessionKind, UnknownRow, id_from
from omwatch.model.message import MessageContent
from omwatch.paths import Paths, absolute, read_if_present, shorten
from omwatch.sources.gemini import conversation, sequence
from omwatch.sources.jsonl.parse import text_in
from omwatch.sources.jsonl.source import JsonlSource, State
from omwatch.sources.source import McpSettings, NotALedger, in_profile
from omwatch.system import clock
from omwatch.system.text import count, decode

_HOME_VARIABLE = "GEMINI_CLI_HOME"
_SESSION_ID = re.compile(r"\w[\w-]*")
_MESSAGE_TYPES = ("user", "gemini", "info", "error", "warning")
_AMENDMENTS = ("$set", "$patch", "$rewindTo")


class GeminiSource(JsonlSource):
    row_key = "timestamp"
    marks = (b'"projectHash"',)

    def roots(self, paths: Paths) -> list[str]:
        return [os.path.join(os.environ.get(_HOME_VARIABLE) or "~", ".gemini", "tmp")]

    def header_in(self, fields: dict[str, Any], path: str) -> Header | None:
        if not ((session_id := text_in(fields.get("sessionId"))) and "projectHash" in fields):
            return None
        folder = Path(path).parent
        # A subagent's file is in a folder that is named for its parent's id.
        parent_id = folder.name if folder.parent.name == "chats" else None
        marker = (folder.parent if parent_id else folder).parent / ".project_root"
        if not (cwd := decode(read_if_present(marker)).strip()) or "\0" in cwd:
            raise NotALedger(f"it is a chat of Gemini CLI, but {marker} does not name its folder")
        kind = SessionKind.SUBAGENT if fields.get("kind") == "subagent" else SessionKind.INTERACTIVE
        created_at = clock.normalise(text_in(fields.get("startTime")))
        return Header(session_id, cwd, parent_id, created_at, agent="gemini", spawned_by=parent_id, kind=kind)

    def read_row(self, head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
        """The entries that the row stands for are made in `sequence.py`."""
        if fields.get("type") in _MESSAGE_TYPES or any(
            key in fields for key in (*_AMENDMENTS, "projectHash")
        ):
            kind = sequence.IN_SUBAGENT if head.fields.get("kind") == "subagent" else "row"
            return [Entry(id_from(line), kind, PREVIOUS, None, False, None, offset, line, fields)]
        return [UnknownRow()]

    def in_sequence(self, entry: Entry, state: State) -> Iterable[Entry]:
        return sequence.entries_for(entry, state)

    def message_in(self, entry: Entry) -> MessageContent:
        return conversation.message_in(entry)

    def related_paths(self, session_id: str, near: str) -> list[str]:
        chats = glob.escape(str(Path(near).parent.parent))
        return glob.glob(f"{chats}/session-*-{glob.escape(session_id[:8])}.jsonl")

    def resume_command(self, session_id: str, path: str) -> list[str] | None:
        folders = Path(path).parents
        if len(folders) < 5 or folders[0].name != "chats" or not _SESSION_ID.fullmatch(session_id):
            return None
        return in_profile(_HOME_VARIABLE, str(folders[4]), "~", ["gemini", "--resume", session_id])

    def mcp_settings(self, variables: Mapping[str, str]) -> McpSettings:
        file = Path(absolute(variables.get(_HOME_VARIABLE) or "~"), ".gemini", "settings.json")
        return McpSettings(file, "mcpServers", ("--scope", "user"), program_comes_first=True)

    def problems(self, paths: Paths) -> Iterable[str]:
        root = glob.escape(os.path.expanduser(self.roots(paths)[0]))
        if old := [
            path for path in glob.glob(f"{root}/*/chats/session-*.json") if not os.path.exists(f"{path}l")
        ]:
            yield (
                f"{count(len(old), 'chat')} of Gemini CLI, such as {shorten(old[0])}, cannot be read: "
                "omwatch knows only the `.jsonl` form, to which Gemini CLI converts a chat when it is resumed."
            )


SOURCE = GeminiSource()
