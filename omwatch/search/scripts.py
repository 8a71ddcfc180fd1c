"""What each writing system needs before two spellings of a word are the same."""

from __future__ import annotations

import functools
import re
import threading
import unicodedata
from collections.abc import Iterator

import Stemmer

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
_HIRAGANA, _KATAKANA = "\u3041-\u309f", "\u30a1-\u30fa\u30fc-\u30ff"
_HANGUL = "\u1100-\u11ff\u3130-\u318f\uac00-\ud7af"
_SYLLABIC = f"{_HAN}{_HIRAGANA}{_KATAKANA}{_HANGUL}"
# Thai, Lao, Tibetan, Myanmar, Khmer, the Tai scripts, Balinese and Javanese.
_ALPHABETIC = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u1b00-\u1b7f\ua980-\ua9df"
_UNSPACED = re.compile(f"([{_SYLLABIC}]+|[{_ALPHABETIC}]+)")
_IS_SYLLABIC = re.compile(f"[{_SYLLABIC}]")
_JAPANESE_WORDS = re.compile(f"[{_HAN}]+|[{_KATAKANA}]+")
_KOREAN_PARTICLE = re.compile(
    f"(?<=[{_HANGUL}])[은는을를]$|(?<=[{_HANGUL}]{{2}})(?:에서|에게|으로|부터|까지|처럼|보다|[이가의에로와과도만])[는도]?$"
)

# Marks that writers may leave out: accents, Hebrew points and Arabic vowels. In the scripts of India and South-East
# Asia a mark is a vowel or a tone, and stays. So does the breve that makes the Cyrillic letter й.
_OPTIONAL_MARKS = re.compile(
    "(?!(?<=и)\u0306)[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed]"
)
_BARRED_LETTERS = str.maketrans("łøđıħ", "lodih")

# The stemmer for each script, by the first word of a letter's name in Unicode.
_LANGUAGES = {
    "LATIN": "english",
    "CYRILLIC": "russian",
    "GREEK": "greek",
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "DEVANAGARI": "hindi",
    "TAMIL": "tamil",
}

EDITION = f"Unicode {unicodedata.unidata_version}, Snowball {Stemmer.version()}"
"""Text can give other words once this changes."""

_stemming = threading.Lock()  # a stemmer keeps its word in itself


def runs_in(text: str) -> list[str]:
    """The runs of letters, digits and marks. A script without spaces is a run of its own."""
    spaced = "".join(map(_as_letter, unicodedata.normalize("NFKC", text)))
    return _UNSPACED.sub(r" \1 ", spaced).split()


def _as_letter(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":  # joiners, soft hyphens and variation selectors
        return ""
    return character if category[0] in "LNM" else " "


def is_unspaced(run: str) -> bool:
    return not run.isascii() and _UNSPACED.match(run) is not None


def fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    bare = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", bare).translate(_BARRED_LETTERS)


def stem(folded: str) -> str:
    if folded[-1].isdigit():
        return folded
    script = "LATIN" if folded.isascii() else unicodedata.name(folded[-1], "").partition(" ")[0]
    if (language := _LANGUAGES.get(script)) is None:
        return folded
    with _stemming:
        return str(_stemmer(language).stemWord(folded)) or folded


@functools.cache
def _stemmer(language: str) -> Stemmer.Stemmer:
    return Stemmer.Stemmer(language, 0)


def every_gram(run: str) -> Iterator[str]:
    """Every n-gram that a query may look for in a run without spaces.

    A dictionary would cut a compound one way in the text and another in the query. Overlapping groups always agree.
    """
    characters, width = _characters(run), _gram_width(run)
    for length in range(width - 1 if len(characters) > 1 else 1, width + 1):
        yield from _grams(characters, length)


def sought_grams(run: str) -> list[str]:
    """Particles and endings are left out, since they change with the sentence."""
    words = _JAPANESE_WORDS.findall(run) or [_KOREAN_PARTICLE.sub("", run)]
    return [gram for word in words for gram in _grams(_characters(word), _gram_width(run)) or [word]]


def _gram_width(run: str) -> int:
    return 2 if _IS_SYLLABIC.match(run) else 3


def _characters(run: str) -> list[str]:
    """Split into characters as a reader counts them: a consonant with its vowel signs is one."""
    if _IS_SYLLABIC.match(run):
        return list(run)
    import apsw.unicode

    return list(apsw.unicode.grapheme_iter(run))


def _grams(characters: list[str], length: int) -> list[str]:
    return ["".join(characters[start : start + length]) for start in range(len(characters) - length + 1)]
