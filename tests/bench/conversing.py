"""What a first sync of real conversations costs. BENCH_HOME names a folder with `.claude` and `.codex` in it."""

import contextlib
import os
import resource
import shutil
import time
from pathlib import Path

import orjson

from tests.bench.generate import MB
from tests.bench.measuring import Row, medians, ratio


def parsing(files):
    began = time.process_time()
    for path in files:
        with path.open("rb") as file:
            for line in file:
                with contextlib.suppress(orjson.JSONDecodeError):
                    orjson.loads(line)
    return time.process_time() - began


def syncing(home):
    shutil.rmtree(home.state, ignore_errors=True)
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
    home.json("install", "--no-service", "--with", "claude,codex")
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
