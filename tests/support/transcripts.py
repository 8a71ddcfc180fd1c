"""Sessions of every agent, under the names and in the folders that each gives them."""

import json
import os
import uuid
from datetime import UTC, datetime

from omwatch.system import clock
from tests.sources.rows import claude_row, codex_meta, codex_row, text
from tests.support.ledgers import Ledger, encode


def read_all_agents(home):
    home.json("install", "--no-service", "--with", "claude,codex")


class Transcript:
    """Its rows are dated `began`, or else when they are made."""

    def __init__(self, home, cwd=None, began=None):
        self.cwd, self.session_id, self._began = cwd or home.project, str(uuid.uuid4()), began
        self.path = home.root / self._place(str(self.cwd).replace("/", "-"), began or datetime.now(UTC))
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._open()

    def exchange(self, prompt, command, output, reply):
        """Its lines, not yet written. Each of the four texts makes a passage."""
        return b"".join(map(encode, self._rows(prompt, command, output, reply, f"call_{uuid.uuid4().hex}")))

    def write(self, data):
        with self.path.open("ab") as file:
            file.write(data)
        if self._began:
            os.utime(self.path, (self._began.timestamp(),) * 2)

    @property
    def _time(self):
        return clock.iso(self._began or datetime.now(UTC))


class Pi(Transcript):
    def _place(self, folder, began):
        return f".pi/agent/sessions/-{folder}--/{began:%Y-%m-%dT%H-%M-%S}-000Z_{self.session_id}.jsonl"

    def _open(self):
        self.ledger = Ledger(self.path, self.cwd, self.session_id, timestamp=self._time)

    def _rows(self, prompt, command, output, reply, id):
        call = {"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": command}}
        for message in (
            {"role": "user", "content": text(prompt)},
            {"role": "assistant", "content": [call]},
            {"role": "toolResult", "toolCallId": id, "toolName": "bash", "content": text(output)},
            {"role": "assistant", "content": text(reply)},
        ):
            yield self.ledger.entry("message", message=message, timestamp=self._time)


class OhMyPi(Pi):
    def _place(self, folder, began):
        return f".omp/agent/sessions/{folder}/{began:%Y-%m-%dT%H-%M-%S}-000Z_{self.session_id}.jsonl"


class ClaudeCode(Transcript):
    def _place(self, folder, began):
        return f".claude/projects/{folder}/{self.session_id}.jsonl"

    def _open(self):
        self.path.touch()

    def _rows(self, prompt, command, output, reply, id):
        for role, content in (
            ("user", prompt),
            ("assistant", [{"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}]),
            ("user", [{"type": "tool_result", "tool_use_id": id, "content": output}]),
            ("assistant", text(reply)),
        ):
            place = {"uuid": str(uuid.uuid4()), "sessionId": self.session_id, "cwd": str(self.cwd)}
            yield claude_row(role, content, **place, timestamp=self._time)


class Codex(Transcript):
    def _place(self, folder, began):
        return f".codex/sessions/{began:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{self.session_id}.jsonl"

    def _open(self):
        self.path.write_bytes(encode(codex_meta(id=self.session_id, cwd=str(self.cwd), timestamp=self._time)))

    def _rows(self, prompt, command, output, reply, id):
        call = {"call_id": id, "name": "exec_command", "arguments": json.dumps({"cmd": command})}
        for row in (
            codex_row("event_msg", type="user_message", message=prompt),
            codex_row("response_item", type="function_call", **call),
            codex_row("response_item", type="function_call_output", call_id=id, output=output),
            codex_row("event_msg", type="agent_message", message=reply),
        ):
            yield row | {"timestamp": self._time}


AGENTS = (Pi, OhMyPi, ClaudeCode, Codex)
