"""What omwatch costs when there is nothing to do: restarting, idling, and answering a command."""

import os
import subprocess
import sys
import time

import psutil

from tests.bench.generate import MB, Prose, fill
from tests.bench.measuring import Row, medians, ratio, show, timed
from tests.support.home import OMWATCH
from tests.support.ledgers import Ledger

LEDGERS = 10_000
IDLE_SECONDS = 405  # with this many ledgers, the time from one sweep to the next


def many_ledgers(home, count=LEDGERS):
    prose, paths = Prose(), []
    for number in range(count):
        ledger = Ledger(home.sessions / f"--project-{number % 100}--" / f"{number:060}.jsonl", home.project)
        fill(ledger, prose, 1, words=20, messages=8)
        os.utime(ledger.path, (time.time() - 60 * number,) * 2)
        paths.append(str(ledger.path))
    home.json("sync", timeout=3600)
    return paths, prose


def restart(home):
    began = time.perf_counter()
    daemon = home.spawn()
    while home.endpoint().get("pid") != daemon.pid or home.request("progress")["bytes_behind"]:
        time.sleep(0.002)
    seconds = time.perf_counter() - began
    home.stop()
    return seconds


def rows(new_home):
    home, empty = new_home(), new_home()
    paths, prose = many_ledgers(home)
    empty.sessions.mkdir(parents=True)
    works = (lambda: restart(home), lambda: restart(empty), lambda: timed(lambda: [*map(os.stat, paths)]))
    full, start_up, stats = medians(7, *works)
    work = f"Restart with 10,000 unchanged ledgers, beyond a start-up of {show(start_up)}"
    yield ratio(work, "A stat of each", full - start_up, stats, 5)

    home.start()
    yield from idle(home)

    def process(*command):
        return lambda: timed(
            lambda: subprocess.run(command, env=home.env, cwd=home.project, capture_output=True)
        )

    commands = (process(OMWATCH, "status"), process(OMWATCH, "search", prose.words(3)))
    status, search, python = medians(30, *commands, process(sys.executable, "-c", "import sqlite3, click"))
    baseline = '`python -c "import sqlite3, click"`'
    yield ratio("`omwatch status`, whole process, with those ledgers", baseline, status, python, 2)
    yield ratio("`omwatch search`, likewise", baseline, search, python, 2)


def idle(home):
    daemon = psutil.Process(home.daemon.pid)

    def usage():
        files = {
            file: file.stat().st_mtime_ns for file in home.root.glob(".*/**/*") if ".jsonl" not in file.name
        }
        return sum(daemon.cpu_times()[:2]), files

    time.sleep(3)
    used, files = usage()
    time.sleep(IDLE_SECONDS)
    used_after, files_after = usage()
    cpu, resident = 100 * (used_after - used) / IDLE_SECONDS, daemon.memory_info().rss / MB
    written = len(files_after.items() - files.items())
    measured = f"{cpu:.3f}% CPU, {resident:.0f} MB, {written} files written"
    met = cpu < 0.1 and resident < 50 and not written
    yield Row(f"Idle with 10,000 ledgers, over {IDLE_SECONDS} s", "", measured, "", "0.1%, 50 MB, none", met)
