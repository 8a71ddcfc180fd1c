"""An idle daemon does little, and still notices what no event told it of."""

import os
import threading
import time

import pytest

from omwatch.daemon import idle
from tests.daemon.test_watching import NO_EVENTS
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
from omwatch.daemon.watcher import Watcher
note(Watcher, "_sweep")
listing = os.scandir
def scandir(path):
    with open(os.path.expanduser("~/calls"), "a") as calls:
        print(os.path.basename(str(path)), file=calls)
    return listing(path)
os.scandir = scandir
"""
RESTS = f"""{NOTE}
from omwatch.daemon import idle as rest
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


def test_a_sweep_lists_only_the_folders_that_have_changed(home):
    ledger, _ = Ledger(home.sessions / "quiet" / "a.jsonl", home.project), home.ledger()
    start_among_old_folders(home)
    listed = calls(home).count("quiet")
    holds(home, memories := [ledger.observe("appended")])
    memories.append(home.ledger().observe("in a known folder"))
    holds(home, memories)
    memories.append(Ledger(home.sessions / "new" / "deep" / "b.jsonl", home.project).observe("in a new one"))
    holds(home, memories)
    assert calls(home).count("quiet") == listed > 0


def test_a_folder_that_gives_way_to_a_link_is_read_under_its_real_path(home):
    home.ledger(), (folder := home.sessions / "moved").mkdir()
    start_among_old_folders(home)
    folder.rename(elsewhere := home.root / "elsewhere")
    ledger = Ledger(elsewhere / "a.jsonl", home.project)
    memory = ledger.observe("fact")
    folder.symlink_to(elsewhere)
    holds(home, [memory])
    assert home.rows("SELECT path FROM ledgers WHERE session_id = ?", ledger.session_id) == [
        (bytes(ledger.path),)
    ]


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
    home.start(
        command=daemon_with(f"{RESTS}\nfrom omwatch.daemon import sealing\nsealing.QUIET_SECONDS = 0.1")
    )
    home.flush(ledger)

    def files():
        return home.archive.read_bytes(), home.archive.with_name("evidence.sqlite-wal").read_bytes()

    until(lambda: calls(home) and not files()[1])
    stored, rests = files(), len(calls(home))
    home.json("search", "anything", code=1)
    until(lambda: len(calls(home)) > rests)
    assert files() == stored
    memory = ledger.observe("zebra")
    home.flush(ledger)
    assert memory in home.found("zebra")


def test_it_checks_less_often_at_rest_and_only_work_on_other_threads_ends_that(monkeypatch):
    def work():
        began = time.thread_time()
        while time.thread_time() - began < 0.02:
            pass

    monkeypatch.setattr(idle, "QUIET_SECONDS", 0)
    dropped = []
    resting = idle.IdleMonitor(lambda: dropped.append(True))
    assert resting.check_seconds == 2
    until(lambda: resting.tick() or dropped)
    work(), resting.tick()
    assert resting.check_seconds == 6
    (thread := threading.Thread(target=work)).start(), thread.join(), resting.tick()
    assert resting.check_seconds == 2
