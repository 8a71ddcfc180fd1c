"""`make soak`: twenty writers of all four agents, flushes, forgets and restores, against a daemon that is killed.

It goes in rounds, and after each the archive must be what was written less what was forgotten. Every other round
starts with the archive lost, and only a backup has the latest sessions whose files were deleted. Between rounds a file
is damaged and repaired, and some daemons get a wrong clock. SOAK_KILLS sets the length and SOAK_SEED the choices.
A last round of SOAK_SECONDS has no kills, so that a leak would show.
"""

import contextlib
import functools
import itertools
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

from tests.support.faults import daemon_with
from tests.support.home import Home
from tests.support.ledgers import encode, observation
from tests.support.transcripts import AGENTS, Pi, read_all_agents
from tests.trust.books import Books, Exchange, word_for
from tests.trust.bulk import wal_bytes
from tests.trust.harms import HARMS, files_of
from tests.trust.health import caught_up

WRITERS = 20
KILLS_PER_ROUND = 100
LIFE_SECONDS = 0.8  # the longest that a daemon is left to work
CUTS = 3  # how often a request is cut short before the kills wait for it
COLUMNS = "seconds kills exchanges flushes forgets restores cut_short memory_MB descriptors WAL_MB".split()
KILLED = (OSError, KeyError, json.JSONDecodeError)  # how a request fails when the daemon is gone


