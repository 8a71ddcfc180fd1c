"""The lines that occurrences cite, byte for byte.

A fork copies its parent's lines, so a project stores each only once, under the first session that cited it: its
*holder*. The links of other sessions' occurrences name the holder, which is also where the bridge looks. Outside this
module a line belongs to every session that cites it, as if each had a copy.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from omwatch.store.database import Database, all_rows, array, value
from omwatch.store.ledgers import SessionKey
from omwatch.system import clock

_AMONG = "IN (SELECT value FROM json_each(?))"
_IS_ROW = "project_id = ? AND session_id = ? AND source_entry_id = ?"
_LINKS = "occurrence_evidence link JOIN occurrences o USING (occurrence_id)"
_IS_ITS_LINK = "o.project_id = ? AND o.session_id = ? AND link.source_entry_id = ?"
_LINKS_BY_ENTRY = """occurrence_evidence link INDEXED BY occurrence_evidence_entry_idx
                     CROSS JOIN occurrences o USING (occurrence_id)"""
_OWN_KEYS = "SELECT project_id, session_id, source_entry_id, entry_timestamp FROM evidence_entries"
_CITED_KEYS = f"""SELECT o.project_id, o.session_id, link.source_entry_id, entry_timestamp FROM {_LINKS}
                  CROSS JOIN evidence_entries line ON (line.project_id, line.session_id, line.source_entry_id)
                                                    = (link.project_id, link.session_id, link.source_entry_id)"""


class EvidenceKey(NamedTuple):
    session: SessionKey
    entry_id: str
    timestamp: str
    """The entry's timestamp, or ''. With the id, it names the entry in every fork that copied it."""


class EvidenceLine(NamedTuple):
    entry_id: str
    type: str
    timestamp: str | None
    content: bytes
    digest: str | None = None
    """The digest of a line that was stored before."""


class Link(NamedTuple):
    occurrence_id: int
    holder: str
    entry_id: str
    ordinal: int


@dataclass(frozen=True)
class Evidence:
    occurrence_id: int
    key: EvidenceKey
    line: bytes


# Storing


class Holders:
    """Where one session's lines are stored, for some entries."""

    def __init__(self, db: Database, session: SessionKey, entry_ids: Collection[str]) -> None:
        self._db, self._session = db, session
        self.by_entry: dict[str, str] = {}
        """For those that the session has: the id of the holder."""
        self._elsewhere: set[str] = set()
        rows = all_rows(
            db,
            """SELECT source_entry_id, session_id FROM json_each(?) cited
               CROSS JOIN evidence_entries INDEXED BY evidence_entries_entry_idx
               ON source_entry_id = cited.value AND project_id = ?""",
            (array(entry_ids), session.project_id),
        )
        for entry_id, holder in rows:
            if holder == session.id:
                self.by_entry[entry_id] = holder
            else:
                self._elsewhere.add(entry_id)
        for entry_id in self._elsewhere - self.by_entry.keys():
            if holder := _other_holder(db, session, entry_id):
                self.by_entry[entry_id] = holder

    def add(self, line: EvidenceLine) -> None:
        """One that another session holds becomes this one's only with a link."""
        project_id, holder = self._session.project_id, None
        if line.entry_id in self._elsewhere:
            query = """SELECT session_id FROM evidence_entries INDEXED BY evidence_entries_entry_idx
                       WHERE source_entry_id = ? AND project_id = ? AND CAST(entry_json AS BLOB) = ?"""
            holder = value(self._db, query, (line.entry_id, project_id, line.content))
        if holder is None:
            holder, digest = self._session.id, line.digest or hashlib.sha256(line.content).hexdigest()
            # The cast stores the bytes as text without decoding them, so invalid UTF-8 stays exact.
            self._db.execute(
                "INSERT INTO evidence_entries VALUES (?, ?, ?, ?, ?, CAST(? AS TEXT), ?)",
                (project_id, holder, *line[:4], digest),
            )
        self.by_entry[line.entry_id] = holder


def link(db: Database, project_id: str, links: Iterable[Link]) -> None:
    db.executemany(
        "INSERT INTO occurrence_evidence VALUES (?1, ?5, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET ordinal = ?4",
        [(*link, project_id) for link in links],
    )


def _other_holder(db: Database, session: SessionKey, entry_id: str) -> str | None:
    query = f"SELECT link.session_id FROM {_LINKS_BY_ENTRY} WHERE {_IS_ITS_LINK} LIMIT 1"
    holder: str | None = value(db, query, (session.project_id, session.id, entry_id))
    return holder


# Finding


def evidence_of(db: Database, occurrence_ids: Iterable[int]) -> Iterator[Evidence]:
    """The stored lines, one at a time since they can be large. A line that a fork copied comes once."""
    seen = set()
    for occurrence_id in occurrence_ids:
        for key in cited_by(db, occurrence_id):
            line = line_of(db, key.session, key.entry_id) or b""
            if (digest := hashlib.sha256(line).digest()) not in seen:
                seen.add(digest)
                yield Evidence(occurrence_id, key, line)


