"""An index in memory, for the items that have no row in the archive's index. Most of them are notes."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress, count
from operator import attrgetter, is_not

from omwatch.model.item import Item
from omwatch.search import documents, index, tokenize
from omwatch.store import database
from omwatch.store.database import Database
from omwatch.store.passages import SESSION_SHIFT

_DELETE = "INSERT INTO search_index (search_index, rowid, tokens) VALUES ('delete', ?, ?)"


@dataclass(frozen=True)
class InMemoryDocument:
    """An item that has no row in the archive's index. All of its text is masked."""

    item: Item
    labels: str = ""
    """Other words that a note answers to."""
    source_tokens: str = ""

    @functools.cached_property
    def tokens(self) -> str:
        dates = tokenize.indexable(tokenize.date_words(self.item.date))
        return documents.joined(
            tokenize.indexable(f"{self.item.text} {self.labels}"), f"{dates} {self.source_tokens}"
        )


class InMemoryIndex:
    """An immutable index, which searches on any thread may share. Each document is a session of its own."""

    def __init__(self, found: Iterable[InMemoryDocument], previous: InMemoryIndex | None = None) -> None:
        self.documents = sorted(found, key=attrgetter("item.order"))
        self.lock = threading.Lock()
        self._base: InMemoryIndex | None = (
            previous._base if previous and "db" not in vars(previous) else previous
        )
        """The latest earlier index that has a table. It is dropped once this one has its own."""

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {document.item.id: place << SESSION_SHIFT for place, document in enumerate(self.documents)}

    @functools.cached_property
    def db(self) -> Database:
        """Use it under `lock`. New notes sort last, so most rows can usually be copied from the previous table."""
        db, base = database.in_memory(), self._base
        old = base.documents if base else []
        new = [*self.documents, None]
        moved = compress(count(), map(is_not, old, new))
        kept = next((place for place in moved if old[place] != new[place]), len(old))
        if base and kept > len(old) // 2:
            with base.lock, db.backup("main", base.db, "main") as copy:
                copy.step()
        else:
            kept, old = 0, []
            index.create_table(db)
        with database.transaction(db):
            db.executemany(_DELETE, _rows(old, kept))
            index.insert(db, _rows(self.documents, kept))
        self._base = None
        return db


def _rows(found: Sequence[InMemoryDocument], start: int) -> list[tuple[int, str]]:
    return [(place << SESSION_SHIFT, found[place].tokens) for place in range(start, len(found))]
