"""The text of a subject's file, in both directions. No I/O happens here.

A fact is one bullet. What omwatch needs to know about it is in the brackets that end it, so the text before them can
be anything. A bullet that is nothing but brackets is a change to an earlier note.

Version 0.1.0 wrote each text as it was typed, so a backslash is part of the text unless the brackets say
`text:markdown`, or the page shows that a formatter has been escaping it.
"""

from __future__ import annotations

import functools
import hashlib
import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain, compress, count, repeat
from pathlib import PurePosixPath
from typing import NamedTuple

from omwatch.errors import Refused
from omwatch.model.audience import Level
from omwatch.model.entry import MEMORY_ID
from omwatch.notes import front_matter, inline, spans
from omwatch.notes.blocks import BlockKind
from omwatch.notes.front_matter import FrontMatter
from omwatch.notes.note import TRUSTS, TYPES, Change, Note, Subject, Unreadable
from omwatch.notes.spans import Span
from omwatch.system import clock

FACTS = "## Facts"
TAG = re.compile(r"\w[\w./+-]{0,39}")
POINTER = re.compile(r"raw:(\d{4}-\d\d-\d\d)#([1-9]\d{0,8})|memory:([0-9a-f]{12})")

_VERBS = {"close", "forget", "set"}
_TRUST, _LEVEL, _MARKDOWN = (re.compile("|".join(choices)) for choices in (TRUSTS, Level, ["markdown"]))
_SINCE = re.compile(r"\(since\s++([^)]*)\)\s*")
_TASK = re.compile(r"\\?\[[ xX/-]\\?\](?:\s+|$)")
_ESCAPED_LINE_START = re.compile(r"\n(?:\\(?=[-+*#>=])|(\d+)\\(?=[.)]))")
_NOTE_ID = re.compile(r"[\[ ]id:([0-9a-f]{12})")
# What is left of a change, when its verb, its id or a bracket is damaged.
_CHANGED_ID = re.compile(
    r"(?:\b(?:set|forget|close): ?|\[(?:set|forget|close) )([0-9a-f]{12})\b"
    r"|(?<!id:)\b([0-9a-f]{12}) (?:until|privacy):|(?:^\[|\[(?=[^\[\]]*(?:until|privacy):))(?:set|forget): ?(\w*)"
)
_STRAY_FIELDS = re.compile(r"[\[ ]privacy:\s*se|\[id:[0-9a-f]*$|^\[close:")
_HIDING = re.compile(r"\[(?:forget:|set:(?=[^\[\]]*privacy:se))([0-9a-f]{12})")

Fields = dict[str, list[str]]
PageItem = Note | Change | Unreadable


@dataclass(frozen=True)
class NoteLocation:
    """What is known of a note's bullet beyond the line on which it starts."""

    last_line: int
    id_slot: tuple[int, int, str] | None = None
    """The row and column at which to add an id, and the pattern to write there. None if the bullet has an id."""
    former_ids: tuple[str, ...] = ()
    """The ids that its words gave it before a wrap, a comment or an escape was understood."""


@dataclass(frozen=True)
class NotePage:
    scope: str
    subject: Subject
    items: list[PageItem]
    ends_in_facts: bool
    places: dict[int, NoteLocation] = field(default_factory=dict)
    """The location of each note that is wrapped or has no id, by its line."""
    cache: _OneLiners | None = field(default=None, compare=False, repr=False)

    @functools.cached_property
    def notes(self) -> list[Note]:
        """The notes as their bullets have them, before any change."""
        return [item for item in self.items if isinstance(item, Note)]

    @functools.cached_property
    def others(self) -> list[Change | Unreadable]:
        return [item for item in self.items if not isinstance(item, Note)]

    @property
    def changes(self) -> list[Change]:
        return [item for item in self.others if isinstance(item, Change)]

    def place_of(self, note: Note) -> NoteLocation:
        return self.places.get(note.line) or NoteLocation(note.line)


