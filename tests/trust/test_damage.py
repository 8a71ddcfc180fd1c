"""Losing or damaging any one of omwatch's files loses nothing that the safety copy has, and exposes nothing."""

from __future__ import annotations

import contextlib
import json
import os
import random
import shutil
import sqlite3
import tempfile

import pytest

from tests.support.faults import daemon_with
from tests.support.home import Home
from tests.support.waiting import until
from tests.trust.harms import HARMS, files_of

PRIVATE = ("quokka", "wombat", "numbat", "bilby", "dingo", "echidna")
QUICK_SEAL = "from omwatch.daemon import sealing\nsealing.QUIET_SECONDS = 0.05\n"


def populate(home):
    client, clone = home.repository("client"), home.repository("clone")
    home.configure(f'exclude = ["{client}"]\n')
    home.ledger(client).observe("the dingo account")
    deleted, kept = home.ledger(), home.ledger()
    ids = [deleted.observe(f"mascot fact {number}") for number in range(30)]
    secret, forgotten = kept.observe("mascot quokka"), kept.observe("mascot wombat")
    kept.switch(False), kept.chat("mascot echidna"), kept.switch(True)
    ids.append(home.ledger(clone).observe("mascot of the clone"))
    home.json("sync")
    home.json("project", "link", clone)
    home.json("privacy", secret, "secret"), home.json("forget", forgotten, "--yes")
    ids.append(home.json("note", "add", "mascot note", "--evidence", "said so")["id"])
    home.json("privacy", home.json("note", "add", "mascot numbat")["id"], "secret")
    home.json("forget", home.json("note", "add", "mascot bilby")["id"], "--yes")
    client.rename(home.root / "renamed")
    home.ledger(home.root / "renamed").observe("the dingo account again")
    (home.state / "safety.json").unlink()  # as if a day had passed
    home.json("sync")
    deleted.path.unlink()
    return ids


def as_agent(home, *words):
    home.env["PI_SESSION_ID"] = "s"
    try:
        return home.run(*words, "--json").stdout
    finally:
        del home.env["PI_SESSION_ID"]


def exposed(home):
    said = as_agent(home, "search", "mascot account", "--scope", "all", "--limit", 100) + as_agent(
        home, "note", "list"
    )
    return [word for word in PRIVATE if word in said]


def missing(home, ids):
    shown = as_agent(home, "search", "--kind", "memory", "--limit", 100) + as_agent(home, "note", "list")
    return [id for id in ids if id not in shown]


def complaints(home):
    report = json.loads(home.run("status", "--json").stdout)
    return [problem["code"] for problem in report["problems"] if problem["code"] != "no_daemon"]


@pytest.fixture(scope="module")
def populated(tmp_path_factory):
    root = tmp_path_factory.mktemp("populated").resolve()
    with (
        tempfile.TemporaryDirectory(prefix="omw-", dir="/tmp") as runtime,
        contextlib.closing(Home(root / "home", runtime)) as home,
    ):
        ids = populate(home)
        yield home, ids, {file: file.read_bytes() for file in files_of(home)}


@pytest.mark.parametrize("harm", HARMS)
def test_each_file_in_turn(populated, harm):
    home, ids, contents = populated
    assert {home.archive, home.state / "safety.sqlite", home.state / "privacy.json"} < set(contents)
    for file in contents:
        for other in files_of(home):
            other.unlink()
        for other, content in contents.items():
            other.write_bytes(content)
        HARMS[harm](file, random.Random(1))
        status = home.run("status", "--json").stdout
        is_reported = "repair" in status or "bad_config" in status
        assert is_reported or missing(home, ids) == [], file
        assert exposed(home) == [], file
        home.run("sync")
        assert exposed(home) == [], file
        assert home.json("repair", "--yes")["lost"]["messages"] == 0, file
        home.json("sync", "--rescan")
        assert missing(home, ids) == [], file
        assert exposed(home) == [], file
        assert b"dingo" not in home.stored_bytes(), file
        assert complaints(home) == [], file


def history(home, count=5):
    ledgers = [home.ledger() for _ in range(count)]
    return ledgers, [ledger.observe(f"fact {number}") for number, ledger in enumerate(ledgers)]


def zero_a_page(home, name):
    [(page,)] = home.rows("SELECT rootpage FROM sqlite_master WHERE name = ?", name)
    with home.archive.open("r+b") as file:
        file.seek((page - 1) * 16384)
        file.write(bytes(4096))


