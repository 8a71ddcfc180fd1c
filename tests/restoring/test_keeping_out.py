import itertools
import sys

import pytest

from tests.restoring.comparing import as_agent, held, put_file
from tests.support.faults import daemon_with
from tests.support.ledgers import encode, observation
from tests.support.waiting import until


@pytest.mark.parametrize("way", ["memory", "session", "matching", "passage"])
def test_a_tombstone_on_either_side_wins(home, machine, story, backed_up, way):
    ledger, doomed, _ = story
    kept = home.ledger().observe("in another session")
    before = backed_up(home)
    target = {
        "memory": [doomed],
        "session": ["--session", ledger.session_id],
        "matching": ["--matching", "zebrafish"],
        "passage": home.found("zebrafish", "--kind", "passage")[:1],
    }
    home.json("forget", *target[way], "--yes")
    after = backed_up(home)
    for order in itertools.permutations([before, after]):
        here = machine()
        here.install_lean_ctx()
        here.start()
        reply = [here.json("restore", each) for each in order][-1]
        assert reply["erased" if order[0] is before else "left_out"]["memories"]
        assert held(here) == held(home)
        assert [word for word in (b"quokka", b"zebrafish") if word in here.stored_bytes()] == []
        assert [f"om:observation:{each}" in here.facts() for each in (doomed, kept)] == [False, True]
        here.stop()


def test_a_forgotten_session_takes_its_copies_in_a_fork_that_only_the_backup_has(home, other, backed_up):
    parent = home.ledger()
    parent.observe("the quokka memory")
    fork = parent.fork(other.sessions / "fork.jsonl")
    own = fork.observe("the fork's own")
    folder = backed_up(other)
    home.json("forget", "--session", parent.session_id, "--yes")
    home.json("restore", folder)
    assert home.archived() == [own]
    assert b"quokka" not in home.stored_bytes()


def test_the_start_of_an_exchange_goes_when_the_other_side_shows_it_to_be_forgotten(
    home, other, machine, backed_up
):
    ledger = home.ledger()
    ledger.say("the quokka prompt")
    put_file(other, ledger.path.read_bytes())
    start = backed_up(other)
    memory = ledger.observe("a memory", [ledger.say("the reply", "assistant")])
    home.json("forget", memory, "--yes")
    stones = home.state / "tombstones.jsonl"  # as version 0.1.0 wrote them, which knew no exchanges
    stones.write_text("".join(each for each in stones.read_text().splitlines(True) if "passages" not in each))
    home.rebuild()
    other.json("restore", backed_up(home)), home.json("restore", start)
    assert [b"quokka" in each.stored_bytes() for each in (home, other)] == [False, False]


def test_a_forget_during_a_restore_holds_for_what_is_still_to_come(home, other, backed_up):
    ledger = home.ledger()
    doomed = ledger.observe("the quokka memory")
    other.json("restore", backed_up(home))
    ledger.record(observation("the quokka memory", [ledger.say("the quokka, said again")]))
    kept, folder = ledger.observe("kept"), backed_up(home)
    patch = """
import os, time
from omwatch.restoring.source import BackupSource
count = BackupSource.size
def pause(copy):
    open(os.path.expanduser("~/sifted"), "w").close()
    while not os.path.exists(os.path.expanduser("~/go on")):
        time.sleep(0.01)
    return count(copy)
BackupSource.size = pause"""
    other.start(command=daemon_with(patch))
    restoring = other.spawn([sys.executable, "-m", "omwatch", "restore", folder])
    until((other.root / "sifted").exists)
    other.json("forget", doomed, "--yes")
    (other.root / "go on").touch()
    assert restoring.wait() == 0
    assert other.archived() == [kept]
    assert b"quokka" not in other.stored_bytes()


def test_the_stricter_level_wins_in_any_order(home, machine, backed_up):
    ledger = home.ledger()
    tightened, loosened, shared, unshared = (
        ledger.observe(f"the {each} deal") for each in ("quokka", "wombat", "open", "own")
    )
    home.json("sync")
    for id, level in (
        (tightened, "sensitive"),
        (loosened, "secret"),
        (shared, "public"),
        (unshared, "public"),
    ):
        home.json("privacy", id, level)
    early = backed_up(home)
    for id, level in ((tightened, "secret"), (loosened, "public"), (unshared, "project")):
        home.json("privacy", id, level)
    for order in itertools.permutations([early, backed_up(home)]):
        here = machine()
        for folder in order:
            here.json("restore", folder)
        assert held(here)["levels"] == {tightened: "secret", loosened: "secret", shared: "public"}
        shown = as_agent(here, "search", "deal")
        assert [word in shown for word in ("quokka", "wombat", "open")] == [False, False, True]


