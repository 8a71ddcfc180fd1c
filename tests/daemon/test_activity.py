"""The audit log has each admitted call once, and none of what was forgotten."""

import itertools
import os
from datetime import UTC, datetime

import pytest

from omwatch.system import clock
from tests.support.faults import daemon_with
from tests.support.waiting import until

KILLED_AT = """
import os, signal
from omwatch.system import audit
from omwatch.store import residue
{} = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
"""
_ids = itertools.count()


@pytest.fixture
def home(home):
    home.json("install", "--no-service", "--with", "guard")
    return home


def call(ledger, command):
    block = {
        "type": "toolCall",
        "id": f"call_{next(_ids)}",
        "name": "bash",
        "arguments": {"command": command},
    }
    message = {"role": "assistant", "content": [block]}
    ledger.append("message", message=message, timestamp=clock.iso(datetime.now(UTC)))


def logged(home):
    return [each.get("input") or each["command"] for each in home.json("guard", "audit")["events"]]


def test_a_call_is_logged_once_through_a_touch_a_fork_a_move_and_a_restart(home):
    home.start(flush_only=True)
    call(ledger := home.ledger(), "ls")
    home.flush(ledger)
    os.utime(ledger.path)
    home.flush(ledger), home.flush(ledger.fork(home.sessions / "fork.jsonl"))
    ledger.path = ledger.path.rename(home.sessions / "moved.jsonl")
    home.flush(ledger)
    home.stop(), home.start(flush_only=True), home.json("sync")
    os.utime(ledger.path)
    call(other := home.ledger(), "pwd")
    home.flush(ledger), home.flush(other)
    assert logged(home) == ["ls", "pwd"]


@pytest.mark.parametrize("target", ["project", "session"])
def test_a_session_with_commands_and_no_memories_is_forgotten_once_and_for_all(home, target):
    home.start(flush_only=True)
    ledger, other = home.ledger(), home.ledger(cwd=home.repository("other"))
    call(ledger, "echo zebrafish"), call(other, "pwd")
    home.flush(ledger), home.flush(other)
    home.json(
        "guard",
        "test",
        "echo zebrafish",
        "--session",
        "unwritten" if target == "project" else ledger.session_id,
    )
    home.json("forget", f"--{target}", home.project if target == "project" else ledger.session_id, "--yes")
    home.stop(), home.start(flush_only=True)
    os.utime(ledger.path)
    call(fork := ledger.fork(home.sessions / "fork.jsonl"), "echo afterwards")
    home.flush(ledger), home.flush(fork)
    assert logged(home) == ["pwd", "echo afterwards"]
    assert b"zebrafish" not in home.stored_bytes()


@pytest.mark.parametrize("step", ["residue.note_logged", "audit.erase"])
def test_a_forget_that_is_killed_after_its_tombstone_is_finished_at_the_next_start(home, step):
    home.start(flush_only=True, command=daemon_with(KILLED_AT.format(step)))
    call(ledger := home.ledger(), "echo zebrafish")
    ledger.observe("zebrafish")
    home.flush(ledger)
    assert home.run("forget", "--session", ledger.session_id, "--yes").returncode == 1
    assert home.daemon.wait(30) == -9
    assert logged(home) == ["echo zebrafish"]
    home.start()
    until(lambda: b"zebrafish" not in home.stored_bytes())
