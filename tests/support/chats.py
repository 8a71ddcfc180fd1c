"""Sessions of Claude Code and Codex, written row by row."""

import itertools
import uuid

from tests.sources.rows import codex_meta, codex_row, text
from tests.support.ledgers import encode

_SECONDS = itertools.count()


class Chat:
    def __init__(self, path, day):
        self.path, self._day = path, day
        path.parent.mkdir(parents=True, exist_ok=True)

    def now(self):
        minutes, seconds = divmod(next(_SECONDS) % 36_000, 60)
        return f"{self._day}T{9 + minutes // 60:02}:{minutes % 60:02}:{seconds:02}.000Z"

    def write(self, row):
        with self.path.open("ab") as file:
            file.write(encode(row | {"timestamp": self.now()}))


class ClaudeChat(Chat):
    def __init__(self, home, day="2026-03-02", profile=".claude", **fields):
        self.id = str(uuid.uuid4())
        super().__init__(home.root / profile / "projects" / "-shop" / f"{self.id}.jsonl", day)
        self.fields, self.last = {"sessionId": self.id, "cwd": str(home.project), **fields}, None

    def row(self, type, content="", **fields):
        id = str(uuid.uuid4())
        place = {"uuid": id, "parentUuid": self.last, **self.fields}
        self.write({"type": type, **place, "message": {"role": type, "content": content}, **fields})
        self.last = id
        return id

    def exchange(self, prompt, reply="Done."):
        self.row("user", prompt)
        return self.row("assistant", text(reply))

    def call(self, name, output="", failed=False, details=None, **arguments):
        id = f"toolu_{uuid.uuid4().hex}"
        self.row("assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}])
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
        self.row("user", [result], toolUseResult=details or {})

    def queue(self, operation, content=None):
        self.write(
            {"type": "queue-operation", "operation": operation, "sessionId": self.id, "content": content}
        )


class CodexChat(Chat):
    def __init__(self, home, day="2026-03-02", profile=".codex", **meta):
        self.id = str(uuid.uuid4())
        super().__init__(
            home.root / profile / "sessions" / day.replace("-", "/") / f"rollout-{self.id}.jsonl", day
        )
        self.write(codex_meta(**{"id": self.id, "cwd": str(home.project), "timestamp": self.now(), **meta}))

    def event(self, type, **fields):
        self.write(codex_row("event_msg", type=type, **fields))

    def exchange(self, prompt, reply="Done."):
        self.event("user_message", message=prompt)
        self.event("agent_message", message=reply)
