"""Find a commit by any length of its hash, whatever length the session printed."""

from __future__ import annotations

import re
from collections.abc import Collection

from omwatch.search import scripts, tokenize
from omwatch.search.tokenize import Term
from omwatch.store import passages
from omwatch.store.database import Database

_SHORTEST = 7
_STEM_KEEPS = 5  # the stemmer may take an ending off a hash, but not from this much of its start
_PASSAGES_READ = 50
_HASHES = 3


def starting_with(db: Database, text: str) -> set[str]:
    """The stored words that start with any hash in the text."""
    found: set[str] = set()
    for hash in [term.spellings[0] for term in tokenize.terms(text) if tokenize.is_hash(term.spellings[0])][
        :_HASHES
    ]:
        query = "SELECT rowid FROM search_index WHERE search_index MATCH ? LIMIT ?"
        numbers = [number for (number,) in db.execute(query, (f'"{hash[:_STEM_KEEPS]}"*', _PASSAGES_READ))]
        for passage in passages.by_number(db, numbers):
            found.update(re.findall(rf"\b{hash}[0-9a-f]{{1,57}}\b", passage.text))
    return found


def widened(term: Term, stored: Collection[str]) -> Term:
    if not tokenize.is_hash(hash := term.spellings[0]):
        return term
    shorter = (hash[:length] for length in range(len(hash), _SHORTEST - 1, -1))
    spellings = (*shorter, *sorted(word for word in stored if word.startswith(hash)))
    return term._replace(spellings=spellings, tokens=tuple(dict.fromkeys(map(scripts.stem, spellings))))
