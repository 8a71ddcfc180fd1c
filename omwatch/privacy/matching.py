"""Choosing the tombstones for everything that holds some text. It reads all that the projects have stored."""

from __future__ import annotations

import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from omwatch.errors import Refused
from omwatch.model.added_lines import digests
from omwatch.privacy import selection, tombstones
from omwatch.privacy.tombstones import Covers, Tombstone
from omwatch.sources import pi, scan
from omwatch.sources.jsonl.parse import BadLine, parse_object
from omwatch.sources.passages import key_of
from omwatch.store import added_lines, evidence, ledgers, messages, occurrences, passages, sessions
from omwatch.store.database import Database
from omwatch.system.text import without_colour

SHORTEST, LONGEST = 3, 4000

# Fields of Pi's entries that nobody wrote. A name such as "Claude" or "Max" would otherwise match every line.
_FRAMING = frozenset(
    """
    type id parentId timestamp role api provider model usage stopReason toolCallId toolName mimeType responseId
    thinkingSignature textSignature
    """.split()
)


class TextPattern:
    """Case, the kind and amount of space, and how an accent is encoded make no difference."""

    def __init__(self, typed: str) -> None:
        self._text = _plain(typed)
        self.line_digests = list(filter(None, digests(typed)))
        if len(typed) > LONGEST or len(self._text.encode(errors="replace")) < SHORTEST:
            cause = f"The text to forget must have {SHORTEST} to {LONGEST:,} characters."
            raise Refused("bad_request", cause, "Give the name or the key, or a telling part of it.")

    def is_in(self, text: str) -> bool:
        return self._text in _plain(text)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", without_colour(text)).casefold().split())


def tombstones_for(
    db: Database, project_ids: Sequence[str], needle: TextPattern, scratch: Path
) -> list[Tombstone]:
    """An observation goes with its exchanges, as always. Of any other exchange only the messages with the text go."""
    stored = occurrences.keys_of_memories(db, _memory_ids(db, project_ids, needle))
    is_observed = {
        key.memory_id: key.is_observation for key in stored if key.session.project_id in project_ids
    }
    found = []
    for id, is_observation in sorted(is_observed.items()):
        if is_observation:
            found += selection.for_memory(db, project_ids, id, scratch)
        else:  # its evidence is that of all its observations, and most of those have nothing to do with the text
            found += [Tombstone.for_memory(project_id, id) for project_id in project_ids]
    said = messages.with_keys(db, set(_message_keys(db, project_ids, needle)))
    held = {(message.project_id, message.key) for message in said if message.project_id in project_ids}
    holders = {message.session_number for message in said}
    ends = (next(messages.before_cursor(db, number, messages.END), None) for number in holders)
    searched_to = max((message.position for message in ends if message), default="")
    found += [
        Tombstone.for_words(project_id, key, searched_to)
        for project_id, key in sorted({*held, *_citable_entries(db, project_ids, needle, scratch)})
    ]

    def is_new(tombstone: Tombstone) -> bool:
        known = tombstones.naming(db, tombstone.id)
        is_words = tombstone.covers == Covers.WORDS
        return not any(old[:3] == tombstone[:3] if is_words else old == tombstone for old in known)

    return list(filter(is_new, dict.fromkeys(found)))


def _citable_entries(
    db: Database, project_ids: Sequence[str], needle: TextPattern, scratch: Path
) -> Iterator[tuple[str, int]]:
    """Entries that a memory could yet bring in whole, with what their passages left out or masked."""
    for session, path, _ in ledgers.places(db):
        if session.project_id in project_ids and (ledger := ledgers.find(db, path)) and ledger.has_records:
            for entry in scan.entries_at(path, scratch):
                if entry.is_source and any(map(needle.is_in, _strings(entry.fields))):
                    yield session.project_id, key_of(entry, pi.message_in(entry).parts)


def _memory_ids(db: Database, project_ids: Sequence[str], needle: TextPattern) -> set[str]:
    ids = {memory_id for memory_id, content in occurrences.contents(db, project_ids) if needle.is_in(content)}
    return ids | evidence.memories_behind(db, project_ids, lambda line: _holds(line, needle))


def _holds(line: bytes, needle: TextPattern) -> bool:
    """Whether any value holds the text. Field names do not count, since every line has them."""
    try:
        return any(map(needle.is_in, _strings(parse_object(line))))
    except BadLine:
        return needle.is_in(line.decode(errors="replace"))


def _strings(fields: dict[str, Any]) -> Iterator[str]:
    pending: list[Any] = [fields]
    while pending:
        if isinstance(value := pending.pop(), dict):
            pending += [field for name, field in value.items() if name not in _FRAMING]
        elif isinstance(value, list):
            pending += value
        elif type(value) in (str, int):
            yield str(value)


def _message_keys(db: Database, project_ids: Sequence[str], needle: TextPattern) -> Iterator[int]:
    """A message's pieces are joined again, since the text may lie across a cut."""
    for project in sessions.project_numbers(db, project_ids):
        for key, pieces in itertools.groupby(
            passages.between(db, *passages.span_of(project)), lambda passage: passage.key
        ):
            if needle.is_in(
                "".join(passage.text if passage.continues else f"\n{passage.text}" for passage in pieces)
            ):
                yield key
        yield from (key for key, path in passages.paths(db, project) if needle.is_in(path))
        # Of the middle of a long edit there are only digests, which a whole line matches.
        added = added_lines.candidates(db, [passages.span_of(project)], (), needle.line_digests[:1])
        numbers = [number for number, lines in added if {*needle.line_digests} <= {*lines.digests}]
        yield from (passage.key for passage in passages.by_number(db, numbers))
