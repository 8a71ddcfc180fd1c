"""The parts of the search index. Each holds items under numbers that pack their project, session and order.

Passages and memories are two ranges of the archive's index. Notes are a table of the same kind in memory, since they
are Markdown files that may change at any time. Retrieval and scoring treat all segments alike.
"""

from __future__ import annotations

import functools
import itertools
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import orjson

from omwatch.model.message import PROSE, Role
from omwatch.search import documents, items, tokenize
from omwatch.search.candidate import Candidate
from omwatch.search.documents import CONTEXT_MARK
from omwatch.search.in_memory import InMemoryDocument, InMemoryIndex
from omwatch.search.query import Query
from omwatch.search.semantic.protocol import Closeness, Neighbourhood
from omwatch.search.tokenize import Term
from omwatch.store import documents as stored_documents
from omwatch.store import messages, occurrences, passages, sessions
from omwatch.store.database import Database, all_rows, array
from omwatch.store.passages import PROJECT_SHIFT, SESSION_SHIFT, TOOL_STRAND, ItemCounts
from omwatch.store.sessions import StoredSession
from omwatch.system import clock

_FEW_RANGES = 6  # starting on a range costs as much as passing over thousands of postings
_FEW_SESSIONS = 20
_NEWEST_SESSIONS = 6
_WITH_NEIGHBOURS = 30
_IMPORTANT = 10
_LAST_INDEXED = 100  # memories are indexed in the order of archiving, which is roughly that of time
_SCANNED = 200


class Segment(ABC):
    """One part of the index, as one query sees it."""

    shortlist_size = 50
    postings_budget = 5000
    """How many postings are read whole, for the rarest terms between them."""
    _role_condition = ""

    def __init__(
        self, db: Database, query: Query, projects: Sequence[int], excluded: Collection[int] = ()
    ) -> None:
        self.db, self.query, self.projects, self._excluded = db, query, projects, array(excluded)

    @abstractmethod
    def count(self, groups: Collection[int], shift: int, lowest: int = 0) -> ItemCounts:
        """The size of some projects or sessions, from the number `lowest` on. A group is `number >> shift`."""

    @abstractmethod
    def load(self, numbers: Sequence[int]) -> dict[int, Candidate]:
        """Load the items among these that the query may find."""

    @abstractmethod
    def numbers_with_id(self, id: str) -> list[int]: ...

    @abstractmethod
    def statements(self, expression: str, limit: int, newest: bool = True) -> list[int]:
        """The notes, memories or prompts whose own text matches. Unless `newest`, any of them will do."""

    @abstractmethod
    def closeness(self, near: Neighbourhood) -> dict[int, Closeness]:
        """This segment's share of the sentence model's answer."""

    def allowed_sessions(self) -> set[int] | None:
        """The groups that may have what the filter lets through, or None for all."""
        return None

    def newest_sessions(self) -> set[int]:
        """The newest few of those. Numbers do not tell, since a history is read from its newest session back."""
        return set()

    def lengths(self, sessions: Collection[int]) -> dict[int, int]:
        """How many items of prose each of these groups has, where that is known."""
        return {}

    def reserved(self, numbers: Sequence[int]) -> list[int]:
        """The runners-up that a crowd of lesser items must not keep off the shortlist."""
        return []

    def neighbours(self, best_first: Sequence[int]) -> list[int]:
        """Items that may answer the query through the ones beside them."""
        return []

    def expression(self, term: Term) -> str:
        # Tokens are made of letters, digits and marks, so in quotes they cannot be read as syntax.
        return " OR ".join(f'"{token}" OR "{CONTEXT_MARK}{token}"' for token in term.tokens)

    def postings(self, groups: Collection[int], shift: int, expression: str, limit: int = -1) -> list[int]:
        """The numbers in these groups that match: the last `limit` of them, or else all, rising within each group."""
        # One row of JSON is several times as fast to fetch as a row for each number.
        rows = self._aggregate("json_group_array(rowid)", groups, shift, expression, limit)
        return list(itertools.chain.from_iterable(orjson.loads(numbers) for _, numbers in rows))

    def frequency(self, expression: str, limit: int) -> ItemCounts:
        """How many items match. Beyond `limit`, the rest is taken to be like the part that was counted."""
        columns = f"total(rowid & {TOOL_STRAND}) / {TOOL_STRAND}, min(rowid)"
        rows = self._aggregate(columns, set(self.projects), PROJECT_SHIFT, expression, limit + 1)
        counted, in_tools, scale = sum(row[0] for row in rows), sum(row[1] for row in rows), 1.0
        if counted > limit:
            part = self.count(self.projects, PROJECT_SHIFT, rows[-1][2] >> SESSION_SHIFT << SESSION_SHIFT)
            scale = self.size.anywhere / max(1, part.anywhere)
        return ItemCounts(round(counted * scale), round((counted - in_tools) * scale))

    @functools.cached_property
    def size(self) -> ItemCounts:
        return self.count(self.projects, PROJECT_SHIFT)

    def _aggregate(
        self, columns: str, groups: Collection[int], shift: int, expression: str, limit: int
    ) -> list[Any]:
        """The count of matches and `columns`, for each range of the groups from the last, until `limit` is reached."""
        firsts = sorted((group for group in groups if group - 1 not in groups), reverse=True)
        lasts = sorted((group for group in groups if group + 1 not in groups), reverse=True)
        where = (
            "" if self._excluded == "[]" else " AND +rowid NOT IN (SELECT value FROM json_each(:excluded))"
        )
        where += self._role_condition
        values: dict[str, str | int] = {"terms": expression, "excluded": self._excluded}
        if len(firsts) > _FEW_RANGES:
            firsts, lasts, values["groups"] = firsts[-1:], lasts[:1], array(groups)
            where += f" AND rowid >> {shift} IN (SELECT value FROM json_each(:groups))"
        # FTS5 skips faster forwards.
        query = f"""SELECT count(*), {columns} FROM (
                        SELECT rowid FROM search_index
                        WHERE search_index MATCH :terms AND rowid BETWEEN :low AND :high {where}
                        ORDER BY rowid {"ASC" if limit < 0 else "DESC"} LIMIT :limit)"""
        rows = []
        for first, last in zip(firsts, lasts, strict=True):
            values |= {"low": first << shift, "high": (last + 1 << shift) - 1, "limit": limit}
            rows += all_rows(self.db, query, values)
            if not (limit := limit - rows[-1][0]):
                break
        return rows


