"""The particular things that a text names: products, people, files, identifiers and numbers."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from omwatch.search import everyday, scripts, tokenize
from omwatch.search.english import STOPWORDS

_CLAUSE_END = re.compile(r"(?<=[.!?:])\s+|[\n。]+")
_WORD = re.compile(
    r"`[^`\s]{2,80}`|[^\W\d_]{0,40}[À-ɏͰ-ԯ][^\W\d_]*"
    r"|[A-Za-z0-9_](?:[A-Za-z0-9_./@+#-]{0,120}[A-Za-z0-9_+#])?(?:['’][a-z]+)?"
)
_FILE = re.compile(r"[\w-]{2}\.[a-z][a-z0-9]{0,7}$")
_CODE = re.compile(r"[a-z][A-Z]|\w_\w|[A-Za-z]\d|[+#]$")
_DATE = re.compile(r"(?:19|20)\d\d(?:-\d\d.*)?")
_NUMBER = re.compile(r"v?\d[\d.]*[a-zA-Z]{0,3}")
_LONG_NUMBER = re.compile(r"\d{4,}|v?\d+(?:\.\d+){2,}")
_NUMBER_IN_WORDS = re.compile(
    r"(?i)\b(?:(?:one|two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|thirty|hundred) (?!of\b)\w"
    r"|(?:hourly|daily|weekly|monthly|quarterly|yearly|twice|unlimited)\b)"
)
_GOES_ON = re.compile(r"[a-z0-9_]|\.\d")
_LEADS_IN = re.compile(r"(?:[a-z0-9_]|\d\.)$")
_FOLDER = re.compile(r"(?<![\w.-])(?:[\w-][\w.-]*/)+$")
_BEFORE_A_CHOICE = frozenset(
    "use uses using used prefers prefer chose picked adopted wants with on in via through by to is".split()
)


class Certainty(IntEnum):
    """How sure it is that a word is a name."""

    DOUBTFUL = 0
    """An everyday word where a product's name would stand, as in "we use black"."""
    LIKELY = 1
    SURE = 2


@dataclass(frozen=True)
class Thing:
    name: str
    """The name as it was written."""
    certainty: Certainty
    is_number: bool = False

    @property
    def tokens(self) -> list[str]:
        """What the index has for any mention of it. A file is often named without its folder."""
        return tokenize.indexable(self.name.rpartition("/")[2]).split()

    def places_in(self, sentence: str) -> Iterator[tuple[int, int]]:
        name = self.name.lower()
        last, text = name.rpartition("/")[2], sentence.lower()
        start = -1
        while (start := text.find(last, start + 1)) >= 0:
            end = start + len(last)
            if _GOES_ON.match(text, end) or _LEADS_IN.search(text, max(0, start - 2), start):
                continue
            folder = _FOLDER.search(text, max(0, start - 120), start)
            path = f"/{folder[0] if folder else ''}{last}"
            if path.endswith(f"/{name}") or f"/{name}".endswith(path):
                yield start + len(last) + 1 - len(path), end


def has_number_in_words(text: str) -> bool:
    return _NUMBER_IN_WORDS.search(text) is not None


@functools.lru_cache(maxsize=512)
def named_in(text: str) -> tuple[Thing, ...]:
    """The surest first."""
    found: dict[str, Thing] = {}
    for sentence in _CLAUSE_END.split(text):
        written = [re.sub(r"['’].*", "", word) for word in _WORD.findall(sentence)]
        lower = ["", *map(str.lower, written), ""]
        # In another language, every word is unknown. Latin letters stand out only among another script.
        latin = [word for word in lower if word.isascii() and word.isalpha()]
        knows_words = 2 * sum(map(everyday.has, latin)) >= len(latin) or 2 * len("".join(latin)) < sum(
            map(str.isalpha, sentence)
        )
        for word, before, after in zip(written, lower, lower[2:], strict=False):
            thing = _thing(word, before, after, knows_words)
            if thing and thing.tokens:
                known = found.setdefault(thing.name.lower(), thing)
                found[thing.name.lower()] = max(known, thing, key=lambda thing: thing.certainty)
    return tuple(sorted(found.values(), key=lambda thing: -thing.certainty))


def _thing(word: str, before: str, after: str, knows_words: bool) -> Thing | None:
    is_quoted, word = word.startswith("`"), word.strip("`").removesuffix("()").strip("./-")
    lower = word.lower()
    if not word or _DATE.fullmatch(word) or scripts.stem(lower) in everyday.NEVER_NAMES or lower in STOPWORDS:
        return None
    if _NUMBER.fullmatch(word):
        return _number(word, before, after)
    if _FILE.search(word) or _CODE.search(word):
        return Thing(word, Certainty.SURE)
    parts = re.findall(r"[^\W\d_]+", lower)
    is_everyday = all(len(part) < 3 or everyday.has(part) for part in parts)
    if is_quoted or word.count("/") > 1:
        return Thing(word, Certainty.LIKELY if is_everyday else Certainty.SURE)
    if before and word[0].isupper():
        is_listed = all(len(part) < 3 or everyday.lists(part) for part in parts)
        return Thing(word, Certainty.LIKELY if is_listed or not knows_words else Certainty.SURE)
    is_chosen = before in _BEFORE_A_CHOICE or (
        not before and (after in ("was", "will") or after.endswith("s"))
    )
    if is_everyday:
        stands_alone = not (before and after) or after in STOPWORDS
        is_noun = stands_alone and not lower.endswith("ing") and before not in ("to", "is")
        return Thing(word, Certainty.DOUBTFUL) if is_chosen and is_noun else None
    if not (knows_words and word.isascii()):
        return None
    is_sure = is_chosen and not (before in ("to", "is") and after)
    return Thing(word, Certainty.SURE if is_sure else Certainty.LIKELY)


def _number(word: str, before: str, after: str) -> Thing | None:
    """A small number is a thing only with what it counts."""
    if _LONG_NUMBER.fullmatch(word):
        return Thing(word, Certainty.SURE, is_number=True)
    if before == "port" or not word.isdigit():
        return Thing(word, Certainty.LIKELY, is_number=True)
    if after.isalpha() and after not in STOPWORDS:
        return Thing(f"{word} {after}", Certainty.LIKELY, is_number=True)
    return Thing(word, Certainty.DOUBTFUL, is_number=True)
