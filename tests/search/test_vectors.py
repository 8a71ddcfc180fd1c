"""Storing vectors and finding the nearest. They are random ones around shared topics, so no model is needed."""

import numpy as np
import pytest

from omwatch.search.semantic import space
from omwatch.search.semantic.encoder import unit
from omwatch.store import database, vectors

SIZE = 200  # not a whole number of 64-bit words
SHARED, *TOPICS = np.random.default_rng(0).normal(size=(300, SIZE))


def around(topics, seed):
    noise = np.random.default_rng(seed).normal(size=(len(topics), SIZE))
    return unit((2 * SHARED + np.array(topics) + noise).astype(np.float32))


def store(db, rows, first=0):
    with database.transaction(db):
        db.executemany(
            "INSERT INTO passage_vectors (passage, vector) VALUES (?, ?)",
            enumerate(map(space.packed, rows), first),
        )


@pytest.fixture
def nearest(archive):
    passages = space.Space(vectors.OF_PASSAGES, [0], SIZE)

    def nearest(query, limit, also=()):
        found = passages.nearest(archive.db, query, limit, [(each,) for each in also])
        return {number: contrast for (number,), _cosine, contrast in found}

    return nearest


def test_the_nearest_are_those_that_measuring_every_vector_gives(archive, nearest):
    store(archive.db, rows := around(TOPICS * 20, 1))
    mean = rows.sum(axis=0) / (len(rows) + space._MEAN_PRIOR)
    for query in around(TOPICS[:20], 2):
        contrasts = unit(rows - mean) @ unit(query - mean)
        found = nearest(query, 20, also=[farthest := int(contrasts.argmin())])
        assert set(found) == {*np.argsort(-contrasts)[:20], farthest}
        assert list(found.values()) == pytest.approx(contrasts[list(found)], abs=0.01)


def test_a_new_vector_is_found_and_an_erased_one_or_another_projects_is_not(archive, nearest):
    [query] = around(TOPICS[:1], 2)
    assert nearest(query, 1) == {}
    store(archive.db, around(TOPICS[1:], 1))
    store(archive.db, [query], first=1 << vectors.PROJECT_SHIFT)
    [before] = nearest(query, 1)
    store(archive.db, [query], first=1000)
    assert before < 1000
    assert list(nearest(query, 1)) == [1000]
    archive.db.execute("DELETE FROM passage_vectors WHERE passage = 1000")
    assert list(nearest(query, 1, also=[1000])) == [before]


def steps_of(db, work):
    """How many instructions SQLite runs for it."""
    steps = []
    db.set_progress_handler(lambda: bool(steps.append(1)), 1)
    work()
    db.set_progress_handler(None)
    return len(steps)


def test_a_later_query_reads_no_more_of_a_larger_archive(archive, nearest):
    [query], steps = around(TOPICS[:1], 2), []
    for first, copies in ((0, 1), (1000, 10)):
        store(archive.db, around(TOPICS * copies, copies), first)
        store(archive.db, around(TOPICS * copies, copies), first + (1 << vectors.PROJECT_SHIFT))
        nearest(query, 2)
        steps.append(steps_of(archive.db, lambda: nearest(query, 2)))
    assert steps[1] <= steps[0]


def test_finding_what_needs_a_vector_takes_no_more_in_a_longer_history(archive):
    steps, embedded = [], []

    def embed():
        while batch := vectors.next_passages(archive.db, 16):
            batch.save(archive.db, [b"vector"] * len(batch.texts))
            embedded.extend(batch.texts)

    for sessions in (2, 30):
        for _ in range(sessions):
            ledger = archive.ledger()
            ledger.say("old"), ledger.call("bash", command="ls")
            archive.read(ledger)
        embed()
        ledger.say("new")
        archive.read(ledger)
        steps.append(steps_of(archive.db, embed))
    assert embedded.count("old") == 32
    assert embedded.count("new") == 2
    assert steps[1] < 1.2 * steps[0]
