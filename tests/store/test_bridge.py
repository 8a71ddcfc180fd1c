"""The sample database was written by the bridge extension from the sample ledgers."""

import contextlib
import shutil
import sqlite3

import pytest

from omwatch.store.database import VERSION
from tests.support.archive import EVIDENCE
from tests.support.ledgers import SAMPLES

TABLES = ("projects", "occurrences", "evidence_entries", "occurrence_evidence")
LOST_BY_THE_BRIDGE = "ed7aec75c4b4"
OCCURRENCES = """SELECT project_id, memory_id, kind, content, relevance, observation_status, memory_timestamp,
    session_id, ledger_entry_id, record_index, recorded_at, supporting_observation_ids, source_entry_ids,
    non_source_entry_ids, missing_supporting_observation_ids FROM occurrences"""
LINKS = """SELECT o.session_id, ledger_entry_id, record_index, source_entry_id, ordinal
    FROM occurrence_evidence JOIN occurrences o USING (occurrence_id)"""


def bridge(sql):
    uri = f"{(SAMPLES / 'bridge.sqlite').as_uri()}?immutable=1"
    with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
        return db.execute(sql).fetchall()


def adopt(home, *statements):
    home.state.mkdir(parents=True)
    shutil.copy(SAMPLES / "bridge.sqlite", home.archive)
    with contextlib.closing(sqlite3.connect(home.archive)) as db:
        db.executescript(";".join(statements))


def test_the_sample_ledgers_give_every_row_of_the_bridge_and_what_it_lost(home):
    shutil.copytree(SAMPLES / "ledgers", home.sessions)
    assert home.json("sync")["archived"] == 28
    for query in (OCCURRENCES, LINKS, EVIDENCE):
        assert set(bridge(query)) < set(home.rows(query))
    off_branch = {row[1] for row in set(home.rows(OCCURRENCES)) - set(bridge(OCCURRENCES))}
    assert {"7282988f6860", "f24bd82404ba"} < off_branch
    assert (
        "Use Stripe Checkout." in home.run("recall", LOST_BY_THE_BRIDGE, "--project", "/home/dev/shop").stdout
    )
    status = dict(home.rows("SELECT memory_id, status FROM memories"))
    assert [status[id] for id in ("def406277999", "a5e0d1b1513a", "7282988f6860")] == [
        *("dropped", "active", "off-branch")
    ]


def test_the_bridges_database_opens_in_place_with_every_row(home):
    adopt(home)
    found = home.json("recall", "def406277999", "--project", "/home/dev/shop")
    assert found["occurrences"] == 2
    assert found["status"] == "dropped"
    assert home.rows("PRAGMA user_version") == [(VERSION,)]
    for table in TABLES:
        assert home.rows(f"SELECT * FROM {table}") == bridge(f"SELECT * FROM {table}")


def test_an_early_database_without_observation_status_opens_too(home):
    adopt(home, "ALTER TABLE occurrences DROP COLUMN observation_status")
    assert home.json("recall", "def406277999", "--project", "/home/dev/shop")["status"] == "active"
    shutil.copytree(SAMPLES / "ledgers", home.sessions)
    assert home.json("sync")["archived"] == 3
    assert set(bridge(OCCURRENCES)) < set(home.rows(OCCURRENCES))


def test_reading_the_ledgers_fills_in_the_evidence_that_the_bridge_lost(home):
    adopt(home)
    shutil.copytree(SAMPLES / "ledgers", home.sessions)
    assert home.json("sync", "--rescan")["archived"] == 3
    details = home.json("recall", LOST_BY_THE_BRIDGE, "--project", "/home/dev/shop")["details"]
    assert len(details["sourceEntries"]) == 2
    assert details["missingSourceEntryIds"] == []
    assert home.rows("PRAGMA foreign_key_check") == []


def test_a_new_archive_has_the_bridges_columns_and_is_private(home):
    home.run("sync")
    for table in TABLES:
        assert home.rows(f"PRAGMA table_info({table})") == bridge(f"PRAGMA table_info({table})")
    assert home.rows("PRAGMA journal_mode") == [("wal",)]
    assert home.archive.stat().st_mode & 0o777 == 0o600
    assert home.state.stat().st_mode & 0o777 == 0o700


def newer(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {VERSION + 1}")


def damaged(path):
    with path.open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 16384)


@pytest.mark.parametrize("command", [["run"], ["sync"], ["recall", "def4"], ["status"]])
@pytest.mark.parametrize(
    ("spoil", "advice"),
    [
        (newer, "Upgrade omwatch"),
        (damaged, "omwatch repair"),
        (lambda p: p.write_text("junk" * 999), "omwatch repair"),
    ],
)
def test_a_corrupt_or_newer_archive_is_left_untouched_with_advice(home, command, spoil, advice):
    adopt(home)
    spoil(home.archive)
    before = home.archive.read_bytes()
    done = home.run(*command)
    assert done.returncode == 1
    assert " ".join((done.stdout + done.stderr).split()).count(advice) == 1
    assert home.archive.read_bytes() == before
