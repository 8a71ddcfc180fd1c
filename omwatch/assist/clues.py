"""What to search for, given an error's text."""

from __future__ import annotations

import re
from dataclasses import dataclass

from omwatch.scrub import scrub
from omwatch.search import words

_LINES = 3
_TELLING = re.compile(
    r"(?i)error|exception|fail|fatal|panic|cannot|can't|unable|denied|refused|not found|no such|undefined"
)
_NOISE = re.compile(
    r"(?i)^\W*(command exited with|traceback \(most|at \S+ \(|file \".*\", line|exit (code|status))"
)
_POSITION = re.compile(r"(?<![\w])(?:[\w.~-]*/)+|\b\d{1,3}\b|\b0x[0-9a-f]+\b|\[redacted\]")
_GENERIC = re.compile(
    r"(?i)\b(errors?|exception|fail(s|ed|ure)?|fatal|cannot|unable|warning|line|err|npm|bash|sh)\b"
)
_CLASS = re.compile(r"^\W*[\w.]+(Error|Exception): ")
_QUOTED = re.compile(r"""(?<!\w)['"`‘]([^\s'"`’]{2,80})['"`’]""")
_CODE = re.compile(r"\b(?:E[A-Z]{4,}|[A-Z]{1,8}-?\d{3,6}|[A-Z]{2,}(?:_[A-Z0-9]+)+)\b")


@dataclass(frozen=True)
class Clue:
    sentence: str
    """A line of the error, less what every error has."""
    names: str
    """What it quotes. A memory without these is about another error of the same shape."""
    codes: str
    """Error codes, which say enough with one other word."""


def in_error(text: str) -> list[Clue]:
    """From the lines most likely to be the message, last first."""
    lines = [line[:300] for line in scrub(text).splitlines() if line.strip() and not _NOISE.match(line)]
    telling = [line for line in lines if _TELLING.search(line) or _CODE.search(line)] or lines
    chosen = list(dict.fromkeys([*telling[-1:], *telling[:1], *reversed(telling)]))[:_LINES]
    # People remember an exception by its message, and often leave its class out.
    clues = dict.fromkeys(_clue(form) for line in chosen for form in (line, _CLASS.sub("", line)))
    return [clue for clue in clues if clue.codes or len(words.terms(clue.sentence)) >= 2]


def _clue(line: str) -> Clue:
    plain = _POSITION.sub(" ", line)
    names = (_POSITION.sub(" ", each) for each in _QUOTED.findall(line)[:1])
    return Clue(_GENERIC.sub(" ", plain), " ".join(names).strip(), " ".join(_CODE.findall(plain)[:1]))
