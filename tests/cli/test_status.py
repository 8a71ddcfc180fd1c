from __future__ import annotations

import resource
import shutil
import signal

import psutil
import pytest

from tests.support.faults import daemon_with
from tests.support.waiting import until

PROMISED = {
    "daemon": {"running", "pid"},
    "ledgers": {"files", "bytes_behind", "bad_lines"},
    "archive": {"occurrences"},
    "knowledge": {"pending", "last_error"},
}


def problem(home):
    """The first problem, once there is one. It must have a fix, and the report must have every key."""
    until(lambda: home.run("status").returncode == 1)
    report = home.json("status", code=1)
    assert all(keys <= report[part].keys() for part, keys in PROMISED.items())
    assert report["healthy"] is False
    assert bool(report["problems"][0]["fix"]) is True
    return report["problems"][0]["code"], report


def test_a_healthy_status_has_its_rows(home):
    home.install_lean_ctx()
    home.start()
    ledger = home.ledger()
    ledger.observe("fact")
    offset = ledger.path.stat().st_size
    ledger.write(b"junk\n")
    home.flush(ledger), home.json("sync")
    done = home.run("status", "--verbose")
    assert done.returncode == 0
    for expected in (
        f"pid {home.daemon.pid}",
        "Ledgers        1 file in ~/.pi/agent/sessions",
        "Archive        1 occurrence and 1 passage in 1 project",
        "Lean Context   3.11.4, in sync",
        "This project   ~/shop: 1 session, 1 memory, 1 in Lean Context (budget 100)",
        "Flush          p50",
        f"at byte {offset}: not a JSON object",
    ):
        assert expected in done.stdout


def test_down_falls_back_to_the_files(home):
    ledger = home.ledger()
    ledger.observe("archived")
    home.json("sync")
    ledger.write(b"x" * 99 + b"\n")
    code, report = problem(home)
    assert code == "no_daemon"
    assert report["daemon"]["running"] is False
    assert report["archive"]["occurrences"] == 1
    assert report["ledgers"]["bytes_behind"] == 100


def test_frozen(home):
    home.start().send_signal(signal.SIGSTOP)
    code, report = problem(home)
    assert code == "unresponsive"
    assert report["daemon"] == {"running": True, "pid": home.daemon.pid}


@pytest.mark.parametrize("stuck", ["entries.usual_head", "watcher.Watcher._tick"])
def test_stalled_while_the_socket_answers(home, stuck):
    patch = f"""
import threading
from omwatch.daemon import engine
from omwatch.sources.pi import entries
engine.STALL_SECONDS = 0.5
from omwatch.daemon import watcher
{stuck} = lambda _: threading.Event().wait()"""
    home.start(command=daemon_with(patch))
    home.ledger().observe("fact")
    assert problem(home)[0] == "stalled"
    home.daemon.kill()


def test_a_disk_that_refuses_writes_shows_and_heals(home):
    home.start()
    daemon = psutil.Process(home.daemon.pid)
    if not hasattr(daemon, "rlimit"):
        pytest.skip("Limiting a running process needs Linux.")
    daemon.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    memory = home.ledger().observe("fact")
    code, report = problem(home)
    assert code == "disk_error"
    assert "free space" in report["problems"][0]["fix"]
    daemon.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: home.run("status").returncode == 0)
    assert home.archived() == [memory]
    assert "can be written again" in home.run("logs").stdout


def test_a_config_edit_applies_at_once_and_a_wrong_one_is_a_problem(home):
    home.start()
    home.configure("wach = []")
    assert problem(home)[0] == "bad_config"
    ledger = home.ledger()
    memory = ledger.observe("fact")
    until(lambda: home.archived() == [memory])
    (home.root / "more").mkdir()
    home.configure('watch = ["~/more"]')
    other = home.ledger(name="other.jsonl")
    other.path = shutil.move(other.path, home.root / "more" / "other.jsonl")
    second = other.observe("second")
    until(lambda: home.archived() == [memory, second])
    assert home.json("status")["healthy"]


def test_a_daemon_that_starts_on_a_full_disk_becomes_reachable_once_there_is_room(home):
    full = home.root / "full"
    full.touch()
    patch = f"""
import os
from omwatch import serve as main
write = main.write_atomically
main.write_atomically = lambda *given: os.write(-1, b"") if os.path.exists({str(full)!r}) else write(*given)"""
    home.spawn(daemon_with(patch))
    until(lambda: "no client can connect" in home.output())
    assert problem(home)[0] == "unresponsive"
    full.unlink()
    until(lambda: home.run("status").returncode == 0)