def test_the_wal_is_checkpointed_on_going_idle(home):
    daemon = home.start(command=daemon_with(QUICK_SEAL), flush_only=True)
    ledgers, ids = history(home)
    for ledger in ledgers:
        home.flush(ledger), ledger.path.unlink()
    until(lambda: not os.path.getsize(f"{home.archive}-wal"))
    daemon.kill(), daemon.wait()
    os.unlink(f"{home.archive}-wal")
    assert home.archived() == ids


@pytest.mark.parametrize("with_daemon", [False, True], ids=["alone", "under the daemon"])
def test_a_damaged_index_page_is_reported_and_repair_keeps_every_row(home, with_daemon):
    history(home, 1), home.json("sync")
    ledgers, ids = history(home, 30)
    home.json("sync")
    for ledger in ledgers:
        ledger.path.unlink()
    if with_daemon:
        home.start(), home.json("sync")
    zero_a_page(home, "messages_key_idx")
    until(lambda: "archive_corrupt" in complaints(home))
    assert "Repair now?" in home.run("repair", input="n\n").stdout
    assert "archive_corrupt" in complaints(home)
    assert home.json("repair", "--yes")["lost_sessions"] == []
    assert set(home.archived()) == set(ids)
    assert complaints(home) == []
    home.run("stop")


def test_an_older_archive_is_noticed_and_repair_says_exactly_what_is_lost(home):
    [old], _ = history(home, 1)
    home.json("sync")
    shutil.copy(home.archive, home.root / "older")
    gone, kept = home.ledger(), home.ledger()
    gone.observe("lost for good"), kept.observe("still in its file")
    home.json("sync")
    gone.path.unlink(), old.path.unlink()
    shutil.copy(home.root / "older", home.archive)
    home.json("sync")
    assert complaints(home) == ["archive_lost"]
    assert home.json("repair", "--yes")["lost_sessions"] == [
        {"id": gone.session_id, "messages": 1, "memories": 1}
    ]
    assert complaints(home) == []


@pytest.mark.parametrize(
    "step", ["repair._repair_decisions", "restoring.merge_backup", "witness.note_repaired", "copying.salvage"]
)
def test_a_repair_that_is_killed_is_finished_by_the_next(home, step):
    history(home, 1), home.json("sync")
    ledgers, ids = history(home)
    home.json("sync")
    for ledger in ledgers:
        ledger.path.unlink()
    zero_a_page(home, "messages_key_idx")
    patch = f"""
import os
from omwatch.install import repair
from omwatch.operations.shared import restoring
from omwatch.store import copying, witness
{step} = lambda *_: os.kill(os.getpid(), 9)"""
    command = daemon_with(patch)
    command[-1] = command[-1].replace("['run']", "['repair', '--yes']")
    assert home.spawn(command).wait(60) == -9
    assert complaints(home)
    home.json("repair", "--yes")
    assert set(home.archived()) == set(ids)


def test_the_safety_copy_is_refreshed_daily_only_after_a_change_and_a_forget_reaches_it(home):
    [ledger], [id] = history(home, 1)
    home.json("sync")
    copy, record = home.state / "safety.sqlite", home.state / "safety.json"

    def memories_after_a_day():
        record.write_text(json.dumps(json.loads(record.read_text()) | {"made": 1}))
        home.json("sync")
        with contextlib.closing(sqlite3.connect(f"{copy.as_uri()}?mode=ro", uri=True)) as db:
            return {id for (id,) in db.execute("SELECT memory_id FROM occurrences")}

    assert "Safety copy" in home.run("status", "--verbose").stdout
    later = ledger.observe("the quokka")
    home.json("sync")
    assert b"quokka" not in copy.read_bytes()
    assert memories_after_a_day() == {id, later}
    home.json("forget", later, "--yes")
    assert b"quokka" not in home.stored_bytes()


def test_a_short_disk_gets_a_notice_and_loses_no_copy(home):
    history(home)
    patch = """
import shutil
usage = shutil.disk_usage
shutil.disk_usage = lambda path: usage(path)._replace(free=9 << 20)"""
    home.start(command=daemon_with(patch))
    home.json("sync")
    report = home.json("status")
    assert report["safety_copy"] is None
    assert "free disk space" in str(report["notices"])