class PassageSegment(Segment):
    shortlist_size = 120
    postings_budget = 16_000

    def __init__(self, db: Database, query: Query) -> None:
        super().__init__(db, query, sessions.project_numbers(db, query.project_ids), query.excluded_passages)
        if PROSE.issuperset(roles := query.filter.roles):
            self._role_condition = f" AND NOT rowid & {TOOL_STRAND}"
        if len(roles) == 1:
            self._role_condition += (
                f" AND (SELECT role FROM passages WHERE number = search_index.rowid) = '{Role(*roles)}'"
            )

    def expression(self, term: Term) -> str:
        return " OR ".join(f'"{token}"' for token in term.tokens)

    def count(self, groups: Collection[int], shift: int, lowest: int = 0) -> ItemCounts:
        counts = passages.tally(self.db, groups, shift, lowest)
        return (
            counts._replace(anywhere=counts.in_prose) if PROSE.issuperset(self.query.filter.roles) else counts
        )

    def load(self, numbers: Sequence[int]) -> dict[int, Candidate]:
        return {
            located.passage.number: Candidate(
                item, tokenize.indexable(item.text).split(), _date_context(item.date), located
            )
            for item, located in items.passages_for(self.db, self.query, passages.by_number(self.db, numbers))
        }

    def lengths(self, sessions: Collection[int]) -> dict[int, int]:
        return passages.prose_counts(self.db, sessions)

    def numbers_with_id(self, id: str) -> list[int]:
        return [
            passage.number for passage in passages.with_id(self.db, id) if passage.project in self.projects
        ]

    def statements(self, expression: str, limit: int, newest: bool = True) -> list[int]:
        if not (self.query.filter.wants("passage") and Role.USER in self.query.filter.roles):
            return []
        query = f"""SELECT number, (SELECT min(position) FROM messages WHERE key = passages.key) AS position
                    FROM search_index CROSS JOIN passages ON number = search_index.rowid
                    WHERE search_index MATCH ? AND search_index.rowid BETWEEN ? AND ?
                      AND NOT search_index.rowid & {TOOL_STRAND} AND role = 'user'
                      AND number NOT IN (SELECT value FROM json_each(?))"""
        span = self.query.filter.span if newest else ("", clock.END_OF_TIME)
        order = "ORDER BY position DESC" if newest else ""
        query = f"SELECT number FROM ({query}) WHERE position >= ? AND position < ? {order} LIMIT ?"
        return [
            number
            for project in self.projects
            for (number,) in self.db.execute(
                query, (expression, *passages.span_of(project), self._excluded, *span, limit)
            )
        ]

    def closeness(self, near: Neighbourhood) -> dict[int, Closeness]:
        return near.passages

    def neighbours(self, best_first: Sequence[int]) -> list[int]:
        return [number + step for number in best_first[:_WITH_NEIGHBOURS] for step in (-1, 1)]

    def allowed_sessions(self) -> set[int] | None:
        db, wanted = self.db, self.query.filter
        if not (wanted.has_days_or_sessions or wanted.as_of):
            return None
        # A forgotten fork may still lend its numbers to what it shared with its parent.
        allowed = list(
            filter(self._is_wanted, sessions.newest_first(db, self.query.project_ids, *wanted.span))
        )
        numbers = set(map(passages.first_number, allowed))
        if wanted.session_ids is not None and len(allowed) <= _FEW_SESSIONS:
            # A fork's copies are stored under whichever session was read first.
            numbers |= passages.numbers_of(
                db, [message for session in allowed for message in messages.in_session(db, session.key)]
            )
        return _groups_of(numbers)

    def newest_sessions(self) -> set[int]:
        kept = filter(
            self._is_wanted, sessions.kept(self.db, self.query.project_ids, *self.query.filter.span)
        )
        return _groups_of(map(passages.first_number, itertools.islice(kept, _NEWEST_SESSIONS)))

    def _is_wanted(self, session: StoredSession) -> bool:
        return self.query.filter.session_ids is None or session.id in self.query.filter.session_ids


