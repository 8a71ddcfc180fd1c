"""The index of the passages: which of them hold each token, and nothing more. Ranking reads their text for the rest.

Whatever writes runs inside the writer's transaction. New passages are indexed in the one that stores them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from omwatch.search import scripts, tokenize
from omwatch.store import metadata, passages
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.sessions import StoredSession

_VERSION = f"1, {scripts.EDITION}"  # taking a passage out needs the very tokens that it was put in with
_STORED_VERSION = "passage_index_version"
_MERGE = "passage_index_merge"
_BATCH = 300
_SECURE_BATCH = 4
_FEW_REMOVALS = 20
_PASSAGES_MERGED_PER_REMOVAL = 2000  # what one secure removal costs
_MERGE_PAGES = 200
_PROMPTS = f"""FROM passage_index CROSS JOIN passages ON number = passage_index.rowid
    WHERE passage_index MATCH ? AND passage_index.rowid BETWEEN ? AND ?
      AND NOT passage_index.rowid & {passages.TOOL_STRAND} AND role = 'user'
      AND number NOT IN (SELECT value FROM json_each(?))"""


def prepare(db: Database) -> None:
    if metadata.get(db, _STORED_VERSION) != _VERSION:
        start_afresh(db)


def start_afresh(db: Database) -> None:
    # Segments merge four at a time, since a secure removal looks for each token in every one of them.
    db.execute(
        """DROP TABLE IF EXISTS passage_index;
           CREATE VIRTUAL TABLE passage_index
               USING fts5 (tokens, content = '', detail = none, columnsize = 0, tokenize = 'ascii');
           INSERT INTO passage_index (passage_index, rank)
               VALUES ('automerge', 4), ('crisismerge', 128), ('hashsize', 16777216);
           DELETE FROM passage_removals;
           UPDATE strands SET indexed = 0"""
    )
    metadata.put(db, _STORED_VERSION, _VERSION)
    metadata.put(db, _MERGE, None)


def add_new(db: Database, sessions: Iterable[StoredSession]) -> None:
    # In rising order, or FTS5 would write a segment at each step back.
    for first in sorted({passages.first_number(each) for each in sessions}):
        query = "SELECT first, indexed, size FROM strands WHERE first IN (?, ?) AND indexed < size ORDER BY 1"
        for strand in all_rows(db, query, (first, first + passages.TOOL_STRAND)):
            _add(db, *strand)


def _add(db: Database, first: int, start: int, end: int) -> None:
    rows = all_rows(
        db, "SELECT number, text FROM passages WHERE number BETWEEN ? AND ?", (first + start, first + end - 1)
    )
    db.executemany("INSERT INTO passage_index (rowid, tokens) VALUES (?, ?)", _with_tokens(rows))
    db.execute("UPDATE strands SET indexed = ? WHERE first = ?", (end, first))


def _with_tokens(rows: Iterable[tuple[int, str | bytes]]) -> list[tuple[int, str]]:
    return [(number, tokenize.indexable(passages.unpacked(text))) for number, text in rows]


def work_off(db: Database) -> bool:
    """Do one batch: of removals, else of what a fresh index lacks. Returns whether there was anything to do."""
    if waiting := value(db, "SELECT count(*) FROM (SELECT 1 FROM passage_removals LIMIT 10000)"):
        size = value(db, "SELECT total(size) FROM strands")
        is_few = waiting <= max(_FEW_REMOVALS, size / _PASSAGES_MERGED_PER_REMOVAL)
        _remove(db, securely=is_few and not metadata.get(db, _MERGE))
    elif stage := metadata.get(db, _MERGE):
        _merge(db, stage)
    elif strand := db.execute("SELECT first, indexed, size FROM strands WHERE indexed < size").fetchone():
        _add(db, strand[0], strand[1], min(strand[2], strand[1] + _BATCH))
    else:
        return False
    return True


def _remove(db: Database, securely: bool) -> None:
    """A secure removal rewrites a page for each token. Many are cheaper as marks, which a whole merge then clears."""
    batch = _SECURE_BATCH if securely else _BATCH
    rows = all_rows(db, "SELECT passage, text FROM passage_removals ORDER BY 1 LIMIT ?", (batch,))
    _command(db, "secure-delete", securely)
    db.executemany(
        "INSERT INTO passage_index (passage_index, rowid, tokens) VALUES ('delete', ?, ?)", _with_tokens(rows)
    )
    _command(db, "secure-delete", False)
    db.execute("DELETE FROM passage_removals WHERE passage <= ?", (rows[-1][0],))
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
    db.execute("INSERT INTO passage_index (passage_index, rank) VALUES (?, ?)", (name, int(argument)))


def is_whole(db: Database) -> bool:
    return not value(db, "SELECT 1 FROM strands WHERE indexed < size")


def may_hold_erased(db: Database) -> bool:
    return bool(value(db, "SELECT 1 FROM passage_removals") or metadata.get(db, _MERGE))


def count_prompts(db: Database, expression: str, project: int, without: Collection[int], limit: int) -> int:
    """How many of the user's passages match, up to `limit`."""
    query = f"SELECT count(*) FROM (SELECT 1 {_PROMPTS} LIMIT ?)"
    return int(value(db, query, (expression, *passages.span_of(project), array(without), limit)))


def newest_prompts(
    db: Database, expression: str, project: int, without: Collection[int], span: tuple[str, str], limit: int
) -> list[int]:
    """The numbers of the user's passages that match and were said in that span."""
    query = f"""SELECT number FROM (
                    SELECT number, (SELECT min(time) FROM messages WHERE key = passages.key) AS time {_PROMPTS})
                WHERE time >= ? AND time < ? ORDER BY time DESC LIMIT ?"""
    given = (expression, *passages.span_of(project), array(without), *span, limit)
    return [number for (number,) in db.execute(query, given)]
