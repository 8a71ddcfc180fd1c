"""The other machine has the repository at another path."""

import shutil

import pytest

from tests.support.checkouts import checkout

ORIGIN = "git@example.org:acme/shop.git"


@pytest.fixture
def clones(home, other):
    home.project, other.project = checkout(home, "code/shop", ORIGIN), checkout(other, "work/store", ORIGIN)


@pytest.fixture
def sent(home, backed_up, clones):
    """Backs the first home up, and takes its folders out of the other's sight."""

    def send():
        folder = backed_up(home)
        shutil.rmtree(home.project), shutil.rmtree(home.sessions)
        return folder

    return send


@pytest.mark.parametrize("daemon", [False, True], ids=["no daemon", "daemon"])
def test_another_clone_has_the_memories_notes_and_corrections(home, other, sent, daemon):
    ledger = home.ledger()
    kept, outdated = ledger.observe("The mascot is a quokka"), ledger.observe("The cache lives in Redis")
    home.json("sync")
    note = home.json("note", "add", "The cache lives in Valkey", "--replaces", outdated)["id"]
    other.install_lean_ctx()
    if daemon:
        other.start()
    other.json("restore", sent())
    assert other.found("mascot")[0] == kept
    assert other.found("cache") == [note]
    assert [each["id"] for each in other.json("session", "list")["sessions"]] == [ledger.session_id]
    assert [f"om:observation:{each}" in other.facts() for each in (kept, outdated)] == [True, False]


def test_a_forget_in_either_clone_holds_in_both(home, other, sent):
    words = ("the quokka memory", "the wombat memory", "kept")
    for each in (home, other):
        ledger = each.ledger()
        there, here, kept = map(ledger.observe, words)
    home.json("forget", there, "--yes"), other.json("forget", here, "--yes")
    other.json("restore", sent())
    assert other.archived() == [kept, kept]
    assert [word for word in (b"quokka", b"wombat") if word in other.stored_bytes()] == []


@pytest.mark.parametrize("pattern", ["~/work/store", "~/code"])
def test_an_exclusion_here_covers_the_other_clone_and_the_other_home(home, other, sent, pattern):
    home.ledger().observe("the quokka memory")
    other.configure(f'exclude = ["{pattern}"]\n')
    assert other.json("restore", sent())["left_out"]["sessions"] == 1
    assert b"quokka" not in other.stored_bytes()
