"""Where OpenCode keeps its database, and how its sessions are found and resumed."""

from __future__ import annotations

import contextlib
import errno
import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from omwatch.model.entry import Entry
from omwatch.model.message import MessageContent
from omwatch.paths import Paths, absolute, shorten
from omwatch.sources import loader
from omwatch.sources.opencode import conversation, database
from omwatch.sources.opencode.reader import SessionReader
from omwatch.sources.source import McpSettings, NotALedger, Reader, Source, Stamp, in_profile

# A database, its log, or a session in it. A build from another channel has a name of its own.
_PATH = re.compile(r"(.*/opencode(?:-[^/]+)?\.db)(?:-wal|/([^/]+))?", re.DOTALL)
_SESSION_ID = re.compile(r"\w+")
_USUAL_DATA_HOME = "~/.local/share"


class OpenCodeSource(Source):
    def roots(self, paths: Paths) -> list[str]:
        """Its folder also holds whole checkouts, so only the databases are watched."""
        folder = os.path.join(
            os.path.expanduser(os.environ.get("XDG_DATA_HOME") or _USUAL_DATA_HOME), "opencode"
        )
        return [os.path.join(folder, "opencode.db"), *glob.glob(f"{glob.escape(folder)}/opencode-*.db")]

    def holds(self, path: str) -> bool:
        return _PATH.fullmatch(path) is not None

    def discover(self, path: str) -> Iterable[tuple[str, Stamp]]:
        file, only = _split(path)
        try:
            stamps = database.stamps(file)
        except (NotALedger, OSError):  # a session that cannot be read for now is not gone
            return [(path if only else file, stamp)] if (stamp := loader.stamp_of(file)) else []
        if only:
            return [(path, stamps[only])] if only in stamps else []
        return [(f"{file}/{id}", stamp) for id, stamp in stamps.items()]

    @contextlib.contextmanager
    def open(self, path: str) -> Iterator[Reader]:
        file, session_id = _split(path)
        with database.opened(file) as db:
            if not (stamp := database.stamp_of(db, session_id)):
                raise FileNotFoundError(errno.ENOENT, "No such session", path)
            yield SessionReader(db, session_id, stamp)

    def message_in(self, entry: Entry) -> MessageContent:
        return conversation.message_in(entry)

    def related_paths(self, session_id: str, near: str) -> list[str]:
        return [f"{_split(near)[0]}/{session_id}"]

    def resume_command(self, session_id: str, path: str) -> list[str] | None:
        if not _SESSION_ID.fullmatch(session_id):
            return None
        data_home, command = str(Path(_split(path)[0]).parent.parent), ["opencode", "--session", session_id]
        return in_profile("XDG_DATA_HOME", data_home, _USUAL_DATA_HOME, command)

    def mcp_settings(self, variables: Mapping[str, str]) -> McpSettings:
        folder = Path(absolute(variables.get("XDG_CONFIG_HOME") or "~/.config"), "opencode")
        files = [folder / "opencode.json", folder / "opencode.jsonc"]
        return McpSettings(next(filter(Path.exists, files), files[0]), "mcp", has_remove_command=False)

    def problems(self, paths: Paths) -> Iterable[str]:
        for file in filter(os.path.exists, self.roots(paths)):
            try:
                with database.opened(file) as db:
                    query = """SELECT CAST(version AS BLOB) FROM session
                               WHERE version NOT GLOB '[01].*' AND version GLOB '[0-9]*'"""
                    unknown = database.rows(db, f"{query} LIMIT 1")
            except (NotALedger, OSError) as reason:
                yield f"OpenCode's {shorten(file)} cannot be read: {reason}."
            else:
                if unknown:
                    version = str(unknown[0][0])[:40]
                    yield f"{shorten(file)} has sessions of OpenCode {version}, which may not be read whole."


def _split(path: str) -> tuple[str, str]:
    """The database's path, and the session's id if there is one."""
    found = _PATH.fullmatch(path)
    return (found[1], found[2] or "") if found else (path, "")


SOURCE = OpenCodeSource()
