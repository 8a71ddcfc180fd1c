"""Passages that were turned off, forgotten or no longer wanted are in none of omwatch's files, and stay out."""

import json
import unicodedata

import pytest

from omwatch.repositories.project import Project
from tests.support.ledgers import memory_id, observation
from tests.support.waiting import until
from tests.trust.health import caught_up

# The index keeps only what a word does not share with the one before it.
GONE = (b"uokka", b"ebrafish", b"ardvark")
LONG = " and more" * 60  # enough to be compressed


def traces(home):
    stored = home.stored_bytes()
    return [word for word in GONE if word in stored]


@pytest.fixture
def talk(home):
    """Three exchanges. Each of the words is in the second, and the summary repeats one."""
    ledger = home.ledger()
    first, _ = ledger.chat("about the weather", "it is sunny")
    ledger.say("what of the quokka?")
    ledger.cited = ledger.call("bash", f"zebrafish{LONG}", command="cat zoo/aardvark.txt")
    ledger.say("nothing new", "assistant")
    ledger.compact("we spoke of the quokka", first)
    ledger.chat("and the harvest?", "it was good")
    return ledger


KEPT = ["about the weather", "it is sunny", "and the harvest?", "it was good"]


def stays_out(home, kept=KEPT):
    for again in (lambda: None, lambda: home.json("sync", "--rescan"), home.rebuild):
        again()
        assert traces(home) == []
        assert sorted(home.said()) == sorted(kept)


def test_off_spans_and_hidden_commands_are_never_stored(home):
    ledger = home.ledger()
    ledger.chat(*KEPT[:2])
    hidden = {"role": "bashExecution", "command": "cat aardvark", "output": "x", "excludeFromContext": True}
    ledger.append("message", message=hidden)
    ledger.switch(False)
    ledger.say("quokka"), ledger.call("write", path="zebrafish.txt", content=LONG)
    ledger.switch(True)
    ledger.chat(*KEPT[2:])
    home.json("sync")
    stays_out(home)


@pytest.mark.parametrize("daemon", [False, True])
def test_forgetting_a_passage_takes_its_exchange_from_every_fork(home, talk, daemon):
    talk.fork(home.sessions / "fork.jsonl")
    home.json("sync")
    assert traces(home) == list(GONE)
    if daemon:
        home.start()
    [id] = home.found("zebrafish")
    preview = home.run("forget", id, input="n").stdout
    assert "5 passages in 2 sessions" in preview
    assert "what of the quokka?" in preview
    assert home.json("forget", id, "--yes")["forgotten"] == 5
    assert traces(home) == []
    if daemon:
        home.stop()
    stays_out(home)


def test_what_is_added_to_a_forgotten_exchange_or_summed_up_later_stays_out(home):
    ledger = home.ledger()
    first = ledger.say("what of the quokka?")
    home.json("sync"), home.json("forget", home.found("quokka")[0], "--yes")
    ledger.say("the quokka is well", "assistant")
    ledger.compact("we spoke of the quokka", first)
    ledger.chat(*KEPT[:2])
    home.json("sync")
    stays_out(home, KEPT[:2])


@pytest.mark.parametrize("is_later", [False, True], ids=["recorded before", "recorded after"])
def test_an_observation_of_a_forgotten_exchange_goes_with_it(home, talk, is_later):
    def record():
        talk.reflect("a lesson", [talk.observe("the aardvark is mentioned", [talk.cited])])

    is_later or record()
    home.json("sync")
    home.json("forget", home.found("what of the quokka", "--kind", "passage")[0], "--yes")
    is_later and record()
    home.json("sync")
    stays_out(home)
    assert home.archived() == [memory_id("a lesson")]


def test_forgetting_a_memory_leaves_others_what_they_cite_of_its_exchange(home):
    ledger = home.ledger()
    prompt, reply = ledger.chat("the quokka", "the harvest")
    going, staying = ledger.observe("one fact", [prompt]), ledger.observe("another", [reply])
    home.json("forget", going, "--yes")
    stays_out(home, [])
    assert "the harvest" in home.json("recall", staying)["text"]


