"""What the first reading of years of sessions costs, and how soon the newest are of use."""

import os
import time
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import psutil

from tests.bench import history
from tests.bench.generate import MB
from tests.bench.measuring import Row, ratio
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


class FirstReading(NamedTuple):
    searchable_seconds: float
    seconds: float
    peak_bytes: int
    written_bytes: int


def first_reading(home, words=()):
    """From the start of a daemon with no archive until it has made its safety copy.

    It is searchable once each of `words` is found. The oldest is asked for first, since searching slows the reading.
    """

    def is_found(word):
        hits = home.request("search", query=word, project=str(home.project))["hits"]
        return any(word in hit["text"] for hit in hits)

    os.sync()
    began, daemon, peak = time.perf_counter(), psutil.Process(home.start().pid), 0
    for word in reversed(words):
        while not is_found(word):
            assert home.request("progress")["bytes_behind"] or is_found(word), f"{word} is never found"
            time.sleep(0.1)
    searchable = seconds = time.perf_counter() - began
    while not (home.state / "safety.json").exists():
        peak = max(peak, daemon.memory_info().rss)
        if home.request("progress")["bytes_behind"]:
            seconds = time.perf_counter() - began
        time.sleep(0.25)
    assert not home.request("progress")["bytes_behind"]
    written = daemon.io_counters().write_bytes
    home.stop()
    return FirstReading(searchable, seconds, peak, written)


def bytes_written(what, written, size):
    measured = f"{written / MB:,.0f} MB against {size / MB:,.0f} MB"
    work = f"Bytes written by a first reading of {what}"
    return Row(work, "Bytes read", measured, f"{written / size:.2f}x", "1x", written <= size)


def rows(large, small, prose, sessions):
    """Leaves each home with its history, read to the end."""
    size, words = write_history(large, prose, sessions)
    tenth, _ = write_history(small, prose, sessions // 10)
    name, baseline = f"{size / MB:,.0f} MB", f"{tenth / MB:,.0f} MB"
    long, short = first_reading(large, words), first_reading(small, words)
    work = f"Until a new daemon's search finds the last week of four agents, in {name}"
    yield ratio(work, f"In {baseline}", long.searchable_seconds, short.searchable_seconds, 2)
    yield ratio(f"A first reading of {name} of sessions", baseline, long.seconds, short.seconds, 12)
    peak = long.peak_bytes / MB
    yield Row(f"A first reading of {name}: peak resident", "", f"{peak:.0f} MB", "", "150 MB", peak <= 150)
    yield bytes_written(name, long.written_bytes, size)
