"""What omwatch costs when there is nothing to do: restarting, idling, and answering a command."""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import psutil

from tests.bench.generate import MB, Prose, fill
from tests.bench.measuring import Row, cpu_seconds, medians, ratio, show, timed
from tests.bench.other_agents import write_gemini, write_opencode
from tests.support.home import OMWATCH
from tests.support.ledgers import Ledger
from tests.support.transcripts import AGENTS, ClaudeCode, OhMyPi
from tests.support.waiting import until

LEDGERS = 10_000
IDLE_SECONDS = 1205  # with this many ledgers, the time from one sweep to the next
SETTLING_SECONDS = 45  # the daemon gives memory back after half a minute of quiet
_WRITERS = (*AGENTS, write_gemini, write_opencode)


def many_ledgers(home, count=LEDGERS):
    prose, paths = Prose(), []
    for number in range(count):
        ledger = Ledger(home.sessions / f"--project-{number % 100}--" / f"{number:060}.jsonl", home.project)
        fill(ledger, prose, 1, words=20, messages=8)
        os.utime(ledger.path, (time.time() - 60 * number,) * 2)
        paths.append(str(ledger.path))
    home.json("sync", timeout=3600)
    return paths, prose


def sessions_of_every_agent(home, prose, count=LEDGERS):
    """Twelve a day in 100 projects, not yet read."""
    home.json("install", "--no-service", "--with", "claude,codex,opencode,gemini,context")
    projects = [home.project, *(home.repository(f"code/project-{each}") for each in range(99))]
    for number in range(count):
        began = datetime.now(UTC) - timedelta(hours=2 * (number + 1))
        agent, project = _WRITERS[number % 6], projects[number // 6 % 100]
        if agent not in AGENTS:
            agent(home, project, began, [prose.words(20) for _ in range(4)])
            continue
        session = agent(home, project, began)
        session.write(b"".join(session.exchange(*map(prose.words, (20, 6, 40, 20))) for _ in range(2)))
        if isinstance(session, ClaudeCode | OhMyPi) and number // 6 % 4 == 0:
            # These two put long tool output in a folder of the session's own.
            (folder := session.path.with_suffix("") / "tool-results").mkdir(parents=True)
            (folder / "1.txt").touch()


def restart(home):
    began = time.perf_counter()
    daemon = home.spawn()
    while home.endpoint().get("pid") != daemon.pid or home.request("progress")["bytes_behind"]:
        time.sleep(0.002)
    seconds = time.perf_counter() - began
    home.stop()
    return seconds


def rows(new_home):
    yield from idling(new_home(), new_home())
    home, empty = new_home(), new_home()
    paths, prose = many_ledgers(home)
    empty.sessions.mkdir(parents=True)
    works = (lambda: restart(home), lambda: restart(empty), lambda: timed(lambda: [*map(os.stat, paths)]))
    full, start_up, stats = medians(7, *works)
    work = f"Restart with 10,000 unchanged ledgers, beyond a start-up of {show(start_up)}"
    yield ratio(work, "A stat of each", full - start_up, stats, 5)

    home.start()

    def process(*command):
        return lambda: timed(
            lambda: subprocess.run(command, env=home.env, cwd=home.project, capture_output=True)
        )

    commands = (process(OMWATCH, "status"), process(OMWATCH, "search", prose.words(3)))
    status, search, python = medians(30, *commands, process(sys.executable, "-c", "import sqlite3, click"))
    baseline = '`python -c "import sqlite3, click"`'
    yield ratio("`omwatch status`, whole process, with 10,000 ledgers", baseline, status, python, 2)
    yield ratio("`omwatch search`, whole process, with 10,000 ledgers", baseline, search, python)


def idling(restarted, worked):
    """Two daemons with the same history idle side by side. Only one of them has read it."""
    for home in (restarted, worked):
        sessions_of_every_agent(home, Prose())
    restarted.json("sync", timeout=3600)
    worked.start()
    until(lambda: not worked.request("progress")["bytes_behind"], 3600)
    assert worked.hits(*worked.said()[0].split()[:3], "--scope", "all")
    restarted.start()
    for home in (restarted, worked):
        assert home.rows("SELECT count(*) FROM sessions") == [(LEDGERS,)]
    homes = {"": restarted, ", after reading them all and serving a search": worked}

    def usage(home):
        files = {file: file.stat().st_mtime_ns for file in home.root.glob(".*/**/*")}
        return cpu_seconds(psutil.Process(home.daemon.pid)), files

    time.sleep(SETTLING_SECONDS)
    before = [usage(home) for home in homes.values()]
    time.sleep(IDLE_SECONDS)
    for (when, home), (used, files) in zip(homes.items(), before, strict=True):
        used_after, files_after = usage(home)
        cpu, written = 100 * (used_after - used) / IDLE_SECONDS, len(files_after.items() - files.items())
        resident = psutil.Process(home.daemon.pid).memory_info().rss / MB
        home.stop()
        measured = f"{cpu:.3f}% CPU, {resident:.0f} MB, {written} files written"
        work = f"Idle over {IDLE_SECONDS:,} s with 10,000 sessions of six agents{when}"
        yield Row(
            work, "", measured, "", "0.03%, 45 MB, none", cpu <= 0.03 and resident <= 45 and not written
        )
