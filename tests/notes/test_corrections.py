"""Closing and replacing memories, passages and notes."""

import re
from datetime import date, timedelta

import pytest

from tests.support.ledgers import observation

OLD, NEW = "We take payments with Stripe", "Adyen handles the checkout"


@pytest.fixture
def stale(home):
    ledger = home.ledger()
    id = ledger.observe(OLD, [ledger.say("let us use Stripe for payments")])
    ledger.observe("Invoices are sent monthly")
    home.json("sync")
    return ledger, id


def agent(home, op, **fields):
    return home.request(op, project=str(home.project), agent=True, **fields)


def test_a_replaced_memory_gives_way_to_its_note_keeps_its_evidence_and_comes_back_on_undo(home, stale):
    _, id = stale
    saved = home.json("note", "add", NEW, "--replaces", id[:6])
    assert saved["closed"] == [id]
    [hit] = home.hits("payments Stripe")
    assert hit["id"] == saved["id"]
    assert hit["text"] == NEW
    assert hit["replaces"] == [id]
    assert id not in home.found("--since", "2026-01")
    recalled = home.json("recall", id)
    assert recalled["status"] == "closed"
    assert recalled["replaced_by"] == saved["id"]
    assert [each in recalled["text"] for each in ("let us use Stripe", NEW, "Status: closed")] == [True] * 3
    assert home.found("payments Stripe", "--as-of", str(date.today() - timedelta(days=1))) == [id]
    home.json("note", "undo")
    assert home.found("payments Stripe") == [id]
    assert home.found("Adyen") == []


def test_closing_takes_the_repeats_along_and_not_what_differs(home, stale):
    ledger, id = stale
    repeat, other = (
        ledger.observe("User stated we take payments with Stripe."),
        ledger.observe("We take payments with Mollie"),
    )
    home.json("sync")
    assert home.json("note", "close", id)["closed"] == [id, repeat]
    assert home.found("payments") == [other]
    assert home.json("note", "close", id)["changed"] is False
    home.json("note", "undo")
    assert [home.json("recall", each)["status"] for each in (id, repeat)] == ["active"] * 2


def test_a_closing_that_lies_ahead_waits_for_its_day(home, stale):
    home.json("note", "close", stale[1], "--until", str(date.today() + timedelta(days=3)))
    assert home.found("Stripe") == [stale[1]]
    assert home.found("Stripe", "--as-of", str(date.today() + timedelta(days=3))) == []


def test_a_passage_can_be_replaced_where_nothing_makes_memories(home):
    home.ledger().chat("the staging database is on port 5433", "noted")
    home.json("sync")
    [passage] = home.found("staging port")
    note = home.json("note", "add", "It listens on 6000 now", "--replaces", passage)["id"]
    assert home.found("staging port") == [note]
    assert "Replaced by note" in home.run("recall", passage).stdout


def test_the_oldest_words_find_the_last_of_several_replacements(home, stale):
    second = home.json("note", "add", NEW, "--replaces", stale[1], "--core", "--name", "Payments")["id"]
    third = home.json("note", "add", "Mollie has taken over", "--replaces", second)["id"]
    assert home.found("Stripe") == [third]
    assert home.found("Adyen") == [third]
    assert home.json("recall", stale[1])["replaced_by"] == third
    block = home.run("context").stdout
    assert "Payments: Mollie" in block
    assert "Adyen" not in block


def test_the_same_words_stay_true_in_another_repository(home, stale):
    other = home.repository("other")
    home.ledger(other).observe(OLD)
    home.json("sync"), home.json("note", "close", stale[1])
    assert home.found("Stripe") == []
    assert home.found("Stripe", "--project", other) == [stale[1]]


def test_a_reflection_says_that_it_rests_on_a_closed_observation(home, stale):
    ledger, id = stale
    reflection = ledger.reflect("Billing depends on webhooks", [id])
    home.install_lean_ctx()
    home.json("sync"), home.json("note", "close", id)
    assert [hit["rests_on_closed"] for hit in home.hits("billing webhooks")] == [[id]]
    assert f"rests on closed observations ({id})" in home.run("recall", reflection).stdout
    assert home.facts()[f"om:reflection:{reflection}"]["value"].startswith("[outdated")


@pytest.mark.parametrize("daemon", [False, True])
def test_lean_context_has_the_correction_instead_for_as_long_as_it_may(home, stale, daemon):
    def payments():
        return [word for row in home.facts().values() for word in re.findall("Stripe|Adyen", row["value"])]

    home.install_lean_ctx()
    if daemon:
        home.start()
    home.json("sync")
    home.json("note", "add", NEW, "--replaces", stale[1])
    assert payments() == ["Adyen"]
    home.json("note", "undo")
    assert payments() == ["Stripe"]
    note = home.json("note", "add", NEW, "--replaces", stale[1])["id"]
    for command, left in (
        (["privacy", note, "secret"], []),
        (["privacy", note, "project"], ["Adyen"]),
        (["forget", note, "-y"], []),
    ):
        home.json(*command)
        assert payments() == left


