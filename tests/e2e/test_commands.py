"""`/om:leanctx-sync` and `/omwatch`."""

from __future__ import annotations

import signal

import pytest

from tests.support.waiting import until

SYNC = "/om:leanctx-sync"
FACT = "Invoices are numbered by the quokka service"


@pytest.fixture
def session(home, pi):
    home.install_lean_ctx()
    home.start(flush_only=True)
    return pi()


def key(id):
    return f"om:observation:{id}"


def test_sync_archives_this_session_and_says_what_it_did(home, session):
    id = session.observe(FACT)
    assert session.command(SYNC) == "omwatch: archived 1 new record. Lean Context is in sync."
    assert key(id) in home.facts()
    assert "0 new records" in session.command(SYNC)


def test_all_adds_low_observations_and_a_plain_sync_does_not_undo_it(home, session):
    id = session.observe(FACT, "low")
    session.command(SYNC)
    assert key(id) not in home.facts()
    for line in (f"{SYNC} --all", SYNC):
        session.command(line)
        assert key(id) in home.facts()


@pytest.mark.parametrize("flags", ["--all --rescan", " --rescan   --all "])
def test_rescan_restores_a_removed_fact_with_the_flags_in_either_order(home, session, flags):
    high, low = session.observe(FACT), session.observe("The wombat has a queue", "low")
    kept = session.observe("Refunds need two approvals")
    session.command(SYNC)
    home.knowledge("remove", "--category", "observational-memory-observation", "--key", key(high))
    session.command(SYNC)
    assert set(home.facts()) == {key(kept)}
    session.command(f"{SYNC} {flags}")
    assert set(home.facts()) == {key(high), key(low), key(kept)}


def test_sync_works_before_the_first_message(home, session):
    assert "0 new records" in session.command(f"{SYNC} --all")
    assert home.json("status")["project"]["all"]


def test_sync_reports_bad_lines_and_a_failing_lean_context(home, session):
    home.install_lean_ctx(before="echo 'out of cheese' >&2; exit 3")
    session.observe(FACT)
    with session.file().open("a") as ledger:
        ledger.write("junk\n")
    said = session.command(SYNC)
    assert "Lean Context is behind" in said
    assert "1 bad line" in said


def test_a_sync_that_outlasts_its_deadline_goes_on(home, pi):
    gate = home.root / "gate"
    home.install_lean_ctx(before=f'until [ -e "{gate}" ]; do sleep 0.1; done')
    home.configure("[lean_ctx]\ntimeout_seconds = 200\n")
    home.start()
    session = pi()
    id = session.observe(FACT, "low")
    assert "goes on in the background" in session.command(f"{SYNC} --all")
    gate.touch()
    until(lambda: key(id) in home.facts())


def test_a_wrong_argument_gets_the_usage_and_does_nothing(pi, standin):
    session = pi()
    for wrong in ("--everything", "all", "off --all", "--rescan on", "off on", "OFF"):
        assert f"Usage: {SYNC} [--all] [--rescan] | off | on" in session.command(f"{SYNC} {wrong}")
    assert not standin.sent("sync")
    assert not [entry for entry in session.entries() if entry["type"] == "custom"]


@pytest.mark.parametrize(("given", "left"), [("--all", "--rescan"), ("--rescan", "--all")])
def test_completion_leaves_out_the_flag_already_given(pi, standin, given, left):
    described = {"--all": "low and medium", "--rescan": "Read this session again", "off": "out of memory"}
    terminal = pi.terminal()
    standin.wait_for("start")
    terminal.type(f"{SYNC} ", then="Keep memories again")
    assert all(description in terminal.drawn() for description in described.values())
    terminal.type(f"{given} --", then=f"→ {left}")
    terminal.type("\t", then=f"{SYNC} {given} {left}")
    terminal.type("\r", then="archived 0 new records")
    [sent] = standin.sent("sync")
    assert sent["all"] is True
    assert sent["rescan"] is True


def test_omwatch_shows_the_status_of_this_project(home, session):
    session.observe(FACT)
    session.command(SYNC)
    shown = session.command("/omwatch status --verbose")
    assert " healthy   up" in shown
    assert f"pid {home.daemon.pid}" in shown
    assert "~/shop: 1 session, 1 memory" in shown
    assert "persistence is off" not in shown
    session.command(f"{SYNC} off")
    assert "persistence is off" in session.command("/omwatch")


def test_commands_answer_every_time_that_the_daemon_is_away(pi):
    session = pi()
    until(session.notices)
    for line in ("/omwatch", "/omwatch", SYNC, SYNC):
        assert session.command(line) == "omwatch: the daemon is not running. Start it with `omwatch start`."


def test_commands_do_not_claim_that_a_frozen_daemon_is_working(home, pi):
    home.start().send_signal(signal.SIGSTOP)
    session = pi(env={"OMWATCH_TIMEOUT_MS": 300})
    for line in ("/omwatch", SYNC):
        assert "no answer" in session.command(line)
