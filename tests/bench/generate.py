"""Ledgers for the benchmark: one entry of 8 observations per 20 messages of about 2 KB, with reflections and drops."""

import itertools
import random

from tests.support.ledgers import encode, memory_id, observation

MB = 1_000_000
RECORDS_ONLY = "[sessions]\nenabled = false\n"

_USAGE = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
_BY_ROLE = {
    "user": {},
    "assistant": {
        "provider": "test",
        "model": "scripted",
        "stopReason": "stop",
        "usage": _USAGE | {"cost": _USAGE},
    },
    "toolResult": {"toolName": "bash", "toolCallId": "call", "isError": False},
}
_SYLLABLES = [first + vowel for first in "bcdfghklmnprstvwz" for vowel in "aeiou"]


class Prose:
    """Text whose word frequencies follow Zipf's law, with the identifiers, paths and codes of a coding session."""

    def __init__(self, seed=1):
        self.random = rng = random.Random(seed)
        words = list(
            dict.fromkeys("".join(rng.choices(_SYLLABLES, k=rng.randint(1, 4))) for _ in range(30_000))
        )
        forms = ("{0}{1}", "{0}_{2}", "src/{0}/{2}.py", "E{3}")
        for rank in range(50, len(words), 12):
            one, other = rng.sample(words[:50] + words[51:3000:12], 2)
            words[rank] = rng.choice(forms).format(one, other.capitalize(), other, rng.randint(100, 9999))
        words[300:303] = "token", "key", "password"
        weights = list(itertools.accumulate(1 / rank for rank in range(20, len(words) + 20)))
        self._stream = rng.choices(words, cum_weights=weights, k=2_000_000)

    def words(self, count):
        start = self.random.randrange(len(self._stream) - count)
        return " ".join(self._stream[start : start + count])


def fill(ledger, prose, size, records=True, words=230, messages=20):
    """Append about `size` bytes. Returns the number of records."""
    written = count = batch = 0
    with ledger.path.open("ab") as file:
        while written < size:
            batch += 1
            entries = [_message(ledger, prose.words(words), number) for number in range(messages)]
            if records:
                made = _records(ledger, prose, [entry["id"] for entry in entries], batch)
                count += 8 + (len(made) > 1)
                entries += made
            written += file.write(b"".join(map(encode, entries)))
    return count


def add_one(ledger, prose):
    """One entry of 8 observations, and the message that they cite."""
    message = _message(ledger, prose.words(230), 0)
    ledger.write(b"".join(map(encode, [message, *_records(ledger, prose, [message["id"]] * 8, 1)])))


def _message(ledger, text, number):
    role = ("user", "assistant", "toolResult")[number % 3]
    message = {"role": role, "content": [{"type": "text", "text": text}], **_BY_ROLE[role]}
    return ledger.entry("message", message=message)


def _records(ledger, prose, ids, batch):
    """The observations cite all but the last two messages between them."""
    relevances = itertools.cycle(("low", "medium", "high", "critical"))
    cited = [ids[: max(8, len(ids) - 2)][number::8] for number in range(8)]
    found = [observation(f"{prose.words(18)} {each[0]}", each, next(relevances)) for each in cited]
    made = [ledger.entry("custom", customType="om.observations.recorded", data={"observations": found})]
    if batch % 5 == 0:
        content, supports = prose.words(20) + ids[0], [each["id"] for each in found[:3]]
        reflection = {"id": memory_id(content), "content": content, "supportingObservationIds": supports}
        made.append(
            ledger.entry("custom", customType="om.reflections.recorded", data={"reflections": [reflection]})
        )
        made.append(
            ledger.entry("custom", customType="om.observations.dropped", data={"observationIds": supports})
        )
    return made
