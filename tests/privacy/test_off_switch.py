import json

import pytest


@pytest.fixture
def spanned(archive):
    """A ledger with an off span in its middle, the ids that may be archived, and those that may not."""
    ledger = archive.ledger()
    before = ledger.observe("before")
    ledger.switch(False)
    private = ledger.say("private words")
    inside = ledger.observe("inside", [private])
    ledger.switch(True)
    citing = ledger.observe("cites the span", [ledger.say("public"), private])
    resting = ledger.reflect("rests on it", [before, citing])
    after = ledger.observe("after")
    return ledger, [before, after], [inside, citing, resting]


def test_an_off_span_and_all_that_rests_on_it_stay_out_even_after_a_rescan(archive, spanned):
    ledger, kept, _ = spanned
    archive.read(ledger), archive.read(ledger, rescan=True)
    assert archive.ids() == kept
    assert archive.rows("SELECT count(*) FROM evidence_entries WHERE entry_json LIKE '%private%'") == [(0,)]


def test_include_off_overrides_the_switch_once(archive, spanned):
    ledger, kept, withheld = spanned
    archive.read(ledger), archive.read(ledger, include_off=True)
    ledger.switch(False)
    ledger.observe("off again")
    archive.read(ledger)
    assert archive.ids() == kept + withheld


def test_a_fork_keeps_the_span_out_too(archive, spanned):
    ledger, kept, _ = spanned
    archive.read(ledger.fork(archive.root / "fork.jsonl"))
    assert archive.ids() == kept


def test_the_nearest_switch_among_ancestors_decides_not_the_last_in_the_file(archive):
    ledger = archive.ledger()
    root = ledger.say("root")
    off = ledger.switch(False)
    sibling = ledger.observe("on a sibling branch", [ledger.say("x", parent=root)])
    ledger.switch(True)
    ledger.observe("back in the off branch", [ledger.say("y", parent=off)])
    archive.read(ledger)
    assert archive.ids() == [sibling]


def test_a_lost_line_does_not_end_an_off_span(archive):
    ledger = archive.ledger()
    ledger.switch(False)
    ledger.entry("message")
    ledger.write(b"{torn\n")
    ledger.observe("still private")
    archive.read(ledger)
    assert archive.ids() == []


def test_an_off_span_outlives_the_deletion_of_its_switch(archive):
    ledger = archive.ledger()
    ledger.switch(False)
    private = ledger.say("private")
    archive.read(ledger)
    ledger.path.unlink()
    archive.read(ledger)
    ledger.observe("still private")
    ledger.switch(True)
    ledger.observe("cites the deleted span", [private])
    public = ledger.observe("public")
    archive.read(ledger), archive.read(ledger, rescan=True)
    assert archive.ids() == [public]


def test_a_message_that_quotes_the_switch_or_a_record_is_a_message(archive):
    ledger = archive.ledger()
    quoted = {"type": "custom", "customType": "omwatch.persistence", "data": {"enabled": False}}
    ledger.say(json.dumps(quoted))
    ledger.append("message", message=quoted, customType="omwatch.persistence", data={"enabled": False})
    other = archive.ledger()
    other.observe("quoted record")
    memory = ledger.observe("kept", [ledger.say(other.path.read_text())])
    archive.read(ledger, may_skim=True)
    assert archive.ids() == [memory]


@pytest.mark.parametrize("parent", ["unread", "read", "read and deleted"])
def test_a_fork_does_not_reveal_a_record_that_cites_an_off_entry_of_its_parent(archive, parent):
    ledger = archive.ledger()
    root = ledger.say("root")
    ledger.switch(False)
    private = ledger.say("private")
    ledger.observe("landed after the move", [private], parent=root)
    lines = ledger.path.read_bytes().splitlines(keepends=True)
    fork = archive.ledger(parentSession=str(ledger.path))
    fork.write(lines[1] + lines[-1])
    if parent != "unread":
        archive.read(ledger)
    if parent == "read and deleted":
        ledger.path.unlink()
    archive.read(fork)
    assert archive.ids() == []
