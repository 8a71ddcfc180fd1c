"""What it costs to forget one memory, in a small archive and in one ten times its size."""

import time

import psutil

from tests.bench.generate import MB, Prose, fill
from tests.bench.measuring import cpu_seconds, medians, ratio

ROUNDS = 15


def forgetting(home, prose, sessions):
    """Returns a function that forgets another memory each time, and gives the daemon's CPU time for that."""
    for _ in range(sessions):
        fill(home.ledger(), prose, MB)
    home.json("sync", timeout=3600)
    daemon = psutil.Process(home.start().pid)
    ids = iter(prose.random.sample(home.archived(), ROUNDS))

    def forget_one():
        time.sleep(0.2)
        before = cpu_seconds(daemon)
        reply = home.request("forget", id=next(ids), project=str(home.project), confirm=True)
        assert reply["forgotten"] == 1
        assert reply["scrubbed"] is True
        return cpu_seconds(daemon) - before

    return forget_one


def rows(new_home):
    prose = Prose()
    large, small = forgetting(new_home(), prose, 200), forgetting(new_home(), prose, 20)
    yield ratio(
        "CPU to forget one memory of 200 MB of ledgers",
        "Of 20 MB",
        *medians(ROUNDS, large, small),
        3,
    )
