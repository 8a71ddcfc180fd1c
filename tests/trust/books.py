"""What the soak wrote and forgot, and whether the archive agrees."""

import collections
import re
from typing import NamedTuple

from omwatch.store.passages import unpacked

_SHOWN = 3
_WORD = re.compile(rb"soak\d+x\d+q")
_RECORDS = """
SELECT memory_id, CAST(entry_json AS BLOB) FROM occurrences
LEFT JOIN occurrence_evidence USING (occurrence_id, project_id, session_id)
LEFT JOIN evidence_entries USING (project_id, session_id, source_entry_id)"""
# From the passages, so that one which no session holds shows too.
_PASSAGES = """
SELECT session_id, text FROM passages LEFT JOIN messages USING (key) LEFT JOIN sessions ON sessions.number = session"""
_PASSAGES_OF = """
SELECT text FROM sessions JOIN messages ON session = sessions.number JOIN passages USING (key) WHERE session_id = ?"""
_MEMORY = "SELECT 1 FROM projects JOIN occurrences USING (project_id) WHERE memory_id = ?"


def word_for(writer, count):
    """One that no other exchange has."""
    return f"soak{writer}x{count}q"


class Exchange(NamedTuple):
    word: str
    """It is in each of its texts."""
    session: object
    texts: tuple[str, ...]
    """Its passages. The last starts with a word of its own."""
    memory: str | None = None
    evidence: bytes | None = None
    """The line that the memory cites."""


class Books:
    """Its lists and sets only grow, so any thread may add to one."""

    def __init__(self, home):
        self._home = home
        self.written, self.faults = [], []
        self.forgotten = set()
        """The words of the exchanges that a forget has answered for."""

    def check(self, is_right, otherwise):
        if not is_right:
            self.faults.append(otherwise)

    def is_stored(self, exchange):
        said = {unpacked(text) for (text,) in self._home.rows(_PASSAGES_OF, exchange.session.session_id)}
        return said >= {*exchange.texts} and (
            not exchange.memory or self._home.rows(_MEMORY, exchange.memory)
        )

    def search(self, exchange):
        """The id under which a search finds its last passage, if one does."""
        query = exchange.texts[-1].split()[0]
        reply = self._home.request("search", query=query, project=str(exchange.session.cwd))
        self.check(reply["ok"], f"A search answered {reply}")
        return next((hit["id"] for hit in reply.get("hits", ()) if query in hit["text"]), None)

    def audit(self, chance):
        """For when nothing is being written, and the daemon says that it has caught up."""
        kept = [each for each in self.written if each.word not in self.forgotten]
        records = [(each.memory, each.evidence) for each in kept if each.memory]
        self._compare("records", records, self._home.rows(_RECORDS))
        said = [(each.session.session_id, text) for each in kept for text in each.texts]
        self._compare("passages", said, [(id, unpacked(text)) for id, text in self._home.rows(_PASSAGES)])

        synced = self._home.request("sync")  # which waits for the index, and for what erasures still owe
        self.check(synced["ok"] and not synced["errors"], f"A sync answered {synced}")
        unfound = [each.word for each in chance.sample(kept, min(len(kept), 100)) if not self.search(each)]
        self.check(not unfound, f"Search does not find {len(unfound)} exchanges: {unfound[:_SHOWN]}")
        left = self.forgotten.intersection(map(bytes.decode, _WORD.findall(self._home.stored_bytes())))
        self.check(not left, f"{len(left)} forgotten exchanges are still in a file: {sorted(left)[:_SHOWN]}")
        self.check(self._home.rows("PRAGMA integrity_check") == [("ok",)], "The archive is corrupt.")

    def _compare(self, kind, written, archived):
        written, archived = collections.Counter(written), collections.Counter(archived)
        for fault, rows in (("lost", written - archived), ("doubled, altered or back", archived - written)):
            examples = [str(each)[:150] for each in list(rows)[:_SHOWN]]
            self.check(not rows, f"{rows.total()} of {written.total()} {kind} are {fault}: {examples}")
