"""Find calls by the digests of the lines that they added. `passages` writes and erases these rows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator

from omwatch.model.added_lines import AddedLines, pack
from omwatch.store.database import Database, array
from omwatch.store.sessions import StoredSession

PROBES = 12


def of_passages(db: Database, numbers: Iterable[int]) -> dict[int, list[AddedLines]]:
    found: dict[int, list[AddedLines]] = {}
    query = (
        "SELECT * FROM added_lines WHERE passage IN (SELECT value FROM json_each(?)) ORDER BY passage, path"
    )
    for number, path, packed in db.execute(query, (array(numbers),)):
        found.setdefault(number, []).append(AddedLines(path, packed))
    return found


def candidates(
    db: Database, spans: Iterable[tuple[int, int]], paths: Collection[str], probes: Collection[int]
) -> Iterator[tuple[int, AddedLines]]:
    """Those for one of the paths, and those that may hold one of a few digests, each with its passage."""
    query = f"""SELECT * FROM added_lines WHERE passage BETWEEN ? AND ?
                AND (path IN (SELECT value FROM json_each(?)){" OR instr(digests, ?)" * len(probes)})"""
    for span in spans:
        for number, path, packed in db.execute(
            query, (*span, array(paths), *(pack([one]) for one in probes))
        ):
            yield number, AddedLines(path, packed)


def of_session(
    db: Database, session: StoredSession, exchange: int | None = None
) -> Iterator[tuple[int, AddedLines]]:
    """Each with its message's key. What was undone is left out."""
    where = "session = ?1" if exchange is None else "+session = ?1 AND exchange = ?2"
    query = f"""SELECT key, path, digests FROM messages CROSS JOIN passages USING (key)
                CROSS JOIN added_lines ON passage = number WHERE {where} AND NOT is_off_branch"""
    for key, path, packed in db.execute(query, (session.number, *[exchange] * (exchange is not None))):
        yield key, AddedLines(path, packed)
