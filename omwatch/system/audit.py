"""The audit log: one masked JSON object a line, in files of bounded size."""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import json
import os
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from omwatch.paths import write_atomically
from omwatch.secrets.redact import scrub
from omwatch.system import clock, logs

QUOTING = "quoting:"
"""Before a session's id, it erases only the lines that quote that session."""

_FIELD_CHARACTERS = 500


def record(path: Path, event: str, session_id: str, project_id: str, **fields: object) -> None:
    """Never raises: a log that cannot be written must not stop archiving, or the gate."""
    line = {
        "at": clock.iso(datetime.now(UTC)),
        "event": event,
        "session": session_id,
        "project_id": project_id,
    }
    masked = {
        name: scrub(field, _FIELD_CHARACTERS) if isinstance(field, str) else field
        for name, field in fields.items()
    }
    with contextlib.suppress(OSError), _locked(path):
        if path.exists() and path.stat().st_size > logs.MAX_BYTES:
            names = logs.generations(path)
            for newer, older in reversed(list(itertools.pairwise(names))):
                if newer.exists():
                    newer.replace(older)
        with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
            file.write(json.dumps(line | masked) + "\n")


def read(path: Path, holding: str = "") -> list[dict[str, Any]]:
    """Oldest first. Lines that lack `holding` are not even parsed."""
    return [fields for line in logs.last_lines(path, 10**9) if holding in line and (fields := _parse(line))]


def sessions(path: Path) -> set[tuple[str, str]]:
    """The project id and the session id of every line."""
    return {(str(event.get("project_id")), str(event["session"])) for event in read(path)}


def erase(path: Path, session_ids: Collection[str]) -> None:
    if not path.parent.exists():
        return
    with _locked(path):
        for file in filter(Path.exists, logs.generations(path)):
            lines = file.read_text(errors="replace").splitlines(keepends=True)
            kept = [line for line in lines if (fields := _parse(line)) and not _is_about(fields, session_ids)]
            if kept != lines:
                write_atomically(file, "".join(kept).encode())


def _is_about(fields: dict[str, Any], session_ids: Collection[str]) -> bool:
    """`quotes` names the sessions from which a line has text."""
    quoted = (name for id in fields.get("quotes", ()) for name in (id, QUOTING + id))
    return fields["session"] in session_ids or any(name in session_ids for name in quoted)


def _parse(line: str) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError):
        if isinstance(fields := json.loads(line), dict) and {"at", "event", "session"} <= fields.keys():
            return fields
    return None


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The gate's fallback writes from another process."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
