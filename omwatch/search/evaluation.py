"""Search cases, as JSON lines or TOML `[[case]]` tables, and the scores that their ranks come to."""

from __future__ import annotations

import json
import re
import statistics
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from omwatch.errors import Refused, nearest
from omwatch.system import text, validation
from omwatch.system.validation import InvalidField, text_like

DEPTH = 10

_SHOWN_CHARACTERS = 4000
_TABLE = re.compile(r"\s*\[\[\s*case\s*\]\]")
_ID = re.compile(r"[0-9a-f]{12}")
_SHAPE = 'A case looks like {"query": "...", "expect": ["2cddcb613804"]}.'


_Text = Annotated[str, text_like(r"\s*\S(?s:.*)", "text")]


class _CaseFields(msgspec.Struct):
    query: _Text
    expect: tuple[_Text, ...] = ()
    entries: tuple[_Text, ...] = ()
    sessions: tuple[_Text, ...] = ()
    project: Annotated[str, text_like(r"[^\0]*", "a folder")] | None = None


@dataclass(frozen=True)
class Case:
    line: int
    query: str
    expect: tuple[str, ...]
    """Ids, or else words that a right hit's text contains."""
    entries: tuple[str, ...]
    sessions: tuple[str, ...]
    project: str | None

    @property
    def is_answerable(self) -> bool:
        return bool(self.expect or self.entries or self.sessions)

    @property
    def phrases(self) -> list[str]:
        return [phrase for phrase in self.expect if not _ID.fullmatch(phrase)]

    def answered_by(self, hits: Sequence[Mapping[str, Any]], seconds: float) -> Answer:
        shown = "\n".join(map(_text_of, hits))[:_SHOWN_CHARACTERS]
        rank, session_rank = (
            next((rank for rank, hit in enumerate(hits, 1) if test(hit)), None)
            for test in (self._is_right, self._is_in_session)
        )
        return Answer(
            self, rank, session_rank, any(phrase in shown for phrase in self.phrases), len(hits), seconds
        )

    def _is_right(self, hit: Mapping[str, Any]) -> bool:
        """Whether a hit is expected. The right session is enough only if the case names nothing more exact."""
        if not (self.expect or self.entries):
            return self._is_in_session(hit)
        is_named = hit["id"] in self.expect or (hit.get("entry_id") or "").lower() in self.entries
        return is_named or any(phrase in _text_of(hit) for phrase in self.phrases)

    def _is_in_session(self, hit: Mapping[str, Any]) -> bool:
        return (hit.get("session_id") or "").lower() in self.sessions


def _text_of(hit: Mapping[str, Any]) -> str:
    return f"{hit['text']} {hit.get('excerpt') or ''}".rstrip().lower()


@dataclass(frozen=True)
class Answer:
    case: Case
    rank: int | None
    session_rank: int | None
    shows_phrase: bool
    hits: int
    seconds: float


def read(path: Path) -> list[Case]:
    lines = text.decode(path.read_bytes()).split("\n")
    found = _tables(path, lines) if any(map(_TABLE.match, lines)) else _json_lines(path, lines)
    if not (cases := [_case(path, line, fields) for line, fields in found]):
        raise Refused("bad_case", f"{path} has no cases.", _SHAPE)
    return cases


def _json_lines(path: Path, lines: list[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if (line := line.strip("\ufeff \t\xa0")) and not line.startswith(("#", "//")):
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                raise Refused("bad_case", f"{path}, line {number}: not valid JSON.", _SHAPE) from None


def _tables(path: Path, lines: list[str]) -> Iterator[tuple[int, Any]]:
    try:
        tables = tomllib.loads("\n".join(lines)).get("case", [])
    except tomllib.TOMLDecodeError as error:
        raise Refused("bad_case", f"{path} is not valid TOML: {error}.", "Correct that line.") from None
    return zip((number for number, line in enumerate(lines, 1) if _TABLE.match(line)), tables, strict=False)


def _case(path: Path, line: int, fields: Any) -> Case:
    def refusal(cause: str, missing: str = "") -> Refused:
        unknown = [key for key in fields if key not in _CaseFields.__struct_fields__] if missing else []
        fix = f"It has {unknown[0]!r}. {nearest(unknown[0], [missing])}" if unknown else _SHAPE
        return Refused("bad_case", f"{path}, line {line}: {cause}.", fix)

    if not isinstance(fields, dict):
        raise refusal("not an object")
    try:
        given = validation.convert(fields, _CaseFields, bare_items=True)
    except InvalidField as error:
        raise (
            refusal(f"no `{error.name}`", error.name) if error.problem == "missing" else refusal(str(error))
        ) from None
    if fields.keys().isdisjoint(("expect", "entries", "sessions")):
        raise refusal("no `expect`", "expect")
    expect, entries, sessions = (
        tuple(item.strip().lower() for item in items)
        for items in (given.expect, given.entries, given.sessions)
    )
    return Case(line, given.query, expect, entries, sessions, given.project or None)


def summarise(answers: Sequence[Answer]) -> dict[str, Any]:
    """A case that expects nothing counts as a miss in the three scores, and is also reported apart."""
    ranks = [answer.rank for answer in answers if answer.rank]
    unanswerable = [answer for answer in answers if not answer.case.is_answerable]
    milliseconds = sorted(answer.seconds * 1000 for answer in answers)
    placed = [answer.session_rank or DEPTH + 1 for answer in answers if answer.case.sessions]
    shown = [answer.shows_phrase for answer in answers if answer.case.phrases]
    sessions = {
        "cases": len(placed),
        "first": placed.count(1),
        "first_five": sum(rank <= 5 for rank in placed),
    }
    return {
        "sessions": sessions if placed else None,
        "phrases": {"cases": len(shown), "shown": sum(shown)} if shown else None,
        "cases": len(answers),
        "hit@1": round(ranks.count(1) / len(answers), 4),
        "hit@5": round(sum(rank <= 5 for rank in ranks) / len(answers), 4),
        "mrr": round(sum(1 / rank for rank in ranks) / len(answers), 4),
        "latency_ms": {
            "p50": round(statistics.median(milliseconds), 2),
            "p95": round(milliseconds[len(answers) * 95 // 100], 2),
        },
        "unanswerable": len(unanswerable),
        "unanswerable_with_hits": sum(answer.hits > 0 for answer in unanswerable),
        "missed_lines": [
            answer.case.line
            for answer in answers
            if answer.case.is_answerable and not (answer.rank and answer.rank <= 5)
        ],
    }
