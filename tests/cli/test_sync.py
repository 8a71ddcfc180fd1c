import pytest

from tests.support.ledgers import Ledger
from tests.support.terminal import on_terminal


@pytest.fixture(params=["alone", "with a daemon"])
def home(home, request):
    if request.param == "with a daemon":
        home.start(flush_only=True)
    return home


def test_sync_archives_what_is_new_and_says_how_much(home):
    ledger = home.ledger()
    ledger.observe("one"), ledger.observe("two")
    ledger.write(b"junk\n")
    assert home.run("sync").stdout.startswith(
        "Archived 2 new records and 2 passages; 1 session read.\nSkipped 1 bad line"
    )
    assert home.json("sync")["archived"] == 0


def test_sync_takes_named_files_only(home):
    home.ledger().observe("not named")
    memory = Ledger(home.project / "saved session.txt", home.project).observe("named")
    assert home.json("sync", "saved session.txt")["archived"] == 1
    assert home.archived() == [memory]


def test_only_include_off_overrides_the_switch(home):
    ledger = home.ledger()
    ledger.switch(False)
    ledger.observe("private")
    assert [home.json("sync", *flags)["archived"] for flags in ([], ["--rescan"], ["--include-off"])] == [
        0,
        0,
        1,
    ]


def test_a_missing_file_and_a_file_that_is_no_ledger_are_named(home):
    missing = home.run("sync", "nope.jsonl")
    assert missing.returncode == 2
    assert "nope.jsonl does not exist" in missing.stderr
    (home.project / "notes.txt").write_text("some\nwords\n")
    other = home.run("sync", "notes.txt")
    assert other.returncode == 1
    assert "session header" in other.stderr


def test_progress_is_shown_on_a_terminal_only(home):
    home.ledger().observe("fact")
    assert home.run("sync").stderr == ""
    assert "Reading sessions" in on_terminal(home, "sync")