class MemorySegment(Segment):
    def __init__(self, db: Database, query: Query) -> None:
        projects = stored_documents.project_numbers(
            db, query.project_ids if query.filter.wants("memory") else ()
        )
        super().__init__(
            db, query, projects, stored_documents.numbers_of_occurrences(db, query.excluded_occurrences)
        )

    def count(self, groups: Collection[int], shift: int, lowest: int = 0) -> ItemCounts:
        size = stored_documents.count(self.db, groups, shift, lowest)
        return ItemCounts(size, size)

    def load(self, numbers: Sequence[int]) -> dict[int, Candidate]:
        stored = stored_documents.by_number(self.db, {*numbers}.difference(orjson.loads(self._excluded)))
        found = items.memories_for(self.db, self.query, [(row.project_id, row.memory_id) for row in stored])
        return {
            row.number: Candidate(item, *documents.parts_of(row.tokens), is_echo=bool(row.is_echo))
            for row in stored
            if (item := found.get((row.project_id, row.memory_id)))
        }

    def numbers_with_id(self, id: str) -> list[int]:
        project_ids = self.query.project_ids if self.projects else ()
        return [
            n
            for project_id in project_ids
            for n in stored_documents.numbers_of_memory(self.db, project_id, id)
        ]

    def statements(self, expression: str, limit: int, newest: bool = True) -> list[int]:
        groups = self.allowed_sessions() if newest else None
        shift = PROJECT_SHIFT if groups is None else SESSION_SHIFT
        # The newest are asked for by many terms and a narrow match, which FTS5 reads faster from the start.
        numbers = self.postings(
            self.projects if groups is None else groups, shift, expression, -1 if newest else _LAST_INDEXED
        )
        return (
            stored_documents.newest_among(self.db, sorted(numbers)[-_LAST_INDEXED:], limit) if numbers else []
        )

    def closeness(self, near: Neighbourhood) -> dict[int, Closeness]:
        return {
            number: closeness
            for (project_id, id), closeness in near.memories.items()
            if project_id and self.projects
            for number in stored_documents.numbers_of_memory(self.db, project_id, id)
        }

    def allowed_sessions(self) -> set[int] | None:
        db, project_ids, wanted = self.db, self.query.project_ids, self.query.filter
        if not wanted.has_days_or_sessions:
            return None
        allowed = set(stored_documents.groups_within(db, project_ids, wanted))
        if wanted.session_ids is not None and len(wanted.session_ids) <= _FEW_SESSIONS:
            allowed |= stored_documents.groups_repeated_in(db, project_ids, wanted.session_ids)
        return allowed

    def newest_sessions(self) -> set[int]:
        return set(
            stored_documents.groups_within(
                self.db, self.query.project_ids, self.query.filter, _NEWEST_SESSIONS
            )
        )

    def reserved(self, numbers: Sequence[int]) -> list[int]:
        return stored_documents.important_among(self.db, numbers, _IMPORTANT)


