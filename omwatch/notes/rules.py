"""What may be saved. Each refusal says how to put it right, since the agent reads them too."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

from omwatch import secrets
from omwatch.errors import Refused, nearest
from omwatch.model.audience import Level
from omwatch.notes import markdown
from omwatch.notes.note import TRUSTS, TYPES, Note, Subject
from omwatch.system import clock
from omwatch.system.text import inert, without_colour

MAX_TEXT = 400
MAX_EVIDENCE = 10_000

_MAX_NAME = 80
_MAX_LISTED = 20


@dataclass(frozen=True)
class Draft:
    note: Note
    evidence: str | None = None
    dated: bool = False
    """Whether its dates come from its source, and so tell it from another note with the same words."""


def day(typed: str) -> str:
    """A file holds only real dates, so `yesterday` is stored as one."""
    return markdown.day(typed) if re.fullmatch(r"[\d\s/.-]+", typed) else str(clock.parse_date(typed))


def checked(draft: Draft) -> Draft:
    """The draft, tidied, or a refusal."""
    note, evidence = draft.note, (draft.evidence or "").strip() or None
    subject = Subject(
        choice("type", note.subject.type, TYPES),
        _line("The name", note.subject.name, _MAX_NAME),
        tuple(dict.fromkeys(_line("An alias", alias, _MAX_NAME) for alias in note.subject.aliases)),
    )
    note = replace(
        note,
        text=_line("The text", note.text, MAX_TEXT),
        subject=subject,
        trust=choice("trust", note.trust, TRUSTS),
        since=None if note.since is None else day(note.since),
        until=None if note.until is None else day(note.until),
        tags=tuple(dict.fromkeys(map(_tag, note.tags))),
    )
    if len(note.tags) > _MAX_LISTED or len(subject.aliases) > _MAX_LISTED:
        raise Refused(
            "too_long",
            f"A note may have {_MAX_LISTED} tags and {_MAX_LISTED} aliases at most.",
            "Give fewer.",
        )
    if subject.type == "preference" and note.trust == "external":
        cause = "A preference cannot have external trust: only the user can say what the user prefers."
        raise Refused("external_preference", cause, "Ask the user, then save it as stated.")
    if evidence:
        _check_evidence(evidence, note)
    _check_reads_back(note)
    return replace(draft, note=note, evidence=evidence)


def choice(name: str, value: str, valid: Collection[str]) -> str:
    if (tidy := value.strip().lower()) not in valid:
        raise Refused("bad_note", f"Unknown {name} {value[:40]!r}.", nearest(value[:40], valid))
    return tidy


def level(value: str) -> Level:
    return Level(choice("privacy level", value, [level.value for level in Level]))


def _line(what: str, value: str, most: int) -> str:
    if not (value := value.strip()):
        raise Refused("bad_note", f"{what} is empty.", "Give some words.")
    if len(value.splitlines()) > 1:
        raise Refused(
            "several_lines", f"{what} has several lines.", "Put it on one line, or save a note for each fact."
        )
    if len(value) > most:
        cause = f"{what} has {len(value):,} characters, and the limit is {most}."
        raise Refused("too_long", cause, "Shorten it, or split it into separate notes.")
    if inert(value) != value or re.search("[\ud800-\udfff]", value):
        raise Refused(
            "bad_note",
            f"{what} would not read back the same.",
            "Remove its control characters and invalid bytes.",
        )
    _refuse_secret(what, value)
    return value


def _tag(value: str) -> str:
    if not markdown.TAG.fullmatch(tag := value.strip().removeprefix("#").lower()):
        raise Refused(
            "bad_note", f"{value[:40]!r} cannot be a tag.", "Use one word of letters, digits and hyphens."
        )
    _refuse_secret("A tag", value)
    return tag


def _check_evidence(evidence: str, note: Note) -> None:
    if note.pointer:
        raise Refused("bad_note", "A note has evidence or a pointer, not both.", "Give one of them.")
    if len(evidence) > MAX_EVIDENCE:
        raise Refused(
            "too_long", f"The evidence is over {MAX_EVIDENCE:,} characters.", "Quote only what matters."
        )
    _refuse_secret("The evidence", evidence)


def _refuse_secret(what: str, value: str) -> None:
    if found := secrets.find(value) or secrets.find(without_colour(value)):
        cause = f"{what} holds what looks like a secret ({found[0].kind}), and notes go into git."
        raise Refused("secret", cause, "Leave the value out, and say where it is kept instead.")


def _check_reads_back(note: Note) -> None:
    page = markdown.parse(markdown.new_page(note.subject) + markdown.line_for(note), note.file, note.scope)
    read_back = [replace(change, line=0) if isinstance(change, Note) else change for change in page.items]
    if read_back != [replace(note, line=0)]:
        raise Refused("bad_note", "The note would not read back the same from its file.", "Reword it.")
