"""The tokens under which a memory or a note is indexed: those of its own text, its evidence and its date."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from omwatch.search import echoes, tokenize
from omwatch.secrets.redact import scrub, scrub_end
from omwatch.sources import pi
from omwatch.sources.jsonl.parse import BadLine
from omwatch.store import entries, evidence
from omwatch.store.database import Database
from omwatch.store.documents import Unindexed
from omwatch.store.ledgers import SessionKey

CONTEXT_MARK = "§"
"""Starts each token of the evidence and the date. No text and no query gives a token with this sign."""
_TEXT_CHARACTERS = 10_000
_SOURCE_CHARACTERS = 500
_MAX_SOURCES = 16


def joined(own: str, context: str) -> str:
    """One string to index, from the tokens of the item's own text and the other tokens that may find it."""
    return f" {CONTEXT_MARK}".join([f"{own}\n", *dict.fromkeys(context.split())]) + " "


def parts_of(tokens: str) -> tuple[list[str], str]:
    """The reverse of `joined`. The context stays one string, with a space on both sides of each marked token."""
    own, _, context = tokens.partition("\n")
    return own.split(), context


class _Source(NamedTuple):
    tokens: str = ""
    is_own: bool = False
    """Whether it has a call of omwatch, or its output. Neither is among the tokens."""
    is_news: bool = False
    """Whether it came from outside: from the user, or from another tool."""


def _source(line: bytes) -> _Source:
    try:
        content, is_own = pi.without_own(line)
    except BadLine:
        return _Source()
    if content is None:
        return _Source(is_own=is_own)
    text = scrub(content.text, _SOURCE_CHARACTERS)
    if content.failed and len(content.text) > _SOURCE_CHARACTERS:  # the error is usually at the end
        text += "\n" + scrub_end(
            content.text, min(_SOURCE_CHARACTERS, len(content.text) - _SOURCE_CHARACTERS + 40)
        )
    # Tool arguments are JSON, where a line break is spelt `\n` and would stick to the next word.
    tokens = tokenize.indexable(echoes.without_hits(text).replace("\\n", " "))
    return _Source(tokens, is_own, content.origin != "Assistant")


class MemoryTokenizer:
    """Use one for a batch of memories. It caches their evidence, which neighbours often share."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._own_calls = functools.cache(partial(entries.own_calls_in, db))
        self._source = functools.lru_cache(maxsize=1024)(self._read_source)

    def tokens_of(self, occurrence: Unindexed) -> tuple[bool, str]:
        """Whether it is an echo of the agent's own searching, and its tokens."""
        sources = [self._source(occurrence.session, entry_id) for entry_id in occurrence.source_ids]
        text = scrub(occurrence.content, _TEXT_CHARACTERS)
        only_repeats = any(source.is_own for source in sources) and not any(
            source.is_news for source in sources
        )
        if is_echo := only_repeats or echoes.tells_of_searching(text):
            text = echoes.without_results(text)
        dates = tokenize.date_words(occurrence.timestamp or "") or tokenize.date_words(occurrence.day)
        context = " ".join([tokenize.indexable(dates), *(source.tokens for source in sources)])
        return is_echo, joined(tokenize.indexable(text), context)

    def tokens_of_sources(self, session: SessionKey, entry_ids: Sequence[str]) -> str:
        return " ".join(self._source(session, entry_id).tokens for entry_id in entry_ids[:_MAX_SOURCES])

    def _read_source(self, session: SessionKey, entry_id: str) -> _Source:
        line = evidence.line_of(self._db, session, entry_id) or b""
        # A shell's output does not say that omwatch wrote it. Only its call does, which may not be cited.
        with contextlib.suppress(BadLine):
            if self._own_calls(session) and pi.call_answered_by(line) in self._own_calls(session):
                return _Source(is_own=True)
        return _source(line)
