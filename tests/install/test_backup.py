import shutil
import subprocess
import sys

import pytest

from omwatch.paths import read_if_present


def test_a_backup_taken_under_writes_restores_whole_and_stays_forgotten(home, story):
    ledger, doomed, kept = story
    home.start()
    home.flush(ledger)
    later = [ledger.observe(f"later {number}") for number in range(200)]
    folder = home.root / "my backups"
    for _ in range(2):
        home.json("backup", folder)
    assert all(file.stat().st_mode & 0o077 == 0 for file in folder.iterdir())
    home.json("forget", doomed, "--yes")
    home.stop()
    for file in home.state.glob("evidence.sqlite*"):
        file.unlink()
    shutil.copy(folder / "evidence.sqlite", home.state)
    assert home.run("recall", doomed).returncode == 1
    home.json("sync", "--rescan")
    assert home.archived() == kept + later
    assert b"quokka" not in home.stored_bytes()


def test_a_backup_alone_restores_a_new_machine(home, story):
    ledger, doomed, kept = story
    home.json("forget", doomed, "--yes")
    home.json("backup", home.root / "backup")
    shutil.rmtree(home.state)
    shutil.copytree(home.root / "backup", home.state)
    assert "unrelated" in home.json("recall", kept[2])["text"]
    ledger.fork(home.sessions / "fork.jsonl")
    home.json("sync")
    assert set(home.archived()) == set(kept)


def test_a_backup_does_not_write_over_what_is_not_one(home, story):
    home.json("sync")
    (home.root / "evidence.sqlite").write_text("mine")
    assert [home.run("backup", folder).returncode for folder in (home.root, home.state)] == [2, 2]
    assert (home.root / "evidence.sqlite").read_text() == "mine"


def test_an_archive_that_only_the_backup_has_keeps_its_tombstones_and_levels(home, story):
    (_, doomed, kept), folder = story, home.root / "backup"
    home.json("forget", doomed, "--yes"), home.json("privacy", kept[2], "secret")
    home.json("note", "add", "A wombat is a marsupial"), home.json("backup", folder)
    shutil.rmtree(home.state)
    home.json("backup", folder), home.json("restore", folder), home.json("sync", "--rescan")
    assert sorted(home.archived()) == sorted(kept)
    assert home.json("recall", kept[2])["privacy"] == "secret"


def killed_backup(home, folder, patch, status=-9):
    """Runs a backup after the Python code in `patch`, which has it call `die`."""
    code = f"""
import os, pathlib, sys
from omwatch.install import backup
die = lambda *_: os.kill(os.getpid(), 9)
{patch}
sys.argv[1:] = ["backup", {str(folder)!r}]
from omwatch.cli import main
main()"""
    assert subprocess.run([sys.executable, "-c", code], env=home.env).returncode == status


def holding(folder, word):
    return [each for each in folder.rglob("*") if each.is_file() and word in read_if_present(each)]


def test_the_hidden_copy_of_a_killed_backup_is_swept_by_the_next(home, story):
    folder = home.root / "backup"
    (folder / ".omwatch-my own").mkdir(parents=True)
    home.json("sync")
    killed_backup(home, folder, "backup.write_atomically = die")
    assert holding(folder, b"quokka")
    home.json("forget", story[1], "--yes")
    home.json("backup", folder)
    assert holding(folder, b"quokka") == []
    assert list(folder.glob(".*")) == [folder / ".omwatch-my own"]


def test_the_sweep_keeps_the_only_copy_of_the_notes(home):
    folder = home.root / "backup"
    home.json("sync"), home.json("note", "add", "A wombat is a marsupial"), home.json("backup", folder)
    patch = "pathlib.Path.replace = lambda a, b: die() if b.name == 'notes' else os.replace(a, b)"
    killed_backup(home, folder, patch)
    shutil.rmtree(home.root / ".local/share/omwatch/notes")
    home.json("backup", folder)
    assert bool(holding(folder / "notes", b"wombat")) is True
    assert list(folder.glob(".*")) == []


@pytest.mark.parametrize(("ending", "status"), [("die()", -9), ("raise KeyboardInterrupt", 1)])
def test_a_backup_that_ends_among_its_moves_can_be_restored_even_if_the_next_fails(
    home, story, ending, status
):
    folder = home.root / "backup"
    home.json("sync"), home.json("note", "add", "A wombat is a marsupial"), home.json("backup", folder)
    home.json("note", "add", "A numbat eats termites")
    patch = f"""
def end_once(old, new, replace=pathlib.Path.replace):
    if new.name == "notes":
        pathlib.Path.replace = replace
        {ending}
    return replace(old, new)
pathlib.Path.replace = end_once"""
    killed_backup(home, folder, patch, status)
    killed_backup(home, folder, "backup._copy_database = die")
    shutil.rmtree(home.root / ".local/share/omwatch/notes")
    home.json("restore", folder)
    assert len(home.json("note", "list")["notes"]) == 2
