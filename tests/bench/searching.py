"""What a search costs: over a bare FTS5 query, and as memories and passages grow in number."""

import contextlib
import itertools

import psutil

from omwatch.search.documents import CONTEXT_MARK
from omwatch.store import database
from omwatch.store.passages import unpacked
from tests.bench import history, released
from tests.bench.generate import RECORDS_ONLY, Prose, fill
from tests.bench.measuring import cpu_seconds, medians, ratio, timed

MEMORIES = 100_000
_QUESTIONS = 100


def questions(prose, count):
    """Their words are as common as those of the history, so most have a very common one."""
    return [prose.words(length) for length in itertools.islice(itertools.cycle((2, 4, 6, 9)), count)]


def mean_cpu(homes, asked, **filters):
    """Of each home's daemon. They take turns, after a few searches that fill their caches."""

    def cost(home, query):
        before = cpu_seconds(daemon := psutil.Process(home.daemon.pid))
        reply = home.request("search", query=query, project=str(home.project), timeout_ms=100_000, **filters)
        assert reply["ok"], reply
        return cpu_seconds(daemon) - before

    costs = [[cost(home, query) for home in homes] for query in asked][5:]
    return [sum(column) / len(column) for column in zip(*costs, strict=True)]


def rows(new_home):
    prose = Prose()
    large, small = (_with_memories(new_home(), prose, count) for count in (MEMORIES, MEMORIES // 10))
    yield _against_bare_query(large, prose)
    seconds = mean_cpu((large, small), questions(prose, _QUESTIONS))
    yield ratio(f"CPU of a search at {MEMORIES:,} memories, mean", f"At {MEMORIES // 10:,}", *seconds, 3)


def in_a_long_history(large, small, prose):
    large.start(), small.start()
    size, baseline = history.size_of(large), f"At {history.size_of(small)}"
    for what, filters in (("a search", {}), ("a search of the last month", {"since": "30d"})):
        seconds = mean_cpu((large, small), questions(prose, _QUESTIONS), **filters)
        yield ratio(f"CPU of {what} at {size} and their memories, mean", baseline, *seconds, 3)
    small.stop()
    prompts = [" ".join(prose.words(8) for _ in range(10)) for _ in range(_QUESTIONS // 2)]
    with released.with_history_of(large) as release:
        release.start()
        for what, asked in (("a search", questions(prose, _QUESTIONS)), ("a search for 80 words", prompts)):
            seconds = mean_cpu((large, release), asked)
            yield ratio(f"CPU of {what} at {size}, mean", f"Release {released.COMMIT}", *seconds, 1 / 3)
    large.stop()


def _with_memories(home, prose, wanted):
    home.configure(RECORDS_ONLY)
    ledger, count = home.ledger(), 0
    while count < wanted:
        count += fill(ledger, prose, 1_000_000, words=60, messages=8)
    home.json("sync", timeout=3600)
    home.start()
    return home


def _against_bare_query(home, prose):
    queries = [
        " ".join(word for word in prose.words(7).split() if word.isalpha() and word.islower())
        for _ in range(200)
    ]
    ours, theirs = iter(queries), iter(queries)
    with contextlib.closing(database.in_memory()) as db:
        db.execute("CREATE VIRTUAL TABLE bare USING fts5 (own, context, content = '')")
        rows = home.rows("SELECT tokens FROM memory_documents")
        with db:
            texts = (unpacked(tokens).replace(CONTEXT_MARK, "").split("\n", 1) for (tokens,) in rows)
            db.executemany("INSERT INTO bare VALUES (?, ?)", texts)

        def bare(query):
            words = " OR ".join(f'"{word}"' for word in query.split())
            db.execute("SELECT rowid FROM bare(?) ORDER BY rank LIMIT 10", (words,)).fetchall()

        def search(query):
            assert home.request("search", query=query, project=str(home.project))["ok"]

        seconds = medians(len(queries), lambda: timed(search, next(ours)), lambda: timed(bare, next(theirs)))
    work = f"Search at {MEMORIES:,} memories, over the socket, p50"
    return ratio(work, "A bare FTS5 query for the same words", *seconds, 2)
