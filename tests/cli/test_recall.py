import shutil
import subprocess

import pytest

from tests.support.home import OMWATCH
from tests.support.ledgers import observation


@pytest.mark.parametrize("daemon", [False, True])
def test_a_unique_prefix_works_and_the_others_are_explained(home, daemon):
    ledger = home.ledger()
    source = ledger.say("the words")
    ledger.record(*(observation(id, [source]) | {"id": id} for id in ("abc111111111", "abc222222222")))
    home.json("sync")
    if daemon:
        home.start()
    for typed in ("abc1", "ABC111111111", "om:observation:abc111111111"):
        found = home.json("recall", typed)
        assert found["id"] == "abc111111111"
        assert "the words" in found["text"]
    for typed, code, said in (
        ("abc", 2, "abc222222222"),
        ("fff", 1, "No memory fff"),
        ("' OR 1", 2, "not a memory id"),
    ):
        done = home.run("recall", typed)
        assert done.returncode == code
        assert said in done.stderr
        assert done.stdout == ""


def test_raw_prints_the_stored_bytes(home):
    ledger = home.ledger()
    line = b'{"type": "message", "id":"s", "message":{"excludeFromContext":true,"output":"\\ud83d \xff"}}'
    ledger.write(line + b"\r\n")
    memory = ledger.observe("fact", ["s"])
    home.json("sync")
    raw = subprocess.run(
        [OMWATCH, "recall", memory, "--raw"], cwd=home.project, env=home.env, capture_output=True
    )
    assert raw.stdout == line + b"\n"


def test_projects_stay_apart_and_a_deleted_one_can_still_be_named(home):
    nested = home.repository("shop/vendored")
    memory = home.ledger(cwd=nested).observe("fact")
    home.json("sync")
    shutil.rmtree(nested)
    assert home.run("recall", memory).returncode == 1
    assert home.json("recall", memory, "--project", nested / "src")["id"] == memory


def test_recall_looks_across_a_repositorys_worktrees(home):
    git = ["git", "-C", home.project, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in (["init"], ["commit", "--allow-empty", "-m", "x"], ["worktree", "add", "../tree"]):
        subprocess.run(git + arguments, env=home.env, check=True, capture_output=True)
    memory = home.ledger(cwd=home.root / "tree").observe("made in the worktree")
    home.json("sync")
    shutil.rmtree(home.root / "tree")
    assert home.json("recall", memory)["id"] == memory


def test_recall_before_any_archive_makes_none(home):
    assert home.run("recall", "abc").returncode == 1
    assert not home.agent.exists()
