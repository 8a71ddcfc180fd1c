"""The index, in memory, of the *loose* documents: those that a search needs and the archive's indexes cannot give it.

They are the notes, public memories and passages of other projects, and stand-ins for what is partly private.
"""

from __future__ import annotations

import functools
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from omwatch.search import documents, hit, matching, tokenize
from omwatch.search.hit import Hit
from omwatch.search.matching import Corpus, Matches
from omwatch.search.tokenize import Term
from omwatch.store import database
from omwatch.store.database import Database

_SPACING = matching.NEIGHBOURS + 1  # so that none is another's context


@dataclass(frozen=True)
class InMemoryDocument:
    """A document with no row in the archive's index. All of its text is masked."""

    hit: Hit
    labels: str = ""
    sources: str = ""
    """As tokens."""

    @functools.cached_property
    def columns(self) -> tuple[str, str, str]:
        text, dates = f"{self.hit.text} {self.labels}", tokenize.date_words(self.hit.date)
        return tokenize.indexable(text), self.sources, tokenize.indexable(dates)


class InMemoryIndex:
    """It never changes, so searches on any thread may share it."""

    def __init__(self, loose: Iterable[InMemoryDocument] = ()) -> None:
        self.documents = sorted(loose, key=lambda each: hit.when(each.hit))
        """The oldest first."""
        self._lock = threading.Lock()

    def with_id(self, id: str) -> Sequence[InMemoryDocument]:
        return self._by_id.get(id, ())

    def matched(self, match_id: int) -> InMemoryDocument:
        """The document that an id in its `Matches` stands for."""
        return self.documents[match_id // _SPACING]

    def match(self, terms: Sequence[Term], limit: int) -> Matches:
        if not self.documents:
            return matching.nothing(terms)
        with self._lock:
            return matching.match(Corpus(self._db, [0], len(self.documents)), terms, limit)

    def newest_saying(self, expression: str, limit: int) -> list[InMemoryDocument]:
        """Those whose own text matches."""
        if not self.documents:
            return []
        query = (
            f"SELECT {documents.OCCURRENCE_SQL} FROM search WHERE search MATCH ? ORDER BY rowid DESC LIMIT ?"
        )
        with self._lock:
            return [self.matched(id) for (id,) in self._db.execute(query, (f"text : ({expression})", limit))]

    @functools.cached_property
    def _by_id(self) -> dict[str, list[InMemoryDocument]]:
        found = defaultdict(list)
        for each in self.documents:
            found[each.hit.id].append(each)
        return found

    @functools.cached_property
    def _db(self) -> Database:
        db = database.in_memory()
        db.execute("BEGIN")
        documents.create_table(db, "search")
        db.executemany(
            "INSERT INTO search (rowid, text, sources, dates) VALUES (?, ?, ?, ?)",
            [(documents.rowid(0, at * _SPACING), *each.columns) for at, each in enumerate(self.documents)],
        )
        db.execute("COMMIT")
        return db
