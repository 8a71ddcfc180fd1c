"""The smallest source for an agent that keeps all of its sessions in one SQLite database."""

import contextlib
import os
from pathlib import Path

import apsw

from omwatch.model.entry import PREVIOUS, Entry, Head, Header
from omwatch.model.message import MessageContent, Part, Role
from omwatch.sources.source import Batch, Reader, Source, Stamp
from omwatch.store import database

SCHEMA = "CREATE TABLE turns (id INTEGER PRIMARY KEY, session, folder, time, role, text)"
NAME = "toy.db"


def _split(path):
    folder, _, session = path.rpartition(f"/{NAME}")
    return Path(folder, NAME), session.lstrip("/")


class ToyReader(Reader):
    def __init__(self, db, session, stamp):
        self._db, self._session, self.stamp = db, session, stamp

    def head(self):
        folder = database.value(self._db, "SELECT folder FROM turns WHERE session = ?", [self._session])
        return Head(Header(self._session, folder, agent="toy"), b"", 0)

    def read(self, head, cursor, stride):
        query = "SELECT id, time, role, text FROM turns WHERE session = ? AND id > ? AND id <= ? ORDER BY id"
        for id, time, role, text in self._db.execute(query, (self._session, int(cursor or 0), self.size)):
            entry = Entry(str(id), role, PREVIOUS, time, False, None, id, text.encode(), {})
            yield Batch([entry], str(id), id)


class ToySource(Source):
    def roots(self, paths):
        return ["~/.toy", f"~/.toy/{NAME}"]

    def holds(self, path):
        return NAME in Path(path).parts[-2:]

    def discover(self, path):
        file, only = _split(path)
        if not os.path.exists(file):
            return []
        with contextlib.closing(database.open_for_reading(file)) as db:
            rows = database.all_rows(db, "SELECT session, max(id) FROM turns GROUP BY 1")
        return [(f"{file}/{session}", Stamp(last, 0, 0)) for session, last in rows if only in ("", session)]

    @contextlib.contextmanager
    def open(self, path):
        if not (stamp := dict(self.discover(path)).get(path)):
            raise FileNotFoundError(path)
        file, session = _split(path)
        with contextlib.closing(apsw.Connection(str(file), apsw.SQLITE_OPEN_READONLY)) as db:
            yield ToyReader(db, session, stamp)

    def message_in(self, entry):
        return MessageContent(
            [Part(Role(entry.type), entry.line.decode())], opens_exchange=entry.type == "user"
        )


SOURCE = ToySource()
