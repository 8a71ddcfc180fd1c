"""Which words of a hit to mark, in a terminal and on a page."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator


def pieces(text: str, terms: Iterable[str]) -> Iterator[tuple[str, bool]]:
    """Split the text into pieces, each with whether to mark it. A word is marked if it begins like a term."""
    stems = {re.sub(r"(?<=\w{3})(ing|ies|ed|es|e|s|y)$", "", term) for term in terms if term}
    forms = [
        rf"(?i:{re.escape(stem)}){'[a-z]*' if len(stem) > 2 else '(?![a-z])'}"
        for stem in sorted(stems, key=len, reverse=True)
    ]
    pattern = rf"((?:(?<![A-Za-z])|(?=[A-Z0-9]|[^\x00-\x7f]))(?:{'|'.join(forms)}))"
    for number, part in enumerate(re.split(pattern, text) if forms else [text]):
        yield part, bool(number % 2)
