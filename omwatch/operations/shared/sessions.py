"""Sessions and passages as they appear in results."""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.lookup.sessions import Summary, TranscriptLine
from omwatch.lookup.view import View
from omwatch.model.session_json import PassageJson, SessionJson


def passages_json(lines: Iterable[TranscriptLine]) -> list[PassageJson]:
    return [
        {
            "id": line.id,
            "role": line.role,
            "text": line.text,
            "entry_id": line.entry_id,
            "time": line.time or None,
            "continues": line.continues,
            "off_branch": line.is_off_branch,
            "task": line.is_task,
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
        "forked_from": found.forked_from,
        "kind": found.kind,
        "branch": found.outcome.branch,
        "commits": found.outcome.commits,
        "pull_requests": found.outcome.pull_requests,
        "outcome": found.outcome.text,
        "outcome_privacy": found.outcome.level,
        "helpers": found.subagents + found.repeats,
        "repeats": found.repeats,
        "messages": found.messages,
    }
