"""Years of sessions in the mix that real coding sessions have.

By bytes that is 0.3% prompts, 1.8% replies, 1.4% commands, 3.2% edits and 20% tool output; the rest is framing. A
session is about 1 MB and 300 passages. Observational memory records four observations for each exchange.
"""

import math
import os
from datetime import UTC, datetime, timedelta

import orjson

from omwatch.system import clock
from tests.support.ledgers import Ledger, observation

_EXCHANGES, _STEPS = 8, 12
_PROMPT, _REPLY, _COMMAND, _EDIT, _OUTPUT, _FRAMING = 380, 430, 175, 1600, 2700, 7100  # mean bytes of each
_BYTES_PER_WORD = 7.3
_PHRASE = 6  # words that are taken from the stream together. Longer runs would recur, as near-duplicates
_SPREAD = 1.0  # of the sizes, which are log-normal


class _Session:
    def __init__(self, ledger, prose, began):
        self.ledger, self.prose, self.time, self.lines = ledger, prose, began, []

    def text(self, mean):
        size = self.prose.random.lognormvariate(math.log(mean) - _SPREAD**2 / 2, _SPREAD)
        phrases = [self.prose.words(_PHRASE) for _ in range(1 + int(size / _BYTES_PER_WORD / _PHRASE))]
        return "".join(each + (".\n" if at % 2 else " ") for at, each in enumerate(phrases))

    def add(self, type, **fields):
        self.time += timedelta(seconds=10)
        self.lines.append(orjson.dumps(self.ledger.entry(type, **fields, timestamp=clock.iso(self.time))))
        return self.ledger.leaf

    def say(self, role, *blocks, **fields):
        return self.add("message", message={"role": role, "content": blocks, **fields})

    def step(self, number):
        """A tool call and its result. Thinking stands for the framing."""
        chance, id = self.prose.random, f"call_{self.ledger.leaf}"
        blocks = [{"type": "thinking", "thinking": "", "thinkingSignature": "A" * _FRAMING}]
        blocks += [{"type": "text", "text": self.text(_REPLY)}] * (number % 3 == 0)
        if is_edit := chance.random() < 0.2:
            tool, arguments = "write", {"path": f"src/{self.prose.words(1)}.py", "content": self.text(_EDIT)}
        else:
            tool, arguments = "bash", {"command": self.text(_COMMAND)}
        self.say("assistant", *blocks, {"type": "toolCall", "id": id, "name": tool, "arguments": arguments})
        output = {"type": "text", "text": "Written." if is_edit else self.text(_OUTPUT)}
        return self.say(
            "toolResult", output, toolCallId=id, toolName=tool, isError=not is_edit and chance.random() < 0.05
        )

    def exchange(self, records):
        prompt = self.say("user", {"type": "text", "text": self.text(_PROMPT)})
        results = [self.step(number) for number in range(_STEPS)]
        reply = self.say("assistant", {"type": "text", "text": self.text(_REPLY)})
        if records:
            when, cited = (
                clock.local(clock.iso(self.time)),
                ([prompt], [reply], results[:1], [results[-1], reply]),
            )
            found = [
                observation(" ".join(self.prose.words(_PHRASE) for _ in range(3)), each, relevance, when)
                for each, relevance in zip(cited, ("critical", "high", "low", "medium"), strict=True)
            ]
            self.add("custom", customType="om.observations.recorded", data={"observations": found})


def write(home, prose, sessions, records=True, exchanges=_EXCHANGES):
    """Four sessions a day in the home's project, up to today. Returns their ledgers, the newest first."""
    ledgers = []
    for number in range(sessions):
        began = datetime.now(UTC) - timedelta(hours=6 * (number + 1))
        ledger = Ledger(
            home.sessions / "--shop--" / f"{began:%Y-%m-%dT%H}.jsonl",
            home.project,
            timestamp=clock.iso(began),
        )
        session = _Session(ledger, prose, began)
        for _ in range(exchanges):
            session.exchange(records)
        ledger.write(b"\n".join(session.lines) + b"\n")
        os.utime(ledger.path, (session.time.timestamp(),) * 2)
        ledgers.append(ledger)
    return ledgers


def size_of(home):
    [(count,)] = home.rows("SELECT sum(size) FROM strands")
    return f"{count:,} passages"
