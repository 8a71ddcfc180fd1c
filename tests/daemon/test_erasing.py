"""A forget costs what is forgotten, holds up nothing, and finishes by itself."""

import contextlib
import json
import shutil
import sqlite3
import threading

import pytest

from omwatch.repositories.project import Project
from tests.support.faults import NOTE_SQL_WORK, daemon_with
from tests.support.ledgers import SAMPLES
from tests.support.waiting import until
from tests.trust.bulk import fill

SHORT_DISK = """
import os, shutil
usage = shutil.disk_usage
is_short = lambda: os.path.exists(os.path.expanduser("~/short"))
shutil.disk_usage = lambda path: usage(path)._replace(free=1 << 20) if is_short() else usage(path)
from omwatch.store import residue as remains
remains._VACUUM_COPIES = 100
"""
FULL_WHILE_ERASING = """
import apsw, os
from omwatch.store import residue as remains
note = remains.note_logged
def refusing(db, session_ids):
    if os.path.exists(os.path.expanduser("~/full")):
        raise apsw.FullError
    note(db, session_ids)
remains.note_logged = refusing
"""
# The index stays as it is while ~/held exists, but for what a flush asks of it.
HELD_INDEX = """
import os, time
from omwatch.search import index
run_step = index.run_step
index.run_step = lambda db: time.sleep(0.01) is None if os.path.exists(os.path.expanduser("~/held")) else run_step(db)
"""


def forget(home, **fields):
    return home.request("forget", project=str(home.project), confirm=True, **fields)


def without_secure_delete(home, word):
    """Make the archive as an earlier release left it, with old text in a free page."""
    with contextlib.closing(sqlite3.connect(home.archive, isolation_level=None)) as db:
        db.executescript(
            f"""PRAGMA secure_delete = OFF; PRAGMA auto_vacuum = NONE; VACUUM;
                CREATE TABLE old AS SELECT replace(hex(zeroblob(9000)), '00', '{word} '); DROP TABLE old"""
        )
    assert word.encode() in home.stored_bytes()


def test_forgetting_one_memory_takes_no_more_sql_in_a_large_archive(home):
    ledger, work = home.ledger(), []
    for count in (300, 6000):
        memories = fill(ledger, count)
        ledger.reflect(f"lesson {count}", memories[-3:])
        home.json("sync")
        home.start(flush_only=True, command=daemon_with(NOTE_SQL_WORK))
        home.json("sync")
        before = (home.root / "work").stat().st_size
        assert forget(home, id=memories[-1])["scrubbed"]
        work.append((home.root / "work").stat().st_size - before)
        home.stop()
    assert 0 < work[1] < 3 * work[0]  # for twenty times the archive, whose index has more segments


@pytest.mark.parametrize("count", [3, 400], ids=["word by word", "by a new index"])
def test_search_recall_and_flush_stay_whole_while_the_index_gives_up_the_words(home, count):
    going, kept = home.ledger(), home.ledger()
    for number in range(count):
        going.observe(f"aardvark aardvark zebrafish {number}")
    memory = kept.observe("an aardvark that is kept, though it matches less well")
    copied = going.say("axolotl")
    sharing = going.fork(home.sessions / "fork.jsonl").observe("cites a copy", [copied])
    home.json("sync", going.path), home.json("sync")
    home.start(flush_only=True, command=daemon_with(HELD_INDEX))
    (home.root / "held").touch()
    forgetting = threading.Thread(target=forget, args=[home], kwargs={"session": going.session_id})
    forgetting.start()
    until(lambda: set(home.archived()) == {memory, sharing})
    assert home.found("axolotl") == []
    assert home.found("cites a copy") == [sharing]
    later = kept.observe("a later aardvark")
    assert home.flush(kept)["ok"]
    found = home.json("search", "aardvark")
    assert {hit["id"] for hit in found["hits"]} == {memory, later}
    assert found["caught_up"] is True
    assert home.found("zebrafish") == []
    assert home.json("recall", memory)["status"] == "active"
    (home.root / "held").unlink()
    forgetting.join()
    assert b"zebrafish" not in home.stored_bytes()
    assert set(home.found("aardvark")) == {memory, later}


def test_a_memory_is_still_found_through_its_parent_when_the_fork_that_was_indexed_is_forgotten(home):
    parent = home.ledger()
    memory = parent.observe("aardvark")
    fork = parent.fork(home.sessions / "fork.jsonl")
    home.json("sync", fork.path), home.json("sync")
    home.json("forget", "--session", fork.path, "--yes")
    assert home.found("aardvark") == [memory]


def test_words_that_cannot_be_made_again_are_not_left_in_the_index(home, story):
    home.json("sync")
    home.start(
        command=daemon_with(
            "from omwatch.search import tokenize as words\nwords.indexable = lambda text: text[:3]"
        )
    )
    assert forget(home, id=story[1])["scrubbed"]
    assert b"uokka" not in home.stored_bytes()


