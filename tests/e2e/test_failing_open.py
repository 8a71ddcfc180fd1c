"""Whatever is wrong with the daemon, Pi's work goes on, and the user hears of it once."""

import json
import signal

import pytest

from tests.e2e.standin import HANG_UP, MUTE, OK, refusal
from tests.support.model import Call
from tests.support.waiting import until

SHORT_DEADLINE = {"OMWATCH_TIMEOUT_MS": 300}
REFUSAL = {"ok": False, "error": {"code": "behind", "message": "Still reading\nthe ledger." + "." * 9000}}


def go_through_every_hook(session):
    session.prompt("One.")
    target = session.leaf()
    assert session.tool("recall", id="0123456789ab") == "recall ran"
    assert session.tool("ctx_knowledge", action="recall") == "ctx_knowledge ran"
    assert session.compact()["summary"]
    session.move(target)
    assert session.leaf() == target
    session.call("new_session")
    assert session.tool("recall") == "recall ran"
    session.quit()


def only_notice(pi, env=None):
    session = pi(stubs=("recall", "ctx_knowledge"), env=env)
    go_through_every_hook(session)
    [notice] = session.notices()
    return notice


def test_a_daemon_that_never_ran(pi):
    notice = only_notice(pi)
    assert "not running" in notice
    assert "`omwatch start`" in notice


def test_a_daemon_that_was_killed(home, pi):
    daemon = home.start()
    daemon.kill()
    daemon.wait()
    assert "not running" in only_notice(pi)


def test_a_frozen_daemon(home, pi):
    home.start().send_signal(signal.SIGSTOP)
    assert "no answer" in only_notice(pi, SHORT_DEADLINE)


@pytest.mark.parametrize("answer", [MUTE, b'{"ok":true'], ids=["mute", "half a line"])
def test_a_daemon_that_does_not_answer(pi, standin, answer):
    standin.answer = answer
    assert "no answer" in only_notice(pi, SHORT_DEADLINE)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        pytest.param(HANG_UP, "hung up", id="hangs up"),
        pytest.param(b"\xff\x00<html>\n", "could not be read", id="not JSON"),
        pytest.param(b"null\n", "could not be read", id="not an object"),
        pytest.param(b'{"ok":false,"error":7}\n', "could not be read", id="wrong shape"),
        pytest.param(b"x" * 17 * 2**20, "too long", id="endless"),
        pytest.param(json.dumps(REFUSAL).encode() + b"\n", "Still reading the ledger. Memory", id="refusal"),
        pytest.param(b'{"ok":true,"knowledge":"failed"}\n', "Lean Context", id="Lean Context failing"),
        pytest.param(refusal("bad_version"), "`omwatch install`", id="another protocol"),
    ],
)
def test_a_daemon_that_answers_badly(pi, standin, answer, cause):
    standin.answer = answer
    assert cause in only_notice(pi)


def test_a_damaged_endpoint_file(home, pi, standin):
    endpoint = standin.announce(home.agent)
    endpoint.write_text("")
    session = pi()
    for text in ["{", "[]", '{"socket": null}', '{"socket": ""}', '{"socket": "standin.sock"}']:
        endpoint.write_text(text)
        assert session.tool("recall") == "recall ran"
    assert len(session.notices()) == 1


def test_each_spell_of_trouble_has_its_own_notice(home, pi, standin):
    standin.announce(home.agent).unlink()
    session = pi()
    until(session.notices)
    standin.announce(home.agent)
    for answer, notices in [(HANG_UP, 1), (OK, 1), (HANG_UP, 2), (HANG_UP, 2), (OK, 2)]:
        standin.answer = answer
        session.tool("recall")
        assert len(session.notices()) == notices


def test_print_mode_does_not_exit_while_a_hook_waits(pi, standin):
    standin.answer = MUTE
    pi.model.script.extend([Call("recall"), Call("recall"), "The end."])
    done = pi.print("Look it up.", env=SHORT_DEADLINE)
    assert done.returncode == 0
    assert done.stdout == "The end.\n"
    assert done.stderr.count("omwatch:") == 1


def test_print_mode_is_not_held_by_an_unanswered_flush(pi, standin):
    standin.answer = MUTE
    done = pi.print("Hello.", env={"OMWATCH_TIMEOUT_MS": 3_600_000})
    assert done.returncode == 0
    assert done.stdout == "ok\n"
    standin.wait_for("shutdown")
