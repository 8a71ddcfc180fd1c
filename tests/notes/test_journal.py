"""Commits that fail: they are made once they can be, and are reported until then."""

import contextlib
import errno
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from omwatch.errors import Refused
from omwatch.model.audience import OWNER, UNATTENDED
from omwatch.notes import journal, store
from omwatch.notes.note import Note
from omwatch.notes.rules import Draft
from omwatch.notes.scopes import Scopes
from tests.support.waiting import until

GIT = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]


@pytest.fixture
def root(tmp_path):
    add(tmp_path / "notes", "first")
    return tmp_path / "notes"


def add(root, text):
    """Returns why it was not committed."""
    with store.opened(root) as opened:
        opened.add(Draft(Note(store.new_id(), text)), Scopes("none", frozenset(), None), OWNER)
        return opened.journal.error


def environment(root):
    return {"PATH": os.environ["PATH"], "HOME": str(root.parent)}


def git(root, *arguments):
    return subprocess.check_output([*GIT, *arguments], cwd=root, env=environment(root), text=True)


def leave(lock):
    lock.touch()
    os.utime(lock, (0, 0))


@contextlib.contextmanager
def committing(root, cwd, *options):
    """A real git that holds the index's lock while its editor is open. It ends as under kill -9."""
    (root / ".gitattributes").write_text("# edited\n")
    env = {**environment(root), "GIT_EDITOR": "sleep 600 #"}
    process = subprocess.Popen([*GIT, *options, "commit", "-a"], cwd=cwd, env=env, start_new_session=True)
    try:
        until(lambda: (root / ".git/COMMIT_EDITMSG").read_text().count("modified"))
        os.utime(root / ".git/index.lock", (0, 0))
        yield process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/main.lock"])
def test_a_stale_lock_is_cleared_by_the_next_write(root, lock):
    leave(root / ".git" / lock)
    assert add(root, "second") is None
    assert git(root, "status", "--porcelain") == ""


@pytest.mark.parametrize("from_outside", [False, True])
def test_a_live_gits_lock_is_left_and_named_and_the_commit_follows_its_death(root, from_outside):
    where = (root.parent, "--git-dir=notes/.git", "--work-tree=notes") if from_outside else (root,)
    with committing(root, *where) as process:
        assert f"process {process.pid}" in str(add(root, "second"))
        assert f"process {process.pid}" in str(journal.retry(root))
        assert f"process {process.pid}" in str(journal.uncommitted(root, OWNER))
        assert (root / ".git/index.lock").exists()
    assert journal.retry(root) is None
    assert journal.uncommitted(root, OWNER) is None
    assert git(root, "log", "-1", "--format=%s").startswith("note: ")


def test_a_lock_that_another_program_has_open_is_left_and_late_notes_are_not_undone_as_one(root):
    with (root / ".git/index.lock").open("w"):
        assert [bool(add(root, text)) for text in ("second", "third")] == [True, True]
    leave(root / ".git/index.lock")
    with store.opened(root) as opened, pytest.raises(Refused):
        opened.undo()
    assert len(opened.snapshot.notes) == 3
    assert git(root, "status", "--porcelain") == ""


def test_all_is_well_without_running_git_and_a_write_under_way_is_no_trouble(root, monkeypatch):
    monkeypatch.setattr(subprocess, "run", None)
    assert [
        journal.uncommitted(root, OWNER),
        journal.retry(root),
        journal.uncommitted(root / "none", OWNER),
    ] == [None] * 3
    with journal.locked(root):
        journal.Journal(root).queue_commit(["new.md"], "note: x")
        (root / "new.md").touch()
        assert journal.uncommitted(root, OWNER) is None
        assert journal.retry(root) is None
    monkeypatch.undo()
    assert "cut short" in str(journal.uncommitted(root, OWNER))
    git(root, "add", "new.md"), git(root, "commit", "-m", "by hand")
    assert journal.uncommitted(root, OWNER) is None


def test_a_merge_under_way_is_left_alone(root):
    (root / ".git/MERGE_HEAD").write_text(git(root, "rev-parse", "HEAD"))
    assert "merge" in str(add(root, "second"))
    assert git(root, "diff", "--cached") == ""


@pytest.mark.parametrize("lost", ["HEAD", "objects"])
def test_a_repository_that_a_full_disk_left_half_made_is_finished(tmp_path, lost):
    git(tmp_path, "init", "--quiet")
    shutil.move(tmp_path / ".git" / lost, tmp_path / ".git/lost")
    (tmp_path / ".omwatch").mkdir()
    (tmp_path / ".omwatch/.gitignore").touch()
    assert add(tmp_path, "first") is None
    assert git(tmp_path, "status", "--porcelain") == ""
    assert git(tmp_path, "ls-files").split() == [".gitattributes", "global/topic/general.md"]


@pytest.mark.parametrize("writes", range(5))
def test_a_disk_that_fills_at_any_write_of_the_first_note_leaves_a_store_that_works(
    tmp_path, monkeypatch, writes
):
    room, write = iter(range(writes)), journal.write_atomically

    def write_while_there_is_room(*given):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*given)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(journal, "write_atomically", write_while_there_is_room)
        add(tmp_path, "first")
    assert add(tmp_path, "first") is None
    assert git(tmp_path, "status", "--porcelain") == ""
    assert git(tmp_path, "ls-files").split() == [".gitattributes", "global/topic/general.md"]


def test_status_says_that_a_commit_is_owed_and_the_daemon_makes_it(home):
    root = Path(home.json("note", "init")["store"])
    with (root / ".git/index.lock").open("w"):
        home.json("note", "add", "The wombat deal is off")
        [problem, _] = home.json("status", code=1)["problems"]
        assert problem["code"] == "notes_uncommitted"
        assert "index.lock" in problem["cause"]
        assert "index.lock" in home.run("doctor").stdout
        assert "index.lock" not in str(journal.uncommitted(root, UNATTENDED))
    leave(root / ".git/index.lock")
    home.start()
    until(lambda: home.run("status").returncode == 0)
    assert git(root, "status", "--porcelain") == ""
