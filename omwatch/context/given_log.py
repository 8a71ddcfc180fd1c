"""The record of what each session was given unasked. It prevents repeats, and lets the user see the exact text.

It is a log beside the audit log, since a hook may run with no daemon. A line goes when any session that it quotes loses
something. Of a note it holds only the id, so that a note can be forgotten without a visit here.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from omwatch.lookup.disclosure import disclose
from omwatch.lookup.view import View
from omwatch.model.audience import Level
from omwatch.model.disclosed import Disclosed
from omwatch.paths import Paths
from omwatch.render import core_notes
from omwatch.render.quoting import quote
from omwatch.system import audit

_GONE = "- (a note that is no longer stored)"


class Addition(NamedTuple):
    kind: str
    """`core`, `briefing`, `related` or `handoff`."""
    text: str
    notice: str = ""
    """What the user is told."""
    ids: Sequence[str] = ()
    """The notes and passages in it."""
    sessions: Sequence[str] = ()
    """The sessions that it quotes."""


def record(paths: Paths, view: View, session_id: str, addition: Addition) -> None:
    def stored(line: str) -> str | list[str]:
        id = next(iter(core_notes.ids_in(line)), "")
        return [id, line.partition('"')[0]] if view.stored_note(id) else line

    lines, ids, quotes = (
        list(map(stored, addition.text.split("\n"))),
        list(addition.ids),
        list(addition.sessions),
    )
    audit.record(
        paths.given_log, addition.kind, session_id, view.project.id, lines=lines, ids=ids, quotes=quotes
    )


def to_session(paths: Paths, session_id: str) -> list[dict[str, Any]]:
    return [
        line for line in audit.read(paths.given_log, json.dumps(session_id)) if line["session"] == session_id
    ]


def text_of(view: View, logged: dict[str, Any]) -> Disclosed:
    """Only the owner may see it while anything is private, since a level may have been given afterwards."""

    def restored(line: str | list[str]) -> str:
        if isinstance(line, str):
            return line
        statement = view.words_of(line[0], core_notes.NOTE_CHARACTERS)
        return line[1] + quote(statement, core_notes.NOTE_CHARACTERS) if statement else _GONE

    level = Level.SECRET if not view.audience.is_owner and view.hides_anything() else Level.PROJECT
    return disclose(view.audience, "\n".join(map(restored, logged.get("lines", ()))), level, ())
