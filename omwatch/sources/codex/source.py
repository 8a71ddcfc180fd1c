"""Where Codex keeps its rollout files, and how they are recognised and resumed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from omwatch.model.entry import Entry, Found, Head, Header
from omwatch.model.message import MessageContent
from omwatch.paths import Paths, absolute
from omwatch.sources.codex import conversation, home, rows, sequence
from omwatch.sources.jsonl.parse import object_in, objects_in, text_in
from omwatch.sources.jsonl.source import JsonlSource, State
from omwatch.sources.source import HookSettings, McpSettings, Reader, in_profile

_USUAL_HOME = "~/.codex"


class CodexSource(JsonlSource):
    row_key = "payload"
    marks = (b'"session_meta"',)

    def roots(self, paths: Paths) -> list[str]:
        folder = os.environ.get("CODEX_HOME") or _USUAL_HOME
        return [os.path.join(folder, name) for name in ("sessions", home.ARCHIVE, home.INDEX)]

    def holds(self, path: str) -> bool:
        return super().holds(path) or os.path.basename(path) == home.INDEX

    def open(self, path: str) -> AbstractContextManager[Reader]:
        is_index = os.path.basename(path) == home.INDEX
        return contextlib.nullcontext(home.IndexReader(path)) if is_index else super().open(path)

    def header_in(self, fields: dict[str, Any], path: str) -> Header | None:
        return (header := rows.header_of(fields)) and replace(
            header,
            parent_session=header.parent_session or home.imported_from(header.session_id, path),
            undone=home.undone_by(header, object_in(fields["payload"].get("history_base")), path),
        )

    def title_of(self, header: Header, path: str) -> Entry | None:
        return home.title_of(header.session_id, path)

    def read_row(self, head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
        return rows.read_row(head, offset, line, fields)

    def in_sequence(self, entry: Entry, state: State) -> Iterable[Entry]:
        return sequence.entries_for(entry, state)

    def message_in(self, entry: Entry) -> MessageContent:
        return conversation.message_in(entry)

    def related_paths(self, session_id: str, near: str) -> list[str]:
        return home.files_of(session_id, near)

    def resume_command(self, session_id: str, path: str) -> list[str] | None:
        if not rows.SESSION_ID.fullmatch(session_id):
            return None
        command = ["codex", "resume", session_id]
        if os.path.basename(os.path.dirname(path)) == home.ARCHIVE:  # Codex refuses to resume from there
            command = ["sh", "-c", f"codex unarchive {session_id} && codex resume {session_id}"]
        folder = home.home_of(path)
        return in_profile("CODEX_HOME", folder, _USUAL_HOME, command) if folder else command

    def mcp_settings(self, variables: Mapping[str, str]) -> McpSettings:
        return McpSettings(
            Path(absolute(variables.get("CODEX_HOME") or _USUAL_HOME), "config.toml"), "mcp_servers"
        )

    def hook_settings(self, variables: Mapping[str, str]) -> HookSettings:
        folder = absolute(variables.get("CODEX_HOME") or _USUAL_HOME)
        return HookSettings(Path(folder, "hooks.json"), ("UserPromptSubmit",), needs_trust=True)

    def untrusted_hooks(self, program: str) -> list[str]:
        from omwatch.sources.codex import app_server

        hooks = [
            hook
            for place in objects_in(app_server.ask(program, "hooks/list").get("data"))
            for hook in objects_in(place.get("hooks"))
        ]
        return [
            text_in(hook.get("command"))
            for hook in hooks
            if hook.get("trustStatus") not in ("trusted", "managed")
        ]


SOURCE = CodexSource()
