"""The text of a subject's file, in both directions. No I/O happens here.

A fact is one bullet. What omwatch needs to know about it is in the brackets that end the line, so the text before
them can be anything. A bullet that is nothing but brackets is a change to an earlier note.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from omwatch import clock
from omwatch.errors import Refused
from omwatch.ledger.entry import MEMORY_ID
from omwatch.notes.note import TRUSTS, TYPES, Change, Note, Subject, Unreadable
from omwatch.privacy import Level

FACTS = "## Facts"
TAG = re.compile(r"\w[\w./+-]{0,39}")
POINTER = re.compile(r"raw:(\d{4}-\d\d-\d\d)#([1-9]\d{0,8})|memory:([0-9a-f]{12})")

_VERBS = {"close", "forget", "set"}
_BULLET = re.compile(r"\s*[-*+]\s+(.*\S)\s*")
_HEADING = re.compile(r"(#{1,6})\s+(.*?)\s*")
_SINCE = re.compile(r"\(since\s+([^)]*)\)\s*")
_FIELDS = re.compile(
    r"\[\s*((?:id|trust|tag|privacy|until|from|close|forget|set):[^\[\]]*)\]$", re.IGNORECASE
)
_STRAY_FIELDS = re.compile(r"[\[ ](id:[0-9a-f]{12}|privacy:\s*se)", re.IGNORECASE)
_FRONT_KEY = re.compile(r"(\w+)\s*:\s*(.*?)\s*")
_PLAIN = re.compile(r"[^\W\d]([\w .-]*\w)?")


@dataclass(frozen=True)
class Page:
    subject: Subject
    items: list[Note | Change | Unreadable]
    ends_in_facts: bool


def parse(text: str, file: str, scope: str) -> Page:
    lines = text.split("\n")
    front, body_start = front_matter(lines)
    subject = _subject(front, PurePosixPath(file))
    items: list[Note | Change | Unreadable] = []
    in_facts = True
    for number, line in enumerate(lines[body_start:], body_start + 1):
        if heading := _HEADING.fullmatch(line):
            # Other second-level sections are the reader's own prose.
            in_facts = heading[2].lower() == "facts" if heading[1] == "##" else in_facts
        elif line.strip() and (in_facts or _FIELDS.search(line.rstrip())):
            try:
                items.append(_item(line, Note("", "", scope, subject, file=file, line=number)))
            except Refused as bad:
                items.append(Unreadable(file, number, bad.cause.rstrip(".")))
    return Page(subject, items, in_facts)


def front_matter(lines: list[str]) -> tuple[dict[str, list[str]], int]:
    """The values of each key, and the index of the first line after the front matter."""
    start = next((index for index, line in enumerate(lines) if line.strip()), 0)
    ends = [index for index, line in enumerate(lines) if index > start and line.strip() == "---"]
    if lines[start].strip() != "---" or not ends:
        return {}, 0
    front: dict[str, list[str]] = {}
    values: list[str] = []
    for line in lines[start + 1 : ends[0]]:
        if found := _FRONT_KEY.fullmatch(line):
            values = front[found[1].lower()] = list(_values(found[2], many=found[1].lower() == "aliases"))
        elif item := _BULLET.fullmatch(line):
            values.extend(_values(item[1], many=False))
    return front, ends[0] + 1


def _values(text: str, many: bool) -> Iterator[str]:
    words = (
        re.findall(r'\s*("(?:[^"\\]|\\.)*"|[^,]+)', re.sub(r"^\[(.*)\]$", r"\1", text)) if many else [text]
    )
    for word in filter(None, map(str.strip, words)):
        try:
            yield json.loads(word) if word.startswith('"') else word.strip("'")
        except ValueError:
            yield word


def _subject(front: dict[str, list[str]], file: PurePosixPath) -> Subject:
    """What the front matter leaves out, the file's own name and folder say."""
    types = [each.lower() for each in (*front.get("type", ()), file.parent.name) if each.lower() in TYPES]
    return Subject(
        [*types, Subject.type][0], [*front.get("name", ()), file.stem][0], tuple(front.get("aliases", ()))
    )


