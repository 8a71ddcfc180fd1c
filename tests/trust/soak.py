"""`make soak`: twenty writers that flush, against a daemon that is killed at random.

SOAK_SECONDS sets the length and SOAK_SEED the choices. Exits 1 if the archive is not what was written,
or if a flush answered before its records were archived.
"""

import collections
import json
import os
import random
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.support.home import Home
from tests.trust.bulk import exchange, wal_bytes
from tests.trust.health import caught_up

WRITERS = 20
SAMPLES = 20
ROW = "{:>8} {:>9} {:>9} {:>8} {:>6} {:>10} {:>12} {:>7}"


class Soak:
    def __init__(self, home, seed):
        self.home, self.seed = home, seed
        self.over = threading.Event()
        self.written, self.flushed, self.broken = [], [], []
        self.kills = 0

    def write(self, number, project):
        chance, count = random.Random(f"{self.seed} {number}"), 0
        while not self.over.wait(chance.uniform(0, 0.2)):
            if count % 500 == 0:
                ledger = self.home.ledger(cwd=project)
            count += 1
            lines, memory = exchange(
                ledger, f"fact {count} of writer {number}", chance.choice([200, 2000, 20_000])
            )
            cut = chance.randrange(len(lines))
            ledger.write(lines[:cut])
            self.over.wait(chance.uniform(0, 0.02))
            ledger.write(lines[cut:])
            self.written.append((memory, lines.partition(b"\n")[0]))
            if chance.random() < 0.05:
                ledger.drop(memory)
            if chance.random() < 0.2:
                self.flush(ledger, memory)

    def flush(self, ledger, memory):
        try:
            reply = self.home.flush(ledger, reason="compact", leaf_id=ledger.leaf)
        except (OSError, KeyError, json.JSONDecodeError):  # the daemon was killed
            return
        self.flushed.append(memory)
        query = "SELECT 1 FROM projects JOIN occurrences USING (project_id) WHERE memory_id = ?"
        if not (reply["ok"] and self.home.rows(query, memory)):
            self.broken.append(f"The flush for {memory} answered {reply}, and it is not archived.")

    def harass(self, seconds):
        """Kills stop for the last third, where a leak would show."""
        chance, began = random.Random(self.seed), time.monotonic()
        print(
            ROW.format(
                "seconds", "written", "archived", "flushes", "kills", "memory MB", "descriptors", "WAL MB"
            )
        )
        for sample in range(1, SAMPLES + 1):
            for _ in range(chance.randrange(3) if sample <= SAMPLES * 2 // 3 else 0):
                time.sleep(chance.uniform(0, seconds / SAMPLES / 3))
                self.home.daemon.kill()
                self.home.daemon.wait()
                self.kills += 1
                self.home.start()
            time.sleep(max(0, began + seconds * sample / SAMPLES - time.monotonic()))
            self.report(time.monotonic() - began)

    def report(self, seconds):
        daemon = psutil.Process(self.home.daemon.pid)
        [(archived,)] = self.home.rows("SELECT count(*) FROM occurrences")
        counts = (round(seconds), len(self.written), archived, len(self.flushed), self.kills)
        memory, wal = (f"{size / 1e6:.1f}" for size in (daemon.memory_info().rss, wal_bytes(self.home)))
        print(ROW.format(*counts, memory, daemon.num_fds(), wal), flush=True)

    def verdict(self):
        caught_up(self.home)
        written = collections.Counter(self.written)
        archived = collections.Counter(
            self.home.rows(
                """SELECT memory_id, CAST(entry_json AS BLOB) FROM occurrences
                   LEFT JOIN occurrence_evidence USING (occurrence_id, project_id, session_id)
                   LEFT JOIN evidence_entries USING (project_id, session_id, source_entry_id)"""
            )
        )
        lost, extra = (written - archived).total(), (archived - written).total()
        print(
            f"{written.total():,} written, {archived.total():,} archived: {lost} lost, {extra} doubled or altered"
        )
        print(
            f"{len(self.flushed):,} flushes, {len(self.broken)} broken; {self.kills} kills",
            *self.broken[:5],
            sep="\n",
        )
        return not (lost or extra or self.broken) and self.home.rows("PRAGMA integrity_check") == [("ok",)]


def main():
    seconds = float(os.environ.get("SOAK_SECONDS") or 600)
    seed = int(os.environ.get("SOAK_SEED") or random.randrange(10**6))
    print(f"{WRITERS} writers for {seconds:g} s, SOAK_SEED={seed}")
    with tempfile.TemporaryDirectory(prefix="omw-", dir="/tmp") as scratch:
        home = Home(Path(scratch).resolve() / "home", scratch)
        try:
            home.install_lean_ctx()
            home.start()
            soak, projects = Soak(home, seed), [home.repository(f"project{number}") for number in range(2)]
            with ThreadPoolExecutor(WRITERS) as pool:
                writers = [pool.submit(soak.write, number, projects[number % 2]) for number in range(WRITERS)]
                try:
                    soak.harass(seconds)
                finally:
                    soak.over.set()
            for writer in writers:
                writer.result()
            return 0 if soak.verdict() else 1
        finally:
            home.close()


if __name__ == "__main__":
    sys.exit(main())
