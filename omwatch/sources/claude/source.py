"""Where Claude Code keeps its transcripts, and how they are recognised and resumed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from omwatch.model.entry import Entry, Found, Head, Header
from omwatch.model.message import MessageContent
from omwatch.paths import Paths, absolute
from omwatch.sources.claude import conversation, rows, sequence
from omwatch.sources.jsonl.source import JsonlSource, State
from omwatch.sources.source import HookSettings, McpSettings, in_profile


class ClaudeSource(JsonlSource):
    row_key = rows.ROW_KEY
    marks = (b'"sessionId"', b'"parentUuid"', b'"leafUuid"', b'"file-history-snapshot"')

    def roots(self, paths: Paths) -> list[str]:
        return [os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "projects")]

    def header_in(self, fields: dict[str, Any], path: str) -> Header | None:
        header = rows.header_of(fields)
        parents = self.related_paths(header.session_id, path) if header else []
        return replace(header, parent_session=parents[0]) if header and parents else header

    def is_preamble(self, fields: dict[str, Any]) -> bool:
        return rows.is_row(fields)

    def read_row(self, head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]:
        return rows.read_row(head, offset, line, fields)

    def in_sequence(self, entry: Entry, state: State) -> Iterable[Entry]:
        return sequence.entries_for(entry, state)

    def message_in(self, entry: Entry) -> MessageContent:
        return conversation.message_in(entry)

    def related_paths(self, session_id: str, near: str) -> list[str]:
        """The session's own file, if `near` is one of its subagents'."""
        folder, is_subagent, _ = near.rpartition(f"/{session_id}/subagents/")
        return [f"{folder}/{session_id}.jsonl"] if is_subagent else []

    def resume_command(self, session_id: str, path: str) -> list[str] | None:
        """A subagent's file has its parent's session id, and cannot be resumed by itself."""
        if os.path.basename(path) != f"{session_id}.jsonl" or session_id.startswith("-"):
            return None
        command, (home, name) = ["claude", "--resume", session_id], os.path.split(Path(path).parent.parent)
        return in_profile("CLAUDE_CONFIG_DIR", home, "~/.claude", command) if name == "projects" else command

    def mcp_settings(self, variables: Mapping[str, str]) -> McpSettings:
        home = absolute(variables.get("CLAUDE_CONFIG_DIR") or "~")
        return McpSettings(Path(home, ".claude.json"), "mcpServers", ("--scope", "user"))

    def hook_settings(self, variables: Mapping[str, str]) -> HookSettings:
        home = absolute(variables.get("CLAUDE_CONFIG_DIR") or "~/.claude")
        events = ("UserPromptSubmit", "PostToolUseFailure")
        return HookSettings(Path(home, "settings.json"), events, search_rule="mcp__omwatch__memory_search")


SOURCE = ClaudeSource()
