"""Reading a store of Intuition, another memory tool for Pi, as its version 0.1.2 writes one."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from pathlib import Path
from typing import Any

from omwatch.errors import Refused
from omwatch.notes import front_matter
from omwatch.notes.front_matter import FrontMatter
from omwatch.notes.note import CORE, TRUSTS, Note, Subject, Unreadable
from omwatch.notes.rules import Draft
from omwatch.system import clock, text

_BULLET = re.compile(r"\s*[-*+]\s+(.*)")
_FACT = re.compile(r"\(([^)]+)\)\s+(.*)")
_TRUST = re.compile(rf"#({'|'.join(TRUSTS)})(?::([01](?:\.\d+)?))?")
_LINK = re.compile(r"([\w-]+)\s+\[\[([^\]]+)\]\](?:\s+\(([^)]+)\))?")
_VALIDITY = re.compile(r"(?:since )?(\d[\d-]+)?(?:(?:,? ?(until)| ?(?:→|->)) ?(\d[\d-]+))?")
_RAW = re.compile(r"raw:(\d{4}-\d\d-\d\d)#([1-9]\d{0,8})")
_GENERATED, _PROFILE = "ONEPAGER.md", "PROFILE.md"
_ENDED = ("superseded", "rejected", "reverted", "deprecated")
_NOT_FACTS = {
    "inbox/pending.jsonl": "proposals that Intuition has not filed yet; run `intuition tick`, and import again",
    "review/quarantine.jsonl": "proposals that Intuition holds for review",
    "observations/**/*.md": "observations, which are a diary and not facts",
    "timeline/**/*.md": "a timeline, which is a diary and not facts",
    "working/*.md": "working state, not facts",
    "secure/**/*": "a secure file, and notes go into git",
}


@dataclass(frozen=True)
class _Paragraph:
    line: int
    section: str
    is_bullet: bool
    words: str


@dataclass(frozen=True)
class _Record:
    front: FrontMatter
    blank: Note
    paragraphs: list[_Paragraph]


def read(root: Path, scope: str) -> Iterator[Draft | Unreadable]:
    files = [*sorted((root / "shared").rglob("*.md")), *sorted(root.glob("agents/*/PROCEDURES.md"))]
    records = []
    for file in (file for file in files if file.name != _GENERATED):
        try:
            records.append(_record(file, scope))
        except OSError as error:
            yield Unreadable(str(file), 1, str(error.strerror))
    names = {record.front.first("id"): record.blank.subject.name for record in records}
    sources = _Sources(root)
    for record in records:
        yield from _drafts(record, names, sources)
    for pattern, reason in _NOT_FACTS.items():
        for file in sorted(root.glob(pattern)):
            if file.is_file() and file.stat().st_size:
                yield Unreadable(str(file), 1, reason)


def _record(file: Path, scope: str) -> _Record:
    lines = text.decode(file.read_bytes()).split("\n")
    front = front_matter.read(lines)
    blank = Note("", "", scope, file=str(file))
    if file.name == _PROFILE:  # which Intuition keeps in the prompt
        blank = replace(blank, subject=Subject("preference"), tags=(CORE,))
    elif file.name == "PROCEDURES.md":
        blank = replace(blank, subject=Subject("procedure", file.parent.name), trust="observed")
    else:
        kind, name = front.first("type", file.parent.name), front.first("name", file.stem)
        # Nothing says where a record's prose and links came from.
        subject = Subject(kind, name, tuple(front.values.get("aliases", ())))
        blank = replace(blank, subject=subject, trust="inferred")
    return _Record(front, blank, list(_paragraphs(lines, front.end)))


def _paragraphs(lines: list[str], start: int) -> Iterator[_Paragraph]:
    section, row = "", start
    while row < len(lines):
        line, first, row = lines[row].strip(), row, row + 1
        if line.startswith("## "):
            section = line[3:].strip()
        elif line and not line.startswith("# "):
            # Intuition writes a bullet on one line, so only an indented line goes on with one.
            bullet = _BULLET.fullmatch(line)
            while (
                row < len(lines) and _is_continuation(lines[row]) and (not bullet or lines[row][0].isspace())
            ):
                row += 1
            words = " ".join([bullet[1] if bullet else line, *map(str.strip, lines[first + 1 : row])])
            yield _Paragraph(first + 1, section, bool(bullet), words)


def _is_continuation(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(("# ", "## ")) and not _BULLET.fullmatch(line)


def _drafts(record: _Record, names: dict[str, str], sources: _Sources) -> Iterator[Draft | Unreadable]:
    facts, others = [], []
    for paragraph in record.paragraphs:
        blank = replace(record.blank, line=paragraph.line, text=paragraph.words)
        try:
            if paragraph.is_bullet and (link := _LINK.fullmatch(paragraph.words)):
                words = f"{link[1].replace('-', ' ')} {names.get(link[2], link[2])}"
                facts.append(Draft(_valid(replace(blank, text=words), link[3] or ""), dated=True))
            elif paragraph.is_bullet and (fact := _fact(paragraph, blank, sources)):
                facts.append(fact)
            elif paragraph.section in ("Facts", "Links"):
                yield Unreadable(blank.file, blank.line, "neither a fact nor a link as Intuition writes them")
            else:
                others.append(Draft(_prose(record.front, paragraph.section, blank)))
        except Refused as refusal:
            yield Unreadable(blank.file, blank.line, refusal.cause.rstrip("."))
    yield from facts
    # A new record's prose repeats its first fact, which may since have been closed.
    stated = {draft.note.text for draft in facts}
    yield from (draft for draft in others if draft.note.text not in stated)


def _fact(paragraph: _Paragraph, blank: Note, sources: _Sources) -> Draft | None:
    if not (found := _FACT.fullmatch(paragraph.words)):
        return None
    words, cited = found[2].rsplit(None, 1), []
    while len(words) == 2 and words[1].startswith("^"):
        cited.append(words[1][1:])
        words = words[0].rsplit(None, 1)
    if trust := _TRUST.fullmatch(words[-1]) if len(words) == 2 else None:
        confidence = (f"confidence-{trust[2]}",) if trust[2] else ()
        note = replace(blank, text=words[0], trust=trust[1], tags=blank.tags + confidence)
    elif paragraph.section == "Facts":
        note = replace(blank, text=" ".join(words), trust=Note.trust)
    else:
        return None
    evidence = "\n\n".join(dict.fromkeys(filter(None, map(sources.words_of, reversed(cited)))))
    return Draft(_valid(note, found[1]), evidence or None, dated=True)


def _valid(note: Note, validity: str) -> Note:
    """`since A`, `until B`, `A → B`, or the day of an event."""
    if not (found := _VALIDITY.fullmatch(validity.strip())):
        raise Refused("bad_date", f"{validity[:40]!r} is not a date or a range of dates.")
    since, lasts_through, until = found.groups()
    if lasts_through and until.count("-") == 2 and until < "9999":  # our `until` is the first day after
        until = str(clock.parse_day(until) + timedelta(days=1))
    return replace(note, since=since, until=until)


def _prose(front: FrontMatter, section: str, note: Note) -> Note:
    if section not in ("", "Decision", "Lessons"):
        note = replace(note, text=f"{section}: {note.text}")
    status = front.first("status", "accepted").lower()
    since = front.first("decided") or front.first("created") or None
    return replace(
        note,
        since=since,
        until=(front.first("updated") or since or str(date.today())) if status in _ENDED else None,
        trust="stated" if front.first("decided_by") == "user" else note.trust,
        tags=note.tags if status == "accepted" else (re.sub(r"\W+", "-", status),),
    )


class _Sources:
    """The words behind `^raw:`, `^inbox:` and `^url:`. Intuition deletes old ones, so many lead nowhere."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._lines = functools.cache(_json_lines)

    @functools.cached_property
    def _inbox(self) -> dict[str, dict[str, object]]:
        files = sorted(self._root.glob("inbox/**/*.jsonl"))
        return {f"inbox:{item.get('id')}": item for file in files for item in _json_lines(file)}

    def words_of(self, source: str) -> str | None:
        if source.startswith("url:"):
            return source.removeprefix("url:")
        if raw := _RAW.fullmatch(source):
            lines, number = self._lines(self._root / "raw" / f"{raw[1]}.jsonl"), int(raw[2])
            item = lines[number - 1] if number <= len(lines) else {}
        else:
            item = self._inbox.get(source, {})
        values = (item.get(name) for name in ("evidence", "text", "content", "quote"))
        return next((text for text in values if text and isinstance(text, str)), None)


def _json_lines(file: Path) -> list[dict[str, object]]:
    try:
        lines = text.decode(file.read_bytes()).split("\n")
    except OSError:
        return []
    return [fields if isinstance(fields := parse_json(line), dict) else {} for line in lines]


def parse_json(content: str) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(content.lstrip("\ufeff"))
    except (ValueError, RecursionError):
        return None
