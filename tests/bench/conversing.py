"""What real sessions cost to read and to ask. BENCH_HOME names a folder with `.claude` and `.codex` in it."""

import contextlib
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import orjson

from tests.bench.backfilling import bytes_written, first_reading
from tests.bench.generate import MB
from tests.bench.measuring import Row, medians, ratio, timed

_PROMPTS = 100


def parsing(files):
    began = time.process_time()
    for path in files:
        with path.open("rb") as file:
            for line in file:
                with contextlib.suppress(orjson.JSONDecodeError):
                    orjson.loads(line)
    return time.process_time() - began


def syncing(home):
    for file in (*home.state.glob("*.sqlite*"), *home.state.glob("*.json")):
        file.unlink()
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    assert home.json("sync", timeout=3600)["passages"]
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def rows(new_home):
    if "BENCH_HOME" not in os.environ:
        return
    home = new_home()
    for folder in (".claude/projects", ".codex/sessions"):
        with contextlib.suppress(FileNotFoundError):
            shutil.copytree(Path(os.environ["BENCH_HOME"], folder), home.root / folder)
    files = list(home.root.rglob("*.jsonl"))
    size = sum(each.stat().st_size for each in files)
    home.json("install", "--no-service", "--with", "claude,codex,context")
    yield bytes_written("the real sessions", first_reading(home).written_bytes, size)
    seconds = medians(5, lambda: syncing(home), lambda: parsing(files))
    yield ratio(
        f"CPU of a first `sync` of {size / MB:.0f} MB of real sessions",
        "orjson parsing each line",
        *seconds,
        12,
    )
    stored = home.archive.stat().st_size
    measured = f"{stored / MB:.0f} MB against {size / MB:.0f} MB"
    yield Row(
        f"Archive of {size / MB:.0f} MB of real sessions",
        "The files",
        measured,
        f"{stored / size:.2f}x",
        "0.25x",
        stored <= size / 4,
    )
    yield prompt_hook(home)


def prompt_hook(home):
    """Real prompts, evenly spread. Each is asked from its own session, which is in context and so is left out."""
    prompts = home.rows(
        """SELECT group_concat(text, ''), cwd, sessions.session_id, CAST(path AS TEXT)
           FROM passages JOIN messages USING (key) JOIN sessions ON sessions.number = session
           JOIN ledgers USING (session_id)
           WHERE role = 'user' GROUP BY message, ledger_id ORDER BY message"""
    )
    events = iter(prompts[:: len(prompts) // _PROMPTS])
    settings = orjson.loads((home.root / ".claude/settings.json").read_bytes())
    command = settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]
    answers = []

    def hook():
        event = dict(zip(("prompt", "cwd", "session_id", "transcript_path"), next(events), strict=True))
        data = orjson.dumps({"hook_event_name": "UserPromptSubmit", **event})
        answers.append(
            subprocess.run(["sh", "-c", command], input=data, env=home.env, capture_output=True).stdout
        )

    def python():
        subprocess.run([sys.executable, "-c", "import sqlite3, click"], env=home.env, check=True)

    home.start()
    seconds = medians(_PROMPTS, lambda: timed(hook), lambda: timed(python))
    assert any(answers), "the hook never added anything"
    work = "The prompt hook as a whole, on the real sessions, p50"
    return ratio(work, '`python -c "import sqlite3, click"`', *seconds, 2)