def parse(
    text: str, file: str, scope: str, latest_day: date | None = None, previous: NotePage | None = None
) -> NotePage:
    """`latest_day` is the latest date that had begun, in any time zone, when the file was last written.

    One-line bullets that have not changed since the `previous` parse keep their objects, and are not read again.
    """
    lines = text.split("\n")
    front = front_matter.read(lines)
    reader = _Reader(file, scope, _subject(front, PurePosixPath(file)), str(latest_day or ""))
    cache = _read_one_liners(lines, replace(reader, places={}), previous.cache if previous else None)
    outline = spans.outline(lines, front.end, cache.items)
    reader.escaped = any(isinstance(span, Span) and _shows_escaping(span) for span in outline)
    items: list[PageItem] = []
    for span in outline:
        items += reader.read(span) if isinstance(span, Span) else chain(*cache.items[span.start : span.stop])
    return NotePage(scope, reader.subject, items, reader.in_facts, reader.places, cache)


class _OneLiners(NamedTuple):
    reader: _Reader
    lines: list[str]
    items: list[tuple[PageItem, ...]]
    """For each line, what it says if it is a `spans.one_liner`."""


def _read_one_liners(lines: list[str], reader: _Reader, cached: _OneLiners | None) -> _OneLiners:
    if not cached or replace(cached.reader, latest_day=reader.latest_day) != reader:
        cached = _OneLiners(reader, [], [])
    old_lines: Iterable[str | None] = cached.lines
    if len(days := {cached.reader.latest_day, reader.latest_day}) > 1:  # a date that lay ahead may have come
        pairs = zip(cached.lines, cached.items, strict=True)
        old_lines = (None if _latest_date(said) > min(days) else line for line, said in pairs)
    items = cached.items[: len(lines)] + [()] * (len(lines) - len(cached.items))
    for row in compress(count(), map(operator.ne, lines, chain(old_lines, repeat(None)))):
        span = spans.one_liner(row, lines[row])
        items[row] = tuple(reader.read(span)) if span else ()
    return _OneLiners(reader, lines, items)


def _latest_date(items: Iterable[PageItem]) -> str:
    return max((getattr(item, name, "") or "" for item in items for name in ("since", "until")), default="")


def is_facts_heading(heading: Span) -> bool:
    """Whatever its case and punctuation."""
    return re.findall(r"[^\W_]+", heading.shown.lower()) == ["facts"]


def _shows_escaping(span: Span) -> bool:
    if span.block.kind is BlockKind.SECTION:
        return front_matter.FLATTENED.fullmatch(span.text) is not None
    return (
        span.block.kind is BlockKind.ITEM and span.brackets is not None and span.brackets[0].startswith("\\")
    )


def _subject(front: FrontMatter, file: PurePosixPath) -> Subject:
    """What the front matter leaves out, the file's own name and folder say."""
    types = [name.lower() for name in (front.first("type"), file.parent.name) if name.lower() in TYPES]
    return Subject(
        [*types, Subject.type][0], front.first("name", file.stem), tuple(front.values.get("aliases", ()))
    )


