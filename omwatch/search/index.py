"""Keeping the index level with the archive. Whatever writes runs inside the writer's transaction.

A new occurrence is indexed in the transaction that archives it. An erased one is taken out word by word, in slices
between flushes. An index of another version is not emptied: its replacement is built beside it from a backlog, so
search stays whole meanwhile.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Collection, Iterator

import orjson

from omwatch.search import documents
from omwatch.search.documents import Document, Recipe
from omwatch.store import metadata, occurrences
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.ledgers import SessionKey
from omwatch.store.occurrences import OccurrenceKey

_VERSION = "4"  # raise it when documents or masking change, and every index is replaced
_STORED_VERSION = "index_version"
_INDEXED_UP_TO = "indexed_up_to"
_PARTIAL = "index_partial"
_SEARCHED, _REPLACEMENT = "search", "search_next"
_BATCH = 100
_REMOVAL_BATCH = 2
_REMOVAL_COST = 25  # taking a document out for good costs about as much as indexing this many
_FEW_REMOVALS = 200

_Row = tuple[int, str, str, str]


def prepare(db: Database) -> None:
    if (stored := metadata.get(db, _STORED_VERSION)) == _VERSION:
        return
    if stored is None:
        db.execute("DELETE FROM search_projects")
    elif stored == "1" and _has_backlog(db):
        metadata.put(db, _PARTIAL, "yes")  # that version was emptied to be rebuilt
    _start_afresh(db)


def _start_afresh(db: Database) -> None:
    is_first = not value(db, "SELECT 1 FROM search_projects")
    _create(db, _SEARCHED if is_first else _REPLACEMENT)
    db.execute("DELETE FROM search_documents")
    db.execute("DELETE FROM search_removals")
    db.execute("INSERT OR IGNORE INTO unindexed SELECT occurrence_id FROM occurrences")
    metadata.put(db, _INDEXED_UP_TO, str(value(db, "SELECT coalesce(max(occurrence_id), 0) FROM unindexed")))
    metadata.put(db, _STORED_VERSION, _VERSION)
    if is_first and _has_backlog(db):
        metadata.put(db, _PARTIAL, "yes")


def _create(db: Database, table: str) -> None:
    db.execute(f"DROP TABLE IF EXISTS {table}")
    documents.create_table(db, table)
    # A crisis merge is done in one go, and a flush would wait for it, so it is kept far above the gradual kind.
    db.execute(
        f"""INSERT INTO {table} ({table}, rank)
            VALUES ('secure-delete', 1), ('automerge', 16), ('crisismerge', 128), ('hashsize', 16777216)"""
    )


def add_new(db: Database) -> None:
    query = "SELECT occurrence_id FROM occurrences WHERE occurrence_id > ? ORDER BY 1"
    if new := [id for (id,) in db.execute(query, (int(metadata.get(db, _INDEXED_UP_TO) or 0),))]:
        _add(db, new)
        db.execute("DELETE FROM unindexed WHERE occurrence_id >= ?", (new[0],))
        metadata.put(db, _INDEXED_UP_TO, str(new[-1]))


def put_on_backlog(db: Database, occurrence_id: int) -> None:
    """For one whose evidence has changed."""
    db.execute("INSERT OR IGNORE INTO unindexed VALUES (?)", (occurrence_id,))


def work_off(db: Database) -> bool:
    """Do one batch: of removals, else of the backlog, newest first. Returns whether there was anything to do."""
    if removals := all_rows(db, "SELECT * FROM search_removals LIMIT ?", (_REMOVAL_BATCH,)):
        _take_out(db, removals)
        db.executemany("DELETE FROM search_removals WHERE document = ?", [row[:1] for row in removals])
    elif batch := [
        id for (id,) in db.execute("SELECT occurrence_id FROM unindexed ORDER BY 1 DESC LIMIT ?", (_BATCH,))
    ]:
        _redo(db, batch)
    elif is_being_replaced(db):
        _take_over(db)
    else:
        return False
    return True


def work_off_session(db: Database, session: SessionKey) -> bool:
    """Index one batch of what the session's memories lack. A fork's are indexed under the session it copied."""
    if not _has_backlog(db) or (is_being_replaced(db) and is_whole(db)):
        return False
    rows = db.execute(
        """SELECT DISTINCT same.occurrence_id FROM occurrences own
           CROSS JOIN occurrences same INDEXED BY occurrences_memory_idx USING (project_id, memory_id)
           WHERE own.project_id = ? AND own.session_id = ? AND same.occurrence_id IN unindexed LIMIT ?""",
        (session.project_id, session.id, _BATCH),
    )
    batch = [id for (id,) in rows]
    _redo(db, batch)
    return bool(batch)


@contextlib.contextmanager
def erasing(db: Database, going: Collection[OccurrenceKey], bystander_ids: Collection[int]) -> Iterator[None]:
    """Around an erasure, in which the bystanders lose some evidence.

    The words of a document can be made again only while its rows are still there.
    """
    _take_out(db, _unlist(db, bystander_ids))
    if len(going) > _FEW_REMOVALS and len(going) * _REMOVAL_COST > value(
        db, "SELECT count(*) FROM search_documents"
    ):
        _start_afresh(db)  # so much goes that indexing the rest is the cheaper way
    db.executemany(
        "INSERT INTO search_removals VALUES (?, ?, ?, ?)", _unlist(db, [each.id for each in going])
    )
    db.execute(
        "DELETE FROM unindexed WHERE occurrence_id IN (SELECT value FROM json_each(?))",
        (array(each.id for each in going),),
    )
    yield
    # A copy or a repeat that was left out may now be the one that speaks for its memory.
    heirs = [each.id for each in occurrences.keys_of_memories(db, {each.memory_id for each in going})]
    unlisted = db.execute(
        "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT occurrence_id FROM search_documents)",
        (array({*heirs, *bystander_ids}),),
    )
    _add(db, [id for (id,) in unlisted])


def has_work(db: Database) -> bool:
    return _has_backlog(db) or may_hold_erased(db)


def is_whole(db: Database) -> bool:
    """Whether a search can find everything that is archived."""
    return not (metadata.get(db, _PARTIAL) and _has_backlog(db))


def may_hold_erased(db: Database) -> bool:
    """Whether documents of erased occurrences may still be in it, for a search to pass over."""
    return is_being_replaced(db) or bool(value(db, "SELECT 1 FROM search_removals"))


def is_being_replaced(db: Database) -> bool:
    return bool(value(db, "SELECT 1 FROM sqlite_schema WHERE name = ?", (_REPLACEMENT,)))


def _has_backlog(db: Database) -> bool:
    return bool(value(db, "SELECT 1 FROM unindexed"))


def _listed_table(db: Database) -> str:
    """The one that `search_documents` and the backlog describe."""
    return _REPLACEMENT if is_being_replaced(db) else _SEARCHED


def _take_over(db: Database) -> None:
    db.execute(f"DROP TABLE {_SEARCHED}")
    db.execute(f"ALTER TABLE {_REPLACEMENT} RENAME TO {_SEARCHED}")
    db.execute(
        """UPDATE search_projects SET documents = (
               SELECT count(*) FROM occurrences JOIN search_documents USING (occurrence_id)
               WHERE project_id = search_projects.project_id)"""
    )


def _redo(db: Database, occurrence_ids: Collection[int]) -> None:
    _take_out(db, _unlist(db, occurrence_ids))
    _add(db, occurrence_ids)
    db.execute(
        "DELETE FROM unindexed WHERE occurrence_id IN (SELECT value FROM json_each(?))",
        (array(occurrence_ids),),
    )
    if not _has_backlog(db):
        metadata.put(db, _PARTIAL, None)


def _add(db: Database, occurrence_ids: Collection[int]) -> None:
    recipes = documents.recipes_for(db, occurrence_ids)
    made = list(documents.made_from(db, recipes))
    is_replaced = is_being_replaced(db)
    rows = _rows(db, recipes, made, counted=0 if is_replaced else 1)
    insert = "INSERT INTO {} (rowid, text, sources, dates) VALUES (?, ?, ?, ?)"
    if is_replaced:
        db.executemany(insert.format(_REPLACEMENT), rows)
        rows = [row for row in rows if not value(db, f"SELECT 1 FROM {_SEARCHED} WHERE rowid = ?", row[:1])]
    db.executemany(insert.format(_SEARCHED), rows)
    db.executemany(
        "INSERT INTO search_documents VALUES (?, ?, ?, ?)",
        [
            (recipe.occurrence_id, recipe.dates, array(recipe.source_ids), document.checksum)
            for recipe, document in zip(recipes, made, strict=True)
        ],
    )


def _unlist(db: Database, occurrence_ids: Collection[int]) -> list[_Row]:
    """Strike documents off the list, and return the rows that take them out of the index."""
    stored = all_rows(
        db,
        """SELECT occurrence_id, project_id, session_id, content, dates, sources, checksum
           FROM search_documents JOIN occurrences USING (occurrence_id)
           WHERE occurrence_id IN (SELECT value FROM json_each(?))""",
        (array(occurrence_ids),),
    )
    recipes = [
        Recipe(id, SessionKey(project_id, session_id), content, dates, orjson.loads(sources))
        for id, project_id, session_id, content, dates, sources, _ in stored
    ]
    made = list(documents.made_from(db, recipes))
    if [each.checksum for each in made] != [row[-1] for row in stored]:
        # Another Python's Unicode tables can give other words, and FTS5 would then leave the real ones behind.
        _start_afresh(db)
        return []
    db.execute(
        "DELETE FROM search_documents WHERE occurrence_id IN (SELECT value FROM json_each(?))",
        (array(occurrence_ids),),
    )
    return _rows(db, recipes, made, counted=0 if is_being_replaced(db) else -1)


def _take_out(db: Database, rows: list[_Row]) -> None:
    table = _listed_table(db)
    db.executemany(
        f"INSERT INTO {table} ({table}, rowid, text, sources, dates) VALUES ('delete', ?, ?, ?, ?)", rows
    )


def _rows(db: Database, recipes: list[Recipe], made: list[Document], counted: int) -> list[_Row]:
    """In the order that FTS5 takes fastest. Each adds `counted` to the size of its project's corpus."""
    numbers = {}
    for project_id, count in Counter(each.session.project_id for each in recipes).items():
        [(numbers[project_id],)] = db.execute(
            """INSERT INTO search_projects (project_id, documents) VALUES (?1, ?2)
               ON CONFLICT DO UPDATE SET documents = documents + ?2 RETURNING number""",
            (project_id, count * counted),
        )
    return sorted(
        (documents.rowid(numbers[recipe.session.project_id], recipe.occurrence_id), *document)
        for recipe, document in zip(recipes, made, strict=True)
    )
