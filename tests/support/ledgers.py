"""Writing ledgers the way Pi and observational memory do."""

import hashlib
import itertools
import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

SAMPLES = Path(__file__).parent.parent / "samples"
LAST = object()
_ticks = itertools.count(1)
_morning = 0


def start_the_day():
    """Each entry is a second later than the last, so the date would depend on which tests have run before."""
    global _morning
    _morning = next(_ticks)


def memory_id(content):
    return hashlib.sha256(content.encode("utf-8", "replace")).hexdigest()[:12]


def observation(content, sources, relevance="high", timestamp="2026-03-01 09:00"):
    return {
        "id": memory_id(content),
        "content": content,
        "timestamp": timestamp,
        "relevance": relevance,
        "sourceEntryIds": list(sources),
        "tokenCount": len(content) // 4,
    }


def encode(entry):
    text = json.dumps(entry, separators=(",", ":"), ensure_ascii=False)
    return text.encode("utf-8", "backslashreplace") + b"\n"


def _stamp(tick):
    moment = datetime(2026, 3, 1, 9, tzinfo=UTC) + timedelta(seconds=tick - _morning)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Ledger:
    """A session file. Each entry is a child of `leaf` and is newer than every entry before it."""

    def __init__(self, path, cwd, session_id=None, **header):
        self.path = Path(path)
        self.cwd = cwd
        self.session_id = session_id or str(uuid.uuid4())
        self.leaf = None
        self.path.parent.mkdir(parents=True, exist_ok=True)
        fields = {"type": "session", "version": 3, "id": self.session_id, "timestamp": _stamp(next(_ticks))}
        self.path.write_bytes(encode({**fields, "cwd": str(cwd), **header}))

    def write(self, data):
        with self.path.open("ab") as file:
            file.write(data)

    def entry(self, type, parent=LAST, **fields):
        """Make the next entry without writing it."""
        tick = next(_ticks)
        parent = self.leaf if parent is LAST else parent
        entry = {"type": type, "id": f"{tick:08x}", "parentId": parent, "timestamp": _stamp(tick), **fields}
        self.leaf = entry["id"]
        return entry

    def append(self, type, **fields):
        self.write(encode(self.entry(type, **fields)))
        return self.leaf

    def say(self, text, role="user", **fields):
        message = {"role": role, "content": [{"type": "text", "text": text}]}
        return self.append("message", message=message, **fields)

    def chat(self, prompt, reply="ok", **fields):
        """One exchange. Returns the ids of its two entries."""
        return self.say(prompt, **fields), self.say(reply, "assistant", **fields)

    def call(self, tool, output="done", failed=False, **arguments):
        """A tool call and, unless `output` is None, its result."""
        call = {"type": "toolCall", "id": f"call_{next(_ticks)}", "name": tool, "arguments": arguments}
        self.append("message", message={"role": "assistant", "content": [call]})
        return call["id"] if output is None else self.result(call["id"], tool, output, failed)

    def result(self, call_id, tool, output, failed=False):
        message = {"role": "toolResult", "toolCallId": call_id, "toolName": tool, "isError": failed}
        return self.append("message", message=message | {"content": [{"type": "text", "text": output}]})

    def compact(self, summary, first_kept):
        return self.append("compaction", summary=summary, firstKeptEntryId=first_kept, tokensBefore=1)

    def custom(self, custom_type, data, **fields):
        return self.append("custom", customType=custom_type, data=data, **fields)

    def record(self, *observations, **fields):
        return self.custom("om.observations.recorded", {"observations": list(observations)}, **fields)

    def observe(self, content, sources=None, relevance="high", **fields):
        """Record one observation, after a message to cite unless `sources` are given. Returns its id."""
        self.record(observation(content, sources or [self.say(f"about: {content}")], relevance), **fields)
        return memory_id(content)

    def reflect(self, content, supports, **fields):
        record = {"id": memory_id(content), "content": content, "supportingObservationIds": list(supports)}
        self.custom("om.reflections.recorded", {"reflections": [record]}, **fields)
        return record["id"]

    def drop(self, *ids, **fields):
        return self.custom("om.observations.dropped", {"observationIds": list(ids)}, **fields)

    def switch(self, enabled, **fields):
        return self.custom("omwatch.persistence", {"enabled": enabled}, **fields)

    def fork(self, path):
        fork = Ledger(path, self.cwd, parentSession=str(self.path))
        fork.write(self.path.read_bytes().partition(b"\n")[2])
        fork.leaf = self.leaf
        return fork
