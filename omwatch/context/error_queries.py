"""What to search for, given an error's text."""

from __future__ import annotations

import re
from dataclasses import dataclass

from omwatch.search import tokenize
from omwatch.secrets.redact import scrub

_LINES = 3
_TELLING = re.compile(
    r"(?i)error|exception|fail|fatal|panic|cannot|can't|unable|denied|refused|not found|no such|fault|undefined"
)
_NOISE = re.compile(
    r"(?i)^\W*(command exited with|wall time: |traceback \(most|at \S+ \(|file \".*\", line|exit (code|status))"
)
_POSITION = re.compile(r"(?<![\w])(?:[\w.~-]*/)+|\b\d{1,3}\b|\b0x[0-9a-f]+\b|\[redacted\]")
_GENERIC = re.compile(
    r"(?i)\b(errors?|exception|fail(s|ed|ure)?|fatal|cannot|unable|warning|line|err|npm|bash|sh)\b"
)
_CLASS = re.compile(r"^\W*[\w.]+(Error|Exception): ")
_QUOTED = re.compile(r"""(?<!\w)['"`‘]([^\s'"`’]{2,80})['"`’]""")
_MISSING_COMMAND = re.compile(r"([\w.-]+): (?:command )?not found")
_HOST = re.compile(r"[:@]|^localhost$|^[\d.]+$")
_CODE = re.compile(r"\b(?:E(?!RROR)[A-Z]{4,}|[A-Z]{1,8}-?\d{3,6}|[A-Z]{2,}(?:_[A-Z0-9]+)+)\b")


@dataclass(frozen=True)
class Clue:
    sentence: str
    """A line of the error, less what every error has."""
    names: str
    """What it quotes. A memory without these is about another error of the same shape."""
    codes: str
    """An error code, which says enough by itself."""
    phrases: frozenset[tuple[str, ...]]

    def is_quoted_in(self, text: str) -> bool:
        return not self.phrases.isdisjoint(_phrases(text)) or (bool(self.codes) and self.codes in text)


def _phrases(text: str) -> frozenset[tuple[str, ...]]:
    """Every run of three words that has at least two content words."""
    found = re.findall(r"[^\W_]+", text.lower().replace("n't", "nt"))
    triples = zip(found, found[1:], found[2:], strict=False)
    return frozenset(
        triple for triple in triples if len(tokenize.terms(_GENERIC.sub(" ", " ".join(triple)))) >= 2
    )


def in_error(text: str) -> list[Clue]:
    """Queries from the lines most likely to be the error message, the last first."""
    lines = [line[:300] for line in scrub(text).splitlines() if line.strip() and not _NOISE.match(line)]
    telling = [line for line in lines if _TELLING.search(line) or _CODE.search(line)] or lines
    chosen = list(dict.fromkeys([*telling[-1:], *telling[:1], *reversed(telling)]))[:_LINES]
    # People remember an exception by its message, and often leave its class out.
    clues = dict.fromkeys(_clue(form) for line in chosen for form in (line, _CLASS.sub("", line)))
    return [clue for clue in clues if clue.codes or len(tokenize.terms(clue.sentence)) >= 2]


def _clue(line: str) -> Clue:
    plain = _POSITION.sub(" ", line)
    quoted = [
        phrase
        for phrase in (*_MISSING_COMMAND.findall(line), *_QUOTED.findall(line))
        if not _HOST.search(phrase)
    ]
    names = (_POSITION.sub(" ", phrase) for phrase in quoted[:1])
    return Clue(
        _GENERIC.sub(" ", plain), " ".join(names).strip(), " ".join(_CODE.findall(plain)[:1]), _phrases(plain)
    )