def _item(line: str, blank: Note) -> Note | Change:
    if not (bullet := _BULLET.fullmatch(line)):
        raise _bad("not a bullet; a fact starts with `- `")
    text, fields = bullet[1], dict[str, list[str]]()
    if found := _FIELDS.search(text):
        text = text[: found.start()].rstrip()
        for key, _, value in (word.partition(":") for word in found[1].split()):
            fields.setdefault(key.lower(), []).append(value)
    elif _STRAY_FIELDS.search(text):  # taking it for text would lose its privacy and its id
        raise _bad("its brackets must end the line")
    if fields.keys() & _VERBS:
        return _change(fields)
    if since := _SINCE.match(text):
        text = text[since.end() :]
    if not text:
        raise _bad("a fact with no text")
    _only(fields, "id", "trust", "tag", "privacy", "from", "until")
    return replace(
        blank,
        id=_checked(fields, "id", MEMORY_ID) or derived_id(text),
        text=text,
        since=day(since[1]) if since else None,
        until=day(fields["until"][0]) if "until" in fields else None,
        trust=_checked(fields, "trust", re.compile("|".join(TRUSTS))) or Note.trust,
        tags=_tags(fields),
        privacy=_privacy(fields),
        pointer=_checked(fields, "from", POINTER),
    )


def derived_id(text: str) -> str:
    """For a line written by hand. It lasts as long as the words do, wherever the file is moved."""
    return hashlib.sha256(f"note {text}".encode(errors="replace")).hexdigest()[:12]


def _change(fields: dict[str, list[str]]) -> Change:
    verb = min(fields.keys() & _VERBS)
    _only(fields, verb, *(("tag", "privacy") if verb == "set" else ("until",)))
    id = _checked(fields, verb, MEMORY_ID) or ""
    if verb == "set":
        return Change(id, tags=_tags(fields), privacy=_privacy(fields))
    if "until" not in fields:
        raise _bad(f"`{verb}` needs an `until`")
    return Change(id, day(fields["until"][0]), forgotten=verb == "forget")


def day(typed: str) -> str:
    """A date as it is stored: a month stays a month."""
    stored = clock.parse_day(typed).isoformat()
    return stored if len(re.findall(r"\d+", typed)) == 3 else stored[:7]


def _tags(fields: dict[str, list[str]]) -> tuple[str, ...]:
    if not all(map(TAG.fullmatch, fields.get("tag", ()))):
        raise _bad("a tag that is not one word")
    return tuple(dict.fromkeys(tag.lower() for tag in fields.get("tag", ())))


def _privacy(fields: dict[str, list[str]]) -> Level | None:
    level = _checked(fields, "privacy", re.compile("|".join(Level)))
    return Level(level) if level else None


def _checked(fields: dict[str, list[str]], key: str, pattern: re.Pattern[str]) -> str | None:
    if key in fields and not pattern.fullmatch(fields[key][0].lower()):
        raise _bad(f"`{key}` cannot be {fields[key][0][:40]!r}")
    return fields[key][0].lower() if key in fields else None


def _only(fields: dict[str, list[str]], *known: str) -> None:
    for key in fields.keys() - known:
        raise _bad(f"unknown field {key[:40]!r}")


def _bad(reason: str) -> Refused:
    return Refused("bad_note", reason)


def line_for(item: Note | Change) -> str:
    fields = [*(f"tag:{tag}" for tag in item.tags), item.privacy and f"privacy:{item.privacy}"]
    fields.append(item.until and f"until:{item.until}")
    if isinstance(item, Change):
        verb = "forget" if item.forgotten else "close" if item.until else "set"
        return f"- [{' '.join(filter(None, [f'{verb}:{item.id}', *fields]))}]"
    fields = [f"id:{item.id}", f"trust:{item.trust}", *fields, item.pointer and f"from:{item.pointer}"]
    since = f"(since {item.since}) " if item.since else ""
    return f"- {since}{item.text} [{' '.join(filter(None, fields))}]"


def new_page(subject: Subject) -> str:
    return (
        f"---\ntype: {subject.type}\nname: {_scalar(subject.name)}\n{_aliases(subject)}\n---\n\n{FACTS}\n\n"
    )


def with_aliases(text: str, subject: Subject) -> str:
    """The page with this subject's aliases, and everything else as it was."""
    lines = text.split("\n")
    if not (end := front_matter(lines)[1]):
        return new_page(subject).removesuffix(f"{FACTS}\n\n") + text
    kept, in_aliases = [], False
    for line in lines[: end - 1]:
        key = _FRONT_KEY.fullmatch(line)
        in_aliases = key[1].lower() == "aliases" if key else in_aliases
        kept += [] if in_aliases else [line]
    return "\n".join([*kept, _aliases(subject), *lines[end - 1 :]])


def _aliases(subject: Subject) -> str:
    return f"aliases: [{', '.join(map(_scalar, subject.aliases))}]"


def _scalar(value: str) -> str:
    return value if _PLAIN.fullmatch(value) else json.dumps(value, ensure_ascii=False)
