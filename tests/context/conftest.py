import itertools
from datetime import UTC, datetime, timedelta

import pytest

from omwatch.system import clock

_calls = itertools.count()


class Agent:
    """A live session that asks for hints when the extension would, and writes what it is given into its ledger."""

    def __init__(self, home, cwd=None):
        self.home, self.ledger = home, home.ledger(cwd=cwd)
        self.lag = timedelta()
        self.ledger.say("hello", timestamp=self.now())

    def now(self):
        return clock.iso(datetime.now(UTC) - self.lag)

    def ask(self, **fields):
        place = {
            "project": str(self.ledger.cwd),
            "session_file": str(self.ledger.path),
            "timeout_ms": 100_000,
        }
        return self.home.request("context", **place, **fields)["hint"]

    def call(self, tool="bash", error=None, ask=True, **arguments):
        """Returns the hint that came with a failure, if any."""
        id = f"call_{next(_calls)}"
        call = {"type": "toolCall", "id": id, "name": tool, "arguments": arguments}
        self.ledger.append("message", message={"role": "assistant", "content": [call]}, timestamp=self.now())
        hint = self.ask(error=error, call_id=id) if error and ask else None
        content = [{"type": "text", "text": text} for text in (error or "ok", hint) if text]
        result = {
            "role": "toolResult",
            "toolCallId": id,
            "toolName": tool,
            "content": content,
            "isError": bool(error),
        }
        self.ledger.append("message", message=result, timestamp=self.now())
        return hint

    def fail(self, error, times=3):
        return [self.call(error=error) for _ in range(times)][-1]

    def end_run(self):
        self.ledger.say("done", role="assistant", timestamp=self.now())
        self.home.flush(self.ledger)


@pytest.fixture
def agent(home):
    home.start(flush_only=True)
    return lambda **options: Agent(home, **options)
