"""Large histories, quickly."""

from tests.support.ledgers import encode, observation


def exchange(ledger, content, size=200):
    """The two lines of a message and an observation that cites it, and that observation's id."""
    message = ledger.entry("message", message={"role": "user", "content": content.ljust(size, ".")})
    record = observation(content, [message["id"]])
    entry = ledger.entry("custom", customType="om.observations.recorded", data={"observations": [record]})
    return encode(message) + encode(entry), record["id"]


def fill(ledger, count, size=200):
    made = [exchange(ledger, f"fact {number} of {ledger.path.name}", size) for number in range(count)]
    ledger.write(b"".join(lines for lines, _ in made))
    return [memory for _, memory in made]


def wal_bytes(home):
    try:
        return home.archive.with_name(f"{home.archive.name}-wal").stat().st_size
    except FileNotFoundError:
        return 0