@dataclass
class _Reader:
    file: str
    scope: str
    subject: Subject
    latest_day: str
    escaped: bool = False
    in_facts: bool = True
    places: dict[int, NoteLocation] = field(default_factory=dict)

    def read(self, span: Span) -> Iterator[PageItem]:
        if span.is_comment or span.block.kind is BlockKind.CODE:
            yield from self._hidden(span)
            return
        if span.block.kind is BlockKind.SECTION and not front_matter.FLATTENED.fullmatch(span.text):
            # Other second-level sections are the reader's own prose.
            self.in_facts = is_facts_heading(span)
        try:
            if span.block.kind is BlockKind.ITEM:
                yield from self._bullet(span)
            else:
                self._check_prose(span)
        except Refused as bad:
            words = _flat(span.text)
            own = _NOTE_ID.findall(words) if span.block.kind is BlockKind.ITEM else []
            yield self._unreadable(span, 0, bad.cause.rstrip("."), *own, *_changed_ids(words))
        else:
            if span.shown != span.text and _HIDING.findall(_flat(span.shown)) != _HIDING.findall(
                _flat(span.text)
            ):
                yield from self._hidden(span)

    def _hidden(self, span: Span) -> Iterator[Unreadable]:
        """A stray fence or comment must not bring back what was forgotten or made private."""
        if ids := _HIDING.findall(_flat(span.text)):
            yield self._unreadable(span, 0, "a `forget` or `set` inside code or a comment", *ids)

    def _check_prose(self, span: Span) -> None:
        is_prose = span.block.kind in (BlockKind.PROSE, BlockKind.COMMENT) and not span.block.quoted
        words = _flat(span.shown)
        if words and ((self.in_facts and is_prose) or span.brackets or _changed_ids(words)):
            raise _bad("not a bullet; a fact starts with `- `")

    def _bullet(self, span: Span) -> Iterator[PageItem]:
        if not span.brackets:
            # If misplaced brackets were read as text, the note would lose its privacy and its id.
            words = spans.uncommented(span.text[: len(span.shown)])
            counts = self.in_facts and not span.block.quoted
            if _has_fields(words) if counts else _changed_ids(_flat(words)):
                raise _bad("its brackets must end the bullet")
            if counts and span.shown.strip() and not _TASK.match(span.shown):
                if span.block.raw:
                    raise _bad("it is inside HTML, indented code, or a fence or comment that is not closed")
                yield self._note(span, {})
            return
        fields, rest = _fields(span.brackets), span.shown[span.end :]
        if rest and (rest.partition("\n")[0].strip() or _has_fields(rest)):
            raise _bad("its brackets must end the bullet")
        if fields.keys() & _VERBS:
            if _has_fields(span.shown[: span.brackets.start()]):
                raise _bad("a change needs a bullet of its own")
            change = _change(fields)
            yield replace(change, reached=self._reached(fields, True, change.until))
        elif "id" in fields or not _TASK.match(span.shown):
            yield self._note(span, fields)
        if rest.strip():
            offset = len(span.shown) - len(rest.lstrip())
            yield self._unreadable(span, offset, "words after a note's brackets; a fact starts with `- `")

    def _note(self, span: Span, fields: Fields) -> Note:
        _only(fields, "id", "trust", "tag", "privacy", "from", "until", "text", "saved")
        head = span.shown[: span.brackets.start() if span.brackets else None]
        if not span.is_ours and span.shown != span.text:
            head = re.sub(" {2,}", " ", head)  # where a comment was
        if (task := _TASK.match(head)) and all(_dated(head[task.end() :])):
            head = head[task.end() :]
        since, text = _dated(_unwrapped(head))
        if _checked(fields, "text", _MARKDOWN) or (self.escaped and not inline.has_bare_backslash(text)):
            text = inline.unescape(text)
        elif "\\" in head:
            text = _dated(_unwrapped(_ESCAPED_LINE_START.sub(r"\n\1", head)))[1]
        if not text:
            raise _bad("a fact with no text")
        since = None if since is None else day(since)
        until = day(fields["until"][0]) if "until" in fields else None
        note = Note(
            id=_checked(fields, "id", MEMORY_ID) or derived_id(text),
            text=text,
            scope=self.scope,
            subject=self.subject,
            since=since,
            until=until,
            trust=_checked(fields, "trust", _TRUST) or Note.trust,
            tags=_tags(fields) if "tag" in fields else (),
            privacy=_privacy(fields),
            pointer=_checked(fields, "from", POINTER),
            file=self.file,
            line=span.block.rows[0] + 1,
            reached=self._reached(fields, span.is_ours, since, until),
        )
        if "id" not in fields or len(span.block.rows) > 1:
            self.places[note.line] = _place(span, "id" in fields)
        return note

    def _reached(self, fields: Fields, is_ours: bool, *days: str | None) -> str | None:
        """The latest of `days` that had already come when the line was written.

        omwatch writes `saved` beside any date that lies ahead, so on its lines without one, all dates had come.
        """
        if "saved" in fields:
            latest = min(day(fields["saved"][0]), self.latest_day)
        else:
            latest = self.latest_day if is_ours else ""
        return max((day for day in days if day and day <= latest), default=None)

    def _unreadable(self, span: Span, offset: int, reason: str, *about: str) -> Unreadable:
        return Unreadable(self.file, span.place(offset)[0] + 1, reason, tuple(dict.fromkeys(about)))


def _place(span: Span, has_id: bool) -> NoteLocation:
    last_line = span.place(span.end)[0] + 1
    if has_id:
        return NoteLocation(last_line)
    head = span.text[: span.brackets.start() if span.brackets else None]
    _, typed = _dated(head.partition("\n")[0].rstrip())
    former = (derived_id(typed), *([derived_id(inline.unescape(typed))] if "\\" in typed else []))
    if span.brackets:
        return NoteLocation(
            last_line, (*span.place(span.end - 1 - span.brackets[1].endswith("\\")), " id:{}"), former
        )
    return NoteLocation(last_line, (*span.place(span.end), " [id:{}]"), former)


