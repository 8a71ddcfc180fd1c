"""A recalled memory or note in words, within bounds."""

from __future__ import annotations

from collections.abc import Sequence

from omwatch.lookup.recall import MAX_CHARACTERS, RecalledMemory, RecalledNote, Succession
from omwatch.model.audience import Level
from omwatch.notes.note import GLOBAL
from omwatch.store.occurrences import Occurrence
from omwatch.system import clock
from omwatch.system.launcher import runnable
from omwatch.system.text import inert

MAX_LINES = 1500


def as_text(found: RecalledMemory, remarks: Sequence[str] = (), is_closed: bool = False) -> tuple[str, bool]:
    """The text, and whether anything was left out of it."""
    statements = dict.fromkeys(_statement(occurrence) for occurrence in found.occurrences)
    places = [
        f"Occurrence: session {occurrence.session_id}, entry {occurrence.entry_id}, "
        f"recorded {clock.local(occurrence.recorded_at)}, {occurrence.standing.status}"
        for occurrence in found.occurrences
    ]
    if capped := found.total > len(found.occurrences):
        places.append(f"[Cut: these are the newest {len(found.occurrences)} of {found.total:,} occurrences.]")
    sections = [
        "\n".join([*statements, f"Status: {'closed' if is_closed else found.status}", *remarks, *places])
    ]
    if found.supports:
        lines = [f"{_statement(occurrence)} ({occurrence.standing.status})" for occurrence in found.supports]
        sections.append("\n".join(["Supporting observations:", *lines]))
    sections += [f"{label}: {', '.join(ids)}" for label, ids in found.gaps().items() if ids]
    sources = [
        f"[Session {source.session_id}, entry {source.entry_id}]\n"
        f"[{source.origin} @ {source.time}]: {source.text}".rstrip()
        for source in found.sources
    ]
    sections.append("Sources:\n" + "\n\n".join(sources) if sources else "No evidence is archived for it.")
    whole = inert("\n\n".join(sections))
    text = _fit(whole, found.id)
    return text, capped or text != whole


def note_as_text(found: RecalledNote, status: str, remarks: Sequence[str]) -> str:
    note = found.note
    span = "".join(f", {word} {day}" for word, day in (("since", note.since), ("until", note.until)) if day)
    lines = [
        f"Note [{note.id}]: {note.statement}",
        f"Status: {status}{span}",
        f"Scope: {GLOBAL if note.scope == GLOBAL else 'project'}; type: {note.subject.type}; trust: {note.trust}; "
        f"privacy: {note.level}" + (f"; tags: {', '.join(note.tags)}" if note.tags else ""),
        *remarks,
    ]
    if found.evidence:
        lines += ["", f"Evidence ({note.pointer}): {found.evidence}"]
    elif note.pointer:
        lines += ["", f"Evidence: {note.pointer.replace('memory:', 'recall the memory ')}"]
    return "\n".join(lines)[:MAX_CHARACTERS]


def withheld(id: str) -> str:
    return f"Memory {id} is withheld: the user has marked it private. Go on without it."


def privacy_remarks(level: Level) -> list[str]:
    return [] if level is Level.PROJECT else [f"Privacy: {level}"]


def succession_remarks(found: Succession) -> list[str]:
    remarks = []
    if found.closed_on:
        remarks.append(f"No longer true: closed as of {found.closed_on}.")
    if found.replacement:
        remarks.append(f"Replaced by note [{found.replacement.id}]: {found.replacement.statement}")
    if found.replaces:
        remarks.append(f"Replaces: {', '.join(found.replaces)}")
    if found.rests_on_closed:
        remarks.append(
            f"May be out of date: it rests on closed observations ({', '.join(found.rests_on_closed)})."
        )
    return remarks


def _statement(occurrence: Occurrence) -> str:
    relevance = f" [{occurrence.relevance}]" if occurrence.relevance else ""
    return f"{occurrence.kind.capitalize()} [{occurrence.memory_id}]{relevance}: {occurrence.content}"


def _fit(text: str, memory_id: str) -> str:
    if len(text) <= MAX_CHARACTERS and text.count("\n") < MAX_LINES:
        return text
    notice = runnable(
        f"\n[Cut: truncated at {MAX_CHARACTERS:,} characters or {MAX_LINES:,} lines. "
        f"The user can see all of it with `omwatch recall {memory_id} --raw`.]"
    )
    return "\n".join(text[: MAX_CHARACTERS - len(notice)].split("\n")[: MAX_LINES - 1]) + notice
