"""kill -9, then a restart: nothing is lost and nothing is doubled.

Each kill lands at a seeded random point after the work is seen to be under way.
"""

import contextlib
import json
import random
import shutil
import sqlite3
import time

import pytest

from omwatch.paths import read_if_present
from omwatch.store import database, documents
from omwatch.store.database import VERSION
from tests.support.faults import daemon_with
from tests.support.ledgers import SAMPLES
from tests.support.waiting import until
from tests.trust.bulk import exchange, fill
from tests.trust.health import caught_up

pytestmark = pytest.mark.slow

BRIDGE_TABLES = ("projects", "occurrences", "evidence_entries", "occurrence_evidence")


def kill(home, after=0.0):
    time.sleep(after)
    home.daemon.kill()
    home.daemon.wait()


def killed_in_migration(statements):
    """A daemon that gets SIGKILL as its migration reaches that many SQL statements."""
    return daemon_with(f"""
import itertools, os, signal
from omwatch.store import schema
count, migrate = itertools.count(1), schema.migrate
def trace(*_):
    return next(count) != {statements} or os.kill(os.getpid(), signal.SIGKILL)
def traced(db):
    db.exec_trace = trace
    migrate(db)
schema.migrate = traced
""")


def test_during_ingest(home, archive):
    chance, ledgers = random.Random(1), [home.ledger() for _ in range(3)]
    for ledger in ledgers:
        memories = fill(ledger, 2000)
        ledger.drop(*memories[::7])
        ledger.reflect(f"lesson of {ledger.path.name}", memories[:5])
        fork = ledger.leaf
        ledger.observe("on a branch")
        ledger.say("leaves it", parent=fork)
        archive.read(ledger)
    # Short turns, so that the kills fall among many commits.
    # Each has several rounds, as in a long backfill.
    brisk = daemon_with(
        "from omwatch.daemon import transaction as turn\n"
        "turn._LONG_SECONDS, turn._MAX_TURN_SECONDS = 0.002, 0.01"
    )
    counts = [0]
    while counts[-1] < len(archive.ids()):
        home.start(command=brisk)
        until(lambda: len(home.archived()) > counts[-1])
        kill(home, after=chance.uniform(0, 0.05))
        counts.append(len(home.archived()))
    assert len(counts) > 2, "no kill fell inside the backfill"
    home.start()
    caught_up(home)
    for query in (
        "SELECT session_id, ledger_entry_id, memory_id, observation_status, source_entry_ids FROM occurrences",
        "SELECT session_id, source_entry_id, ordinal FROM occurrence_evidence",
        "SELECT * FROM evidence_entries",
        "SELECT memory_id, status FROM memories",
        "SELECT id, role, text FROM passages",
        "SELECT entry_id, key, exchange FROM messages",
    ):
        assert sorted(home.rows(query)) == sorted(archive.rows(query))
    with contextlib.closing(database.open_for_reading(home.archive)) as db:
        assert db.execute("PRAGMA integrity_check").get == "ok"
        indexed = db.execute(
            "SELECT count(*) FROM search_index('fact') WHERE rowid < ?", [documents.FIRST_NUMBER]
        )
        assert indexed.get == 6000


def test_with_a_line_cut_at_any_byte(home):
    chance, ledger, memories = random.Random(2), home.ledger(), []
    home.start()
    for number, from_the_end in enumerate([1, 2, *chance.sample(range(3, 600), 3)]):
        lines, memory = exchange(ledger, f"fact {number}")
        ledger.write(lines[:-from_the_end])
        assert home.flush(ledger)["ok"]
        kill(home)
        ledger.write(lines[-from_the_end:])
        memories.append(memory)
        home.start()
        assert home.flush(ledger)["ok"] is True
        assert home.archived() == memories
        assert len(home.said()) == len(memories)
    assert caught_up(home)["ledgers"]["bad_lines"] == 0


def large_bridge_archive(home, copies):
    home.state.mkdir(parents=True)
    shutil.copyfile(SAMPLES / "bridge.sqlite", home.archive)
    with contextlib.closing(sqlite3.connect(home.archive)) as db, db:
        columns = [column[1] for column in db.execute("PRAGMA table_info(occurrences)")][1:]
        changed = {
            "memory_id": "printf('%06x%06x', value, occurrence_id)",
            "session_id": "session_id || value",
        }
        db.execute(
            f"""INSERT INTO occurrences ({", ".join(columns)})
                SELECT {", ".join(changed.get(each, each) for each in columns)} FROM occurrences, json_each(?)""",
            (json.dumps(list(range(copies))),),
        )


def test_during_migration(home):
    large_bridge_archive(home, 1000)
    before = {table: home.rows(f"SELECT * FROM {table}") for table in BRIDGE_TABLES}
    memories = home.rows("SELECT count(*) FROM (SELECT DISTINCT project_id, memory_id FROM occurrences)")
    chance = random.Random(3)
    for statements in (chance.randrange(3, 20), *chance.sample(range(20, memories[0][0]), 3)):
        assert home.spawn(killed_in_migration(statements)).wait(120) == -9
        with contextlib.closing(sqlite3.connect(home.archive)) as db:
            assert db.execute("PRAGMA user_version").fetchone() == (0,)
            assert db.execute("SELECT name FROM sqlite_master WHERE name = 'ledgers'").fetchall() == []
    home.start()
    assert home.rows("PRAGMA user_version") == [(VERSION,)]
    assert {table: home.rows(f"SELECT * FROM {table}") for table in BRIDGE_TABLES} == before
    assert home.rows("SELECT count(*) FROM memories") == memories
    assert home.rows("PRAGMA integrity_check") == [("ok",)]


def test_during_a_lean_ctx_call(home):
    chance, ledger, calls = random.Random(4), home.ledger(), home.root / "calls"
    home.env["TMPDIR"] = str(home.root)
    home.knowledge("remember", "The user's own fact", "--category", "decision", "--key", "own")
    own, memories = home.facts()["own"], []
    home.install_lean_ctx('echo "$2" >> "$HOME/calls"')
    for turn, call in enumerate(["import", "remove", "export", "import"]):
        calls.write_text("")
        home.start()
        memories += [ledger.observe(f"Fact {turn}x{number} is {chance.random()}") for number in range(5)]
        if call == "remove":
            ledger.drop(memories[turn])  # relabelling a fact takes a remove
        deadline = time.monotonic() + 60
        while call not in calls.read_text():  # `until` would sleep through most of the call
            assert time.monotonic() < deadline, home.output()
            time.sleep(0.001)
        kill(home, after=chance.uniform(0, 0.04))
        until(lambda: not home.processes())
        assert home.json("sync")["knowledge"] == "synced"
        rows = json.loads(home.knowledge("export", "--format", "json").stdout)["facts"]
        assert sorted(row["key"] for row in rows) == sorted(
            ["own", *(f"om:observation:{id}" for id in memories)]
        )
        assert home.facts()["own"] == own
        assert home.archived() == memories


def test_during_an_import_leaves_no_facts_in_the_temporary_folder(home):
    (scratch := home.root / "tmp").mkdir()
    home.env["TMPDIR"] = str(scratch)
    home.install_lean_ctx('if [ "$2" = import ]; then touch "$HOME/importing"; sleep 600; fi')
    home.start()
    home.ledger().observe("out of the reach of forget")
    until((home.root / "importing").exists)
    kill(home)
    until(lambda: not home.processes())
    files = [path for path in scratch.rglob("*") if path.is_file()]
    assert [path for path in files if b"out of the reach of forget" in read_if_present(path)] == []
