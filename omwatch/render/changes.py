"""What is said after a note is changed, or something is forgotten."""

from __future__ import annotations

from collections.abc import Sequence

from omwatch.errors import OmwatchError
from omwatch.system.launcher import runnable
from omwatch.system.text import count

SAVE_GLOBAL_CORE = "Keep this note in the prompt of every project?"
CLOSE_CORE = "Close this core note, and take it out of the prompt?"
REPLACE_CORE = "Replace this core note in the prompt?"
UNCONFIRMED = "Nothing was changed: the user has not confirmed it."


def note_saved(id: str, is_new: bool, closed: Sequence[str] = ()) -> str:
    saved = f"Saved note {id}." if is_new else f"That is already note {id}."
    return f"{saved} It replaces {_with_repeats(closed)}." if closed else saved


def memory_closed(id: str, until: str, closed: Sequence[str]) -> str:
    return (
        f"Closed {_with_repeats(closed)} as of {until}."
        if closed
        else f"{id} was already closed as of {until}."
    )


def _with_repeats(ids: Sequence[str]) -> str:
    return ids[0] + (f" and {count(len(ids) - 1, 'repeat')} of it" if len(ids) > 1 else "")


def old_and_new(old: str, new: str) -> str:
    return f"Old: {old}\nNew: {new}"


def note_closed(id: str, until: str | None, is_changed: bool) -> str:
    return f"Note {id} {'is closed' if is_changed else 'was already closed'} as of {until}."


def core_marked(id: str, new_id: str, is_core: bool, is_changed: bool) -> str:
    if not is_changed:
        return f"Note {id} is {'core already' if is_core else 'not core'}."
    return (
        f"Note {id} is now core."
        if is_core
        else f"Note {id} is no longer core, and goes on as note {new_id}."
    )


def note_undone(id: str, action: str, is_note: bool) -> str:
    return f"Undid the {action} of {'note ' * is_note}{id}."


def not_committed(error: OmwatchError) -> str:
    return f"It is saved, and will be committed with the next write. {error}"


def facts_go_later(error: str) -> str:
    return f"Its Lean Context facts will be removed once this is fixed. {error}"


def still_in_files(obstacle: OmwatchError | None) -> str:
    why = obstacle or runnable(
        "The daemon or `omwatch sync` clears it once no other program is reading them."
    )
    return f"Forgotten text is still in omwatch's files. {why}"
