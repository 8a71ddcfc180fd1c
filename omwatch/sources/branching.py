"""Entries that give a list of rows the shape of a tree, for agents that undo turns or take back messages.

An *anchor* is a blank entry just before a prompt. An entry that hangs from an earlier anchor starts a new branch, and
everything since that anchor is then off-branch. The first entry with an id wins, so an anchor may be given again.
"""

from __future__ import annotations

from omwatch.model.entry import BLANK, PREVIOUS, Entry


def blank(id: str, parent_id: str = PREVIOUS) -> Entry:
    return Entry(id, BLANK, parent_id, None, False, None, 0, b"", {})


def anchor(name: str, below: Entry | None = None) -> Entry:
    return blank(f"anchor:{name}", below.id if below else PREVIOUS)


def anchored(prompt: Entry, name: str) -> list[Entry]:
    above = anchor(name)
    prompt.parent_id = above.id
    return [above, prompt]


def rewind(id: str, name: str) -> list[Entry]:
    """Go back to an anchor. If there is none of this name, nothing is undone."""
    return anchored(blank(id), name)


def retraction(id: str) -> Entry:
    """Take back what the entry with this id said."""
    entry = blank(id)
    entry.amends = True
    return entry
