import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys

import pytest

from tests.install.test_backup import killed_backup
from tests.restoring.comparing import files_in, held
from tests.support.faults import daemon_with
from tests.support.waiting import until


def edit_manifest(folder, **fields):
    file = folder / "omwatch-backup.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | fields))


def raise_format(folder):
    with contextlib.closing(sqlite3.connect(folder / "evidence.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")


def change(file, old, new):
    assert old in file.read_bytes()
    file.write_bytes(file.read_bytes().replace(old, new))


HARMS = {
    "no folder": (shutil.rmtree, "not_a_backup", "no such folder"),
    "no manifest": (lambda f: (f / "omwatch-backup.json").unlink(), "not_a_backup", "omwatch-backup.json"),
    "half a manifest": (
        lambda f: os.truncate(f / "omwatch-backup.json", 9),
        "backup_damaged",
        "cannot be read",
    ),
    "a path that leads out": (
        lambda f: edit_manifest(f, files={"notes/../../x": ""}),
        "backup_damaged",
        "cannot be read",
    ),
    "no archive": (
        lambda f: (f / "evidence.sqlite").unlink(),
        "backup_damaged",
        "evidence.sqlite is missing",
    ),
    "an empty archive": (lambda f: os.truncate(f / "evidence.sqlite", 0), "backup_damaged", "not an SQLite"),
    "a word changed": (
        lambda f: change(f / "evidence.sqlite", b"quokka", b"quagga"),
        "backup_damaged",
        "checksum",
    ),
    "stale tombstones": (
        lambda f: os.truncate(f / "tombstones.jsonl", 0),
        "backup_damaged",
        "tombstones.jsonl",
    ),
    "no notes yet": (lambda f: shutil.rmtree(f / "notes/global"), "backup_damaged", "general.md is missing"),
    "a newer version": (lambda f: edit_manifest(f, version="99.0.0"), "backup_newer", "99.0.0"),
    "a newer format": (raise_format, "backup_newer", "format 99"),
}


def test_what_is_no_sound_backup_is_refused_with_the_reason_and_nothing_changes(
    home, other, story, backed_up
):
    home.json("forget", story[2][2], "--yes"), home.json("note", "add", "a note", "--global")
    sound, folder = backed_up(home), home.root / "harmed"
    other.ledger().observe("what was here")
    other.json("sync")
    before = files_in(other.root)
    for name, (harm, code, reason) in HARMS.items():
        shutil.rmtree(folder, ignore_errors=True)
        harm(shutil.copytree(sound, folder))
        error = other.json("restore", folder, code=2)["error"]
        assert error["code"] == code, (name, error)
        assert reason in error["message"], (name, error)
        after = files_in(other.root)
        assert [each.name for each in {*before, *after} if before.get(each) != after.get(each)] in (
            [],
            ["omwatch.lock"],
        )


def test_the_folder_above_the_backups_names_them_and_makes_no_archive(home, other, story, backed_up):
    folder = backed_up(home)
    assert str(folder) in other.json("restore", folder.parent, code=2)["error"]["message"]
    assert not other.state.exists()


def test_the_archive_in_use_is_no_backup(home, other, story, backed_up):
    shutil.copytree(backed_up(home), other.state)
    assert other.json("restore", other.state, code=2)["error"]["code"] == "not_a_backup"


def test_a_backup_that_was_killed_while_it_replaced_the_last_can_be_restored(home, other, story, backed_up):
    home.json("note", "add", "the first note")
    folder = backed_up(home)
    home.json("note", "add", "the second note"), home.json("forget", story[1], "--yes")
    killed_backup(
        home, folder, "pathlib.Path.replace = lambda a, b: die() if b.name == 'notes' else os.replace(a, b)"
    )
    assert other.json("restore", folder)["added"]["notes"] == 2
    assert held(other) == held(home)


KILLED_AT_WRITE = """
import itertools, os
from omwatch.daemon.engine import Engine
from omwatch.restoring import steps
steps.SLICE, write, writes = 4000, Engine.write, itertools.count(1)
def killing(engine, change, *args):
    def then_die(db, *args):
        change(db, *args)
        os.kill(os.getpid(), 9)
    return write(engine, then_die if next(writes) == {} else change, *args)
Engine.write = killing"""
KILLED_IN_THE_COPY = """
import os
from omwatch.store import schema
migrate = schema.migrate
schema.migrate = lambda db: os.kill(os.getpid(), 9) if "restoring" in db.filename else migrate(db)"""
KILLED_IN_THE_NOTES = """
import os
from omwatch.notes import journal
write = journal.write_atomically
die = lambda: os.kill(os.getpid(), 9)
journal.write_atomically = lambda path, *rest: die() if path.suffix == ".md" else write(path, *rest)"""


@pytest.mark.parametrize(
    "patch",
    [KILLED_IN_THE_COPY, KILLED_IN_THE_NOTES, *map(KILLED_AT_WRITE.format, (1, 3, 5, 9))],
    ids=["in the copy", "in the notes", *(f"in write {each}" for each in (1, 3, 5, 9))],
)
def test_a_kill_loses_nothing_leaves_no_copy_and_the_next_restore_finishes(home, other, backed_up, patch):
    ledger = home.ledger()
    ids = [ledger.observe(f"memory {number}") for number in range(40)]
    home.json("sync"), home.json("privacy", ids[0], "secret")
    home.json("note", "add", "a note from there", "--evidence", "its evidence")
    client = home.ledger(home.repository("client"))
    client.observe("the quokka account")
    folder = backed_up(home)
    other.configure(f'exclude = ["{client.cwd}"]\n')
    own = other.ledger().observe("a local wombat")
    other.json("sync"), other.json("note", "add", "a note from here")
    daemon = other.start(command=daemon_with(patch))
    assert other.run("restore", folder).returncode == 1
    assert daemon.wait(60) == -9
    assert [each for each, data in files_in(other.root).items() if data and b"quokka" in data] == []
    assert other.found("local wombat")[0] == own
    assert ids[0] not in other.archived() or held(other)["levels"] == {ids[0]: "secret"}
    other.json("restore", folder)
    assert other.archived() == [own, *ids]
    assert len(other.said()) == 41
    assert sorted(each["evidence"] or "" for each in other.json("note", "list")["notes"]) == [
        "",
        "its evidence",
    ]
    git = ["git", "-C", other.root / ".local/share/omwatch/notes", "status", "--porcelain"]
    assert subprocess.check_output(git, env=other.env) == b""


def test_a_flush_is_served_between_two_slices(home, other, backed_up):
    ledger = home.ledger()
    ids = [ledger.observe(f"memory {number}") for number in range(400)]
    patch = """
import os, time
from omwatch.daemon.engine import Engine
write = Engine.write
def pausing(engine, *job):
    done = write(engine, *job)
    with engine.readers.snapshot() as db:
        has_begun = db.execute("SELECT 1 FROM occurrences").fetchone()
    while has_begun and not os.path.exists(os.path.expanduser("~/go on")):
        time.sleep(0.01)
    return done
Engine.write = pausing"""
    other.start(command=daemon_with(patch), flush_only=True)
    restoring = other.spawn([sys.executable, "-m", "omwatch", "restore", backed_up(home)])
    until(other.archived)
    live = other.ledger()
    own = live.observe("flushed meanwhile")
    assert other.flush(live)["archived"] == 1
    progress = other.request("restore_progress")
    assert 0 < progress["done"] < progress["total"] == 800
    (other.root / "go on").touch()
    assert restoring.wait() == 0
    assert sorted(other.archived()) == sorted([own, *ids]) and other.archived()[-1] != own
