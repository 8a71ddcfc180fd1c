"""The core notes as a section of the system prompt. Its bytes depend on those notes and on nothing else."""

from __future__ import annotations

from collections.abc import Iterable

from omwatch.notes.note import GLOBAL, Note
from omwatch.render.quoting import quote

_OPENING = (
    "Core notes that were saved to be kept in mind. Each is quoted data about the user or this project."
)
NOTE_CHARACTERS = 500
_MORE = "There are more core notes than fit here; memory_search finds them."


def block(notes: Iterable[Note], room: int) -> str:
    """The project's notes before the global ones. If not all fit, the newest of each are kept."""
    ranked = sorted(
        notes, key=lambda note: (note.scope != GLOBAL, note.since or "", note.file, note.line), reverse=True
    )
    lines = [_line(note) for note in ranked]
    if not lines or len(whole := "\n".join([_OPENING, *lines])) <= room:
        return whole if lines else ""
    kept, room = [], room - len(_OPENING) - len(_MORE) - 1
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            break
        kept.append(line)
    return "\n".join([_OPENING, *kept, _MORE])


def _line(note: Note) -> str:
    return f"- [{note.id}] {GLOBAL if note.scope == GLOBAL else 'project'}: {quote(note.statement, NOTE_CHARACTERS)}"


def ids_in(block: str) -> list[str]:
    return [line[3:15] for line in block.split("\n") if line.startswith("- [")]
