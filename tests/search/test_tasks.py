"""Search as an agent uses it: for a whole task, in other words, for the user's own words, and for a commit."""

from __future__ import annotations

import json

import pytest

from tests.agents import asking
from tests.sources.rows import text
from tests.support.chats import ClaudeChat

HASH = "88a1ebfc0d2e4f6a8b1c3d5e7f9a0b2c4d6e8f1a"


@pytest.fixture
def chat(home):
    chat = ClaudeChat(home)
    chat.exchange("Let's take payments with Stripe.", "Checkout now creates an intent for each order.")
    chat.exchange("Always sign commits.", "I will sign commits, and the commits will be small.")
    return chat


def search(home, *arguments):
    asking.read_all(home)
    return json.loads(home.run("search", *arguments, "--json").stdout)


@pytest.mark.parametrize(
    "query",
    [
        "which payment provider do we use",
        "what gateway takes payments",
        "Customers in Norway say that checkout hangs on Safari since Tuesday: the spinner never stops, and support "
        "sees two intents for one order in the Stripe dashboard. Please work out why payments are doubled and add a "
        "regression test.",
    ],
)
def test_words_that_the_archive_lacks_do_not_decide_a_miss(home, chat, query):
    found = search(home, query)
    assert found["hits"][0]["title"] == "Let's take payments with Stripe."
    assert found["closest"] == []


def test_weak_matches_are_offered_apart(home, chat):
    found = search(home, "kubernetes ingress terraform order")
    assert found["hits"] == []
    assert "each order" in found["closest"][0]["text"]


def test_role_keeps_one_speaker(home, chat):
    hits = search(home, "preferences about commits", "--role", "user")["hits"]
    assert [hit["text"].partition("\n")[0] for hit in hits] == ["Always sign commits."]


def test_a_question_about_recent_work_gets_the_newest(home, chat):
    ClaudeChat(home, "2026-01-05").exchange("We were working on the last heron.")
    newest = ClaudeChat(home, "2026-07-01")
    newest.exchange("Paint the depot.")
    assert search(home, "What were we working on last")["hits"][0]["session_id"] == newest.id


@pytest.mark.parametrize("printed", [7, 8, 40])
def test_a_commit_is_found_by_any_length_of_its_hash(home, chat, printed):
    chat.call("Bash", f"[main {HASH[:printed]}] Use cents", command="git commit")
    for length in (7, 8, 12, 40):
        assert "Use cents" in search(home, HASH[:length])["hits"][0]["text"]
    assert search(home, "88a1ebe")["hits"] == []


def test_reading_a_hit_gives_the_conversation_and_ends_with_the_next_prompt(home):
    chat = ClaudeChat(home)
    chat.row("user", "How do we embed demo videos?")
    for _ in range(10):
        chat.call("Bash", "frame\n" * 300, command="ffmpeg 2>&1")
    chat.row("assistant", text("Use animated GIFs."))
    chat.exchange("No GIFs, upload the video.")
    id = search(home, "animated")["hits"][0]["id"]
    shown = home.json("recall", id)["text"]
    assert "Use animated GIFs." in shown
    assert shown.endswith("No GIFs, upload the video.")
    assert "frame" not in shown
    home.env["PI_CODING_AGENT"] = "true"
    assert "ffmpeg 2>&1" in home.json("recall", id, "--full")["text"]


def test_a_word_that_only_frames_the_question_makes_no_hit(home, chat):
    chat.exchange("Let's refund payments by hand.", "Payments are refunded by hand now.")
    ClaudeChat(home, day="2026-03-09").exchange("Round the tax.", "Invoices now use the new rounding.")
    hits = search(home, "which payment provider do we use")["hits"]
    assert hits
    assert not any("rounding" in hit["text"] for hit in hits)
