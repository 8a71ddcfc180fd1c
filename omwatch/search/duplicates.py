"""Whether two texts say the same thing.

Any word may be a name, so they may differ only in words that are known to carry no fact, in endings, and in where
one phrase stands.
"""

from __future__ import annotations

import functools
import re
import unicodedata
from typing import NamedTuple

from omwatch.search import scripts
from omwatch.search.english import FORMS

_FILLER = frozenset(
    """a an the am is are was were be been being has have had do does did that which this these it its of i we our
       us my again also just still please really simply currently successfully today all and""".split()
)
_SYNONYMS = """
    decide decides decided choose chooses chose chosen picked opted, run runs ran running reran re-ran executed,
    must should, prefer prefers preferred, use uses used using, not never no, pass passes passed passing
"""
_MEANING = {word: group[0] for group in map(str.split, _SYNONYMS.split(",")) for word in group}
_ATTRIBUTION = re.compile(
    r"(?i)\A\s*(?:the )?user (?:again |also )?"
    r"(?:stated|states|said|says|noted|mentioned|confirmed|repeated|reiterated|restated|explained)\b:?"
)
_NOT = re.compile(r"(?i)n['’]t\b|(?<=\bcan)not\b")
_PUNCTUATION = "\"'`*()[]{},;:“”‘’«»…—–。、"


class Gist(NamedTuple):
    words: tuple[str, ...]
    bag: tuple[str, ...]
    """The same, sorted. Texts that are the same have the same bag."""
    names: frozenset[str]
    """Words whose ending is a part of them."""
    spellings: frozenset[str]


def are_same(a: str, b: str) -> bool:
    """Never for two that differ in a number, a name or a negation, or that have two things the other way round."""
    one, other = gist(a), gist(b)
    if one.bag != other.bag or not one.bag:
        return a == b
    return (
        one.names <= other.spellings
        and other.names <= one.spellings
        and _denied(one.words) == _denied(other.words)
        and _differ_by_one_move(one.words, other.words)
    )


@functools.lru_cache(maxsize=1024)
def gist(text: str) -> Gist:
    plain = _NOT.sub(" not", _ATTRIBUTION.sub("", unicodedata.normalize("NFKC", text)))
    read = [word for chunk in plain.replace("?", " ?").split() if (word := _read(chunk))]
    words = tuple(word.meaning for word in read)
    names = frozenset(word.spelling for word in read if word.is_name)
    return Gist(words, tuple(sorted(words)), names, frozenset(word.spelling for word in read))


def drop_caches() -> None:
    gist.cache_clear()
    _read.cache_clear()


class _Word(NamedTuple):
    meaning: str
    spelling: str
    is_name: bool


@functools.lru_cache(maxsize=16384)
def _read(chunk: str) -> _Word | None:
    word = chunk.lstrip(_PUNCTUATION).rstrip(_PUNCTUATION + ".!")
    spelling, is_code = word.casefold(), "`" in chunk
    if not word or word == "-" or (spelling in _FILLER and not is_code):
        return None
    if spelling in _MEANING and not is_code:
        return _Word(_MEANING[spelling], spelling, False)
    meaning = scripts.stem(FORMS.get(spelling, (spelling,))[0]) if word.isalpha() else spelling
    return _Word(meaning, spelling, is_code or not word.islower())


def _denied(words: tuple[str, ...]) -> set[tuple[str, ...]]:
    return {words[at + 1 : at + 3] for at, word in enumerate(words) if word in ("not", "without")}


def _differ_by_one_move(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether one phrase has moved. Single words that swap places, as in "gave Ann Bob's seat", change the sense."""
    differing = [at for at, (left, right) in enumerate(zip(one, other, strict=True)) if left != right]
    if not differing:
        return True
    one, other = one[differing[0] : differing[-1] + 1], other[differing[0] : differing[-1] + 1]
    return any(one[cut:] + one[:cut] == other for cut in range(2, len(one) - 1))