def _fields(brackets: re.Match[str]) -> Fields:
    fields: Fields = {}
    for word in brackets[1].replace("\\", "").split():
        key, _, value = word.partition(":")
        fields.setdefault(key.lower(), []).append(value)
    return fields


def _unwrapped(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.split("\n"))))


def _dated(text: str) -> tuple[str | None, str]:
    since = _SINCE.match(text)
    return (since[1], text[since.end() :]) if since else (None, text)


def _flat(text: str) -> str:
    return " ".join(text.replace("\\", "").lower().split())


def _changed_ids(flat: str) -> list[str]:
    return ["".join(groups) for groups in _CHANGED_ID.findall(flat)]


def _has_fields(text: str) -> bool:
    """A hard wrap can fall inside a word, so the lines are tried with nothing between them too."""
    return any(
        pattern.search(flat)
        for flat in {_flat(text), _flat(text.replace("\n", ""))}
        for pattern in (_NOTE_ID, _STRAY_FIELDS, _CHANGED_ID)
    )


def derived_id(text: str) -> str:
    """For a line written by hand. It lasts as long as the words do, wherever the file is moved."""
    return hashlib.sha256(f"note {text}".encode(errors="replace")).hexdigest()[:12]


def _change(fields: Fields) -> Change:
    verb = min(fields.keys() & _VERBS)
    _only(fields, verb, *(("tag", "privacy") if verb == "set" else ("until", "saved", "by")))
    id = _checked(fields, verb, MEMORY_ID) or ""
    if verb == "set":
        return Change(id, tags=_tags(fields), privacy=_privacy(fields))
    if "until" not in fields:
        raise _bad(f"`{verb}` needs an `until`")
    by, saved = _checked(fields, "by", MEMORY_ID), day(fields["saved"][0]) if "saved" in fields else None
    return Change(id, day(fields["until"][0]), forgotten=verb == "forget", by=by, saved=saved)


@functools.lru_cache(maxsize=4096)
def day(typed: str) -> str:
    """A date as it is stored: a month stays a month."""
    stored = clock.parse_day(typed).isoformat()
    return stored if len(re.findall(r"\d+", typed)) == 3 else stored[:7]


def _tags(fields: Fields) -> tuple[str, ...]:
    if not all(map(TAG.fullmatch, fields.get("tag", ()))):
        raise _bad("a tag that is not one word")
    return tuple(dict.fromkeys(tag.lower() for tag in fields.get("tag", ())))


def _privacy(fields: Fields) -> Level | None:
    level = _checked(fields, "privacy", _LEVEL)
    return Level(level) if level else None


def _checked(fields: Fields, key: str, pattern: re.Pattern[str]) -> str | None:
    value = fields[key][0].lower() if key in fields else None
    if value is not None and not pattern.fullmatch(value):
        raise _bad(f"`{key}` cannot be {fields[key][0][:40]!r}")
    return value


def _only(fields: Fields, *known: str) -> None:
    for key in fields.keys() - known:
        raise _bad(f"unknown field {key[:40]!r}")


def _bad(reason: str) -> Refused:
    return Refused("bad_note", reason)


def line_for(item: Note | Change, today: date | None = None) -> str:
    fields = [*(f"tag:{tag}" for tag in item.tags), item.privacy and f"privacy:{item.privacy}"]
    fields.append(item.until and f"until:{item.until}")
    days = (item.until, item.since if isinstance(item, Note) else None)
    if isinstance(item, Change) and item.saved:
        fields.append(f"saved:{item.saved}")
    elif today and any(day and day > str(today) for day in days):
        fields.append(f"saved:{today}")
    if isinstance(item, Change):
        verb = "forget" if item.forgotten else "close" if item.until else "set"
        fields.append(item.by and f"by:{item.by}")
        return f"- [{' '.join(filter(None, [f'{verb}:{item.id}', *fields]))}]"
    fields = [f"id:{item.id}", f"trust:{item.trust}", *fields, item.pointer and f"from:{item.pointer}"]
    text = inline.escape(item.text, starts_line=not item.since)
    if text != item.text or not inline.is_plain(text):
        fields.append("text:markdown")
    since = f"(since {item.since}) " if item.since else ""
    return f"- {since}{text} [{' '.join(filter(None, fields))}]"


def new_page(subject: Subject) -> str:
    return "\n".join([*front_matter.lines_for(subject), FACTS, "", ""])
