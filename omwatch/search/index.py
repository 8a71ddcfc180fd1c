"""The search index: which passages and memories hold each token, and nothing more. Scoring reads the rest.

Everything here runs inside the writer's transaction. New rows are indexed in the transaction that stores them, and
erased ones are taken out in slices between flushes. Notes have an index of the same kind in memory: see `segments.py`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from omwatch.search import scripts, tokenize
from omwatch.search.documents import MemoryTokenizer
from omwatch.store import background, documents, metadata, passages, sessions, upgrades
from omwatch.store.database import Database, all_rows, value
from omwatch.store.ledgers import SessionKey

_VERSION = f"1, {scripts.EDITION}"  # removing a passage needs the very tokens that it was added with
_STORED_VERSION = "index_version"
_PARTIAL = "index_partial"
_MERGE = "index_merge"
_BATCH = 300
_MEMORY_BATCH = 100
_SECURE_BATCH = 4
_FEW_REMOVALS = 20
_ROWS_MERGED_PER_REMOVAL = 2000  # what one secure removal costs
_MERGE_PAGES = 200


def create_table(db: Database) -> None:
    db.execute(
        """CREATE VIRTUAL TABLE search_index
           USING fts5 (tokens, content = '', detail = none, columnsize = 0, tokenize = 'ascii')"""
    )


def insert(db: Database, rows: Iterable[tuple[int, str]]) -> None:
    """Add rows of a number and its tokens. Keep them in rising order, or FTS5 writes a segment at each step back."""
    db.executemany("INSERT INTO search_index (rowid, tokens) VALUES (?, ?)", rows)


def prepare(db: Database) -> None:
    if metadata.get(db, _STORED_VERSION) != _VERSION:
        start_afresh(db)
    add_new(db, ())  # whatever the bridge has added since


def start_afresh(db: Database) -> None:
    db.execute("DROP TABLE search_index; DELETE FROM search_index_removals; UPDATE strands SET indexed = 0")
    create_table(db)
    # Segments merge four at a time, since a secure removal looks for each token in every one of them.
    for setting in (("automerge", 4), ("crisismerge", 128), ("hashsize", 16 << 20)):
        _command(db, *setting)
    documents.start_afresh(db)
    metadata.put(db, _STORED_VERSION, _VERSION)
    metadata.put(db, _MERGE, None)
    metadata.put(db, _PARTIAL, "yes" if documents.any_waiting(db) else None)


def add_new(db: Database, written_to: Iterable[SessionKey]) -> None:
    """Index these sessions' new passages, and all new memories unless a long backlog of those is being worked off."""
    stored = filter(None, (sessions.find(db, session) for session in written_to))
    for first in sorted(set(map(passages.first_number, stored))):
        query = "SELECT first, indexed, size FROM strands WHERE first IN (?, ?) AND indexed < size ORDER BY 1"
        for strand in all_rows(db, query, (first, first + passages.TOOL_STRAND)):
            _add_passages(db, *strand)
    while not metadata.get(db, _PARTIAL) and _add_memories(db, 50 * _MEMORY_BATCH):
        pass


def run_step(db: Database) -> bool:
    """Do one batch of removals, or else of the backlog. Returns False if there was nothing to do."""
    if waiting := value(db, "SELECT count(*) FROM (SELECT 1 FROM search_index_removals LIMIT 10000)"):
        size = value(
            db, "SELECT total(size) FROM (SELECT size FROM strands UNION ALL SELECT size FROM memory_groups)"
        )
        is_few = waiting <= max(_FEW_REMOVALS, size / _ROWS_MERGED_PER_REMOVAL)
        _remove(db, securely=is_few and not metadata.get(db, _MERGE))
    elif stage := metadata.get(db, _MERGE):
        _merge(db, stage)
    elif _add_memories(db, _MEMORY_BATCH):
        pass
    elif metadata.get(db, _PARTIAL):
        metadata.put(db, _PARTIAL, None)
    elif strand := db.execute("SELECT first, indexed, size FROM strands WHERE indexed < size").fetchone():
        _add_passages(db, strand[0], strand[1], min(strand[2], strand[1] + _BATCH))
    else:
        return False
    return True


def is_complete(db: Database) -> bool:
    """Whether everything that is archived is indexed."""
    return not (metadata.get(db, _PARTIAL) or value(db, "SELECT 1 FROM strands WHERE indexed < size"))


def may_hold_erased(db: Database) -> bool:
    is_removing = value(db, "SELECT 1 FROM search_index_removals") or metadata.get(db, _MERGE)
    return bool(is_removing) or background.is_pending(db, upgrades.OLD_INDEX.name)


def has_work(db: Database) -> bool:
    return may_hold_erased(db) or not is_complete(db) or documents.any_waiting(db)


def _add_passages(db: Database, first: int, start: int, end: int) -> None:
    query = "SELECT number, text FROM passages WHERE number BETWEEN ? AND ?"
    insert(db, _with_tokens(all_rows(db, query, (first + start, first + end - 1))))
    db.execute("UPDATE strands SET indexed = ? WHERE first = ?", (end, first))


def _add_memories(db: Database, limit: int) -> bool:
    waiting, tokenizer = documents.take_waiting(db, limit), MemoryTokenizer(db)
    by_session = defaultdict(list)
    for occurrence in waiting:
        if not occurrence.is_repeat:
            by_session[occurrence.session].append((occurrence, *tokenizer.tokens_of(occurrence)))
    rows: list[tuple[int, str]] = []
    for session, new in by_session.items():
        rows += zip(documents.add(db, session, new), (tokens for _, _, tokens in new), strict=True)
    insert(db, sorted(rows))
    documents.note_repeats(db, (occurrence for occurrence in waiting if occurrence.is_repeat))
    return bool(waiting)


def _with_tokens(rows: Iterable[tuple[int, str | bytes]]) -> list[tuple[int, str]]:
    """A passage is stored as its text, and a memory's document as its tokens."""
    texts = ((number, passages.unpacked(stored)) for number, stored in rows)
    return [
        (number, tokenize.indexable(text) if number < documents.FIRST_NUMBER else text)
        for number, text in texts
    ]


def _remove(db: Database, securely: bool) -> None:
    """A secure removal rewrites a page for each token. Many are cheaper as marks, which a whole merge then clears."""
    batch = _SECURE_BATCH if securely else _BATCH
    rows = all_rows(db, "SELECT number, text FROM search_index_removals ORDER BY 1 LIMIT ?", (batch,))
    _command(db, "secure-delete", securely)
    db.executemany(
        "INSERT INTO search_index (search_index, rowid, tokens) VALUES ('delete', ?, ?)", _with_tokens(rows)
    )
    _command(db, "secure-delete", False)
    db.execute("DELETE FROM search_index_removals WHERE number <= ?", (rows[-1][0],))
    if not securely:
        metadata.put(db, _MERGE, "owed")


def _merge(db: Database, stage: str) -> None:
    """A merge that was already under way does not have the marks, so it is finished first."""
    before = db.total_changes()
    _command(db, "merge", _MERGE_PAGES)
    if db.total_changes() - before > 1:
        return
    if stage == "owed":
        _command(db, "merge", -_MERGE_PAGES)  # the sign has it take in every segment
    metadata.put(db, _MERGE, "begun" if stage == "owed" else None)


def _command(db: Database, name: str, argument: int) -> None:
    db.execute("INSERT INTO search_index (search_index, rank) VALUES (?, ?)", (name, int(argument)))
