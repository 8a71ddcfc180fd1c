"""What a flush costs: with nothing new, with one new entry, in a long history, and in the middle of a backfill."""

import contextlib
import hashlib
import json
import socket
import subprocess
import sys
import time
from functools import partial

from tests.bench import history
from tests.bench.generate import MB, Prose, add_one, fill
from tests.bench.measuring import Row, medians, ratio, show, timed
from tests.support.waiting import until

ECHO = """
import socket, sys
server = socket.socket(socket.AF_UNIX)
server.bind(sys.argv[1]); server.listen(); print(flush=True)
client = server.accept()[0]
while data := client.recv(65536):
    client.sendall(data)"""

_RECORDS_OF = """
SELECT count(*) FROM occurrences
WHERE project_id IN (SELECT project_id FROM projects) AND session_id = ? AND ledger_entry_id = ?"""


class Line:
    """One connection, kept open, so that only the round trip is timed."""

    def __init__(self, stack, path):
        self._socket = stack.enter_context(socket.socket(socket.AF_UNIX))
        self._socket.connect(str(path))

    def flush(self, ledger):
        fields = {"session_file": str(ledger.path), "leaf_id": ledger.leaf, "timeout_ms": 600_000}
        request = json.dumps({"v": 1, "op": "flush", **fields}).encode() + b"\n"
        began = time.perf_counter()
        self._socket.sendall(request)
        self.reply = self._socket.recv(65536)
        return time.perf_counter() - began

    def flush_new(self, ledger, prose):
        add_one(ledger, prose)
        seconds = self.flush(ledger)
        assert json.loads(self.reply)["archived"] == 8
        return seconds


def echo_line(stack, path):
    echo = stack.enter_context(subprocess.Popen([sys.executable, "-c", ECHO, path], stdout=subprocess.PIPE))
    echo.stdout.readline()
    return Line(stack, path)


def walk_and_hash(entries, leaf):
    """What the bridge does at every hook: find the branch, and fingerprint each record with its sources."""
    branch = {}
    while leaf:
        branch[leaf] = entries[leaf]
        leaf = entries[leaf]["parentId"]
    for entry in branch.values():
        data = entry.get("data", {})
        for record in data.get("observations", data.get("reflections", ())):
            hashlib.sha256(json.dumps(record).encode()).digest()


def rows(new_home):
    home, prose = new_home(), Prose()
    large, small = home.ledger(), home.ledger()
    fill(large, prose, 100 * MB), fill(small, prose, MB)
    home.json("sync", timeout=3600)
    home.start(flush_only=True)
    with contextlib.ExitStack() as stack:
        daemon = Line(stack, home.endpoint()["socket"])
        echo = echo_line(stack, f"{home.env['XDG_RUNTIME_DIR']}/echo")
        works = (lambda: daemon.flush(large), lambda: daemon.flush(small), lambda: echo.flush(large))
        on_large, on_small, bare = medians(3000, *works)
        work = "Flush, nothing new, 100 MB ledger, p50"
        yield ratio(work, "A bare Unix-socket echo", on_large, bare, 3.3)
        yield ratio(work, "A 1 MB ledger", on_large, on_small, 1.5)

        entries = {each["id"]: each for each in map(json.loads, large.path.read_bytes().splitlines())}
        [walk] = medians(5, lambda: timed(walk_and_hash, entries, large.leaf))
        entries.clear()
        baseline, times = "Walking the branch in memory and hashing its records", walk / on_large
        measured = f"{show(on_large)} against {show(walk)}"
        yield Row(work, baseline, measured, f"{times:,.0f}x faster", "500x faster", times >= 500)

        new = medians(200, lambda: daemon.flush_new(large, prose), lambda: daemon.flush_new(small, prose))
        yield ratio("Flush of one new entry, 100 MB ledger, p50", "A 1 MB ledger", *new, 1.5)
    home.stop()
    yield during_backfill(new_home(), prose)


def in_a_long_history(large, small, prose):
    """`large` has its history already."""
    history.write(small, prose, 3)
    small.json("sync")
    work, baseline = (
        f"Flush of one new entry at {history.size_of(large)}, p50",
        f"At {history.size_of(small)}",
    )
    works = []
    with contextlib.ExitStack() as stack:
        for home in (large, small):
            home.start(flush_only=True)
            stack.callback(home.stop)
            works.append(partial(Line(stack, home.endpoint()["socket"]).flush_new, home.ledger(), prose))
        return ratio(work, baseline, *medians(200, *works), 1.5)


def during_backfill(home, prose):
    live = home.ledger()
    for number in range(10):
        history = home.ledger()
        fill(history, prose, 100 * MB)
        history.path.rename(home.root / f"{number}.waiting")
    home.start(flush_only=True)
    with contextlib.ExitStack() as stack:
        daemon = Line(stack, home.endpoint()["socket"])

        def paced_flush():
            """Checked in the archive, as the reply does not count what the sweep got to first."""
            time.sleep(0.1)
            add_one(live, prose)
            seconds = daemon.flush(live)
            assert home.rows(_RECORDS_OF, live.session_id, live.leaf) == [(8,)], daemon.reply
            return seconds

        [idle] = medians(100, paced_flush)
        for file in home.root.glob("*.waiting"):
            file.rename(home.sessions / f"old{file.stem}.jsonl")
        home.configure("file_events = false\nsweep_seconds = 3600\n")
        until(lambda: home.request("progress")["bytes_behind"])
        busy = []
        while home.request("progress")["bytes_behind"]:
            busy.append(paced_flush())
    p99 = sorted(busy)[len(busy) * 99 // 100]
    return ratio("Flush p99 during a 1 GB backfill", "One flush of a new entry when idle", p99, idle, 20)
