"""Turning text into what the index holds, and a query into terms. The two must agree, so they live together.

FTS5's tokenizer already folds case and accents, stems, and splits at punctuation, which covers snake_case,
paths and hyphens. What it misses is added here: the parts of camelCase and of codes such as TS2345, and words
inside Chinese, Japanese and Korean text, which has no spaces and is indexed in pairs of characters.
"""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata
from dataclasses import dataclass

from omwatch.search.english import FORMS, STOPWORDS
from omwatch.text import without_colour

MAX_TERMS = 32

_MAX_WORD = 48
_MAX_QUERY = 4000
_CJK = "\u1100-\u11ff\u3040-\u30ff\u3130-\u318f\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"
_CJK_RUN = re.compile(f"([{_CJK}]+)")
_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0966-\u0eff])+")
_PART = re.compile(r"\d+|[A-Z]+s?(?![^\W\dA-Z])|[A-Z]?[^\W\dA-Z]+")
_HASH = re.compile(r"\d\D+\d+\D")
_LITERAL = re.compile(r"\w[_/.]\w|[a-z][A-Z]|[A-Za-z]\d|\w: ")
_CONTRACTION = re.compile(r"(?:n['’]t|['’](?:s|d|m|ll|re|ve))\b", re.IGNORECASE)
_MONTHS = "January February March April May June July August September October November December".split()


@dataclass(frozen=True)
class Term:
    """One thing that a query asks for, in any of its spellings."""

    spellings: tuple[str, ...]

    @property
    def expression(self) -> str:
        # Spellings are made of letters, digits and spaces, so in quotes they cannot be read as syntax.
        return " OR ".join(f'"{each}"' for each in self.spellings)


def indexable(text: str) -> str:
    if not text.isascii():
        text = _CJK_RUN.sub(
            lambda run: f" {' '.join([*_pairs(run[0]), *run[0]])} ", unicodedata.normalize("NFKC", text)
        )
    extra = " ".join(filter(None, map(_extra_parts, itertools.filterfalse(str.islower, text.split()))))
    return f"{text} {extra}" if extra else text


@functools.lru_cache(maxsize=8192)
def _extra_parts(chunk: str) -> str:
    return " ".join(part for word in _WORD.findall(chunk) if len(parts := _parts(word)) > 1 for part in parts)


def _parts(word: str) -> list[str]:
    """A hash or a blob of base64 is one word; its fragments would match anything."""
    if len(word) > _MAX_WORD or _HASH.search(word) or not word.isalnum():
        return [word]
    return _PART.findall(word) or [word]


def _pairs(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


def date_words(timestamp: str) -> str:
    """`2023-05-08 13:56` as people write it."""
    if not (found := re.match(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", timestamp)):
        return ""
    return f"{int(found[3])} {_MONTHS[int(found[2]) - 1]} {found[1]} {''.join(found.groups())}"


def terms(query: str) -> list[Term]:
    """Any string is a valid query. One of nothing but common words has no terms."""
    text = _CONTRACTION.sub("", unicodedata.normalize("NFKC", without_colour(query[:_MAX_QUERY])))
    found: dict[str, Term] = {}
    for chunk in _CJK_RUN.sub(r" \1 ", text).split():
        for word, *others in _spellings(chunk):
            found.setdefault(word, Term(tuple(dict.fromkeys([word, *FORMS.get(word, ()), *others]))))
    meaningful = [
        term for word, term in found.items() if word not in STOPWORDS or (word == "may" and "May" in text[1:])
    ]
    return meaningful[:MAX_TERMS]


def is_literal(query: str) -> bool:
    """Whether it has an identifier, a path, a code or the colon of an error message."""
    return _LITERAL.search(query[:_MAX_QUERY]) is not None


def _spellings(chunk: str) -> list[list[str]]:
    if _CJK_RUN.match(chunk):
        return [[each] for each in _pairs(chunk) or [chunk]]
    words = _WORD.findall(chunk)
    if re.match(r"\W*\d{4}-\d\d-\d\d\W*$", chunk):
        return [["".join(words), " ".join(words)]]
    joined = ["".join(words).lower()] if 1 < len(words) < 4 else []
    # `PostgreSQL` finds `postgresql`, and `lean-ctx` finds `leanctx`.
    return [[part.lower(), word.lower(), *joined] for word in words for part in _parts(word)]
