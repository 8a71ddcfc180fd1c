"""An agent whose history is a database needs one source and one line in the registry."""

import contextlib
import sqlite3

from tests.sources import toy
from tests.support.faults import daemon_with
from tests.support.waiting import until

REGISTERED = """
from omwatch.agents import AGENTS, Agent
AGENTS["toy"] = Agent("toy", "Toy", "tests.sources.toy", opt_in=False)"""


def test_its_rows_are_archived_once_across_a_restart_and_can_be_found_and_forgotten(home):
    (home.root / ".toy").mkdir()
    with contextlib.closing(sqlite3.connect(home.root / ".toy" / toy.NAME, isolation_level=None)) as db:
        db.execute(toy.SCHEMA)

        def say(session, role, text):
            values = (session, str(home.project), "2026-03-01T09:00:00.000Z", role, text)
            db.execute("INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?)", values)

        say("first", "user", "Name the mascot")
        say("second", "user", "Plan the release")
        home.start(command=daemon_with(REGISTERED))
        until(lambda: len(home.said()) == 2)
        home.stop()
        say("first", "assistant", "The mascot is a quokka")
        home.start(command=daemon_with(REGISTERED))
        until(lambda: len(home.said()) == 3)

    [hit] = home.hits("quokka")
    assert hit["agent"] == "toy"
    assert hit["session_id"] == "first"
    home.json("forget", "--session", "first", "--yes")
    home.json("sync", "--rescan")
    assert home.said() == ["Plan the release"]
