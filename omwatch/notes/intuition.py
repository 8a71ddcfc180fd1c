"""Reading a store of Intuition, another memory tool for Pi."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from omwatch import text
from omwatch.notes import markdown
from omwatch.notes.note import TRUSTS, Note, Subject, Unreadable
from omwatch.notes.rules import Draft

_FACT = re.compile(r"\s*[-*]\s+\(since ([\d-]+)(?:,? until ([\d-]+))?\)\s+(.*?)((?:\s+[#^]\S+)*)\s*")
_POINTER = re.compile(r"\^raw:(\d{4}-\d\d-\d\d)#([1-9]\d{0,8})")
_UNKNOWN = "not a fact line. If it closes a fact, close that note by hand"


def read(root: Path, scope: str) -> Iterator[Draft | Unreadable]:
    for file in sorted((root / "shared").rglob("*.md")):
        lines = text.decode(file.read_bytes()).split("\n")
        front, start = markdown.front_matter(lines)
        kind, name = [*front.get("type", ()), file.parent.name][0], [*front.get("name", ()), file.stem][0]
        blank = Note("", "", scope, Subject(kind, name, tuple(front.get("aliases", ()))), file=str(file))
        for number, line in enumerate(lines[start:], start + 1):
            if found := _FACT.fullmatch(line):
                yield from _fact(root, found, replace(blank, line=number))
            elif line.strip() and not line.startswith("#"):
                yield Unreadable(str(file), number, _UNKNOWN)


def _fact(root: Path, found: re.Match[str], blank: Note) -> Iterator[Draft | Unreadable]:
    marks = found[4].split()
    # Marks before the trust belong to the text, as in "fixed in #412 #stated".
    start = next(
        (index for index, mark in enumerate(marks) if mark[1:] in TRUSTS or mark[0] == "^"), len(marks)
    )
    trust = next((mark[1:] for mark in marks if mark[1:] in TRUSTS), Note.trust)
    pointer = _POINTER.search(found[4])
    evidence = _evidence(root / "raw" / f"{pointer[1]}.jsonl", int(pointer[2])) if pointer else None
    yield Draft(
        replace(
            blank, text=" ".join([found[3], *marks[:start]]), since=found[1], until=found[2], trust=trust
        ),
        evidence,
    )
    if pointer and evidence is None:
        yield Unreadable(
            blank.file, blank.line, f"its evidence, {pointer[0][1:]}, is missing; the fact was taken"
        )


def _evidence(file: Path, number: int) -> str | None:
    with contextlib.suppress(OSError, ValueError, IndexError, AttributeError):
        line = text.decode(file.read_bytes()).split("\n")[number - 1]
        fields = json.loads(line)
        words = (fields.get(name) for name in ("text", "evidence", "content", "quote"))
        return next((each for each in words if isinstance(each, str)), line)
    return None
