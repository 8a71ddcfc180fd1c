"""Pi numbers two commands of one name, and takes the plain name for a prompt."""

import shutil

from tests.support.pi import CONTROL, EXTENSION

BRIDGE = CONTROL.with_name("bridge.ts")
OFF, ON = "/om:leanctx-sync off", "/om:leanctx-sync on"


def data(session, custom_type):
    return [each["data"] for each in session.entries() if each.get("customType") == custom_type]


def test_beside_the_bridge_off_turns_both_off_and_the_user_is_told_once(home, pi):
    home.start(flush_only=True)
    session = pi("-e", BRIDGE)
    assert "persistence is off" in session.command(OFF)
    assert pi.model.requests == []
    assert data(session, "test.bridge") == ["off"]
    session.observe("The takeover of Wombat Ltd is on Friday")
    session.call("clone")
    assert data(session, "test.bridge")[:2] == ["off", "off"]
    session.command(ON)
    after = session.observe("After")
    assert "archived 1 new record" in session.command("/om:leanctx-sync")
    assert home.archived() == [after]
    assert "leanctx-sync" not in str(pi.model.requests)
    [told] = [notice for notice in session.notices() if "bridge" in notice]
    assert str(BRIDGE) in told


def test_a_second_copy_of_omwatch_is_not_taken_for_the_bridge(home, pi, standin):
    session = pi("-e", shutil.copytree(EXTENSION.parent, home.root / "copy") / "index.ts")
    session.prompt(OFF)
    session.prompt("/omwatch")
    assert pi.model.requests == []
    assert data(session, "omwatch.persistence") == [{"enabled": False}]
    assert len(standin.sent("status")) == 1
    assert "bridge" not in str(session.notices())