def test_forgetting_a_memory_takes_the_exchanges_that_it_cites(home, talk):
    memory = talk.observe("a fact", [talk.cited])
    home.json("sync")
    assert home.json("forget", memory, "--yes")["passages"] == 5
    stays_out(home)


@pytest.mark.parametrize("filler", [0, 3000], ids=["in one piece", "in many"])
@pytest.mark.parametrize("names", ["entry", "memory"])
@pytest.mark.parametrize("is_stored", [False, True], ids=["before the first read", "after it"])
def test_a_tombstone_of_an_earlier_release_takes_the_exchange_too(home, filler, names, is_stored):
    ledger = home.ledger()
    ledger.chat(*KEPT[:2])
    ledger.say("what of the quokka?")
    ledger.fork(home.sessions / "has-only-the-prompt.jsonl")
    for _ in range(filler):
        ledger.custom("other", {})
    cited = ledger.say("zebrafish", "assistant", timestamp="2026-04-01T00:00:00.000Z")
    memory = ledger.observe("a fact", [cited])
    if is_stored:
        home.json("sync")
    stone = (
        {"entry": cited, "timestamp": "2026-04-01T00:00:00.000Z"} if names == "entry" else {"memory": memory}
    )
    home.state.mkdir(exist_ok=True, mode=0o700)
    (home.state / "tombstones.jsonl").write_text(json.dumps({"project": Project(home.project).id, **stone}))
    home.json("sync")
    stays_out(home, KEPT[:2])


def test_forgetting_a_fork_leaves_its_parent_and_forgetting_the_parent_takes_the_copies(home):
    parent = home.ledger()
    parent.chat("the quokka", "the aardvark")
    going, staying = (parent.fork(home.sessions / f"{name}.jsonl") for name in ("going", "staying"))
    going.say("zebrafish"), staying.say("its own")
    home.json("sync", going.path), home.json("sync")
    home.json("forget", "--session", going.session_id, "--yes")
    assert [hit["session_id"] for hit in home.hits("quokka", "--since", "2026-03")] == [parent.session_id]
    assert traces(home) == [b"uokka", b"ardvark"]
    home.json("forget", "--session", parent.session_id, "--yes")
    stays_out(home, ["its own"])


def test_a_large_forget_leaves_nothing_in_the_index(home):
    going, staying = home.ledger(), home.ledger()
    home.start(flush_only=True)
    for number in range(40):  # in many transactions, so that the index has many segments
        for turn in range(30):
            going.say(f"quokka{number} zebrafish turn {turn}")
        staying.say(f"the harvest of {number}")
        home.flush(going), home.flush(staying)
    assert home.json("forget", "--session", going.session_id, "--yes")["scrubbed"]
    assert traces(home) == []
    assert len(home.found("harvest", "--limit", 100)) > 5
    assert len(home.said()) == 40


def test_matching_takes_whatever_holds_the_text_and_nothing_else(home):
    name = "Zoë Quokka"
    one, other = home.ledger(), home.ledger()
    one.chat(f"write to {name.upper()} today", "it is sunny")
    one.say(f"{'filler ' * 113}Zoë\n{'Quokka'} lies across a cut")
    other.chat("and the harvest?", "it was good")
    other.call("bash", f"Author: {unicodedata.normalize('NFD', name)}{LONG}", command="git log")
    other.observe(f"{name} signs off", [other.say("zebrafish")])
    thought = {"role": "assistant", "content": [{"type": "thinking", "thinking": f"ask {name}"}]}
    other.say("aardvark")
    other.record(observation("a fact", [other.append("message", message=thought)]))
    elsewhere = home.ledger(home.repository("other"))
    elsewhere.say("Zoë is another")
    note = home.json("note", "add", f"{name} is the client")["id"]
    preview = home.run("forget", "--matching", name, input="n")
    assert "2 memories and 6 passages" in preview.stdout
    assert note in preview.stdout
    assert home.json("forget", "--matching", name, "--yes")["forgotten"] == 8
    home.json("note", "undo")  # or the safety copy has it, as the notes do
    stays_out(home, ["it is sunny", "and the harvest?", "it was good", "git log", "Zoë is another"])
    assert home.json("forget", "--matching", name, "--yes", code=1)["error"]["code"] == "not_found"


