from types import SimpleNamespace

import pytest

from omwatch.leanctx import reconciler
from omwatch.leanctx.command import LeanContext
from omwatch.system.config import LeanContextConfig
from tests.support.waiting import until

HANG = 'sleep 600 & touch "$HOME/hung"; wait'


def test_without_lean_ctx_all_else_works_and_installing_it_needs_no_restart(home):
    (home.bin / "lean-ctx").unlink()
    home.start()
    ledger = home.ledger()
    memory = ledger.observe("fact")
    assert home.flush(ledger)["knowledge"] == home.json("sync")["knowledge"] == "off"
    assert home.json("status")["knowledge"]["installed"] is False
    home.install_lean_ctx()
    until(lambda: f"om:observation:{memory}" in home.facts())


@pytest.mark.parametrize(
    "fault",
    [
        'echo "knowledge file lock unavailable" >&2; exit 1',
        'if [ "$2" = import ]; then echo "Import complete: 1 added"; exit 0; fi',
        'if [ "$2" = export ]; then echo garbage; exit 0; fi',
        HANG,
    ],
)
def test_a_failing_or_hanging_lean_ctx_shows_in_status_and_is_caught_up_with(home, fault):
    home.configure("[lean_ctx]\ntimeout_seconds = 2\n")
    home.install_lean_ctx(fault)
    home.start()
    ledger = home.ledger()
    memory = ledger.observe("fact")
    assert home.flush(ledger)["knowledge"] == "failed"
    knowledge = home.json("status", code=1)["knowledge"]
    assert knowledge["pending"] == 1
    assert "lean-ctx" in knowledge["last_error"]
    home.install_lean_ctx()
    until(lambda: home.run("status").returncode == 0)
    assert f"om:observation:{memory}" in home.facts()
    until(lambda: [process.pid for process in home.processes()] == [home.daemon.pid])


def test_pending_work_survives_a_kill_and_no_child_does(home):
    home.install_lean_ctx(f'if [ "$2" = import ]; then {HANG}; fi')
    home.start()
    memory = home.ledger().observe("fact")
    until((home.root / "hung").exists)
    home.daemon.kill()
    until(lambda: not home.processes())
    home.install_lean_ctx()
    home.start()
    until(lambda: f"om:observation:{memory}" in home.facts())


def test_stuck_projects_hold_up_no_other(home):
    home.configure("[lean_ctx]\ntimeout_seconds = 600\n")
    home.install_lean_ctx(f'case "$PWD" in */stuck?) {HANG};; esac')
    home.start()
    for number in range(3):
        stuck = home.ledger(cwd=home.repository(f"stuck{number}"))
        stuck.observe("waits")
        until(lambda stuck=stuck: home.flush(stuck, timeout_ms=200).get("knowledge") == "pending")
    memory = home.ledger().observe("goes ahead")
    until(lambda: f"om:observation:{memory}" in home.facts())
    assert home.stop() == 0
    until(lambda: not home.processes())


def test_only_a_lookup_waits_for_lean_context(home):
    home.install_lean_ctx(HANG)
    home.start(flush_only=True)
    ledger = home.ledger()
    ledger.observe("fact")
    assert home.flush(ledger, reason="compact") == {"ok": True, "archived": 1, "knowledge": "pending"}


def test_a_lean_ctx_that_hangs_in_300_projects_is_reported_once_and_recovered_from(home):
    home.configure("[lean_ctx]\ntimeout_seconds = 1\n")
    home.install_lean_ctx(HANG)
    ledgers = [home.ledger(cwd=home.repository(f"project{number}")) for number in range(300)]
    memories = [ledger.observe(f"fact in {ledger.cwd.name}") for ledger in ledgers]
    home.start()
    done = home.json("sync", code=1)
    assert done["knowledge"] == "failed"
    assert len(done["errors"]) == 1
    [problem] = home.json("status", code=1)["problems"]
    assert "hangs" in problem["cause"]
    assert "`omwatch sync`" in problem["fix"]
    # The advice is followed for one project only, since 300 real rounds take long.
    home.configure("[lean_ctx]\ntimeout_seconds = 60\n")
    home.install_lean_ctx()
    assert home.json("sync", ledgers[150].path)["knowledge"] == "synced"
    assert f"om:observation:{memories[150]}" in home.facts(ledgers[150].cwd)
    assert problem not in home.request("status")["problems"]


def test_stuck_rounds_are_bounded_and_leave_room_for_a_lookup(monkeypatch):
    monkeypatch.setattr(reconciler, "_STUCK_SECONDS", 0)
    started = []
    threads = SimpleNamespace(start=lambda _, round: started.append(round.args[0]) or True)
    lean = LeanContext(lambda: LeanContextConfig(command="/bin/sh"))
    rounds = reconciler.Reconciler(lean, None, None, None, None, threads)
    for number in range(300):
        rounds.ask(str(number))
    for _ in range(300):
        rounds._start_due_rounds()
    assert started == ["0", "1", "2", "3"]
    for project in list(rounds._projects.values())[200:]:
        project.waiting = 1
    rounds._start_due_rounds()
    assert started[4:] == ["200", "201"]
