import contextlib
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

from tests.support.ledgers import Ledger, encode, observation
from tests.support.waiting import until


def big_ledger(home, records):
    ledger, lines = home.ledger(), []
    for number in range(records):
        lines.append(encode(ledger.entry("message", message={"role": "user", "content": "word " * 200})))
        data = {"observations": [observation(f"{ledger.session_id} {number}", [ledger.leaf])]}
        lines.append(encode(ledger.entry("custom", customType="om.observations.recorded", data=data)))
    ledger.write(b"".join(lines))
    return ledger


def test_a_flush_is_a_barrier_for_many_sessions_at_once(home):
    home.start(flush_only=True)

    def session(ledger):
        for number in range(20):
            memory = ledger.observe(f"{ledger.session_id} {number}")
            assert home.flush(ledger, leaf_id=ledger.leaf) == {"ok": True, "archived": 1, "knowledge": "off"}
            assert home.rows("SELECT count(*) FROM occurrences WHERE memory_id = ?", memory) == [(1,)]
        assert home.flush(ledger, leaf_id=ledger.leaf)["archived"] == 0

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(session, [home.ledger() for _ in range(8)]))


def test_a_ledger_that_does_not_exist_yet_is_ok(home):
    home.start()
    reply = home.request("flush", session_file=str(home.sessions / "later.jsonl"))
    assert reply["ok"] is True
    assert reply["archived"] == 0


def test_a_null_leaf_is_the_root_and_an_absent_one_changes_nothing(home):
    home.start(flush_only=True)
    ledger = home.ledger()
    memory = ledger.observe("fact")
    steps = [({}, "active"), ({"leaf_id": None}, "off-branch"), ({}, "off-branch")]
    steps += [({"leaf_id": "unknown"}, "off-branch"), ({"leaf_id": ledger.leaf}, "active")]
    for fields, status in steps:
        home.flush(ledger, **fields)
        assert home.json("recall", memory)["status"] == status


def test_a_flush_is_served_in_the_middle_of_a_backfill(home):
    history = big_ledger(home, 15_000)
    home.start(flush_only=True)
    ledger = home.ledger()
    memory = ledger.observe("urgent")
    assert home.flush(ledger)["archived"] == 1
    status = home.request("status")
    assert (status["healthy"], status["ledgers"]["bytes_behind"] > 0, status["ledgers"]["percent"] < 100) == (
        True,
    ) * 3
    assert home.flush(history, timeout_ms=0)["error"]["code"] == "behind"
    assert home.flush(history)["ok"]
    archived = home.archived()
    assert len(archived) == 15_001
    assert archived[-1] != memory


def test_backfill_takes_the_newest_ledger_first(home):
    ids = {}
    for age in (2, 3, 1):
        ledger = home.ledger()
        ids[age] = ledger.observe(f"age {age}")
        os.utime(ledger.path, (1000 - age, 1000 - age))
    home.start()
    until(lambda: home.archived() == [ids[1], ids[2], ids[3]])


def test_a_ledger_that_a_flush_names_is_remembered_even_before_it_exists(home):
    home.start()
    path = home.root / "anywhere" / "any name"
    home.request("flush", session_file=str(path), reason="start")
    ledger = Ledger(path, home.project)
    first = ledger.observe("first")
    until(lambda: home.archived() == [first])
    home.stop()
    second = ledger.observe("second")
    home.start()
    until(lambda: home.archived() == [first, second])


def test_a_flush_can_say_whose_a_headerless_ledger_is(home):
    home.start(flush_only=True)
    ledger = home.ledger()
    ledger.path.unlink()
    ledger.observe("fact")
    assert home.flush(ledger)["archived"] == 0
    assert home.flush(ledger, session_id="s1", cwd=str(home.project))["archived"] == 1
    assert home.rows("SELECT session_id FROM occurrences") == [("s1",)]


def test_a_late_flush_does_not_pin_a_leaf_that_has_since_been_passed(home):
    home.start(flush_only=True)
    ledger = home.ledger()
    memory = ledger.observe("fact")
    sent = {"leaf_id": ledger.leaf, "session_bytes": ledger.path.stat().st_size}
    ledger.drop(memory)
    home.flush(ledger, **sent)
    assert home.json("recall", memory)["status"] == "dropped"


def test_a_path_that_cannot_exist_leaves_no_problem_behind(home):
    home.start()
    assert home.request("flush", session_file=str(home.root / ("x" * 300)))["ok"]
    assert home.json("status")["healthy"]


def test_a_catch_up_that_runs_out_of_time_says_what_is_left_and_a_later_one_finishes(home):
    home.start(flush_only=True)
    ledger = home.ledger()
    last = ledger.observe("the last")
    with contextlib.closing(sqlite3.connect(home.archive)) as db:
        db.execute("BEGIN IMMEDIATE")  # so that nothing can be committed in time
        assert home.request("catch_up", timeout_ms=1)["bytes_behind"] > 0
    until(lambda: home.request("catch_up", timeout_ms=60_000)["bytes_behind"] == 0)
    assert home.archived() == [last]
