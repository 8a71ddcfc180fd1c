"""Sessions of Gemini CLI and OpenCode, with only the rows and columns that omwatch reads."""

import contextlib
import json
import uuid

import apsw

from omwatch.system import clock
from tests.support.ledgers import encode

_OPENCODE_TABLES = """
    CREATE TABLE IF NOT EXISTS session (
        id TEXT PRIMARY KEY, directory, title, version, time_created, time_updated, parent_id, revert, permission);
    CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id, session_id, time_updated, data);
    CREATE INDEX IF NOT EXISTS message_session_idx ON message (session_id, time_created, id);
    CREATE INDEX IF NOT EXISTS part_session_idx ON part (session_id);
    CREATE INDEX IF NOT EXISTS part_message_idx ON part (message_id, id);
    PRAGMA synchronous = OFF"""


def write_gemini(home, cwd, began, turns):
    """`turns` are the texts of prompts and replies in turn."""
    id, time, folder = str(uuid.uuid4()), clock.iso(began), home.root / ".gemini/tmp" / cwd.name
    (folder / "chats").mkdir(parents=True, exist_ok=True)
    (folder / ".project_root").write_text(str(cwd))
    rows = [{"sessionId": id, "projectHash": cwd.name, "startTime": time}]
    for number, text in enumerate(turns):
        speaker = ("user", "gemini")[number % 2]
        rows.append({"id": f"{id}-{number}", "timestamp": time, "type": speaker, "content": text})
    (folder / "chats" / f"session-{began:%Y-%m-%dT%H-%M}-{id[:8]}.jsonl").write_bytes(
        b"".join(map(encode, rows))
    )


def write_opencode(home, cwd, began, turns):
    id, time, folder = (
        f"ses_{uuid.uuid4().hex}",
        int(began.timestamp() * 1000),
        home.root / ".local/share/opencode",
    )
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(apsw.Connection(str(folder / "opencode.db"))) as db:
        db.execute(_OPENCODE_TABLES)
        with db:
            db.execute(
                "INSERT INTO session VALUES (?, ?, '', '1.0', ?3, ?3, NULL, NULL, NULL)", (id, str(cwd), time)
            )
            for number, text in enumerate(turns):
                message = {"role": ("user", "assistant")[number % 2], "time": {"completed": time}}
                message_id, part = f"msg_{id}{number}", json.dumps({"type": "text", "text": text})
                db.execute(
                    "INSERT INTO message VALUES (?, ?, ?3, ?3, ?)",
                    (message_id, id, time, json.dumps(message)),
                )
                db.execute(
                    "INSERT INTO part VALUES ('prt_' || ?1, ?1, ?, ?, ?)", (message_id, id, time, part)
                )
