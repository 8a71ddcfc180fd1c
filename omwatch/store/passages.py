"""The text of the conversations, each piece stored once in a project.

A passage's number packs its project, the session that it was first read in, its strand and its place in that. A
session has two strands: its prose, and its tool calls and output. So a project is one range of numbers, and
passages that follow one another have consecutive numbers, however many sessions are being written at once.
"""

from __future__ import annotations

import functools
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import zstandard

from omwatch.errors import OmwatchError
from omwatch.model.message import PROSE, Role
from omwatch.sources.passages import Piece, id_of
from omwatch.store import added_lines, messages
from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.messages import Message
from omwatch.store.sessions import StoredSession

PROJECT_SHIFT, SESSION_SHIFT = 44, 22
TOOL_STRAND = 1 << 21

_PLAIN_CHARACTERS = 200  # less than this does not get smaller
_SELECT = "SELECT number, id, key, position, role, continues, text FROM passages"
_AMONG = "IN (SELECT value FROM json_each(?))"
_WRITES = """(role = 'edit' OR EXISTS (SELECT 1 FROM added_lines
                                    WHERE added_lines.passage = number AND added_lines.path = touches.path))"""


class ItemCounts(NamedTuple):
    anywhere: int
    in_prose: int


class _Zstd(threading.local):
    """Making a context costs several times what a passage does, and one cannot be shared between threads."""

    @functools.cached_property
    def pack(self) -> Callable[[bytes], bytes]:
        return zstandard.ZstdCompressor(level=1).compress

    @functools.cached_property
    def unpack(self) -> Callable[[bytes], bytes]:
        return zstandard.ZstdDecompressor().decompress


_zstd = _Zstd()


class Passage(NamedTuple):
    number: int
    id: str
    key: int
    position: int
    role: Role
    continues: bool
    text: str

    @property
    def project(self) -> int:
        return self.number >> PROJECT_SHIFT


def first_number(session: StoredSession) -> int:
    return session.project << PROJECT_SHIFT | session.number << SESSION_SHIFT


def span_of(project: int) -> tuple[int, int]:
    return project << PROJECT_SHIFT, (project + 1 << PROJECT_SHIFT) - 1


def as_id(number: int) -> str:
    return f"{number:012x}"


