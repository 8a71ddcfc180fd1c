"""Find the note, memory or passage that a correction is about."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date

from omwatch.errors import OmwatchError, Refused
from omwatch.lookup import closed
from omwatch.lookup.cards import Cards
from omwatch.lookup.view import View
from omwatch.model.audience import Audience, Level
from omwatch.notes.note import CORE, GLOBAL, Note, Subject
from omwatch.notes.store import CloseTarget
from omwatch.store.ids import parse_prefix, resolve_prefix
from omwatch.system import clock


@dataclass(frozen=True)
class Stale:
    """A note, a memory or a passage that is no longer true."""

    id: str
    target: CloseTarget
    level: Level
    scope: str
    """Where its correction belongs."""
    note: Note | None


def find(view: View, typed: str) -> Stale:
    """The owner may name a note of any project. An agent names only what it can see."""
    prefix = parse_prefix(typed)
    note_ids = [
        id
        for id in view.note_ids_starting(prefix)
        if view.audience.is_owner or view.shown(view.stored_note(id))
    ]
    # What another project has made public can be read from here, but is that project's to close.
    ids = note_ids or list(dict.fromkeys(filter(view.sees, view.stored_ids(view.project_ids, prefix))))
    if not ids:
        cause = f"There is no note, memory or passage {prefix} here."
        raise OmwatchError("not_found", cause, "Search for it, and use the hit's id.")
    id = resolve_prefix(prefix, ids, "")
    if note := view.stored_note(id):
        may_write_there = view.audience.is_owner or note.scope in (GLOBAL, *view.note_scopes.visible)
        scope = note.scope if may_write_there else view.note_scopes.home
        return Stale(id, CloseTarget({id: note.scope}), note.level, scope, note)
    target = closed.close_target(view, id)
    return Stale(id, target, view.level_of(id), target.scopes[id], None)


def refuse_unless_owner(audience: Audience) -> None:
    if not audience.is_owner:
        raise Refused(
            "not_owner",
            "Only the user can do that.",
            "Save what is true now with `omwatch note add --replaces ID`.",
        )


def refuse_if_too_early(view: View, stale: Stale, until: str) -> None:
    card = Cards(view).of_id(stale.id)
    if (
        card
        and card["date"][:1].isdigit()
        and str(clock.parse_day(until, last=True)) < min(card["date"], str(date.today()))
    ):
        raise Refused(
            "bad_date", f"{stale.id} dates from {card['date']}, after {until}.", "Give a later date."
        )


def refuse_if_replaced(view: View, stale: Stale, new: Note) -> None:
    """A second correction would be current beside the first. Repeating the first one is allowed."""
    current = view.shown(view.closings(date.today()).replacement(stale.id))
    if current and current.status_on(date.today()) == "active" and current.words != new.words:
        cause = f"{stale.id} has been replaced already, by note {current.id}."
        raise Refused("replaced", cause, f"Replace {current.id} instead.")


def in_place_of(stale: Stale, new: Note) -> Note:
    """Make a correction. It is as private as what it corrects, and inherits a note's subject and core status."""
    new = new if new.scope == GLOBAL else replace(new, scope=stale.scope)
    if new.privacy is None and stale.level.is_private:
        new = replace(new, privacy=stale.level)
    if old := stale.note:
        return replace(
            new,
            subject=old.subject if new.subject == Subject() else new.subject,
            tags=(*new.tags, *([CORE] if CORE in old.tags else [])),
        )
    return new
