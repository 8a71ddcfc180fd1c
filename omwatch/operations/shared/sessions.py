"""Sessions and passages as they appear in results."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict

from omwatch.lookup.sessions import Summary, TranscriptLine
from omwatch.lookup.view import View
from omwatch.model.disclosed import Disclosed


class SessionJson(TypedDict):
    id: str
    agent: str
    title: Disclosed
    started: str | None
    ended: str | None
    file: str | None
    exists: bool
    resume: str | None
    project: str
    written: list[str]
    read: list[str]
    spawned_by: str | None
    title_privacy: str


class PassageJson(TypedDict):
    id: str
    role: str
    text: Disclosed
    entry_id: str
    time: str | None
    continues: bool


def passages_json(lines: Iterable[TranscriptLine]) -> list[PassageJson]:
    return [
        {
            "id": line.id,
            "role": line.role,
            "text": line.text,
            "entry_id": line.entry_id,
            "time": line.time or None,
            "continues": line.continues,
        }
        for line in lines
    ]


def session_json(view: View, summary: Summary) -> SessionJson:
    found = summary.heading
    return {
        "id": found.id,
        "agent": found.agent,
        "title": found.title,
        "started": found.started or None,
        "ended": found.ended or None,
        "file": found.file,
        "exists": found.exists,
        "resume": found.resume,
        "project": view.root_of(found.project_id),
        "written": summary.written,
        "read": summary.read,
        "spawned_by": found.spawned_by,
        "title_privacy": found.title_level,
    }