def add(db: Database, session: StoredSession, said: Sequence[tuple[int, Sequence[Piece]]]) -> int:
    """Store the pieces of each key, and return how many there were."""
    prose = first_number(session)
    sizes = {prose: 0, prose + TOOL_STRAND: 0}
    sizes |= db.execute("SELECT first, size FROM strands WHERE first IN (?, ?)", tuple(sizes))
    rows, touches, added = [], [], []
    for key, pieces in said:
        for position, (role, text, continues, files, lines) in enumerate(pieces):
            is_prose = role in PROSE
            strand = prose if is_prose else prose + TOOL_STRAND
            number, sizes[strand] = strand + sizes[strand], sizes[strand] + 1
            stored = text if is_prose else packed(text)
            rows.append((number, id_of(key, position), key, position, role.value, continues, stored))
            touches += [(number, path) for path in files]
            added += [(number, *of_file) for of_file in lines]
    if max(sizes.values()) >= TOOL_STRAND:
        cause = f"Its session has over {TOOL_STRAND:,} passages."
        raise OmwatchError("too_long", cause, "Add the file to `exclude` in the config.")
    db.executemany("INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("INSERT OR IGNORE INTO touches VALUES (?, ?)", touches)
    db.executemany("INSERT OR IGNORE INTO added_lines VALUES (?, ?, ?)", added)
    db.executemany(
        "INSERT INTO strands (first, size) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET size = ?2",
        [pair for pair in sizes.items() if pair[1]],
    )
    return len(rows)


def packed(text: str) -> str | bytes:
    return text if len(text) < _PLAIN_CHARACTERS else _zstd.pack(text.encode())


def unpacked(stored: str | bytes) -> str:
    return stored if isinstance(stored, str) else _zstd.unpack(stored).decode()


def by_number(db: Database, numbers: Iterable[int]) -> list[Passage]:
    return list(_select(db, f"number {_AMONG}", array(numbers)))


def between(db: Database, low: int, high: int) -> Iterator[Passage]:
    return _select(db, "number BETWEEN ? AND ?", low, high)


def with_id(db: Database, id: str) -> list[Passage]:
    """The passages with this id, in every project."""
    return list(_select(db, "id = ?", int(id, 16)))


def of_messages(
    db: Database, held: Sequence[Message], roles: Iterable[Role] = Role
) -> list[tuple[Message, Passage]]:
    """The passages of these messages, in the same order."""
    found: dict[tuple[int, int], list[Passage]] = {}
    where = f"key {_AMONG} AND role {_AMONG} ORDER BY position"
    for passage in _select(db, where, array(message.key for message in held), array(roles)):
        found.setdefault((passage.project, passage.key), []).append(passage)
    return [
        (message, passage) for message in held for passage in found.get((message.project, message.key), ())
    ]


def pieces_of(db: Database, held: Sequence[Message]) -> dict[Message, list[Piece]]:
    """What `add` was given for each of these messages, with each piece's paths sorted."""
    pieces: dict[Message, list[Piece]] = {message: [] for message in held}
    stored = of_messages(db, held)
    files = touched_by(db, [passage.number for _, passage in stored])
    added = added_lines.of_passages(db, [passage.number for _, passage in stored])
    for message, passage in stored:
        touched = tuple(sorted(files.get(passage.number, ())))
        lines = tuple(added.get(passage.number, ()))
        pieces[message].append(Piece(passage.role, passage.text, bool(passage.continues), touched, lines))
    return pieces


def numbers_of(db: Database, held: Collection[Message]) -> set[int]:
    wanted = {(message.project, message.key) for message in held}
    rows = db.execute(
        f"SELECT number, key FROM passages WHERE key {_AMONG}", (array(key for _, key in wanted),)
    )
    return {number for number, key in rows if (number >> PROJECT_SHIFT, key) in wanted}


def ids_starting(db: Database, projects: Sequence[int], prefix: str) -> list[str]:
    rows = db.execute(
        f"SELECT DISTINCT id FROM passages WHERE id BETWEEN ? AND ? AND number >> {PROJECT_SHIFT} {_AMONG} LIMIT 6",
        (int(prefix.ljust(12, "0"), 16), int(prefix.ljust(12, "f"), 16), array(projects)),
    )
    return [as_id(id) for (id,) in rows]


def count(db: Database) -> int:
    return int(value(db, "SELECT total(size - erased) FROM strands"))


def tally(db: Database, groups: Iterable[int], shift: int, lowest: int = 0) -> ItemCounts:
    """Count the passages of some projects or sessions, from the number `lowest` on. A group is `number >> shift`."""
    [(anywhere, in_prose)] = db.execute(
        f"""SELECT total(size - erased), total(iif(first & {TOOL_STRAND}, 0, size - erased))
            FROM json_each(?) CROSS JOIN strands
            WHERE first >= max(?, value << {shift}) AND first < value + 1 << {shift}""",
        (array(groups), lowest),
    )
    return ItemCounts(int(anywhere), int(in_prose))


def prose_counts(db: Database, sessions: Iterable[int]) -> dict[int, int]:
    """A session is named as in the passages' numbers."""
    query = f"SELECT value, size - erased FROM json_each(?) CROSS JOIN strands ON first = value << {SESSION_SHIFT}"
    return dict(db.execute(query, (array(sessions),)))


def files_of(db: Database, held: Collection[Message]) -> tuple[list[str], list[str]]:
    """The paths that these wrote, and those that they only read, each in the order of its first use."""
    query = f"""SELECT path, {_WRITES} FROM touches JOIN passages ON number = passage
                WHERE passage {_AMONG} ORDER BY passage"""
    rows = all_rows(db, query, (array(numbers_of(db, held)),))
    written = dict.fromkeys(path for path, writes in rows if writes)
    return list(written), list(dict.fromkeys(path for path, _ in rows if path not in written))


def writing(db: Database, projects: Sequence[int], files: Collection[str]) -> list[int]:
    """The first passage of each call that wrote one of these files."""
    query = f"""SELECT DISTINCT number FROM touches CROSS JOIN passages ON number = passage
                WHERE passage BETWEEN ? AND ? AND path {_AMONG} AND {_WRITES}"""
    return [
        number for project in projects for (number,) in db.execute(query, (*span_of(project), array(files)))
    ]


def touched_by(db: Database, numbers: Iterable[int]) -> dict[int, list[str]]:
    """The paths of each of these passages that has any."""
    found: dict[int, list[str]] = {}
    for number, path in db.execute(
        f"SELECT passage, path FROM touches WHERE passage {_AMONG}", (array(numbers),)
    ):
        found.setdefault(number, []).append(path)
    return found


def paths(db: Database, project: int) -> list[tuple[int, str]]:
    """Every path that was touched, with the key of its message."""
    query = "SELECT key, path FROM touches JOIN passages ON number = passage WHERE passage BETWEEN ? AND ?"
    return all_rows(db, query, span_of(project))


def touching(db: Database, projects: Sequence[int], path: str, is_whole: bool) -> list[Passage]:
    """`path` is a file or a folder, and '' is the project. Unless it `is_whole`, it may be the end of a path."""
    where = f"""number IN (SELECT passage FROM touches WHERE passage BETWEEN ? AND ?
                           AND instr('/' || path || '/', ?) {"= 1" if is_whole else ""})"""
    sought = f"/{path.rstrip('/')}/" if path else "/"
    return [passage for project in projects for passage in _select(db, where, *span_of(project), sought)]


def _select(db: Database, where: str, *values: str | int) -> Iterator[Passage]:
    for number, id, key, position, role, continues, text in db.execute(f"{_SELECT} WHERE {where}", values):
        yield Passage(number, as_id(id), key, position, Role(role), continues, unpacked(text))


def left_without(db: Database, going: Collection[Message]) -> set[int]:
    """The passages that no session holds once these messages are gone."""
    numbers = {message.number for message in going}
    holders = messages.with_keys(db, {message.key for message in going})
    kept = {(message.project, message.key) for message in holders if message.number not in numbers}
    return numbers_of(db, [message for message in going if (message.project, message.key) not in kept])


def erase(db: Database, numbers: Collection[int]) -> None:
    """Delete passages. Their text waits in `search_index_removals`, since the index needs it to delete rows."""
    given = (array(numbers),)
    db.execute(
        f"""INSERT INTO search_index_removals SELECT number, text FROM passages
            JOIN strands ON first = number - number % {TOOL_STRAND}
            WHERE number {_AMONG} AND number < first + indexed""",
        given,
    )
    by_strand = Counter(number - number % TOOL_STRAND for number in numbers)
    db.executemany("UPDATE strands SET erased = erased + ?2 WHERE first = ?1", by_strand.items())
    db.execute(f"DELETE FROM passages WHERE number {_AMONG}", given)
    for table in ("touches", "added_lines", "passage_vectors"):
        db.execute(f"DELETE FROM {table} WHERE passage {_AMONG}", given)
