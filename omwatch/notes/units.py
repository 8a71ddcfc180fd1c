"""A page as the units that a merge carries whole: a bullet, a paragraph, a fence or a comment."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from omwatch.notes import front_matter, markdown, spans
from omwatch.notes.blocks import BlockKind
from omwatch.notes.markdown import NotePage
from omwatch.notes.note import Note

_CHANGE = re.compile(r"\[(?:close|forget|set):([0-9a-f]{12})\b[^\[\]]*\]")


@dataclass
class Unit:
    rows: range
    heading: str
    """The line that starts its section."""
    is_bullet: bool
    lines: list[str] = field(default_factory=list)
    words: str = ""
    """The same however it is wrapped, marked or escaped."""
    note: Note | None = None
    """The note as its bullet has it, before any change."""

    @property
    def changed_id(self) -> str | None:
        """If it is a change, whatever its other fields are."""
        found = _CHANGE.fullmatch(self.words) if self.is_bullet else None
        return found[1] if found else None


def units(lines: Sequence[str], page: NotePage) -> list[Unit]:
    """Everything below the front matter, except section headings."""
    notes = {note.line - 1: note for note in page.notes}
    found: list[Unit] = []
    heading = markdown.FACTS
    for span in spans.read(lines, front_matter.read(lines).end):
        first, end = span.block.rows[0], span.block.rows[-1] + 1
        if span.is_comment and found:
            found[-1].rows = range(found[-1].rows.start, end)
        elif span.block.kind is not BlockKind.SECTION:
            found.append(
                Unit(range(first, end), heading, span.block.kind is BlockKind.ITEM, note=notes.get(first))
            )
        else:
            if not front_matter.FLATTENED.fullmatch(span.text):
                heading = markdown.FACTS if markdown.is_facts_heading(span) else "\n".join(lines[first:end])
            continue
        found[-1].lines = textwrap.dedent("\n".join(lines[row] for row in found[-1].rows)).split("\n")
        found[-1].words = " ".join(f"{found[-1].words} {span.text}".replace("\\", "").split())
    return found
