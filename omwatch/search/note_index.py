"""Things to search that are not in the archive's index, such as notes. They are few, so their index is in memory."""

from __future__ import annotations

import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from omwatch.archive import database
from omwatch.archive.database import Database
from omwatch.search import documents, matching, words
from omwatch.search.hit import Hit
from omwatch.search.matching import Corpus, Matches
from omwatch.search.words import Term

SPACING = matching.NEIGHBOURS + 1  # so that none is another's context

_lock = threading.Lock()


@dataclass(frozen=True)
class Extra:
    """All of its text is masked."""

    hit: Hit
    labels: str = ""
    sources: str = ""


def match(extras: tuple[Extra, ...], terms: Sequence[Term], limit: int) -> Matches:
    """The id of each match is its position in `extras` times `SPACING`."""
    if not extras:
        return matching.nothing(terms)
    with _lock:
        return matching.match(Corpus(_index(extras), [0], len(extras)), terms, limit)


@functools.lru_cache(maxsize=4)
def _index(extras: tuple[Extra, ...]) -> Database:
    db = database.in_memory()
    db.execute("BEGIN")
    db.execute(
        """CREATE VIRTUAL TABLE search
           USING fts5 (text, sources, dates, content = '', tokenize = 'porter unicode61 remove_diacritics 2')"""
    )
    db.executemany(
        "INSERT INTO search (rowid, text, sources, dates) VALUES (?, ?, ?, ?)",
        [
            (
                documents.rowid(0, position * SPACING),
                words.indexable(f"{each.hit.text} {each.labels}"),
                words.indexable(each.sources),
                words.date_words(each.hit.date),
            )
            for position, each in enumerate(extras)
        ],
    )
    db.execute("COMMIT")
    return db
