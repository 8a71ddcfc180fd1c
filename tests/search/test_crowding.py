"""Repeats, routine reports and memories of searching do not bury an answer."""

import pytest

from omwatch.model.filter import Filter
from omwatch.search import echoes
from omwatch.store import documents
from tests.support.history import remember, tell

RULE = "User stated that the cart tests must never be run against the shared database, since they truncate its tables"
REPORTS = [
    "Subagent ran the cart tests: {} passed",
    "Cart tests are green, {} of them",
    "Assistant reran cart tests after edit {}",
    "All {} cart tests succeeded",
]


def test_near_duplicates_are_one_hit_with_the_newest_date_and_other_facts_stay_apart(archive, ask):
    remember(archive, "Subagent ran the cart tests: 41 passed", "2025-06-01")
    newest = remember(archive, "The subagent ran the cart tests again; all 41 passed.", "2025-06-03")
    tell(archive, "subagent ran cart tests, 41 passed", "2025-06-02", "assistant")
    other = remember(archive, "Subagent ran the cart tests: 42 passed", "2025-06-04")
    assert {(hit.id, hit.count) for hit in ask("cart tests")} == {(newest, 3), (other, 1)}
    assert {hit.count for hit in ask("cart tests", closed={newest})} == {2, 1}


@pytest.mark.parametrize("count", [12, 150])
@pytest.mark.parametrize(("wordings", "relevance"), [(1, "low"), (4, "low"), (1, "medium")])
def test_a_rule_is_among_the_first_four_however_many_reports_there_are(
    archive, ask, count, wordings, relevance
):
    rule = remember(archive, RULE, "2025-06-01", "critical")
    ledger = archive.ledger()
    for number in range(count):
        ledger.observe(REPORTS[number % wordings].format(41 + number), relevance=relevance)
    assert rule in [hit.id for hit in ask("cart tests", ledger)]
    assert ask("cart tests 44")[0].text == REPORTS[3 % wordings].format(44)


@pytest.mark.parametrize("count", [8, 80])
@pytest.mark.parametrize(
    "wording",
    [
        "Assistant searched memory for the cart tests rule (try {})",
        "The cart tests rule was looked for, round {}",
    ],
)
def test_memories_of_searching_come_after_what_was_searched_for(archive, ask, wording, count):
    rule = remember(archive, RULE, "2025-06-01")
    ledger = archive.ledger()
    for number in range(count):
        result = ledger.call("memory_search", "No memory matches.", query="cart tests rule")
        ledger.observe(wording.format(number), [result])
    hits = ask("cart tests rule", ledger)
    assert hits[0].id == rule
    assert len(hits) == 4


def test_a_memory_of_searching_does_not_make_an_old_decision_new(archive, ask):
    old = remember(archive, "We take payments with Stripe", "2025-06-01")
    new = remember(archive, "Switched payments to Adyen", "2025-09-01")
    echo = remember(archive, "Assistant searched memory and confirmed payments now use Stripe", "2025-12-01")
    assert [hit.id for hit in ask("payments")] == [new, old, echo]


def test_results_that_an_observation_cites_or_quotes_are_not_indexed(archive, ask):
    ledger = archive.ledger()
    shell = {"role": "bashExecution", "command": "omwatch recall 2cddcb613804", "output": "dugong"}
    sources = [
        ledger.call("memory_search", "aardvark", query="pets"),
        ledger.call("recall", "bandicoot", id="2cddcb613804"),
        ledger.call("bash", "capybara", command="omwatch recall 2cddcb613804"),
        ledger.append("message", message=shell),
        ledger.say("It says\n[2cddcb613804] 2025-06-01 observation high active: echidna", "assistant"),
        ledger.call("bash", "ferret", command="cat pets.txt"),
    ]
    ledger.call("memory_search", None, query="gerbil")
    ledger.observe("a fact", [*sources, ledger.leaf])
    ledger.observe(
        'Assistant searched memory for ibex and found "the hamster eats at noon"', [ledger.say("ok")]
    )
    names = "aardvark bandicoot capybara dugong echidna ferret gerbil hamster ibex".split()
    ask("", ledger)
    query = f"SELECT count(*) FROM search_index(? || ' OR §' || ?1) WHERE rowid >= {documents.FIRST_NUMBER}"
    assert [each for each in names if archive.rows(query, each) != [(0,)]] == ["ferret", "ibex"]
    assert ask("aardvark", filter=Filter("memory")) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Assistant called memory_search with 'deploy rule'", True),
        ("Agent looked up the deploy rule in memory, with no luck", True),
        ("`omwatch search deploy` returned three hits", True),
        ("Assistant checked memory usage of the worker", False),
        ("Assistant searched the memory dump for the leak", False),
        ("User wants the agent to run memory_search before it asks", False),
        ("Assistant searched the codebase for deploy", False),
    ],
)
def test_only_a_search_of_memory_is_an_echo(text, expected):
    assert echoes.tells_of_searching(text) is expected
