"""The formats that omwatch reads, and telling which one a file is in."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Protocol

from omwatch.model.entry import Agent, Entry, Found, Head
from omwatch.model.message import MessageContent
from omwatch.paths import Paths
from omwatch.sources import claude, codex, pi
from omwatch.sources.jsonl.file import LedgerFile
from omwatch.sources.jsonl.parse import BadLine, parse_object, trim
from omwatch.system.policy import Policy

NAMES = {Agent.PI: "Pi", Agent.OMP: "Oh-My-Pi", Agent.CLAUDE: "Claude Code", Agent.CODEX: "Codex"}

_SNIFFED_BYTES = 64 << 10
_HEAD_BYTES = 64 << 20  # a first prompt may have images in it
_HEAD_LINES = 2000


class Format(Protocol):
    """A package of pure functions."""

    @property
    def ROW_KEY(self) -> str:
        """A key that each entry has, and no object inside one."""

    def roots(self, paths: Paths) -> list[str]:
        """The folders of its ledgers, which may be relative or start with `~`."""

    def files_of(self, session_id: str, near: str) -> list[str]:
        """Where another session is, going by the path of one that names it."""

    def read_row(self, head: Head, offset: int, line: bytes, fields: dict[str, Any]) -> list[Found]: ...

    def speech_in(self, entry: Entry) -> MessageContent: ...

    def resume_command(self, agent: Agent, session_id: str, path: str) -> list[str] | None:
        """To be run in the session's folder."""


_FORMATS: dict[Agent, Format] = {Agent.PI: pi, Agent.OMP: pi, Agent.CLAUDE: claude, Agent.CODEX: codex}


def of(agent: Agent) -> Format:
    return _FORMATS[agent]


def names_read_under(policy: Policy) -> list[str]:
    return [name for agent, name in NAMES.items() if policy.reads(agent)]


def read_head(file: LedgerFile) -> Head | None:
    """None means that it is too early to tell. Raises `NotALedger` if it is in no format."""
    if head := pi.usual_head(file):
        return head
    start = file.read(0, _SNIFFED_BYTES)
    is_other = False
    if any(mark in start for mark in (*claude.MARKS, *codex.MARKS)):
        for line, fields in _first_rows(file):
            if header := claude.header_of(fields):
                own_file = next(iter(claude.files_of(header.session_id, file.path)), None)
                return Head(replace(header, parent_session=own_file), line, 0, fields)
            if header := codex.header_of(fields):
                return Head(header, line, 0, fields)
            if pi.is_row(fields):
                break
            is_other |= claude.is_row(fields)
        else:
            if is_other:  # Claude Code writes rows of other kinds before the first prompt
                return None
    return pi.read_head(file)


def _first_rows(file: LedgerFile) -> Iterator[tuple[bytes, dict[str, Any]]]:
    offset, length = 0, _SNIFFED_BYTES
    for _ in range(_HEAD_LINES):
        raw, ending, _ = file.read(offset, length).partition(b"\n")
        if not ending and offset + length < min(file.size, _HEAD_BYTES):
            length *= 4
            continue
        with contextlib.suppress(BadLine):
            yield (line := trim(raw)[1]), parse_object(line)
        if not ending:
            return
        offset, length = offset + len(raw) + 1, _SNIFFED_BYTES
