"""Within each limit all is archived. Past it the refusal is clear, memory is bounded, and other work goes on."""

import contextlib
import gzip
import hashlib
import json
import os
import sys

import psutil
import pytest

from omwatch.daemon.server import MAX_CONNECTIONS
from omwatch.sources.jsonl.file import MAX_UNPACKED_BYTES
from omwatch.sources.jsonl.parse import MAX_NESTING
from omwatch.sources.jsonl.tail import MAX_LINE_BYTES
from tests.support.faults import daemon_with
from tests.support.ledgers import encode
from tests.support.waiting import until
from tests.trust.health import caught_up, holds

MIB = 1 << 20
# Well under the size of each refused input, so holding one whole would show.
MEMORY_BOUND = 85 * MIB

REPORT_PEAK = """
import atexit, pathlib, resource
usage = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
atexit.register(lambda: (pathlib.Path.home() / "peak").write_text(str(usage())))
"""


def peak_memory(home):
    if sys.platform == "linux":  # where `ru_maxrss` counts what the parent held before the exec
        with open(f"/proc/{home.daemon.pid}/status") as status:
            return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmHWM"))
    home.stop()
    return int((home.root / "peak").read_text())


def reasons(home):
    caught_up(home)  # whose counts may be from just before the last commit
    return [skipped["reason"] for skipped in caught_up(home)["ledgers"]["skipped"]]


@pytest.mark.slow
def test_a_64_mb_line_is_archived_exactly(home):
    ledger = home.ledger()
    line = encode(ledger.entry("message", message={"role": "user", "content": "x" * 64 * MIB}))
    ledger.write(line)
    ledger.observe("fact", [ledger.leaf])
    home.start()
    assert home.flush(ledger)["ok"]
    [(stored,)] = home.rows("SELECT CAST(entry_json AS BLOB) FROM evidence_entries")
    assert hashlib.sha256(stored).digest() == hashlib.sha256(line[:-1]).digest()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("opening", "size", "reason"),
    [
        (b'{"type":"message","id":"', MAX_LINE_BYTES, "longer than 96 MiB"),
        (b"", 95 * MIB, "not a JSON object"),
    ],
    ids=["too long", "NULs"],
)
def test_a_huge_line_costs_only_itself(home, opening, size, reason):
    ledger, other = home.ledger(), home.ledger()
    memories = [ledger.observe("before")]
    ledger.write(opening)
    os.truncate(ledger.path, ledger.path.stat().st_size + size)
    home.start(command=daemon_with(REPORT_PEAK))
    memories.append(other.observe("elsewhere"))
    assert home.flush(other)["ok"]
    memories.append(ledger.observe("fused with it"))
    holds(home, memories)
    assert reasons(home) == [reason]
    assert home.rows("SELECT count(*) FROM evidence_entries") == [(3,)]
    assert peak_memory(home) < MEMORY_BOUND


def test_deep_nesting_is_archived_and_recalled_up_to_the_limit(home):
    ledger, lines, sources = home.ledger(), [], []
    for depth in (2000, MAX_NESTING - 10, 1_000_000):
        call = {"type": "toolCall", "name": "deep", "arguments": "HERE"}
        line = encode(ledger.entry("message", message={"role": "assistant", "content": [call]}))
        lines.append(line.replace(b'"HERE"', b"[" * depth + b"]" * depth))
        ledger.write(lines[-1])
        sources.append(ledger.leaf)
    memory = ledger.observe("fact", sources)
    home.start()
    assert reasons(home) == ["nested deeper than 10,000 levels"]
    stored = home.rows("SELECT CAST(entry_json AS BLOB) FROM evidence_entries ORDER BY source_entry_id")
    assert [line + b"\n" for (line,) in stored] == lines[:2]
    assert home.json("recall", memory)["text"].count("[deep(") == 2


@pytest.mark.slow
def test_a_gzip_that_unpacks_past_the_limit_is_refused(home):
    ledger = home.ledger()
    zeros = gzip.compress(bytes(16 * MIB)) * (MAX_UNPACKED_BYTES // (16 * MIB))
    (home.sessions / "huge.jsonl.gz").write_bytes(gzip.compress(ledger.path.read_bytes()) + zeros)
    home.start(command=daemon_with(REPORT_PEAK))
    memory = ledger.observe("goes on")
    assert home.flush(ledger)["ok"] is True
    assert home.archived() == [memory]
    [reason] = reasons(home)
    assert "unpacks to over" in reason
    assert peak_memory(home) < MEMORY_BOUND


def test_an_endless_request_is_refused_before_it_ends(home):
    home.start(command=daemon_with(REPORT_PEAK))
    with home.connect() as connection, connection.makefile("rb") as replies:
        for _ in range(200):
            connection.sendall(b"x" * MIB)
        error = json.loads(replies.readline())["error"]
        assert error["code"] == "too_large"
        assert "1 MiB" in error["message"]
        assert home.request("status")["healthy"]
    assert peak_memory(home) < MEMORY_BOUND


HELD_REQUESTS = """
import pathlib, time
from omwatch.operations.core import registry
answer, home = registry.answer, pathlib.Path.home()
def held(context, line):
    if b"hold" in line:
        with (home / "held").open("a") as held:
            held.write(".")
        while not (home / "release").exists():
            time.sleep(0.2)
    return answer(context, line)
registry.answer = held
"""


def test_past_the_limit_of_requests_in_progress_the_next_is_told_so_and_archiving_goes_on(home):
    ledger, held = home.ledger(), home.root / "held"
    daemon = psutil.Process(home.start(command=daemon_with(HELD_REQUESTS)).pid)
    descriptors = daemon.num_fds()
    held.touch()
    with contextlib.ExitStack() as stack:
        for number in range(MAX_CONNECTIONS):
            stack.enter_context(home.connect()).sendall(b'{"v":1,"op":"hold"}\n')
            if number % 64 == 63:  # macOS refuses a connection when its short queue is full
                until(lambda number=number: held.stat().st_size > number)
        with home.connect() as connection, connection.makefile("rb") as replies:
            assert json.loads(replies.readline())["error"]["code"] == "busy"
        holds(home, [ledger.observe("goes on")])
        (home.root / "release").touch()
    until(lambda: daemon.num_fds() < descriptors + 10)
    assert home.request("status")["healthy"]


NO_THREADS = """
import pathlib, threading
start = threading.Thread.start
def scarce(self):
    if (pathlib.Path.home() / "scarce").exists():
        raise RuntimeError("can't start new thread")
    start(self)
threading.Thread.start = scarce
"""


def test_running_out_of_threads_refuses_a_connection_and_not_all_later_ones(home):
    home.start(command=daemon_with(NO_THREADS))
    (home.root / "scarce").touch()
    with home.connect() as connection, connection.makefile("rb") as replies:
        connection.settimeout(20)
        assert json.loads(replies.readline())["error"]["code"] == "busy"
    (home.root / "scarce").unlink()
    assert home.request("status")["healthy"]
