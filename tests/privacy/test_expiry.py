"""`sessions.keep`."""

from datetime import UTC, datetime, timedelta

import pytest

from omwatch.system import clock
from tests.bench import history
from tests.bench.generate import Prose
from tests.support.waiting import until

KEEP = '[sessions]\nkeep = "30d"\n'


def ago(days):
    return {"timestamp": clock.iso(datetime.now(UTC) - timedelta(days=days))}


@pytest.fixture
def past(home):
    """An old session with a memory, one that was resumed, and a new one. What has to expire says `old`."""
    old, resumed, new = (home.ledger(**ago(days)) for days in (100, 90, 2))
    cited, _ = old.chat("old quokka", "old wombat", **ago(100))
    old.append("session_info", name="old title", **ago(100))
    memory = old.observe("a lasting fact", [cited], **ago(100))
    resumed.say("old prompt", **ago(90))
    resumed.say("old exchange, answered late", "assistant", **ago(5))
    kept, _ = resumed.chat("recent prompt", "recent reply", **ago(4))
    resumed.append("compaction", summary="old things summed up", firstKeptEntryId=kept, **ago(3))
    kept, _ = new.chat("new prompt", "new reply", **ago(2))
    new.append("compaction", summary="new summary", firstKeptEntryId=kept, **ago(1))
    return memory


def check_expired(home, memory):
    assert sorted(home.said()) == ["new prompt", "new reply", "new summary", "recent prompt", "recent reply"]
    assert [each["title"] for each in home.json("session", "list")["sessions"]] == [
        "new prompt",
        "recent prompt",
    ]
    assert home.found("wombat") == []
    assert b"wombat" not in home.stored_bytes()
    assert "old quokka" in home.json("recall", memory)["text"] and home.found("quokka") == [memory]


def test_old_passages_go_and_stay_gone_and_come_back_with_a_longer_age(home, past):
    home.json("sync"), home.json("backup", home.root / "backup")
    everything = sorted(home.said())
    home.configure(KEEP)
    for command in (["sync"], ["sync", "--rescan"], ["restore", home.root / "backup"]):
        home.json(*command)
        check_expired(home, past)
    home.configure(KEEP.replace("30d", "1y"))
    home.json("sync")
    assert sorted(home.said()) == everything


def test_what_is_too_old_is_never_stored(home, past):
    home.configure(KEEP)
    assert home.json("sync")["passages"] == 5
    check_expired(home, past)


def test_the_daemon_follows_the_config_both_ways_by_itself(home, past):
    home.json("sync")
    everything = sorted(home.said())
    home.start()
    home.configure(KEEP)
    until(lambda: len(home.said()) == 5 and b"wombat" not in home.stored_bytes())
    check_expired(home, past)
    home.configure("# the defaults")
    until(lambda: sorted(home.said()) == everything)


def test_a_memory_that_is_forgotten_meanwhile_keeps_its_exchange_from_coming_back(home, past):
    home.configure(KEEP)
    home.json("forget", past, "--yes")
    home.configure("# the defaults")
    home.json("sync")
    assert "old prompt" in home.said() and b"wombat" not in home.stored_bytes()


def test_the_space_is_given_back(home):
    history.write(home, Prose(), 24, records=False)
    home.json("sync")
    before = home.archive.stat().st_size
    home.configure(KEEP.replace("30d", "1d"))
    home.json("sync")
    assert 0 < len(home.said()) < 3000 and home.archive.stat().st_size < 0.55 * before
    assert home.rows("PRAGMA freelist_count") == [(0,)]


@pytest.mark.parametrize("typed", ["365", '"a year"', '"0d"', '""', "true"])
def test_what_is_no_age_is_refused(home, typed):
    home.configure(f"[sessions]\nkeep = {typed}\n")
    assert 'such as "365d"' in home.json("sync", code=2)["error"]["message"]
