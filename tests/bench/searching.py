"""What a query costs over a bare FTS5 query, at 100,000 memories."""

import contextlib

from omwatch.archive import database
from tests.bench.generate import RECORDS_ONLY, Prose, fill
from tests.bench.measuring import medians, ratio, timed

MEMORIES = 100_000


def rows(new_home):
    home, prose = new_home(), Prose()
    home.configure(RECORDS_ONLY)
    ledger, count = home.ledger(), 0
    while count < MEMORIES:
        count += fill(ledger, prose, 1_000_000, words=60, messages=8)
    home.json("sync", timeout=3600)
    home.start()
    queries = [
        " ".join(word for word in prose.words(7).split() if word.isalpha() and word.islower())
        for _ in range(200)
    ]
    ours, theirs = iter(queries), iter(queries)
    with contextlib.closing(database.open_for_reading(home.archive)) as db:

        def bare(query):
            words = " OR ".join(f'"{word}"' for word in query.split())
            db.execute(
                "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rank LIMIT 10", (words,)
            ).fetchall()

        def search(query):
            assert home.request("search", query=query, project=str(home.project))["ok"]

        seconds = medians(len(queries), lambda: timed(search, next(ours)), lambda: timed(bare, next(theirs)))
    yield ratio(
        "Search at 100,000 memories, over the socket, p50",
        "A bare FTS5 query for the same words",
        *seconds,
        2,
    )
