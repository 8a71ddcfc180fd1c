"""An idle daemon does little, and still notices what no event told it of."""

import os

import pytest

from tests.engine.test_watching import NO_EVENTS
from tests.support.faults import daemon_with
from tests.support.ledgers import Ledger
from tests.support.waiting import until
from tests.trust.health import holds

NOTE = """
import os
def note(owner, name):
    sound = getattr(owner, name)
    def noting(*arguments, **options):
        found = sound(*arguments, **options)
        with open(os.path.expanduser("~/calls"), "a") as calls:
            print(name, file=calls)
        return found
    setattr(owner, name, noting)
"""
SWEEPS = f"""{NO_EVENTS}{NOTE}
from omwatch.engine.watcher import Watcher
note(Watcher, "_sweep"), note(Watcher, "_walk")
"""
RESTS = f"""{NOTE}
from omwatch.engine import rest
rest.QUIET_SECONDS = 0
note(rest, "_trim_heap")
"""


def calls(home):
    return (home.root / "calls").read_text().split() if (home.root / "calls").exists() else []


def start_among_old_folders(home, config=""):
    for folder in (home.sessions, *home.sessions.iterdir()):
        os.utime(folder, (1000, 1000), follow_symlinks=False)
    home.configure(f"sweep_seconds = 0.1\n{config}")
    home.start(command=daemon_with(SWEEPS))
    until(lambda: calls(home).count("_sweep") >= 3)


def test_a_sweep_lists_folders_only_when_one_has_changed(home):
    ledger = home.ledger()
    start_among_old_folders(home)
    holds(home, memories := [ledger.observe("appended")])
    assert calls(home).count("_walk") <= 2  # at the start, and once the config has been loaded
    holds(home, [*memories, home.ledger().observe("new")])


@pytest.mark.parametrize("way", ["a link's target", "a watched file", "a new sessionDir"])
def test_a_sweep_finds_a_ledger_that_changes_no_folder_that_it_knows(home, way):
    home.ledger()
    path = home.root / "elsewhere" / "later.jsonl"
    if way == "a link's target":
        (home.sessions / "linked").symlink_to(path.parent)
    start_among_old_folders(home, f'watch = ["{path}"]' if way == "a watched file" else "")
    memory = Ledger(path, home.project).observe("fact")
    if way == "a new sessionDir":
        (home.agent / "settings.json").write_text('{"sessionDir": "~/elsewhere"}')
    holds(home, [memory])


def test_after_work_it_gives_memory_back_without_writing_and_then_works_as_before(home):
    ledger = home.ledger()
    home.start(command=daemon_with(RESTS))
    home.flush(ledger)
    until(lambda: calls(home))
    stored, rests = home.archive.with_name("evidence.sqlite-wal").read_bytes(), len(calls(home))
    home.json("search", "anything", code=1)
    until(lambda: len(calls(home)) > rests)
    assert home.archive.with_name("evidence.sqlite-wal").read_bytes() == stored
    memory = ledger.observe("zebra")
    home.flush(ledger)
    assert memory in home.found("zebra")
