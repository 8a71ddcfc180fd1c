"""Reads never write, and stored text has one way out."""

import re
from pathlib import Path

import pytest

import omwatch
from tests.support.checkouts import checkout

READS = [
    ("search", "mascot"),
    ("search", "--file", "a.py"),
    ("session", "list"),
    ("note", "list"),
    ("project", "show"),
    ("project", "list"),
    ("status",),
]


def stored(home):
    folders = (home.state, home.root / ".local/share/omwatch")
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return {file: file.read_bytes() for file in files if not file.name.endswith(("-shm", "-wal", ".lock"))}


@pytest.mark.parametrize("with_daemon", [False, True], ids=["alone", "with the daemon"])
def test_reading_from_a_new_clone_changes_no_file(home, with_daemon):
    first, clone = (checkout(home, name, "git@example.com:acme/shop.git") for name in ("first", "clone"))
    memory = home.ledger(first).observe("The mascot is a quokka")
    home.json("note", "add", "The mascot has a hat", cwd=first)
    if with_daemon:
        home.start()
    home.json("sync", cwd=first)
    before = stored(home)
    assert home.json("recall", memory, cwd=clone)["status"] == "active"
    for command in READS:
        home.run(*command, cwd=clone)
    after = stored(home)
    if with_daemon:  # it may fold in what the sync wrote
        del before[home.archive], after[home.archive]
    assert after == before


def test_only_one_module_makes_disclosed_text():
    package = Path(omwatch.__file__).parent
    makers = [file for file in package.rglob("*.py") if re.search(r"\bDisclosed\(", file.read_text())]
    assert makers == [package / "lookup" / "disclosure.py"]
