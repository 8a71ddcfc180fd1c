"""File events are hints: the archive is the same without them, and when they lie or stop."""

import os
import shutil

import pytest

from tests.support.faults import daemon_with
from tests.support.home import Home
from tests.support.waiting import until
from tests.trust.health import caught_up, holds

NO_EVENTS = """
from omwatch.daemon.file_events import FileEvents
FileEvents.on_any_event = lambda self, event: None
"""
SHUFFLED_EVENTS = """
import random
from omwatch.daemon.file_events import FileEvents
deliver, past, chance = FileEvents.on_any_event, [], random.Random(1)
def scramble(self, event):
    past.append(event)
    for each in chance.sample(past * 2, 2 * len(past)):
        deliver(self, each)
FileEvents.on_any_event = scramble
"""
# The real limit is shared by all of a user's processes, so it cannot be used up in a test.
NO_WATCHES_LEFT = """
import errno, os
from watchdog.observers.api import BaseObserver
def refuse(self):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
BaseObserver.start = refuse
"""


@pytest.mark.parametrize(
    ("patch", "sweep"), [(NO_EVENTS, 0.2), (SHUFFLED_EVENTS, 0)], ids=["none", "shuffled"]
)
def test_missing_or_shuffled_events_give_the_same_archive(home, patch, sweep):
    home.configure(f"sweep_seconds = {sweep}")
    ledgers, memories = [home.ledger()], []
    home.start(command=daemon_with(patch))
    for turn in range(2):
        ledgers.append(home.ledger())
        ledgers[0].path = ledgers[0].path.replace(home.sessions / f"moved-{turn}.jsonl")
        memories += [ledger.observe(f"{turn} {number}") for number, ledger in enumerate(ledgers * 3)]
        holds(home, memories)


def test_at_the_inotify_limit_it_polls_and_names_the_sysctl(home):
    old = home.ledger()
    home.start(command=daemon_with(NO_WATCHES_LEFT))
    holds(home, [old.observe("appended"), home.ledger().observe("new")])
    report = caught_up(home)
    assert report["ledgers"]["watching"] == "polling"
    assert "fs.inotify.max_user_watches" in " ".join(report["notices"])


@pytest.mark.parametrize("fate", ["deleted", "moved"])
def test_a_root_that_goes_and_is_made_again_is_watched_again(home, fate):
    home.configure("sweep_seconds = 0")
    memories = [home.ledger().observe("before")]
    home.start()
    holds(home, memories)
    if fate == "deleted":
        shutil.rmtree(home.sessions)
    else:
        home.sessions.rename(home.root / "old-sessions")
    ledger = home.ledger()
    for content in ("found by looking", "found by an event"):
        memories.append(ledger.observe(content))
        holds(home, memories)


def test_a_new_ledger_in_a_linked_folder_needs_no_sweep(home):
    home.configure("sweep_seconds = 3600")
    (home.root / "elsewhere").mkdir()
    home.sessions.mkdir(parents=True)
    (home.sessions / "--shop--").symlink_to(home.root / "elsewhere")
    home.start()
    holds(home, [home.ledger().observe("fact")])


def test_things_that_only_look_like_ledgers_hold_up_nothing(home):
    ledger = home.ledger(name=os.fsdecode("naïve\n& <100%>.jsonl".encode()))
    os.mkfifo(home.sessions / "pipe.jsonl")
    (home.sessions / "folder.jsonl").mkdir()
    (home.sessions / "dangling.jsonl").symlink_to("nowhere")
    (home.sessions / "loop.jsonl").symlink_to("loop.jsonl")
    (home.sessions / "damaged.jsonl.gz").write_bytes(b"\x1f\x8b" + b"junk" * 10)
    home.start()
    holds(home, [ledger.observe("fact")])
    assert caught_up(home)["ledgers"]["ignored"] == 2


def test_a_long_home_with_odd_letters_works(home):
    odd = Home(home.root / ("é" * 60 + " & <%41?#>"), home.env["XDG_RUNTIME_DIR"])
    try:
        odd.start()
        memory = odd.ledger().observe("fact")
        until(lambda: odd.archived() == [memory])
        assert odd.json("recall", memory)["id"] == memory
    finally:
        odd.close()
