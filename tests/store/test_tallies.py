"""What is counted as messages come and go is what counting them afresh gives."""

import contextlib

from omwatch.store import database

KEPT = (
    "SELECT number, size FROM sessions WHERE size",
    "SELECT * FROM activity",
    "SELECT message FROM messages WHERE is_title",
)
AFRESH = (
    "SELECT session, count(*) FROM messages GROUP BY 1",
    """SELECT project, substr(coalesce(time, position), 1, 15), count(*)
       FROM messages JOIN sessions ON number = session GROUP BY 1, 2""",
    "SELECT message FROM messages JOIN passages USING (key) WHERE role = 'title'",
)


def tallies(home):
    kept, afresh = ([sorted(home.rows(each)) for each in queries] for queries in (KEPT, AFRESH))
    assert kept == afresh
    return kept


def history(home):
    ledger = home.ledger()
    ledger.chat("the quokka plan", timestamp="2026-02-01T09:00:00.000Z")
    ledger.chat("something else")
    ledger.append("session_info", name="A title")
    ledger.fork(ledger.path.with_name("fork.jsonl")).chat("onward")
    home.json("sync")


def test_through_a_forget_a_restore_and_keeping_no_conversation(home):
    history(home)
    assert all(whole := tallies(home))
    home.json("backup", home.root / "backup")
    for each in (*home.state.glob("evidence.sqlite*"), *home.sessions.rglob("*.jsonl")):
        each.unlink()
    home.json("restore", home.root / "backup")
    assert tallies(home)[1] == whole[1]
    home.json("forget", home.found("quokka")[0], "--yes")
    assert "2026-02" in str(whole[1]) and "2026-02" not in str(tallies(home)[1])
    home.configure("[sessions]\nenabled = false\n")
    home.json("sync")
    assert tallies(home) == [[], [], []]


def test_the_migration_counts_what_is_there(home):
    history(home)
    before = tallies(home)
    with contextlib.closing(database.in_memory()) as old:
        for script in database.MIGRATIONS[:9]:
            old.execute(script.read_text())
        old.execute("ATTACH ? AS now", (str(home.archive),))
        for table in ("sessions", "messages", "passages"):
            columns = ", ".join(row[1] for row in old.execute(f"PRAGMA main.table_info({table})"))
            if table == "messages":
                columns = columns.replace("time", "coalesce(time, position)")
            old.execute(f"INSERT INTO main.{table} SELECT {columns} FROM now.{table}")
        old.execute("DETACH now")
        old.execute(database.MIGRATIONS[9].read_text())
        assert [sorted(old.execute(each)) for each in KEPT] == before
