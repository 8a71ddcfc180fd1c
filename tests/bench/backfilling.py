"""What the first reading of years of sessions costs, and how soon the newest are of use."""

import shutil
import sys
import time
from datetime import UTC, datetime, timedelta

from tests.bench import history
from tests.bench.generate import MB
from tests.bench.measuring import Row, ratio
from tests.bench.syncing import PEAK, cold_sync
from tests.support.transcripts import AGENTS, read_all_agents

WEEK = 7


def write_history(home, prose, sessions):
    """Pi has the bulk, and each agent a short session a day. Returns the size, and a word from each of last week's."""
    read_all_agents(home)
    history.write(home, prose, sessions)
    newest = []
    for day in range(sessions // 4):
        for agent in AGENTS:
            word = f"{agent.__name__}{day}q".lower()
            session = agent(home, began=datetime.now(UTC) - timedelta(days=day + 1))
            session.write(session.exchange(*map(prose.words, (20, 6, 40)), word))
            newest += [word] * (day < WEEK)
    return sum(each.stat().st_size for each in home.root.rglob("*.jsonl")), newest


def until_searchable(home, words):
    """From the start of a daemon with no archive. It waits on the oldest, since searching slows the reading."""
    shutil.rmtree(home.state, ignore_errors=True)

    def is_found(word):
        hits = home.request("search", query=word, project=str(home.project))["hits"]
        return any(word in hit["text"] for hit in hits)

    began = time.perf_counter()
    home.start()
    for word in reversed(words):
        while not is_found(word):
            assert home.request("progress")["bytes_behind"] or is_found(word), f"{word} is never found"
            time.sleep(0.1)
    seconds = time.perf_counter() - began
    home.stop()
    return seconds


def rows(large, small, prose, sessions):
    """Leaves each home with its history, read to the end."""
    size, words = write_history(large, prose, sessions)
    tenth, _ = write_history(small, prose, sessions // 10)
    name, baseline = f"{size / MB:,.0f} MB", f"{tenth / MB:,.0f} MB"
    work = f"Until a new daemon's search finds the last week of four agents, in {name}"
    yield ratio(work, f"In {baseline}", until_searchable(large, words), until_searchable(small, words), 2)

    before, _ = cold_sync(small)
    seconds, peak = cold_sync(large, [sys.executable, "-c", PEAK])
    after, _ = cold_sync(small)
    yield ratio(f"First `sync` of {name} of sessions", baseline, seconds, (before + after) / 2, 12)
    resident = int(peak) / MB
    yield Row(
        f"First `sync` of {name}: peak resident", "", f"{resident:.0f} MB", "", "150 MB", resident <= 150
    )
