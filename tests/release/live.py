"""A session that is going on now, since older entries raise no signal."""

import itertools
from datetime import UTC, datetime

ERROR = "Error: connect ECONNREFUSED 127.0.0.1:5432\nCommand exited with code 1"
REMEDY = "ECONNREFUSED on port 5432 means that Postgres is down; run docker compose up db"

_calls = itertools.count(1)


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def call(ledger, tool="bash", **arguments):
    id = f"call_{next(_calls)}"
    block = {"type": "toolCall", "id": id, "name": tool, "arguments": arguments}
    ledger.append("message", message={"role": "assistant", "content": [block]}, timestamp=now())
    return id


def result(ledger, id, *texts, tool="bash", failed=False):
    content = [{"type": "text", "text": text} for text in texts]
    message = {"role": "toolResult", "toolCallId": id, "toolName": tool, "content": content}
    ledger.append("message", message=message | {"isError": failed}, timestamp=now())


def fail(ledger, times):
    for _ in range(times):
        result(ledger, call(ledger, command="npm test"), ERROR, failed=True)


def recover(ledger, id, hint):
    """The call `id` fails and gets the hint, the next one succeeds, and the run ends."""
    result(ledger, id, ERROR, hint, failed=True)
    result(ledger, call(ledger, command="npm test"), "41 passed")
    ledger.say("The tests pass.", role="assistant", timestamp=now())