def line_of(db: Database, session: SessionKey, entry_id: str) -> bytes | None:
    found = stored(db, session, entry_id)
    return found.content if found else None


def stored(db: Database, session: SessionKey, entry_id: str) -> EvidenceLine | None:
    query = f"""SELECT source_entry_id, entry_type, entry_timestamp, CAST(entry_json AS BLOB), content_hash
                FROM evidence_entries WHERE {_IS_ROW}"""
    row = db.execute(query, (session.project_id, session.id, entry_id)).fetchone()
    if row is None and (holder := _other_holder(db, session, entry_id)):
        row = db.execute(query, (session.project_id, holder, entry_id)).fetchone()
    return EvidenceLine(*row) if row else None


def cited_by(db: Database, occurrence_id: int) -> list[EvidenceKey]:
    """The evidence of an occurrence, in the order of citing."""
    return _keys(db, f"{_CITED_KEYS} WHERE occurrence_id = ? ORDER BY ordinal", occurrence_id)


def with_ids(db: Database, entry_ids: Iterable[str]) -> list[EvidenceKey]:
    """The evidence with these entry ids, in every session."""
    ids = array(entry_ids)
    query = (
        f"{_OWN_KEYS} WHERE source_entry_id {_AMONG} UNION {_CITED_KEYS} WHERE link.source_entry_id {_AMONG}"
    )
    return _keys(db, query, ids, ids)


def in_session(db: Database, session: SessionKey) -> list[EvidenceKey]:
    query = f"""{_OWN_KEYS} WHERE project_id = ?1 AND session_id = ?2
                UNION {_CITED_KEYS} WHERE o.project_id = ?1 AND o.session_id = ?2 AND link.session_id != ?2"""
    return _keys(db, query, session.project_id, session.id)


def _keys(db: Database, query: str, *values: str | int) -> list[EvidenceKey]:
    return [
        EvidenceKey(SessionKey(project_id, session_id), entry_id, clock.normalise(timestamp) or "")
        for project_id, session_id, entry_id, timestamp in db.execute(query, values)
    ]


def citing(db: Database, key: EvidenceKey) -> list[int]:
    """The ids of the occurrences that cite it."""
    rows = db.execute(f"SELECT occurrence_id FROM {_LINKS_BY_ENTRY} WHERE {_IS_ITS_LINK}", _values(key))
    return [id for (id,) in rows]


def memories_citing(db: Database, entry_ids: Iterable[str]) -> dict[tuple[SessionKey, str], list[str]]:
    """For each of these entries in each session, the ids of the memories that cite it, observations first."""
    rows = db.execute(
        f"""SELECT o.project_id, o.session_id, source_entry_id, memory_id FROM {_LINKS}
            WHERE source_entry_id {_AMONG} ORDER BY kind""",
        (array(entry_ids),),
    )
    found: dict[tuple[SessionKey, str], list[str]] = {}
    for project_id, session_id, entry_id, memory_id in rows:
        found.setdefault((SessionKey(project_id, session_id), entry_id), []).append(memory_id)
    return found


def memories_behind(db: Database, project_ids: Iterable[str], is_meant: Callable[[bytes], bool]) -> set[str]:
    """The ids of the memories that cite such a line. This reads every line of these projects."""
    rows = db.execute(
        f"""SELECT project_id, session_id, source_entry_id, CAST(entry_json AS BLOB) FROM evidence_entries
            WHERE project_id {_AMONG}""",
        (array(project_ids),),
    )
    query = f"""SELECT memory_id FROM {_LINKS_BY_ENTRY}
                WHERE link.project_id = ? AND link.session_id = ? AND link.source_entry_id = ?"""
    return {id for row in rows if is_meant(row[3]) for (id,) in db.execute(query, row[:3])}


# Erasing


def erase(db: Database, keys: Collection[EvidenceKey]) -> None:
    """A line that its holder loses passes to a session that still cites it, if there is one."""
    for key in keys:
        db.executemany(
            "DELETE FROM occurrence_evidence WHERE occurrence_id = ? AND source_entry_id = ?",
            [(id, key.entry_id) for id in citing(db, key)],
        )
    heirs = f"""SELECT o.session_id FROM {_LINKS_BY_ENTRY}
                WHERE link.project_id = ? AND link.session_id = ? AND link.source_entry_id = ? LIMIT 1"""
    for row in map(_values, keys):
        if (heir := value(db, heirs, row)) is None:
            db.execute(f"DELETE FROM evidence_entries WHERE {_IS_ROW}", row)
        else:
            # The heir has a row of its own only if the bridge has stored one since.
            for table in ("OR REPLACE evidence_entries", "occurrence_evidence"):
                db.execute(f"UPDATE {table} SET session_id = ? WHERE {_IS_ROW}", (heir, *row))


def _values(key: EvidenceKey) -> tuple[str, str, str]:
    return key.session.project_id, key.session.id, key.entry_id
