"""History is read from the newest session back, whichever agent wrote it, and is searchable as it comes."""

import itertools
import os
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.faults import daemon_with
from tests.support.transcripts import AGENTS, read_all_agents
from tests.support.waiting import until

# One ledger a turn, and none after the first four.
STOPS_AFTER_FOUR = """
from omwatch.daemon import read_queue as agenda, transaction as turn
turn._LONG_SECONDS = turn._TURN_SHARE = 0
done, finish, take = [], agenda.ReadQueue.finish, agenda.ReadQueue.take
agenda.ReadQueue.finish = lambda self, job: (done.append(job), finish(self, job))
agenda.ReadQueue.take = lambda self, begin: None if len(done) == 4 else take(self, begin)
"""

# As if the backfill were so long that a turn never ends by itself. It stops after four ledgers, and says so.
ENDLESS_TURN = """
import pathlib
from omwatch.daemon import read_queue as agenda, transaction as turn
turn._LONG_SECONDS, turn._TURN_SHARE, turn._MAX_TURN_SECONDS = 0, 1e9, 3600
done, finish, take = [], agenda.ReadQueue.finish, agenda.ReadQueue.take
agenda.ReadQueue.finish = lambda self, job: (done.append(job), finish(self, job))
def take_four(self, begin):
    if len(done) < 4 or self.urgency() is not agenda.Priority.BACKFILL:
        return take(self, begin)
    pathlib.Path.home().joinpath("four").touch()
agenda.ReadQueue.take = take_four
"""


def write_history(home):
    """Returns each session's word, the newest first. That order is neither of the agents nor of the names."""
    read_all_agents(home)
    words = []
    for day, agent in zip(range(12), itertools.cycle(AGENTS[::-1])):
        session = agent(home, began=datetime.now(UTC) - timedelta(days=day + 1))
        words.append(f"day{day}q")
        session.write(session.exchange("Why?", "make", "done", words[-1]))
    return words


@pytest.mark.parametrize("reader", ["sync", "daemon"])
def test_sessions_are_read_from_the_newest_back_across_agents(home, reader):
    words = write_history(home)
    if reader == "daemon":
        home.start()
    else:
        home.json("sync")
    until(lambda: [each for each in home.said() if each in words] == words)


def test_the_newest_sessions_are_searchable_while_the_rest_wait(home):
    words = write_history(home)
    home.start(command=daemon_with(STOPS_AFTER_FOUR))

    def is_found(word):
        return any(word in hit["text"] for hit in home.hits(word))

    until(lambda: is_found(words[3]))
    assert [each for each in words[:6] if is_found(each)] == words[:4]
    assert home.request("progress")["bytes_behind"]


def test_a_flush_does_not_wait_for_the_end_of_a_long_backfill_turn(home):
    words = write_history(home)
    home.start(command=daemon_with(ENDLESS_TURN))
    until((home.root / "four").exists)
    ledger = home.ledger()
    memory = ledger.observe("the flush goes ahead")
    home.flush(ledger)
    assert home.archived() == [memory]
    assert [each for each in home.said() if each in words] == words[:4]


# Each round reads one ledger and counts as a second of CPU time.
COUNTS_TURNS = """
import pathlib, time, types
from omwatch.daemon import read_queue, transaction
done, finish, commit = [], read_queue.ReadQueue.finish, read_queue.ReadQueue.commit
transaction._LONG_SECONDS = 0
transaction.time = types.SimpleNamespace(monotonic=time.monotonic, thread_time=lambda: len(done))
read_queue.ReadQueue.finish = lambda self, job: (done.append(job), finish(self, job))
def noting(self):
    with pathlib.Path.home().joinpath("turns").open("a") as turns:
        print(len(self.worked()), file=turns)
    commit(self)
read_queue.ReadQueue.commit = noting
"""


def test_turns_grow_as_a_backfill_goes_on(home):
    for number in range(100):
        ledger = home.ledger()
        ledger.say(f"session {number}")
        os.utime(ledger.path, (1000 + number,) * 2)
    home.start(command=daemon_with(COUNTS_TURNS))
    until(lambda: len(home.said()) == 100 and not home.request("progress")["bytes_behind"])
    turns = [int(count) for count in (home.root / "turns").read_text().split() if count != "0"]
    assert turns[0] == 1
    assert len(turns) < 50
