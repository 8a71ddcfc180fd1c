"""What it costs to read records for the first time, and how much room the result takes."""

import os
import shutil
import subprocess
import sys
import time

import orjson

from tests.bench.generate import MB, RECORDS_ONLY, Prose, fill
from tests.bench.measuring import Row, medians, ratio, timed
from tests.support.home import OMWATCH

PARSING = "orjson parsing each line"
# A child's peak starts from its parent's size, so a small process stands between the benchmark and omwatch.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))"""


def parse_all(home):
    for path in home.sessions.rglob("*.jsonl"):
        with path.open("rb") as file:
            for line in file:
                orjson.loads(line)


def cold_sync(home, command=()):
    """The whole process's time, and what `command` around it printed."""
    shutil.rmtree(home.state, ignore_errors=True)
    os.sync()  # or the ledgers that were just written would be flushed on omwatch's clock
    began = time.perf_counter()
    done = subprocess.run([*command, OMWATCH, "sync"], env=home.env, check=True, capture_output=True)
    return time.perf_counter() - began, done.stdout


def rows(new_home):
    home, plain, prose = new_home(), new_home(), Prose()
    for each in (home, plain):
        each.configure(RECORDS_ONLY)
    records = fill(home.ledger(), prose, 100 * MB)
    sync, parse = medians(3, lambda: cold_sync(home)[0], lambda: timed(parse_all, home))
    assert len(home.archived()) == records
    yield ratio("Cold `sync` of 100 MB, search index included", PARSING, sync, parse, 25)

    for _ in range(10):
        fill(plain.ledger(), prose, 10 * MB, records=False)
    seconds = medians(5, lambda: cold_sync(plain)[0], lambda: timed(parse_all, plain))
    yield ratio("Cold `sync` of 100 MB with no OM records", PARSING, *seconds, 3)

    [(evidence,)] = home.rows("SELECT total(length(CAST(entry_json AS BLOB))) FROM evidence_entries")
    size = home.archive.stat().st_size
    measured, times = f"{size / MB:.0f} MB against {evidence / MB:.0f} MB", size / evidence
    yield Row(
        "Archive size, index included", "The evidence in it", measured, f"{times:.2f}x", "2x", times <= 2
    )

    for _ in range(9):
        fill(home.ledger(), prose, 100 * MB)
    seconds, peak = cold_sync(home, [sys.executable, "-c", PEAK])
    yield ratio("Cold `sync` of 1 GB", "100 MB", seconds, sync, 12)
    resident = int(peak) / MB
    yield Row("Cold `sync` of 1 GB: peak resident", "", f"{resident:.0f} MB", "", "150 MB", resident < 150)