def test_an_arriving_level_takes_the_fact_out_of_lean_context(home, other, backed_up):
    memory = home.ledger().observe("the quokka deal")
    other.install_lean_ctx()
    other.json("restore", backed_up(home))
    assert list(other.facts()) == [f"om:observation:{memory}"]
    home.json("privacy", memory, "secret")
    other.json("restore", backed_up(home))
    assert other.facts() == {}


def test_a_private_exchange_withholds_its_evidence_where_no_conversation_is_kept(home, other, backed_up):
    ledger = home.ledger()
    ledger.say("about the deal")
    home.json("sync"), home.json("privacy", home.found("deal")[0], "secret")
    memory = ledger.observe("a price was named", [ledger.say("it costs a quokka", "assistant")])
    other.configure("[sessions]\nenabled = false\n")
    assert other.json("restore", backed_up(home))["left_out"]["conversations"] == 1
    assert other.said() == []
    assert "quokka" in other.run("recall", memory).stdout
    assert "quokka" not in as_agent(other, "recall", memory)


def test_without_keep_deleted_only_conversations_whose_file_is_here_come_in(home, other, backed_up):
    here, away = home.ledger(), home.ledger()
    put_file(other, here.path.read_bytes())
    here.say("has a file here"), away.say("has none")
    other.configure("[sessions]\nkeep_deleted = false\n")
    other.json("sync"), other.json("restore", backed_up(home))
    assert other.said() == ["has a file here"]


def test_what_is_excluded_here_stays_out_with_its_forks_until_the_pattern_goes(home, other, backed_up):
    client = home.ledger(home.repository("client"))
    client.observe("the quokka account")
    client.cwd = home.project
    client.fork(home.sessions / "fork.jsonl").observe("more on the quokka")
    kept, folder = home.ledger().observe("kept"), backed_up(home)
    config = other.configure(f'exclude = ["{home.root}/client"]\n')
    assert other.json("restore", folder)["left_out"]["sessions"] == 2
    assert other.archived() == [kept]
    assert b"quokka" not in other.stored_bytes()
    config.write_text("exclude = []")
    other.json("restore", folder)
    assert held(other) == held(home)


def test_an_off_span_there_keeps_out_what_a_fork_here_says_of_it(home, other, backed_up):
    parent = home.ledger()
    parent.say("on the record")
    fork = parent.fork(home.root / "fork.jsonl")
    parent.switch(False)
    fork.observe("the quokka secret", [parent.say("off the record")])
    kept, folder = fork.observe("kept"), backed_up(home)
    parent.path.unlink()
    other.json("restore", folder)
    put_file(other, fork.path.read_bytes()), other.json("sync")
    assert other.archived() == [kept]


def test_a_summary_goes_when_the_other_copy_of_its_session_was_off_before_it(home, other, backed_up):
    ledger = home.ledger()
    first = ledger.say("on the record")
    start = ledger.path.read_bytes()
    ledger.switch(False), ledger.say("off the record")
    put_file(
        other, start + encode(ledger.entry("compaction", first, summary="the quokka", firstKeptEntryId=first))
    )
    with_gap, with_summary = backed_up(home), backed_up(other)
    assert other.json("restore", with_gap)["erased"]["passages"] == 1
    home.json("restore", with_summary)
    assert [b"quokka" in each.stored_bytes() for each in (home, other)] == [False, False]


def test_the_agent_cannot_restore(home, other, story, backed_up):
    folder = backed_up(home)
    assert '"needs_user"' in as_agent(other, "restore", folder, "--json")
    other.start()
    for who in ({"in_pi": True}, {"agent": True, "can_confirm": True}):
        assert other.request("restore", folder=str(folder), **who)["error"]["code"] == "needs_user"
    assert other.archived() == []
