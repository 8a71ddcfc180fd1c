"""What a page of `omwatch browse` costs in a long session and in a large project, against small ones."""

import contextlib

from tests.bench.generate import Prose, fill
from tests.bench.measuring import medians, ratio, timed
from tests.bench.resting import many_ledgers
from tests.support.pages import Served

ROUNDS = 100


def with_entries(home, prose, count):
    """Returns the ledger, and the id of an entry in its middle."""
    ledger, leaves = home.ledger(), []
    for _ in range(count // 20):
        fill(ledger, prose, 1, words=60, messages=19)
        leaves.append(ledger.say(prose.words(60)))
    return ledger, leaves[(len(leaves) - 1) // 2]


def opening(served, path, **query):
    def open_page():
        assert served.get(path, **query).status == 200

    return lambda: timed(open_page)


def rows(new_home):
    large, small, prose = new_home(), new_home(), Prose()
    many_ledgers(large, 10_000), many_ledgers(small, 40)
    with contextlib.ExitStack() as stack:
        servers = []
        for home in (large, small):
            home.start()
            servers.append(stack.enter_context(contextlib.closing(Served(home))))
        for name, path in (("Home", ""), ("The list of sessions", "sessions")):
            seconds = medians(ROUNDS, *(opening(each, path) for each in servers))
            yield ratio(f"`browse`: {name.lower()}, with 10,000 sessions", "With 40 sessions", *seconds, 2)

        (long, middle), (short, _) = with_entries(small, prose, 10_000), with_entries(small, prose, 100)
        small.json("sync", timeout=3600)
        for place, query in (("start", {}), ("middle", {"around": middle})):
            seconds = medians(
                ROUNDS,
                opening(servers[1], "session", id=long.session_id, **query),
                opening(servers[1], "session", id=short.session_id),
            )
            yield ratio(
                f"`browse`: the {place} of a session of 10,000 entries",
                "A session of 100 entries",
                *seconds,
                2,
            )
