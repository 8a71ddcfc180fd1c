"""Sessions of one dated memory or remark, in an `Archive`, which reads them, or in a `Home`."""

from tests.support.archive import Archive
from tests.support.ledgers import observation


def remember(place, content, day, relevance="high", recorded=None, cwd=None):
    """Returns the memory's id."""
    ledger, time = place.ledger(cwd), f"{recorded or day}T10:00:00.000Z"
    record = observation(content, [ledger.say("as we discussed", timestamp=time)], relevance, f"{day} 10:00")
    ledger.record(record, timestamp=time)
    _read(place, ledger)
    return record["id"]


def tell(place, text, day, role="user"):
    ledger = place.ledger()
    ledger.say(text, role, timestamp=f"{day}T10:00:00.000Z")
    _read(place, ledger)


def _read(place, ledger):
    if isinstance(place, Archive):
        place.read(ledger)
