"""Where a session comes from. `Lineage.generations` is the one walk from a fork to its ancestors."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass
from pathlib import Path

from omwatch.model.entry import Header
from omwatch.sources import loader, pi, scan
from omwatch.sources.jsonl.file import PACKED_SUFFIXES
from omwatch.store import entries, ledgers
from omwatch.store.database import Database
from omwatch.store.ledgers import ReadState, SessionKey

_MAX_GENERATIONS = 100


@dataclass(frozen=True)
class Generation:
    """A session, or one of those that it descends from."""

    session_id: str
    """Empty if neither its header nor its file's name tells."""
    header: Header | None
    paths: tuple[str, ...]
    """Where it is or was. A parent that has been moved or compressed has several."""
    ledger_ids: tuple[int, ...] = ()
    """The ledger ids of an ancestor that the archive knows."""
    is_read: bool = False
    """Whether the archive has the outline of such an ancestor."""
    forked_at: str | None = None
    """When the next generation took its copy; '' if that is unknown, and None for the session itself."""


class Lineage:
    """Lazy: a session that never raises a question about its ancestors costs nothing."""

    def __init__(self, db: Database, own: Generation, scratch: Path) -> None:
        self._db, self.own, self.scratch = db, own, scratch
        self._header_at = functools.cache(lambda path: scan.header_at(path, scratch))
        self._ids_at = functools.cache(lambda path: {entry.id for entry in scan.entries_at(path, scratch)})

    @classmethod
    def of_file(cls, db: Database, path: str, header: Header, scratch: Path) -> Lineage:
        return cls(db, Generation(header.session_id, header, (path,)), scratch)

    @classmethod
    def of_session(cls, db: Database, session: SessionKey, scratch: Path) -> Lineage:
        """A session that only the bridge stored has no header, and so no ancestors."""
        known = ledgers.of_session(db, session)
        header = known[0].header if known else None
        return cls(db, Generation(session.id, header, tuple(ledger.path for ledger in known)), scratch)

    @functools.cached_property
    def generations(self) -> list[Generation]:
        """The session itself, then its parent, and so on."""
        found = [self.own]
        while (header := found[-1].header) and header.parent_session and len(found) <= _MAX_GENERATIONS:
            path = self._path_of(header.parent_session, header.agent)
            if any(path in generation.paths for generation in found):
                break
            found.append(self._parent(path, header))
        return found

    @property
    def ancestors(self) -> list[Generation]:
        return self.generations[1:]

    def came_from(self, generation: Generation, entry_id: str, time: str) -> bool:
        """Whether an entry was copied from that generation. Its time decides only if that ledger has no header."""
        if generation.forked_at is None:
            return True
        if generation.is_read:
            is_there = any(
                entries.slots(self._db, ledger_id, [entry_id]) for ledger_id in generation.ledger_ids
            )
        else:
            is_there = any(entry_id in self._ids_at(path) for path in generation.paths)
        # A ledger that was deleted while Pi had it open has lost its header, and its beginning with it.
        return is_there or (
            "" < time <= generation.forked_at and not any(map(self._header_at, generation.paths))
        )

    def _path_of(self, parent: str, agent: str) -> str:
        """For a parent that is named by its id and has no file, a name that at least gives the id."""
        if "/" in parent or ".jsonl" in parent or not self.own.paths:
            return os.path.realpath(parent)
        known = [ledger.path for ledger in ledgers.with_session_id(self._db, parent)]
        return (
            known or loader.source_of(agent).related_paths(parent, self.own.paths[0]) or [f"/_{parent}.jsonl"]
        )[0]

    def _parent(self, path: str, child: Header) -> Generation:
        """Find the parent in the archive, or else in its file."""
        known = ledgers.namesakes(self._db, path)
        headers = {ledger.path: ledger.header for ledger in known if ledger.header}
        spellings = [path, *(path + suffix for suffix in PACKED_SUFFIXES)]
        header = headers.get(path) or next(filter(None, map(self._header_at, spellings)), None)
        others = {
            header.session_id: header for header in headers.values() if header.session_id != child.session_id
        }
        if header is None and len(others) == 1:
            [header] = others.values()
        same = [
            ledger
            for ledger in known
            if header and ledger.header and ledger.header.session_id == header.session_id
        ]
        return Generation(
            header.session_id if header else pi.session_id_in_name(path),
            header,
            tuple(dict.fromkeys([*spellings, *(ledger.path for ledger in same)])),
            tuple(ledger.id for ledger in same),
            any(ledger.state is ReadState.READ for ledger in same),
            child.created_at or "",
        )


def every_fork(db: Database, scratch: Path) -> dict[SessionKey, Lineage]:
    return {
        ledger.session: Lineage.of_file(db, ledger.path, ledger.header, scratch)
        for ledger in ledgers.forks(db)
        if ledger.session and ledger.header
    }
