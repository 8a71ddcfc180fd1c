"""What is forgotten or excluded stays out of every fork, however the fork and its parent are linked."""

import gzip

import pytest

from tests.support.ledgers import Ledger

NAME = "2026-03-01T09-00-00-000Z_parent.jsonl"


@pytest.fixture
def parent(home):
    return home.ledger(name=NAME, session_id="parent")


def leave(parent, home):
    pass


def delete(parent, home):
    parent.path.unlink()


def move(parent, home):
    parent.path.rename(home.sessions / NAME)


def compress(parent, home):
    parent.path.with_suffix(".jsonl.gz").write_bytes(gzip.compress(parent.path.read_bytes()))
    parent.path.unlink()


@pytest.mark.parametrize("fate", [leave, delete, move, compress])
def test_a_message_that_only_a_fork_cites_goes_with_the_session_that_it_was_copied_from(home, parent, fate):
    copied = parent.say("zebrafish")
    fork = parent.fork(home.sessions / "fork.jsonl")
    own = fork.say("aardvark")
    grandchild = fork.fork(home.sessions / "grandchild.jsonl")
    memories = [fork.observe("from the fork", [copied, own]), grandchild.observe("further on", [copied, own])]
    parent.observe("the parent goes on")
    home.json("sync")
    fate(parent, home)
    assert sorted(home.found("zebrafish")) == sorted(memories)
    home.json("forget", "--session", "parent", "--yes")
    for step in (lambda: None, home.rebuild):
        step()
        assert home.found("zebrafish") == []
        assert b"zebrafish" not in home.stored_bytes()
        assert sorted(home.found("aardvark")) == sorted(home.archived()) == sorted(memories)
    assert home.json("recall", memories[0])["details"]["missingSourceEntryIds"] == [copied]


@pytest.mark.parametrize("fate", [leave, delete])
def test_a_fork_made_after_the_forget_keeps_only_what_is_its_own(home, parent, fate):
    copied = parent.say("zebrafish")
    parent.observe("never archived again")
    home.json("forget", "--session", "parent", "--yes")
    fork = parent.fork(home.sessions / "fork.jsonl")
    own = fork.observe("the fork's own", [copied, fork.say("aardvark")])
    fate(parent, home)
    home.rebuild()
    assert home.archived() == [own]
    assert b"zebrafish" not in home.stored_bytes()


def test_a_session_with_the_same_id_in_another_worktree_is_left(home):
    other = home.root / "tree"
    (home.project / ".git/worktrees/tree").mkdir(parents=True), other.mkdir()
    (home.project / ".git/worktrees/tree/commondir").write_text("../..")
    (other / ".git").write_text(f"gitdir: {home.project}/.git/worktrees/tree")
    kept = home.ledger(cwd=other, session_id="main").observe("kept")
    going = home.ledger(session_id="main")
    going.observe("going")
    home.json("forget", "--session", going.path, "--yes")
    home.rebuild()
    assert home.archived() == [kept]


@pytest.mark.parametrize("daemon", [False, True])
def test_a_command_in_a_fork_of_an_excluded_session_is_not_logged(home, parent, daemon):
    parent.say("hello")
    fork, other = (
        Ledger(home.sessions / "fork.jsonl", home.project, parentSession=str(parent.path)),
        home.ledger(),
    )
    home.configure(f'exclude = ["{parent.path}"]')
    if daemon:
        home.start()
    for ledger, command in ((fork, "echo zebrafish"), (other, "echo aardvark")):
        if daemon:
            place = {
                "session_id": ledger.session_id,
                "session_file": str(ledger.path),
                "project": str(home.project),
            }
            assert home.request("judge", command=command, **place)["decision"] == "allow"
        else:
            home.json("guard", "test", command, "--session", ledger.session_id, "--session-file", ledger.path)
    home.json("sync"), home.json("guard", "test", "echo by its id alone", "--session", fork.session_id)
    assert [each["command"] for each in home.json("guard", "audit")["events"]] == ["echo aardvark"]
