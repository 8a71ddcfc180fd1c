"""A few weeks of work on an imaginary shop, written the way Pi and observational memory write it."""

from __future__ import annotations

import hashlib
import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from omwatch.system import clock

NOTES = (
    ("Money is always integer cents, never floats.", "--core"),
    ("We deploy on Tuesdays, after the nightly export has finished.",),
    ("Prefers a failing test before any fix.", "--global", "--type", "preference"),
)

_ROUNDING = """Each line's tax is a float, and the sum is rounded only at the end. I now round per line, in cents:

```python
def tax(line: Line) -> int:
    return (line.cents * VAT_PERCENT + 50) // 100
```

All 48 tests pass, with a new one for three items at `3.33`."""
_CHORES = (
    (
        26,
        "Why does CI take nine minutes?",
        "It builds the image twice. With the cache kept between jobs it takes four.",
    ),
    (23, "Add a filter by size to the catalogue.", "Added, with an index on `variants (size)`."),
    (19, "The sitemap lists sold-out products.", "It now leaves out whatever has no stock."),
    (12, "Upgrade the PDF library.", "Done. Invoices render the same, and a third faster."),
    (8, "Send the order email in the customer's language.", "It follows the language of the checkout now."),
)


class DemoSession:
    def __init__(self, folder: Path, project: Path, days_ago: int = 0) -> None:
        self._time = datetime.now(UTC) - timedelta(days=days_ago, minutes=30)
        self._leaf: str | None = None
        id = str(uuid.uuid4())
        self.path = folder / f"{id}.jsonl"
        self._write({"type": "session", "version": 3, "id": id, "cwd": str(project)})

    def say(self, role: str, content: object, **more: object) -> str:
        return self._append(type="message", message={"role": role, "content": content, **more})

    def chat(self, asked: str, answered: str) -> list[str]:
        return [self.say("user", asked), self.say("assistant", answered)]

    def run(self, tool: str, output: str, failed: bool = False, **arguments: str) -> str:
        call = uuid.uuid4().hex
        self.say("assistant", [{"type": "toolCall", "id": call, "name": tool, "arguments": arguments}])
        return self.say("toolResult", output, toolCallId=call, toolName=tool, isError=failed)

    def name(self, title: str) -> None:
        self._append(type="session_info", name=title)

    def observe(self, content: str, sources: list[str], relevance: str = "high") -> str:
        id, when = hashlib.sha256(content.encode()).hexdigest()[:12], clock.local(clock.iso(self._time))
        record = {
            "id": id,
            "content": content,
            "timestamp": when,
            "relevance": relevance,
            "sourceEntryIds": sources,
        }
        self._append(type="custom", customType="om.observations.recorded", data={"observations": [record]})
        return id

    def _append(self, **fields: object) -> str:
        parent, self._leaf = self._leaf, uuid.uuid4().hex[:8]
        self._write({**fields, "id": self._leaf, "parentId": parent})
        return self._leaf

    def _write(self, fields: dict[str, object]) -> None:
        self._time += timedelta(seconds=40)
        with self.path.open("a") as file:
            print(json.dumps(fields | {"timestamp": clock.iso(self._time)}), file=file)


def write(folder: Path, project: Path) -> None:
    for days_ago, asked, answered in _CHORES:
        DemoSession(folder, project, days_ago).chat(asked, answered)

    ledger = DemoSession(folder, project, 21)
    said = ledger.chat(
        "Let's take payments with Stripe.", "Checkout now creates a Stripe payment intent for each order."
    )
    ledger.observe("User decided to take payments with Stripe.", said)
    said = ledger.chat(
        "And refunds?", "`refund(order)` returns the whole amount. Partial refunds are not handled yet."
    )
    ledger.observe("Partial refunds are not handled yet.", said[1:], "medium")

    ledger = DemoSession(folder, project, 5)
    said = ledger.chat(
        "Stripe's fees are too high. Move payments to Adyen.",
        "Done. Open orders still settle through Stripe.",
    )
    ledger.observe("User moved payments from Stripe to Adyen because of the fees.", said)

    ledger = DemoSession(folder, project, 1)
    ledger.name("The cart total is off by a cent")
    rule = ledger.say(
        "user",
        "The cart total is off by a cent. In this project money is always integer cents, never floats.",
    )
    failure = ledger.run(
        "bash", "FAILED test_total: assert 1189 == 1188", True, command="pytest tests/test_cart.py"
    )
    ledger.run("edit", "", path="shop/cart.py", oldText="line.price * 0.19", newText="tax(line)")
    ledger.run("bash", "48 passed in 1.2s", command="pytest")
    cause = ledger.say("assistant", _ROUNDING)
    ledger.observe("User requires all money to be stored as integer cents, never floats.", [rule], "critical")
    ledger.observe(
        "The total was off because tax was summed as floats; tax() now rounds each line.", [cause, failure]
    )
    said = ledger.chat(
        "Good. Round half up everywhere, as the tax office does.", "Invoices and refunds now use `tax()` too."
    )
    ledger.observe("User decided that VAT is rounded half up for each order line.", said)
