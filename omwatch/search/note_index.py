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
class Loose:
    """A document with no row in the archive's index. All of its text is masked."""

    hit: Hit
    labels: str = ""
    sources: str = ""
    """As tokens."""


def match(loose: tuple[Loose, ...], terms: Sequence[Term], limit: int) -> Matches:
    """The id of each match is its position in `loose` times `SPACING`."""
    if not loose:
        return matching.nothing(terms)
    with _lock:
        return matching.match(Corpus(_index(loose), [0], len(loose)), terms, limit)


def saying(loose: tuple[Loose, ...], expression: str) -> list[Loose]:
    """Those whose own text matches."""
    if not loose:
        return []
    with _lock:
        query = f"SELECT {documents.OCCURRENCE_SQL} FROM search WHERE search MATCH ?"
        return [loose[id // SPACING] for (id,) in _index(loose).execute(query, (f"text : ({expression})",))]


@functools.lru_cache(maxsize=4)
def _index(loose: tuple[Loose, ...]) -> Database:
    db = database.in_memory()
    db.execute("BEGIN")
    documents.create_table(db, "search")
    db.executemany(
        "INSERT INTO search (rowid, text, sources, dates) VALUES (?, ?, ?, ?)",
        [
            (
                documents.rowid(0, position * SPACING),
                words.indexable(f"{each.hit.text} {each.labels}"),
                each.sources,
                words.indexable(words.date_words(each.hit.date)),
            )
            for position, each in enumerate(loose)
        ],
    )
    db.execute("COMMIT")
    return db