def test_deleting_the_line_by_hand_opens_the_memory_again(home, stale):
    home.install_lean_ctx()
    home.json("note", "close", stale[1])
    [page] = home.root.rglob("closed-memories.md")
    page.write_text(page.read_text().rpartition("- [close")[0])
    home.json("sync")
    assert home.found("Stripe") == [stale[1]]
    assert f"om:observation:{stale[1]}" in home.facts()


def test_a_lookup_that_lean_context_answers_late_loses_the_closed_fact(home, stale):
    home.json("note", "close", stale[1]), home.start()
    text = f"[a/om:observation:{stale[1]}]: {OLD}\n[a/om:observation:0123456789ab]: kept"
    assert agent(home, "relay", tool="ctx_knowledge", text=text)["text"] == text.split("\n")[1]


def test_a_private_memory_is_not_the_agents_to_close_and_its_words_lead_nowhere(home, stale):
    home.json("privacy", stale[1], "secret"), home.start()
    for op, fields in (("note_close", {"id": stale[1]}), ("note_add", {"text": NEW, "replaces": stale[1]})):
        assert agent(home, op, **fields)["error"]["code"] == "not_found"
    note = home.json("note", "add", NEW, "--replaces", stale[1])["id"]
    assert agent(home, "search", query="Adyen")["hits"] == []
    home.json("privacy", note, "project")
    assert [len(agent(home, "search", query=each)["hits"]) for each in ("Adyen", "Stripe")] == [1, 0]


def test_the_words_of_a_forgotten_memory_no_longer_find_its_replacement(home, stale):
    note = home.json("note", "add", NEW, "--replaces", stale[1])["id"]
    home.json("forget", stale[1], "-y")
    assert home.found("Stripe") == []
    assert home.found("Adyen") == [note]


def test_an_agent_replaces_a_core_note_only_with_the_users_word(home):
    core = home.json("note", "add", OLD, "--core")["id"]
    home.start()
    assert (
        agent(home, "note_add", text=NEW, replaces=core, can_confirm=False)["error"]["code"] == "needs_user"
    )
    [asked] = agent(home, "note_add", text=NEW, replaces=core, can_confirm=True)["confirm"]
    assert (OLD in asked["text"], NEW in asked["text"], OLD in home.run("context").stdout) == (True,) * 3
    assert agent(home, "note_add", text=NEW, replaces=core, can_confirm=True, confirmed=[asked["id"]])[
        "closed"
    ] == [core]


def test_a_bad_id_saves_nothing_and_a_note_cannot_replace_itself(home):
    assert home.json("note", "add", NEW, "--replaces", "abcdef", code=1)["error"]["code"] == "not_found"
    id = home.json("note", "add", OLD)["id"]
    assert home.json("note", "add", OLD, "--replaces", id, code=2)["error"]["code"] == "bad_note"
    assert [each["id"] for each in home.json("note", "list")["notes"]] == [id]


def test_a_memory_that_shares_the_evidence_stays(home):
    ledger = home.ledger()
    source = ledger.say("Stripe for payments, and invoices go out monthly")
    records = [observation(each, [source]) for each in (OLD, "Invoices go out monthly")]
    ledger.record(*records)
    home.json("sync"), home.json("note", "close", records[0]["id"])
    assert home.found("invoices monthly") == [records[1]["id"]]


def test_a_reply_that_repeats_the_memory_goes_with_it_and_the_rest_of_the_exchange_stays(home):
    ledger = home.ledger()
    prompt, _ = ledger.chat("which provider? use Stripe", "Understood: payments are taken with Stripe.")
    ledger.say("I also renamed the invoices table.", "assistant")
    id = ledger.observe(OLD, [prompt])
    home.json("sync")
    assert "and 1 repeat of it" in home.run("note", "close", id).stdout
    assert home.found("Stripe") == []
    assert len(home.found("invoices table")) == 1


def test_a_reply_with_another_number_is_no_repeat(home):
    ledger = home.ledger()
    prompt, _ = ledger.chat("staging is 5433", "Staging noted. The production database is on port 6432.")
    id = ledger.observe("Staging database is on port 5433", [prompt])
    home.json("sync")
    assert home.json("note", "close", id)["closed"] == [id]


def test_a_memory_is_replaced_once_and_then_its_replacement_is(home, stale):
    first = home.json("note", "add", NEW, "--replaces", stale[1])["id"]
    assert home.json("note", "add", NEW, "--replaces", stale[1])["id"] == first
    refusal = home.json("note", "add", "It is Mollie", "--replaces", stale[1], code=2)["error"]
    assert f"Replace {first} instead" in refusal["message"]


def test_what_is_recorded_anew_after_its_closing_is_true_again(home, stale):
    ledger, id = stale
    home.json("note", "close", id, "--until", "2026-04-01")
    assert home.found("Stripe") == []
    ledger.observe(OLD, timestamp=f"{date.today() + timedelta(days=1)}T09:00:00.000Z")
    home.json("sync")
    assert home.found("Stripe") == [id]
