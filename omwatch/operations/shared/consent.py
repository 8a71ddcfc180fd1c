"""Changes to the notes that are the user's to make.

A core note is in every prompt of its project, and a global one in every prompt there is. So an agent may neither
put a global one there nor take any out, unless the user confirms it.
"""

from __future__ import annotations

from pathlib import Path

from omwatch.errors import Refused
from omwatch.lookup.view import AwaitingConsent
from omwatch.model.audience import Audience
from omwatch.notes.note import CORE, GLOBAL, Note
from omwatch.operations.shared.excerpts import excerpts
from omwatch.operations.shared.note_changes import NoteChangeResult
from omwatch.privacy import admission

_FIX = "Ask the user to do it with `omwatch note` in a terminal of their own."


def is_global_core(note: Note) -> bool:
    return note.scope == GLOBAL and CORE in note.tags


def to_ask(audience: Audience, id: str, statement: str, question: str) -> NoteChangeResult | None:
    """None if the change may go ahead. Raises if it may not and nobody can be asked."""
    if audience.is_owner or id in audience.confirmed:
        return None
    if not audience.can_confirm:
        raise refusal()
    return {"question": question, "confirm": excerpts([AwaitingConsent.of(id, statement, limit=None)])}


def refusal() -> Refused:
    return Refused("needs_user", "Nothing was changed: that core note needs the user's confirmation.", _FIX)


def refuse_if_off(session_file: str | None, scratch: Path) -> None:
    """For a command in the shell of a session. The extension's tools refuse by themselves."""
    if session_file and admission.ends_off(session_file, scratch):
        raise off_refusal()


def off_refusal() -> Refused:
    cause = "Nothing was saved: the user has turned persistence off."
    return Refused("off", cause, "`/omwatch on` ends that.")