def test_a_flush_of_a_fork_indexes_what_it_inherited_ahead_of_the_first_index(home):
    parent, other = home.ledger(), home.ledger()
    inherited, _ = parent.observe("aardvark"), other.observe("zebra")
    home.json("sync")
    with contextlib.closing(sqlite3.connect(home.archive)) as db, db:
        db.execute("DELETE FROM flags WHERE name = 'index_version'")
    (home.root / "held").touch()
    home.start(flush_only=True, command=daemon_with(HELD_INDEX))
    assert home.flush(parent.fork(home.sessions / "fork.jsonl"))["ok"]
    assert home.found("aardvark") == [inherited]
    assert "not caught up" in home.run("search", "zebra").stdout


def test_memories_are_found_while_an_index_of_another_version_is_replaced(home):
    memory = home.ledger().observe("aardvark")
    home.json("sync")
    (home.root / "held").touch()
    home.start(command=daemon_with(HELD_INDEX + "index._VERSION = 'next'"))
    assert home.found("aardvark") == [memory]
    assert home.rows("SELECT * FROM memory_documents") == []
    (home.root / "held").unlink()
    home.json("sync")
    assert home.found("aardvark") == [memory]
    assert len(home.rows("SELECT * FROM memory_documents")) == 1


def test_a_tombstone_that_is_added_by_hand_is_applied_while_the_daemon_runs(home, story):
    home.install_lean_ctx()
    home.start(), home.json("sync")
    stone = json.dumps({"project": Project(home.project).id, "memory": story[1]})
    (home.state / "tombstones.jsonl").write_text(stone[:-5])
    assert home.json("status", code=1)["problems"][0]["code"] == "bad_tombstones"
    (home.state / "tombstones.jsonl").write_text(stone)
    until(lambda: b"quokka" not in home.stored_bytes() and "quokka" not in str(home.facts()))
    assert home.archived() == story[2]
    assert home.json("status")["healthy"] is True


def test_a_forget_on_a_full_disk_completes_once_there_is_room(home, story):
    home.json("sync")
    home.start(command=daemon_with(FULL_WHILE_ERASING))
    (home.root / "full").touch()
    assert home.json("forget", story[1], "--yes", code=1)["error"]["code"] == "disk_full"
    assert not home.json("status", code=1)["healthy"]
    (home.root / "full").unlink()
    home.json("sync")
    assert b"quokka" not in home.stored_bytes()
    assert home.json("status")["notices"] == []


def test_an_earlier_archive_gets_its_vacuum_in_the_background_and_a_short_disk_only_delays_it(home, story):
    home.json("sync")
    without_secure_delete(home, "marmoset")
    (home.root / "short").touch()
    home.start(command=daemon_with(SHORT_DISK))
    until(lambda: "free disk space" in str(home.json("status")["notices"]))
    (home.root / "short").unlink()
    until(lambda: home.rows("PRAGMA auto_vacuum") == [(2,)] and not home.json("status")["notices"])
    home.stop()
    assert b"marmoset" not in home.stored_bytes()


def test_a_forget_that_waits_for_that_vacuum_is_a_problem_until_it_is_done(home, story):
    home.json("sync")
    without_secure_delete(home, "quokka")
    (home.root / "short").touch()
    home.start(command=daemon_with(SHORT_DISK))
    done = home.json("forget", story[1], "--yes", code=1)
    assert done["scrubbed"] is False
    assert "free disk space" in done["errors"][0]
    assert [each["code"] for each in home.json("status", code=1)["problems"]] == ["disk_short"]
    (home.root / "short").unlink()
    until(lambda: b"quokka" not in home.stored_bytes())
    until(lambda: home.run("status").returncode == 0)


def test_the_first_forget_in_the_bridges_database_leaves_its_tables_readable_by_pythons_sqlite(home):
    home.state.mkdir(parents=True)
    shutil.copyfile(SAMPLES / "bridge.sqlite", home.archive)
    [(words,)] = home.rows("SELECT DISTINCT content FROM occurrences WHERE memory_id = '2cddcb613804'")
    home.json("forget", "2cddcb613804", "--project", "/home/dev/shop", "--yes")
    assert words.encode() not in home.stored_bytes()
    for table in ("projects", "occurrences", "evidence_entries", "occurrence_evidence"):
        assert home.rows(f"SELECT * FROM {table}")
    # Syntax newer than SQLite 3.35 anywhere in the schema would make every table unreadable there.
    schema = " ".join(sql or "" for (sql,) in home.rows("SELECT sql FROM sqlite_master"))
    assert [each for each in (" STRICT", "->") if each in schema] == []
