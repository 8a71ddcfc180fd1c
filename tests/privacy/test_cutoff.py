"""Where a forgotten session ends. No clock has a say in it."""

from datetime import UTC, datetime, timedelta

import pytest

from omwatch.system import clock


def stamp(**ahead):
    return clock.iso(datetime.now(UTC) + timedelta(**ahead))


@pytest.mark.parametrize(
    "written", [{"hours": -5}, {"hours": 2}], ids=["before the clock was set", "by a fast clock"]
)
def test_what_is_recorded_after_the_clock_is_set_back_is_kept(home, written):
    ledger = home.ledger()
    source = ledger.say("zebrafish", timestamp=stamp(**written))
    ledger.observe("forgotten", [source], timestamp=stamp(**written))
    home.json("forget", "--session", ledger.session_id, "--yes")
    earlier = {"timestamp": stamp(hours=-2)}
    kept = ledger.observe("afterwards", [source, ledger.say("aardvark", **earlier)], **earlier)
    for step in (lambda: home.json("sync"), home.rebuild):
        step()
        assert home.archived() == [kept]
        assert home.found("aardvark") == [kept]
        assert b"zebrafish" not in home.stored_bytes()


def test_an_entry_from_the_future_is_forgotten_too(home):
    ledger = home.ledger()
    uncited = ledger.say("zebrafish", timestamp=stamp(days=400))
    ledger.observe("forgotten")
    home.json("forget", "--session", ledger.session_id, "--yes")
    kept = ledger.observe("afterwards", [uncited])
    home.json("sync")
    assert home.archived() == [kept]
    assert b"zebrafish" not in home.stored_bytes()


def test_a_fork_made_by_a_fast_clock_keeps_what_it_records_after_the_clock_is_set_back(home):
    parent = home.ledger()
    copied = parent.say("zebrafish", timestamp=stamp(hours=2))
    fork = home.ledger(parentSession=str(parent.path), timestamp=stamp(hours=2, minutes=1))
    fork.write(parent.path.read_bytes().partition(b"\n")[2])
    parent.say("the parent goes on", timestamp=stamp(hours=2, minutes=2))
    now = {"timestamp": stamp()}
    own = fork.observe("the fork's own", [copied, fork.say("aardvark", parent=copied, **now)], **now)
    home.json("forget", "--session", parent.session_id, "--yes")
    for step in (lambda: None, home.rebuild):
        step()
        assert home.found("aardvark") == [own]
        assert b"zebrafish" not in home.stored_bytes()


def test_what_was_written_to_a_ledger_that_is_away_stays_out_when_it_comes_back(home):
    ledger = home.ledger()
    ledger.observe("read in time")
    home.json("sync")
    ledger.observe("never read", [ledger.say("zebrafish", timestamp=stamp())], timestamp=stamp())
    away = ledger.path.rename(home.root / "away")
    home.json("forget", "--session", ledger.session_id, "--yes")
    away.rename(ledger.path)
    assert home.json("sync")["archived"] == 0
    assert b"zebrafish" not in home.stored_bytes()


def test_an_older_copy_of_the_ledger_does_not_end_the_forget_early(home):
    ledger = home.ledger()
    ledger.observe("in both")
    older = ledger.path.read_bytes()
    uncited = ledger.say("zebrafish")
    (home.sessions / "copy.jsonl").write_bytes(older)
    home.json("forget", "--session", ledger.session_id, "--yes")
    kept = ledger.observe("afterwards", [uncited])
    home.json("sync")
    assert home.archived() == [kept]
    assert b"zebrafish" not in home.stored_bytes()
