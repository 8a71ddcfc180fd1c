"""Real Pi in a scratch home, driven over RPC."""

import contextlib
import functools
import itertools
import json
import os
import pty
import re
import subprocess
import tempfile
import termios
import threading
from pathlib import Path

from tests.support.ledgers import observation
from tests.support.model import Call, Model
from tests.support.waiting import until

ROOT = Path(__file__).resolve().parents[2]
EXTENSION = ROOT / "omwatch" / "pi" / "index.ts"
CONTROL = ROOT / "tests" / "e2e" / "control.ts"
SDK = ROOT / "tests" / "e2e" / "sdk.ts"
PI = ROOT / "node_modules" / ".bin" / "pi"
KNOWLEDGE = "mcp__lean_ctx__ctx_knowledge"
CTX_CALL = "mcp__lean_ctx__ctx_call"
PATIENCE = 90


@functools.cache
def find_node():
    found = subprocess.run([ROOT / "scripts" / "find-node"], capture_output=True, text=True)
    return found.stdout.rstrip("\n") or None


class Launcher:
    """Starts Pi in one home, with one scripted model, and ends all that it started."""

    def __init__(self, home):
        self.home = home
        self.model = Model()
        self._started = []
        self.configure(home.agent)

    def configure(self, agent, **settings):
        """Make `agent` an agent directory that uses the scripted model."""
        defaults = {
            "defaultProvider": "test",
            "defaultModel": "scripted",
            # Pi refuses to compact a session that is shorter than what it keeps.
            "compaction": {"keepRecentTokens": 1},
        }
        agent.mkdir(parents=True, exist_ok=True)
        (agent / "models.json").write_text(json.dumps({"providers": {"test": self.model.provider()}}))
        (agent / "settings.json").write_text(json.dumps(defaults | settings))

    def connect_lean_ctx(self):
        """Give Pi the real `KNOWLEDGE` and `CTX_CALL` tools. Needs `home.install_lean_ctx()`."""
        server = {
            "command": "lean-ctx",
            "env": {**self.home.env, "LEAN_CTX_TOOL_PROFILE": "power"},
            "exposure": "hidden",
            "toolExposure": {"ctx_knowledge": "direct", "ctx_call": "direct"},
        }
        (self.home.agent / "mcp.json").write_text(json.dumps({"mcpServers": {"lean-ctx": server}}))

    def add_lean_ctx(self):
        """Connect Lean Context with `pi mcp add`, which leaves its tools to codemode scripts."""
        invocation = self._invocation() | {
            "args": [find_node(), PI, "mcp", "add", "lean-ctx", "--", "lean-ctx"]
        }
        subprocess.run(**invocation, input=b"", capture_output=True, timeout=PATIENCE, check=True)

    def __call__(self, *args, **options):
        """Start Pi in RPC mode. The options are those of `_invocation`."""
        pi = Pi(self.model, self._invocation("--mode", "rpc", *args, **options))
        self._started.append(pi)
        pi.state()
        return pi

    def terminal(self, *args, size=(50, 200), **options):
        """Start Pi's own interface on a pseudo-terminal of `size` rows and columns."""
        terminal = Terminal(self._invocation(*args, **options), size)
        self._started.append(terminal)
        return terminal

    def print(self, message, *args, **options):
        """Run `pi -p` to its end."""
        invocation = self._invocation(*args, "-p", message, **options)
        return subprocess.run(**invocation, input="", capture_output=True, text=True, timeout=PATIENCE)

    def sdk(self, message):
        """Run a program that embeds Pi through its SDK, to its end."""
        invocation = self._invocation() | {"args": [find_node(), SDK, message]}
        return subprocess.run(**invocation, input="", capture_output=True, text=True, timeout=PATIENCE)

    def _invocation(self, *args, extension=True, stubs=("recall",), env=None, cwd=None):
        """`stubs` names tools that only say "<name> ran". Without `extension`, ours gets no `-e`."""
        extensions = ["-e", CONTROL, *(["-e", EXTENSION] if extension else [])]
        defaults = {
            "PI_OFFLINE": "1",
            "TEST_STUB_TOOLS": json.dumps(list(stubs)),
            # A busy machine must not turn a barrier into a timeout. Tests of the deadline set their own.
            "OMWATCH_TIMEOUT_MS": "60000",
        }
        merged = self.home.env | defaults | (env or {})
        return {
            "args": [find_node(), PI, *extensions, *args],
            "cwd": cwd or self.home.project,
            "env": {name: str(value) for name, value in merged.items() if value is not None},
        }

    def close(self):
        try:
            with contextlib.ExitStack() as stack:
                for pi in self._started:
                    stack.callback(pi.quit)
                self._started = []
        finally:
            self.model.close()


