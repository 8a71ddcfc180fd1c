"""Turning text into tokens, and a query into terms. The two must agree, so they live together.

A token is a stemmed word. Code adds more of them: the parts of camelCase and of codes such as TS2345, and one for
each thing whose punctuation matters, which is a version, a date, a file's name or a language such as C++.
"""

from __future__ import annotations

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from omwatch.search import scripts
from omwatch.search.english import FORMS, STOPWORDS
from omwatch.system.text import without_colour

MAX_TERMS = 64

_MAX_WORD = 48
_MAX_QUERY = 4000
_MAX_PATH = 300
_REMEMBERED_CHUNKS = 40_000
_REMEMBERED_BYTES = 64
_SEPARATORS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) in ".-#+" else ord(" ") for byte in range(256)
)
_WORD = re.compile(r"[A-Za-z0-9]+")
_PART = re.compile(r"\d+|[A-Z]+s?(?![^\W\dA-Z])|[A-Z]?[^\W\dA-Z]+")
_HASH = re.compile(r"\d\D+\d+\D")
_COMMIT = re.compile(r"(?=[a-f]*[0-9])[0-9a-f]{7,64}")
_LANGUAGE = re.compile(r"(?<![A-Za-z0-9#+.-])(?:([cCgG])\+\+|([cCfFjJqQ])#)(?![#+])")
_NUMBER = re.compile(r"(?<![0-9])(?:[0-9]{1,9}(?:\.[0-9]{1,9}){1,4}|[0-9]{4}-[0-9]{2}-[0-9]{2})(?![0-9])")
_FILE = re.compile(r"(?<![A-Za-z0-9])([A-Za-z0-9]{1,48})\.([a-z][a-z0-9]{0,4})\.*$")
_PATH = re.compile(r"""['"`]?(?:\S*/[^\s/]*|[a-z_][\w.-]*)\.[a-z][a-z0-9]{0,4}['"`]?""")
_CODE = re.compile(r"\w[_/.]\w|[a-z][A-Z]|[A-Za-z]\d|\w: ")
_ERROR = re.compile(r"\w: ")
_CONTRACTION = re.compile(r"(?:n['’]t|['’](?:s|d|m|ll|re|ve))\b", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[\n。]+")
_MONTHS = "January February March April May June July August September October November December".split()


class Term(NamedTuple):
    """One thing that a query asks for, in any of its spellings."""

    spellings: tuple[str, ...]
    """The term's forms as people write them."""
    tokens: tuple[str, ...]
    is_required: bool = False
    """Whether nothing can be an answer without it."""
    is_name: bool = False
    """Whether the query has it with a capital, where a sentence does not need one."""


class _Lexicon(dict[bytes, str]):
    """The tokens of each chunk of text that was seen lately. Most chunks recur, and a lookup costs next to nothing."""

    def __missing__(self, chunk: bytes) -> str:
        text = chunk.decode()
        tokens = _tokens_of_run(text) if chunk.isalnum() else " ".join(_tokens_in(text, self))
        if len(chunk) <= _REMEMBERED_BYTES:
            if len(self) >= _REMEMBERED_CHUNKS:
                self.clear()
            self[chunk] = tokens
        return tokens


_lexicon = _Lexicon()


def indexable(text: str) -> str:
    """The tokens in order, with spaces between them."""
    return " ".join(map(_lexicon.__getitem__, _chunks(text)))


def empty_lexicon() -> None:
    _lexicon.clear()


def _chunks(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_SEPARATORS).split()


def _tokens_in(chunk: str, known: _Lexicon) -> list[str]:
    if not chunk.isascii():
        chunk = unicodedata.normalize("NFKC", chunk)
    runs = _runs(_spell_out_languages(chunk))
    tokens = [known[run.encode()] if run.isascii() else _tokens_of_run(run) for run in runs]
    if "." not in chunk and "-" not in chunk:
        return tokens
    for number in _NUMBER.findall(chunk):  # `5.2` finds `5.2.7`
        parts = number.split(".")
        tokens += [_number_token(".".join(parts[:end])) for end in range(min(2, len(parts)), len(parts) + 1)]
    if file := _FILE.search(chunk):
        tokens.append(_token(file[1] + file[2]))
    return tokens


def _tokens_of_run(run: str) -> str:
    if run.isascii() and run.isdigit():  # line numbers are the commonest new words
        return run
    if scripts.is_unspaced(run):
        return " ".join(scripts.every_gram(run))
    if len(parts := _parts(run)) == 1:
        return _stem_unless_common(parts[0])
    return " ".join(filter(None, map(_stem_unless_common, [run, *parts])))


def _stem_unless_common(word: str) -> str:
    folded = scripts.fold(word)
    return scripts.stem(folded) if folded and (folded not in STOPWORDS or folded == "may") else ""


def _runs(chunk: str) -> list[str]:
    return _WORD.findall(chunk) if chunk.isascii() else scripts.runs_in(chunk)


def _spell_out_languages(text: str) -> str:
    if "+" not in text and "#" not in text:
        return text
    return _LANGUAGE.sub(lambda found: f"{found[1]}pp " if found[1] else f"{found[2]}sharp ", text)


def _parts(word: str) -> list[str]:
    """A hash or a blob of base64 is one word; its fragments would match anything."""
    if word.isdigit() or (word.isalpha() and word[1:].islower()):
        return [word]
    if len(word) > _MAX_WORD or _HASH.search(word) or not word.isalnum():
        return [word]
    return _PART.findall(word) or [word]


def _token(word: str) -> str:
    return scripts.stem(scripts.fold(word) or word)


def _number_token(number: str) -> str:
    return number.replace("-", "").replace(".", "p")


def date_words(timestamp: str) -> str:
    """`2023-05-08 13:56` as people write it."""
    if not (found := re.match(r"(\d{4})-(0[1-9]|1[0-2])-(\d\d)", timestamp)):
        return ""
    return f"{int(found[3])} {_MONTHS[int(found[2]) - 1]} {found[1]} {''.join(found.groups())}"


def terms(query: str) -> list[Term]:
    """Parse a query. Any string is valid, and one of nothing but common words has no terms."""
    return list(_terms(query[:_MAX_QUERY]))


@functools.lru_cache(maxsize=2)  # several steps of one search ask
def _terms(query: str) -> list[Term]:
    text = _CONTRACTION.sub("", unicodedata.normalize("NFKC", without_colour(query)))
    is_a_path = len(text) < _MAX_PATH and _PATH.fullmatch(text.strip()) is not None
    found: dict[tuple[str, bool], Term] = {}
    for before, chunk in itertools.pairwise([".", *text.split()]):
        is_name = chunk[:1].isupper() and not before.endswith((".", "?", "!", ":")) and not text.isupper()
        for term in _terms_in(chunk, is_a_path):
            word = term.spellings[0]
            if word not in STOPWORDS or (word == "may" and "May" in text[1:]):
                found.setdefault((term.tokens[0], term.is_required), term._replace(is_name=is_name))
        if len(found) >= MAX_TERMS:
            break
    return list(found.values())[:MAX_TERMS]


def is_hash(word: str) -> bool:
    return _COMMIT.fullmatch(word) is not None


def held_by(text: str, asked: Iterable[Term]) -> set[Term]:
    tokens = set(indexable(text).split())
    return {term for term in asked if not tokens.isdisjoint(term.tokens)}


class Style(Enum):
    """How many spare words a query is likely to have, from the most to the fewest."""

    SENTENCE = auto()
    KEYWORDS = auto()
    CODE = auto()
    """The query has an identifier, a path or a code."""
    ERROR = auto()
    """The query has the colon of an error message."""

    @property
    def is_literal(self) -> bool:
        return self in (Style.CODE, Style.ERROR)


def style_of(query: str) -> Style:
    text = query[:_MAX_QUERY]
    if _ERROR.search(text) and not text.rstrip().endswith("?"):
        return Style.ERROR
    if _CODE.search(text):
        return Style.CODE
    is_sentence = not text.isascii() or not STOPWORDS.isdisjoint(_WORD.findall(text.lower()))
    return Style.SENTENCE if is_sentence else Style.KEYWORDS


def _terms_in(chunk: str, is_a_path: bool) -> Iterator[Term]:
    languages = {
        _spell_out_languages(match[0]).strip().lower(): match[0] for match in _LANGUAGE.finditer(chunk)
    }
    runs = _runs(_NUMBER.sub(" ", re.sub(r"\b[vV](?=\d+\.\d)", "", _spell_out_languages(chunk))))
    # `PostgreSQL` finds `postgresql`, and `lean-ctx` finds `leanctx`.
    joined = ["".join(runs)] if 1 < len(runs) < 4 and not any(map(scripts.is_unspaced, runs)) else []
    for run in runs:
        if scripts.is_unspaced(run):
            yield from (Term((gram,), (gram,)) for gram in scripts.sought_grams(run))
        elif is_hash(run):
            yield Term((run,), (_token(run),))
        elif run.lower() in languages:
            yield Term((languages[run.lower()].lower(),), (_token(run),))
        else:
            for part in _parts(run):
                forms = (part, *FORMS.get(part.lower(), ()), run, *joined)
                spellings = tuple(dict.fromkeys(form.lower() for form in forms))
                yield Term(spellings, tuple(dict.fromkeys(map(_token, spellings))))
    for number in _NUMBER.findall(chunk):
        yield Term((number,), (_number_token(number),))
    if is_a_path and (file := _FILE.search(chunk.strip("'\"`"))):
        yield Term((file[0].lower(),), (_token(file[1] + file[2]),), is_required=True)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]
