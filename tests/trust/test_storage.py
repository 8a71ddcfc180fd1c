"""Each fault of the disk shows in status, loses nothing, and heals with no restart."""

import contextlib
import json
import sqlite3

import pytest

from tests.support.faults import daemon_with
from tests.support.waiting import until
from tests.trust.health import caught_up, holds, problems

# Root ignores file modes. Capabilities belong to a thread, so they go before the daemon has a second one.
OBEY_MODES = """
import ctypes, os, sys
if os.geteuid() == 0 and sys.platform == "linux":
    libc, DAC_OVERRIDE, DAC_READ_SEARCH = ctypes.CDLL(None), 1 << 1, 1 << 2
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, sets) == 0
    for index in range(3):
        sets[index] &= ~(DAC_OVERRIDE | DAC_READ_SEARCH)
    assert libc.capset(header, sets) == 0
"""

# SQLite itself raises SQLITE_FULL, and rolls back as it does on a full disk, while ~/full exists.
FILLING_DISK = """
import os
from omwatch.store import database
transaction = database.transaction
def limited(db, mode="IMMEDIATE"):
    if mode == "IMMEDIATE":
        db.execute(f"PRAGMA max_page_count = {1 if os.path.exists(os.path.expanduser('~/full')) else 1 << 30}")
    return transaction(db, mode)
database.transaction = limited
"""


@contextlib.contextmanager
def mode(bits, *paths):
    before = [path.stat().st_mode for path in paths]
    try:
        for path in paths:
            path.chmod(bits)
        yield
    finally:
        for path, bits in zip(paths, before, strict=True):
            with contextlib.suppress(FileNotFoundError):
                path.chmod(bits)


@contextlib.contextmanager
def locked(home, *statements):
    with contextlib.closing(sqlite3.connect(home.archive, isolation_level=None, timeout=30)) as db:
        for statement in statements:
            db.execute(statement).fetchall()
        yield


@pytest.fixture
def ledger(home):
    ledger = home.ledger()
    ledger.memories = [ledger.observe("before")]
    return ledger


def add(ledger, content="during", size=10):
    ledger.memories.append(ledger.observe(content, [ledger.say("x" * size)]))


def assert_blocked(home, ledger, problem):
    until(lambda: problem in problems(home))
    assert not home.flush(ledger, timeout_ms=100)["ok"]


def assert_heals(home, ledger, read_first=()):
    holds(home, ledger.memories)
    caught_up(home)
    add(ledger, "after")
    holds(home, ledger.memories)
    assert home.rows("SELECT count(*) FROM occurrence_evidence") == [(len(ledger.memories),)]
    entries = [
        json.loads(line) for each in (*read_first, ledger) for line in each.path.read_bytes().splitlines()
    ]
    assert "".join(home.said()) == "".join(
        each["message"]["content"][0]["text"] for each in entries if "message" in each
    )
    assert home.rows("PRAGMA integrity_check") == [("ok",)]


def test_a_full_disk(home, ledger):
    home.start(command=daemon_with(FILLING_DISK))
    holds(home, ledger.memories)
    (home.root / "full").touch()
    for number in range(10):
        add(ledger, f"during {number}", 100_000)
    assert_blocked(home, ledger, "disk_full")
    assert home.json("recall", ledger.memories[0])["id"] == ledger.memories[0]
    (home.root / "full").unlink()
    assert_heals(home, ledger)


def test_a_disk_that_is_full_before_there_is_an_archive(home, ledger):
    (home.root / "full").touch()
    home.start(command=daemon_with(FILLING_DISK))
    assert_blocked(home, ledger, "disk_full")
    (home.root / "full").unlink()
    assert_heals(home, ledger)


def test_an_archive_that_another_process_locks(home, ledger):
    home.start()
    holds(home, ledger.memories)
    with locked(home, "BEGIN IMMEDIATE"):
        add(ledger)
        assert_blocked(home, ledger, "locked")
    assert_heals(home, ledger)


@pytest.mark.parametrize("locking", ["NORMAL", "EXCLUSIVE"])
def test_an_archive_that_is_locked_at_start(home, ledger, locking):
    home.json("sync")
    add(ledger)
    with locked(home, f"PRAGMA locking_mode = {locking}", "BEGIN EXCLUSIVE"):
        home.start()
        assert_blocked(home, ledger, "locked")
    assert_heals(home, ledger)


def test_an_archive_that_is_read_only_at_start(home, ledger):
    home.json("sync")
    add(ledger)
    with mode(0o400, home.archive):
        home.start(command=daemon_with(OBEY_MODES))
        assert_blocked(home, ledger, "read_only")
    assert_heals(home, ledger)


def test_a_read_only_folder(home, ledger):
    (home.root / "full").touch()  # open files outlast a change of mode, so this makes the daemon close them
    home.start(command=daemon_with(OBEY_MODES + FILLING_DISK))
    assert_blocked(home, ledger, "disk_full")
    with mode(0o500, home.state), mode(0o400, home.archive):
        (home.root / "full").unlink()
        assert_blocked(home, ledger, "read_only")
    assert_heals(home, ledger)


def test_read_only_ledgers_in_a_read_only_folder_are_no_problem(home, ledger):
    with mode(0o400, ledger.path), mode(0o500, ledger.path.parent, home.sessions):
        home.start(command=daemon_with(OBEY_MODES))
        caught_up(home)
        assert home.archived() == ledger.memories


@pytest.mark.parametrize("closed", ["file", "folder", "folder behind a link"])
def test_an_unreadable_ledger_holds_up_no_other(home, ledger, closed):
    folder = home.root / "elsewhere" if "link" in closed else home.sessions / "closed"
    folder.mkdir()
    hidden = ledger.path.replace(folder / "hidden.jsonl")
    if "link" in closed:
        ledger.path.symlink_to(hidden)
    ledger.path, other = hidden, home.ledger()
    with mode(0, hidden if closed == "file" else folder):
        home.start(command=daemon_with(OBEY_MODES))
        until(lambda: "unreadable" in problems(home))
        ledger.memories.append(other.observe("goes on"))
        holds(home, ledger.memories[1:])
        if closed == "file":
            assert home.flush(ledger)["error"]["code"] == "unreadable"
    assert_heals(home, ledger, read_first=[other])