class Pi:
    """One Pi process. `events` is all that it has sent; `confirm` answers its yes-or-no questions."""

    def __init__(self, model, invocation):
        self.model = model
        self.events = []
        self.confirm = False
        self._ids = itertools.count(1)
        self._writing = threading.Lock()
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            **invocation, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    # The wire

    def _read(self):
        for line in self.process.stdout:
            event = json.loads(line)
            self.events.append(event)
            if _is_ui(event, "confirm") and self.confirm is not None:
                self._write(type="extension_ui_response", id=event["id"], confirmed=self.confirm)

    def _write(self, **message):
        with self._writing:
            self.process.stdin.write(json.dumps(message).encode() + b"\n")
            self.process.stdin.flush()

    def answer(self, dialog, **fields):
        """Answer a selector, an input or an editor with a `value`, or with `cancelled`."""
        self._write(type="extension_ui_response", id=dialog["id"], **fields)

    def send(self, type, **fields):
        """Send an RPC command without waiting. Returns the id for `response`."""
        id = f"test-{next(self._ids)}"
        self._write(id=id, type=type, **fields)
        return id

    def response(self, id):
        response = self.wait_for("response", id=id)
        assert response["success"], response["error"]
        return response.get("data")

    def call(self, type, **fields):
        return self.response(self.send(type, **fields))

    def seen(self, type, since=0, **fields):
        wanted = {"type": type, **fields}.items()
        return [event for event in self.events[since:] if wanted <= event.items()]

    def wait_for(self, type, since=0, **fields):
        until(lambda: not self._reader.is_alive() or self.seen(type, since, **fields), PATIENCE)
        found = self.seen(type, since, **fields)
        assert found, f"Pi ended while a test waited for {type}: {self.stderr()}"
        return found[0]

    def stderr(self):
        return os.pread(self._stderr.fileno(), 2**20, 0).decode(errors="replace")

    # What a user and the model do

    def prompt(self, message, *turns):
        """Send a message or a slash command and wait for the end. The model answers with `turns`."""
        self.model.script.extend(turns)
        since = len(self.events)
        if self.call("prompt", message=message)["disposition"] != "handled":
            self.wait_for("agent_settled", since)

    def tool(self, name, /, **arguments):
        """Have the model call one tool, which must succeed. Returns the text of the result."""
        content = self.result(name, **arguments)["content"]
        return "\n".join(block["text"] for block in content if block["type"] == "text")

    def result(self, name, /, **arguments):
        """As `tool`, but returns the whole result."""
        since = len(self.events)
        self.prompt(f"Use {name}.", Call(name, arguments))
        [end] = self.seen("tool_execution_end", since, toolName=name)
        assert not end["isError"], end["result"]
        return end["result"]

    def command(self, line):
        """Run a slash command that answers with one notice, and return that."""
        before = len(self.notices())
        self.prompt(line)
        [notice] = self.notices()[before:]
        return notice

    def compact(self):
        return self.call("compact")

    def move(self, entry_id, summarize=False):
        """Navigate the tree. As in `/tree`, a move to a user message lands on its parent."""
        self.prompt(f"/test-move {json.dumps([entry_id, summarize])}")

    def reload(self):
        self.prompt("/test-reload")

    def quit(self):
        """End Pi the way a client does. It must exit cleanly, and no extension may have thrown."""
        if self.process.stdin.closed:
            return
        with self.process, self._stderr:
            with contextlib.suppress(BrokenPipeError):
                self.process.stdin.close()
            try:
                code = self.process.wait(PATIENCE)
            finally:
                self.process.kill()
                self._reader.join(PATIENCE)
            assert code == 0, self.stderr()
        assert self.seen("extension_error") == []

    # What observational memory does

    def append(self, custom_type, data):
        """Append a custom entry. Returns its entry id."""
        self.prompt(f"/test-append {json.dumps([custom_type, data])}")
        return self.leaf()

    def observe(self, content, relevance="high", sources=None):
        """Record one observation, after an exchange to cite unless `sources` are given. Returns its id."""
        if sources is None:
            self.prompt(f"about: {content}")
        record = observation(content, sources or [self.leaf()], relevance)
        self.append("om.observations.recorded", {"observations": [record]})
        return record["id"]

    def drop(self, *ids):
        return self.append("om.observations.dropped", {"observationIds": list(ids)})

    # Looking

    def state(self):
        return self.call("get_state")

    def file(self):
        return Path(self.state()["sessionFile"])

    def entries(self):
        return self.call("get_entries")["entries"]

    def leaf(self):
        return self.call("get_entries")["leafId"]

    def notices(self):
        return [event["message"] for event in self.events if _is_ui(event, "notify")]

    def questions(self):
        """The yes-or-no questions so far. With `confirm = None` they are left unanswered."""
        return [event for event in self.events if _is_ui(event, "confirm")]


class Terminal:
    """Interactive Pi, for what RPC mode lacks."""

    _ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]_].*?(\x07|\x1b\\))")

    def __init__(self, invocation, size=(50, 200)):
        self._keyboard, screen = pty.openpty()
        termios.tcsetwinsize(screen, size)
        self._drawn = bytearray()
        self.process = subprocess.Popen(
            **invocation, stdin=screen, stdout=screen, stderr=screen, start_new_session=True
        )
        os.close(screen)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        # Linux ends a pseudo-terminal with an error instead of an empty read.
        with contextlib.suppress(OSError):
            while chunk := os.read(self._keyboard, 65536):
                self._drawn += chunk

    def drawn(self):
        """The text that Pi has drawn since the last keys."""
        return self._ESCAPES.sub("", self._drawn.decode(errors="replace"))

    def wait_for(self, text):
        until(lambda: text in self.drawn() or not self._reader.is_alive(), PATIENCE)
        assert text in self.drawn()

    def type(self, keys, then):
        """Press `keys`, and wait until Pi draws the text `then`."""
        self._drawn.clear()
        os.write(self._keyboard, keys.encode())
        self.wait_for(then)

    def quit(self):
        self.process.terminate()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self._reader.join(PATIENCE)
            os.close(self._keyboard)


def _is_ui(event, method):
    return event["type"] == "extension_ui_request" and event["method"] == method
