"""An index in memory, for the items that have no row in the archive's index. Most of them are notes."""

from __future__ import annotations

import functools
import threading
from collections.abc import Iterable
from dataclasses import dataclass

from omwatch.model.item import Item
from omwatch.search import documents, index, tokenize
from omwatch.store import database
from omwatch.store.database import Database
from omwatch.store.passages import SESSION_SHIFT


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

    def __init__(self, found: Iterable[InMemoryDocument]) -> None:
        self.documents = sorted(found, key=lambda document: document.item.order)
        self.lock = threading.Lock()

    @functools.cached_property
    def numbers(self) -> dict[str, int]:
        return {document.item.id: place << SESSION_SHIFT for place, document in enumerate(self.documents)}

    @functools.cached_property
    def db(self) -> Database:
        db = database.in_memory()
        with database.transaction(db):
            index.create_table(db)
            index.insert(
                db,
                ((place << SESSION_SHIFT, document.tokens) for place, document in enumerate(self.documents)),
            )
        return db