class InMemorySegment(Segment):
    def __init__(self, source: InMemoryIndex, query: Query) -> None:
        self.source = source
        with source.lock:
            super().__init__(source.db, query, [0])

    def _aggregate(
        self, columns: str, groups: Collection[int], shift: int, expression: str, limit: int
    ) -> list[Any]:
        with self.source.lock:
            return super()._aggregate(columns, groups, shift, expression, limit)

    def count(self, groups: Collection[int], shift: int, lowest: int = 0) -> ItemCounts:
        size = len(self.source.documents) - (lowest >> SESSION_SHIFT)
        return ItemCounts(size, size)

    def load(self, numbers: Sequence[int]) -> dict[int, Candidate]:
        found = {
            n: self.source.documents[n >> SESSION_SHIFT] for n in numbers if not n % (1 << SESSION_SHIFT)
        }
        return {
            number: Candidate(document.item, *documents.parts_of(document.tokens))
            for number, document in found.items()
            if self.query.filter.matches(document.item) and self.query.allows(document.item)
        }

    def numbers_with_id(self, id: str) -> list[int]:
        return [self.source.numbers[id]] if id in self.source.numbers else []

    def statements(self, expression: str, limit: int, newest: bool = True) -> list[int]:
        return self.postings(self.projects, PROJECT_SHIFT, expression, limit)

    def closeness(self, near: Neighbourhood) -> dict[int, Closeness]:
        return {
            number: closeness
            for (project_id, id), closeness in near.memories.items()
            if project_id is None
            for number in self.numbers_with_id(id)
        }


def of_query(db: Database, query: Query) -> list[Segment]:
    """The segments that hold anything for the query."""
    in_memory = [
        source for source in (query.in_memory, _waiting_memories(db, query)) if source and source.documents
    ]
    stored = [PassageSegment(db, query), MemorySegment(db, query)]
    return [
        *(segment for segment in stored if segment.projects),
        *(InMemorySegment(source, query) for source in in_memory),
    ]


def _waiting_memories(db: Database, query: Query) -> InMemoryIndex | None:
    """While the index is being built, a scan of the memories that it lacks keeps them findable by their own words."""
    if not (query.project_ids and query.filter.wants("memory") and stored_documents.any_waiting(db)):
        return None
    # A stem such as "happi" is not in its word, but all of it except the last letter is.
    words = [
        term.tokens[0] if term.tokens[0] in term.spellings[0] else term.tokens[0][:-1] for term in query.terms
    ]
    ids = {*stored_documents.scan_waiting(db, query.project_ids, words, _SCANNED)}.difference(
        query.excluded_occurrences
    )
    keys = [(key.session.project_id, key.memory_id) for key in occurrences.keys_by_id(db, ids)]
    return InMemoryIndex(map(InMemoryDocument, items.memories_for(db, query, keys).values()))


def _groups_of(numbers: Iterable[int]) -> set[int]:
    return {number >> SESSION_SHIFT for number in numbers}


@functools.lru_cache(maxsize=1024)
def _date_context(day: str) -> str:
    return documents.parts_of(documents.joined("", tokenize.indexable(tokenize.date_words(day))))[1]
