"""What is later: which hit leads, and what comes along."""

from datetime import date

import pytest

from omwatch.model.audience import UNATTENDED, Level
from omwatch.model.filter import Filter
from omwatch.store import passages
from tests.support.history import remember, tell

OLD, NEW = "User decided to keep shopping carts in Redis", "Redis is gone, Postgres holds it now"
QUESTION = "where are shopping carts kept"


def marks(hits):
    return [(hit.id, hit.later_than) for hit in hits]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (OLD, NEW),
        ("we keep shopping carts in redis", "the redis box had a bad week, postgres has them"),
        ("Shopping carts are kept by src/db.ts", "db.ts became three smaller modules"),
        ("Shopping carts are kept by the service on port 8080", "8080 belongs to the gateway"),
        ("We use black to keep shopping carts", "User dropped black"),
        ("Shopping carts are kept in Redis", "Redis 已经下线"),
    ],
)
def test_a_later_memory_of_the_same_thing_comes_right_after_the_hit(archive, ask, old, new):
    first = remember(archive, old, "2025-06-01")
    other = remember(
        archive, "Shopping carts are kept short by a cap on their lines, for speed", "2025-05-01"
    )
    later = remember(archive, new, "2025-12-01")
    assert marks(ask(QUESTION)) == [(first, None), (later, first), (other, None)]
    assert marks(ask(QUESTION, limit=2)) == [(first, None), (later, first)]
    assert marks(ask(QUESTION, limit=1)) == [(first, None)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Shopping carts are kept by src/db.ts", "tools/db.ts was deleted"),
        ("Shopping carts are kept by the service on port 8080", "Port 18080 is gone"),
        ("We use black to keep shopping carts", "The footer is black"),
        ("Shopping carts are kept in a table", "The table is gone"),
        (OLD, "Rediscovery is gone"),
    ],
)
def test_another_thing_or_an_everyday_word_brings_nothing(archive, ask, old, new):
    first = remember(archive, old, "2025-06-01")
    remember(archive, new, "2025-12-01")
    assert marks(ask(QUESTION)) == [(first, None)]


def test_what_was_said_earlier_is_not_later_for_being_read_or_recorded_later(archive, ask):
    first = remember(archive, OLD, "2025-06-01")
    remember(archive, NEW, "2025-01-01", recorded="2025-12-01")
    tell(archive, "we ditched Redis", "2025-02-01")
    assert marks(ask(QUESTION)) == [(first, None)]


def test_the_users_word_comes_along_and_the_assistants_does_not(archive, ask):
    first = remember(archive, OLD, "2025-06-01")
    tell(archive, "Redis was removed", "2025-12-02", "assistant")
    assert marks(ask(QUESTION)) == [(first, None)]
    tell(archive, "we ditched redis last week", "2025-12-01")
    assert [(hit.text, hit.later_than) for hit in ask(QUESTION)[1:]] == [
        ("we ditched redis last week", first)
    ]
    hidden = {each.number for each in passages.between(archive.db, 0, 2**62) if "ditched" in each.text}
    assert len(ask(QUESTION, excluded_passages=hidden)) == len(ask(QUESTION, filter=Filter("memory"))) == 1


def test_the_end_of_a_thing_is_found_among_many_later_mentions_and_followed_to_the_last(archive, ask):
    first = remember(archive, OLD, "2025-06-01")
    second = remember(archive, NEW, "2025-07-01")
    third = remember(archive, "User replaced Postgres with Spanner", "2025-08-01")
    for number in range(40):
        remember(archive, f"Redis came up in talk {number}", "2025-09-01")
    assert marks(ask(QUESTION)) == [(first, None), (second, first), (third, second)]


def test_what_comes_along_obeys_the_query(archive, ask):
    first, later = remember(archive, OLD, "2025-06-01"), remember(archive, NEW, "2025-12-01")
    assert marks(ask(QUESTION)) == [(first, None), (later, first)]
    for options in (
        {"filter": Filter(as_of=date(2025, 7, 1))},
        {"filter": Filter(until=date(2025, 7, 1))},
        {"filter": Filter(session_ids=[archive.occurrence(first).session_id])},
        {"excluded_occurrences": [archive.occurrence(later).id]},
        {"closed": {later}},
        {"levels": {later: Level.SENSITIVE}, "audience": UNATTENDED},
    ):
        assert marks(ask(QUESTION, **options)) == [(first, None)], options


def test_another_repository_overturns_nothing_and_repeats_nothing(archive, ask):
    (elsewhere := archive.root / "blog" / ".git").mkdir(parents=True)
    first = remember(archive, OLD, "2025-06-01")
    remember(archive, NEW, "2025-05-01", cwd=elsewhere.parent)
    remember(archive, "We ditched Redis", "2025-12-01", cwd=elsewhere.parent)
    same = remember(archive, f"{OLD}.", "2025-12-02", cwd=elsewhere.parent)
    hits = ask(QUESTION, projects=[archive.project, elsewhere.parent])
    assert {(hit.id, hit.later_than, hit.count) for hit in hits} == {(first, None, 1), (same, None, 1)}


def test_a_decision_that_was_restored_leads_again(archive, ask):
    remember(archive, "User decided the cache TTL is 60 seconds", "2025-01-01")
    between = remember(archive, "User changed the cache TTL to 5 seconds", "2025-02-01")
    again = remember(archive, "User chose the cache TTL is 60 seconds", "2025-03-01")
    assert [(hit.id, hit.count) for hit in ask("cache TTL")] == [(again, 2), (between, 1)]


def test_a_note_leads_and_then_the_newer_and_both_wordings_say_what_is_later(home):
    old = remember(home, "We take payments with Stripe", "2025-06-01")
    new = remember(home, "Switched payments to Adyen", "2025-12-01")
    remember(home, "We switched the payments to Adyen.", "2025-11-30")
    note = home.json("note", "add", "Payments are handled by Adyen since December, for the fees")["id"]
    home.start()
    home.json("sync")
    for question in ("payments", "how do we take payments"):
        assert home.found(question) == [note, new, old]
    assert f"  (later than {old})\n  (2 times)\n" in home.run("search", "payments").stdout
    told = home.request("search", project=str(home.project), agent=True, query="payments")["text"]
    assert f"active (later than {old}; 2 times): Switched" in told
    assert "go by the later" in told


def test_a_private_memory_is_neither_counted_nor_brought_along_for_the_agent(home):
    old = remember(home, OLD, "2025-06-01")
    private = [
        remember(home, text, "2025-12-01") for text in (NEW, "User chose to keep shopping carts in Redis")
    ]
    home.start()
    home.json("sync")
    for level in ("sensitive", "secret"):
        for id in private:
            home.json("privacy", id, level)
        reply = home.request(
            "search", project=str(home.project), agent=True, can_confirm=True, query=QUESTION
        )
        assert [(hit["id"], hit["count"], hit["later_than"]) for hit in reply["hits"]] == [(old, 1, None)]
