"""What Codex keeps about a session outside its rollout file: its name, its origin, and its earlier files."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from omwatch.model.entry import Entry, Head, Header, id_from
from omwatch.sources import loader, scan
from omwatch.sources.jsonl.parse import BadLine, objects_in, parse_object, text_in, trim
from omwatch.sources.source import Batch, Reader, Stamp
from omwatch.system import clock
from omwatch.system.text import read_json

ARCHIVE, INDEX = "archived_sessions", "session_index.jsonl"
_IMPORTS = "external_agent_session_imports.json"


def home_of(path: str) -> str | None:
    """None for a file that is not where Codex would have put it."""
    folders = Path(path).parents
    if folders[0].name == ARCHIVE:
        return str(folders[1])
    return str(folders[4]) if len(folders) > 4 and folders[3].name == "sessions" else None


def files_of(session_id: str, near: str) -> list[str]:
    home = home_of(near)
    folders = [f"{glob.escape(home)}/{folder}" for folder in ("sessions/*/*/*", ARCHIVE)] if home else []
    return [
        path for folder in folders for path in glob.glob(f"{folder}/*[-_]{glob.escape(session_id)}.jsonl*")
    ]


def title_of(session_id: str, path: str) -> Entry | None:
    index = f"{home_of(path)}/{INDEX}"
    if not (home_of(path) and (row := _names(index, loader.stamp_of(index)).get(session_id))):
        return None
    name, id = (
        text_in(row.get("thread_name")),
        id_from(f"{row.get('updated_at')} {row.get('thread_name')}".encode()),
    )
    return Entry(
        id, "thread_name_updated", None, None, False, None, 0, b"", {"payload": {"thread_name": name}}
    )


@functools.lru_cache(maxsize=2)
def _names(index: str, _stamp: Stamp | None) -> dict[str, dict[str, Any]]:
    return {text_in(row.get("id")): row for row in _rows(index, 0)}


def _rows(index: str, offset: int) -> Iterator[dict[str, Any]]:
    """The rows that end after `offset`."""
    with contextlib.suppress(OSError), open(index, "rb") as file:
        for line in file:
            if (offset := offset - len(line)) < 0:
                with contextlib.suppress(BadLine):
                    yield parse_object(trim(line)[1])


class IndexReader(Reader):
    """The index of names holds no session. When it changes, the sessions that it names are read."""

    def __init__(self, path: str) -> None:
        self._path, self.stamp = path, Stamp.of(os.stat(path))

    def head(self) -> None:
        return None

    def read(self, head: Head, cursor: str, stride: Callable[[], int]) -> Iterator[Batch]:
        return iter(())

    def sessions_named(self, last_stamp: Stamp) -> Iterable[str]:
        has_grown = last_stamp.inode == self.stamp.inode and last_stamp.size < self.stamp.size
        return {text_in(row.get("id")) for row in _rows(self._path, last_stamp.size if has_grown else 0)}


def imported_from(session_id: str, path: str) -> str | None:
    """The other agent's file that this session was imported from, or that session's id if the file is gone."""
    file = f"{home_of(path)}/{_IMPORTS}"
    original = _imports(file, loader.stamp_of(file)).get(session_id) if home_of(path) else None
    return original and (original if os.path.exists(original) else Path(original).stem)


@functools.lru_cache(maxsize=2)
def _imports(file: str, _stamp: Stamp | None) -> dict[str, str]:
    records = objects_in(read_json(Path(file)).get("records"))
    paths = {
        text_in(record.get("imported_thread_id")): text_in(record.get("source_path")) for record in records
    }
    return {id: path for id, path in paths.items() if "\0" not in path}


def undone_by(header: Header, base: dict[str, Any], path: str) -> tuple[str, str] | None:
    """To undo turns, Codex starts another file for the session, whose `base` says how much of the last one stands."""
    base_id, ordinal = text_in(base.get("thread_id")), base.get("end_ordinal_exclusive")
    is_same_session = base_id == header.session_id or f"{header.session_id}_" in os.path.basename(path)
    if not (is_same_session and header.created_at and type(ordinal) is int):
        return None
    since = _time_at(base_id, ordinal, path)
    return (since, header.created_at) if since else None


@functools.lru_cache(maxsize=64)
def _time_at(base_id: str, ordinal: int, near: str) -> str | None:
    """When the first message from this ordinal on was said. A base is older than `near`, so its name sorts first."""
    earlier = [path for path in files_of(base_id, near) if os.path.basename(path) < os.path.basename(near)]
    for entry in scan.entries_at(earlier[0], Path(tempfile.gettempdir())) if earlier else ():
        if entry.timestamp and type(own := entry.fields.get("ordinal")) is int and own >= ordinal:
            return clock.normalise(entry.timestamp)
    return None