class Soak:
    def __init__(self, home, seed):
        self.home, self.books, self.chance = home, Books(home), random.Random(seed)
        projects = [home.repository(f"project{number}") for number in range(2)]
        self.writers = [Writer(self, number, projects[number // 4 % 2]) for number in range(WRITERS)]
        self.began = time.monotonic()
        self.kills = self.forgets = self.restores = 0
        self.cut_short, self.flushed, self.ended = [], [], []
        """Requests that a kill ended, exchanges that a flush answered for, and sessions that get no more."""
        self._truce = threading.Lock()
        self._next_life, self._is_over = threading.Condition(), False

    def round(self, steer, lost=None):
        """`steer` says how long it lasts. `lost` is the backup of an archive that is gone."""
        self._is_over = False
        with ThreadPoolExecutor(WRITERS + 2) as pool:
            work = [pool.submit(each.write) for each in self.writers]
            work += [pool.submit(self._forget_some, lost), pool.submit(self._restore_some)]
            try:
                steer()
            finally:
                self._announce_life(is_over=True)
        for each in work:
            each.result()
        caught_up(self.home)
        self._report()
        self.books.audit(self.chance)

    def lives(self):
        """Yields each time that a daemon is ready, until the round is over. So the kills set the pace of all else."""
        while True:
            with self._next_life:
                if not self._is_over:
                    self._next_life.wait()
                if self._is_over:
                    return
            yield

    def _announce_life(self, is_over=False):
        with self._next_life:
            self._is_over = is_over
            self._next_life.notify_all()

    def kill_until(self, kills):
        while self.kills < kills:
            self._announce_life()
            time.sleep(self.chance.uniform(0, LIFE_SECONDS))
            with self._truce:
                self._kill()
                if self.kills < kills and self.chance.random() < 0.1:  # also while it starts
                    self.home.spawn()
                    time.sleep(self.chance.uniform(0, LIFE_SECONDS))
                    self._kill()
                self._start()

    def _start(self):
        """One life in ten has a clock that is years off."""
        if self.chance.random() < 0.1:
            jump = self.chance.choice((-3, 30)) * 365 * 86400
            self.home.start(
                command=daemon_with(f"import time\nreal = time.time\ntime.time = lambda: real() + {jump}")
            )
        else:
            self.home.start()

    def damage_a_file(self):
        """Just after a safety copy, so that `repair` must lose nothing."""
        self.home.stop()
        self.home.json("repair", "--yes", timeout=600)
        (self.home.state / "safety.json").unlink(missing_ok=True)
        self.home.json("sync", timeout=600)
        file, harm = self.chance.choice(files_of(self.home)), self.chance.choice(list(HARMS))
        HARMS[harm](file, self.chance)
        lost = self.home.json("repair", "--yes", timeout=600)["lost_sessions"]
        self.books.check(not lost, f"With {file.name} {harm}, repair lost {lost}")
        self.home.start()

    def _kill(self):
        self.books.check(self.home.daemon.poll() is None, "The daemon ended by itself.")
        self.home.daemon.kill()
        self.home.daemon.wait()
        self.kills += 1

    def leave_alone(self, seconds):
        for _ in range(5):
            for _ in range(round(seconds / 5 / LIFE_SECONDS)):
                self._announce_life()
                time.sleep(LIFE_SECONDS)
            self._report()

    def lose_archive(self):
        """Returns a backup of it."""
        self.home.stop()
        self.home.json("backup", backup := self.home.root / "last-backup", timeout=600)
        for file in self.home.state.glob("evidence.sqlite*"):
            file.unlink()
        self.home.json("repair", "--yes", timeout=600)
        self.home.start()
        return backup

    def _insist(self, op, **fields):
        """Ask until there is an answer. Returns it, and whether an earlier attempt may have done the work."""
        for attempt in range(CUTS):
            with self._truce:
                pass  # the daemon is up
            with contextlib.suppress(*KILLED):
                return self.home.request(op, **fields), attempt > 0
            self.cut_short.append(op)
        with self._truce:
            return self.home.request(op, **fields), True

    def _forget_some(self, lost):
        if lost:  # until then, a forget might not find what it is to forget
            self._restore(lost)
        for _ in self.lives():
            if self.flushed and self.chance.random() < 0.3:
                self._forget(*self.chance.choice(self.flushed))

    def _forget(self, exchange, passage):
        session, words = exchange.session, {exchange.word}
        if exchange.word in self.books.forgotten:
            return
        ways = [{"id": passage}, {"id": exchange.memory or passage}, {"matching": exchange.word}]
        way = self.chance.choice(ways)
        if session in self.ended and self.chance.random() < 0.5:
            way = {"session": session.session_id}
            words = {each.word for each in self.books.written if each.session is session}
        reply, is_repeat = self._insist("forget", project=str(session.cwd), confirm=True, **way)
        is_done = reply["ok"] or (is_repeat and reply["error"]["code"] == "not_found")
        self.books.check(is_done, f"Forgetting {exchange.word} by {way} answered {reply}")
        self.books.forgotten |= words
        self.forgets += 1
        with contextlib.suppress(*KILLED):
            self.books.check(not self.books.search(exchange), f"{exchange.word} is found after its forget.")

    def _restore_some(self):
        """Each backup is restored a while later, when it holds what has since been forgotten."""
        backup = self.home.root / "backup"
        for life, _ in enumerate(self.lives()):
            if life % 30 == 5 and backup.exists():
                self._restore(backup)
            elif life % 30 == 10:
                # It is refused until the lost archive has been restored.
                done = self.home.run("backup", backup, "--json", timeout=600)
                self.books.check(not done.returncode or "backup_would_lose" in done.stdout, done.stdout)

    def _restore(self, backup):
        reply, _ = self._insist("restore", folder=str(backup))
        self.books.check(reply["ok"], f"A restore answered {reply}")
        self.restores += 1

    def _report(self):
        daemon = psutil.Process(self.home.daemon.pid)
        counts = [
            round(time.monotonic() - self.began),
            self.kills,
            len(self.books.written),
            len(self.flushed),
        ]
        counts += [self.forgets, self.restores, len(self.cut_short)]
        memory, wal = (f"{size / 1e6:.1f}" for size in (daemon.memory_info().rss, wal_bytes(self.home)))
        print_row(*counts, memory, daemon.num_fds(), wal)


class Writer:
    """One agent, in one session after another."""

    def __init__(self, soak, number, project):
        self._soak, self._books, self._chance = soak, soak.books, random.Random(soak.chance.random())
        self._begin = lambda: AGENTS[number % len(AGENTS)](soak.home, project)
        self._words = (word_for(number, count) for count in itertools.count())
        self._session = self._begin()

    def write(self):
        chance = self._chance
        for _ in self._soak.lives():
            time.sleep(chance.uniform(0, LIFE_SECONDS))
            is_burst = chance.random() < 0.003  # more than the daemon reads in one step
            made = [self._exchange() for _ in range(150 if is_burst else 1)]
            lines = b"".join(lines for _, lines in made)
            cut = chance.randrange(len(lines))
            self._session.write(lines[:cut])
            time.sleep(chance.uniform(0, 0.05))
            self._session.write(lines[cut:])
            self._books.written += [exchange for exchange, _ in made]
            if chance.random() < 0.3 and self._flush(made[-1][0]) and chance.random() < 0.2:
                self._end_session()

    def _exchange(self):
        session, word = self._session, next(self._words)
        output = f"{word} prints" + " more" * self._chance.choice([0, 150])
        texts = (f"{word} is asked", f"make {word}", output, f"{word}z is the answer")
        lines = session.exchange(*texts)
        if not isinstance(session, Pi):
            return Exchange(word, session, texts), lines
        prompt, ledger = lines.partition(b"\n")[0], session.ledger
        record = observation(f"{word} is a fact", [json.loads(prompt)["id"]])
        recorded = {"om.observations.recorded": {"observations": [record]}}
        if self._chance.random() < 0.05:
            recorded["om.observations.dropped"] = {"observationIds": [record["id"]]}
        for kind, data in recorded.items():
            lines += encode(ledger.entry("custom", customType=kind, data=data))
        return Exchange(word, session, texts, record["id"], prompt), lines

    def _flush(self, exchange):
        """Returns whether the daemon lived to answer."""
        try:
            reply = self._soak.home.flush(self._session, reason="compact")
            is_stored = reply["ok"] and self._books.is_stored(exchange)
            self._books.check(is_stored, f"The flush of {exchange.word} answered {reply}; it is not stored.")
            passage = self._books.search(exchange)
        except KILLED:
            return False
        self._books.check(passage, f"The flush of {exchange.word} answered {reply}; it is not found.")
        self._soak.flushed.append((exchange, passage))
        return True

    def _end_session(self):
        if self._chance.random() < 0.5:
            self._session.path.unlink()
        self._soak.ended.append(self._session)
        self._session = self._begin()


def print_row(*cells):
    print(*(f"{cell:>{len(name) + 1}}" for cell, name in zip(cells, COLUMNS, strict=True)), flush=True)


def run(soak, kills, seconds):
    """Stops after the first round that has a fault."""
    rounds = max(3, kills // KILLS_PER_ROUND)
    for number in range(1, rounds + 1):
        lost = soak.lose_archive() if number % 2 == 0 else None
        soak.round(functools.partial(soak.kill_until, kills * number // rounds), lost)
        if soak.books.faults:
            return
        soak.damage_a_file()
    soak.round(functools.partial(soak.leave_alone, seconds))


def main():
    kills, seconds = int(os.environ.get("SOAK_KILLS") or 1000), float(os.environ.get("SOAK_SECONDS") or 60)
    seed = int(os.environ.get("SOAK_SEED") or random.randrange(10**6))
    print(f"{WRITERS} writers for {kills} kills, SOAK_SEED={seed}")
    print_row(*COLUMNS)
    with (
        tempfile.TemporaryDirectory(prefix="omw-", dir="/tmp") as scratch,
        contextlib.closing(Home(Path(scratch).resolve() / "home", scratch)) as home,
    ):
        home.install_lean_ctx()
        read_all_agents(home)
        home.start()
        run(soak := Soak(home, seed), kills, seconds)
    faults = soak.books.faults
    print(f"{len(faults)} faults", *faults[:5], *faults[5:][-10:], sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