def test_a_key_that_was_masked_or_cut_out_cannot_come_back_as_evidence(home):
    ledger, key = home.ledger(), "gh" + "p_" + "R7mQ2xV9kL4tB8nW3cY6dF1hJ5sZ0aE2uG7p"
    typed = ledger.say(f"use {key}")
    printed = ledger.call("bash", f"{LONG * 9} {key} {LONG * 9}", command="env")
    home.json("forget", "--matching", key, "--yes")
    ledger.observe("a key was given", [typed]), ledger.observe("it is set", [printed])
    home.json("sync")
    assert key.encode() not in home.stored_bytes()
    assert home.archived() == []
    assert home.said() == ["env"]


def test_matching_spares_the_other_exchanges_under_a_reflection_and_later_summaries(home):
    ledger = home.ledger()
    observed = [
        ledger.observe(f"fact {number}", [ledger.say(text)]) for number, text in enumerate(["quokka", "hay"])
    ]
    ledger.reflect("a lesson", observed)
    other = home.ledger()
    other.compact("about the harvest", other.say("a quokka in passing"))
    home.json("forget", "--matching", "quokka", "--yes")
    stays_out(home, ["hay", "about the harvest"])
    assert home.archived() == observed[1:]
    assert "hay" in home.json("recall", observed[1])["text"]


def test_forgetting_a_session_takes_the_summaries_that_its_forks_made_of_it(home):
    parent = home.ledger()
    first = parent.say("the quokka")
    fork = parent.fork(home.sessions / "fork.jsonl")
    fork.say("its own"), fork.compact("we spoke of the quokka", first)
    home.json("forget", "--session", parent.session_id, "--yes")
    stays_out(home, ["its own"])


@pytest.mark.parametrize("text", ["", " a ", "x" * 5000])
def test_matching_refuses_text_that_is_too_short_or_too_long(home, talk, text):
    assert home.json("forget", "--matching", text, "--yes", code=2)["error"]["code"] == "bad_request"


def test_matching_passes_over_the_fields_that_every_entry_has(home):
    ledger = home.ledger()
    reply = {"role": "assistant", "model": "claude-x", "content": [{"type": "text", "text": "hello"}]}
    ledger.observe("a fact", [ledger.append("message", message=reply)])
    for text in ("claude", "assistant", "content"):
        assert home.json("forget", "--matching", text, "--yes", code=1)["error"]["code"] == "not_found"


def test_passages_outlive_their_file_unless_the_config_says_otherwise(home, talk):
    moved, later = home.ledger(), home.ledger()
    moved.say("moved"), later.say("deleted later")
    home.start()
    until(lambda: home.found("zebrafish"))
    talk.path.unlink()
    home.json("sync")
    assert home.found("zebrafish")
    home.configure("[sessions]\nkeep_deleted = false")
    assert home.found("zebrafish") == []
    moved.path.rename(moved.path.with_name("elsewhere.jsonl"))
    later.path.unlink()
    until(lambda: home.said() == ["moved"] and traces(home) == [])


def test_turning_sessions_off_erases_them_and_turning_them_on_reads_them_again(home, talk):
    memory = talk.observe("a fact", [talk.say("its evidence")])
    home.start()
    caught_up(home)
    everything = home.said()
    home.configure("[sessions]\nenabled = false")
    until(lambda: traces(home) == [])
    talk.say("meanwhile")
    home.flush(talk)
    assert home.said() == []
    assert home.found("evidence") == [memory]
    assert "sessions.enabled = false" in home.run("session", "list").stdout
    home.configure("# the defaults")
    until(lambda: sorted(home.said()) == sorted([*everything, "meanwhile"]))
    assert home.archived() == [memory]


def test_an_excluded_project_has_no_passages_and_earlier_ones_are_pointed_out(home, talk):
    home.json("sync")
    home.configure(f"exclude = [{json.dumps(str(home.project))}]")
    home.ledger().say("a new session")
    assert "omwatch forget --project" in home.json("sync")["notices"][0]
    home.json("forget", "--project", home.project, "--yes")
    stays_out(home, [])
