"""`/omwatch doctor` and `/omwatch setup`, which run the installed command."""

from __future__ import annotations

import json
import shutil

import psutil
import pytest

from omwatch.system.manifest import PARTS
from tests.e2e.dialogs import ESCAPE, use
from tests.support.ledgers import SAMPLES
from tests.support.model import Call
from tests.support.systemctl import script_systemctl
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def installed(home, pi):
    home.json("install", "--no-service")
    yield
    pi.close()
    # A Pi that found no daemon may have left one on its way up.
    until(lambda: home.run("stop") and not home.processes())


@pytest.fixture
def session(home, pi):
    home.json("start")
    return pi(extension=False)


def manifest(home):
    return json.loads((home.agent / "extensions" / "omwatch" / "install.json").read_text())


def tools(session):
    return {each["name"] for each in json.loads(session.command("/test-tools"))}


def test_doctor_shows_the_commands_findings_with_the_worst_last(home, pi):
    home.json("stop")
    session = pi(extension=False)
    until(session.notices)
    checks = home.json("doctor", code=1)["checks"]
    *lines, total = session.command("/omwatch doctor").splitlines()[1:]
    assert {line.partition(":")[0].split()[1] for line in lines} == {each["name"] for each in checks}
    assert lines[-1].startswith("fail  daemon")
    assert total.endswith("1 failed.")


def test_setup_changes_the_parts_and_reloads(home, session):
    assert "memory_search" in tools(session)
    shown = use(session, "/omwatch setup", "] guard", "] tools", "Apply: tools off, guard on", True)
    rows = shown.dialogs[0]["options"]
    assert [row[4:].split()[0] for row in rows if "service" not in row] == list(PARTS)
    assert [row.split()[1] for row in rows if row.startswith("[x]")] == ["tools"]
    assert manifest(home)["parts"] == ["guard"]
    assert tools(session) & {"memory_search", "guard_check"} == {"guard_check"}


def test_setup_changes_nothing_after_escape_or_with_no_ui(home, pi, session):
    assert "nothing was changed" in use(session, "/omwatch setup", "] guard", ESCAPE).said
    assert "[x] tools" in pi.print("/omwatch setup", extension=False).stderr
    assert manifest(home)["parts"] == ["tools"]


def test_setup_does_not_end_an_off_span_by_reloading(session):
    use(session, "/omwatch off")
    assert "run /reload" in use(session, "/omwatch setup", "] context", "Apply").said
    assert "persistence is off" in session.command("/omwatch")


def test_another_agents_session_is_read_after_setup_and_gets_its_command(home, session):
    id = "5b0c7a52-64a3-4b55-9d0e-0f6f3c1d2e4a"
    file = home.root / ".claude" / "projects" / "shop" / f"{id}.jsonl"
    file.parent.mkdir(parents=True)
    row = {"parentUuid": None, "isSidechain": False, "type": "user", "uuid": "u1", "sessionId": id}
    said = {"message": {"role": "user", "content": "Plan the queue"}, "timestamp": "2026-03-01T09:00:00Z"}
    file.write_text(json.dumps(row | said | {"cwd": str(home.project)}) + "\n")
    use(session, "/omwatch off")
    use(session, "/omwatch setup", "] claude", "Apply")
    home.json("sync")
    assert f"claude --resume {id}" in use(session, "/omwatch sessions", "Plan the", "Show the command").said
    # The daemon that `install` started is the user's, not an agent's or an off session's.
    variables = psutil.Process(home.endpoint()["pid"]).environ()
    assert not {"PI_CODING_AGENT", "OMWATCH_PERSISTENCE"} & variables.keys()


def test_there_is_a_service_only_while_the_user_has_chosen_one(home, session):
    script_systemctl(home)
    unit = home.root / ".config" / "systemd" / "user" / "omwatch.service"
    for row, has_service in (
        ("[ ] codex", False),
        ("[ ] service", True),
        ("[x] codex", True),
        ("[x] service", False),
    ):
        use(session, "/omwatch setup", row, "Apply")
        assert unit.exists() == has_service


def test_a_refusal_of_install_is_shown(home, session):
    unit = home.root / ".config" / "systemd" / "user" / "omwatch.service"
    unit.parent.mkdir(parents=True)
    unit.write_text("[Service]\nExecStart=%h/bin/omwatch run\n")
    script_systemctl(home)
    assert "was not made by" in use(session, "/omwatch setup", "[ ] service", "Apply").said


def test_a_bridge_user_is_asked_before_anything_is_read(home, pi):
    home.json("stop")
    home.state.mkdir(exist_ok=True)
    shutil.copy(SAMPLES / "bridge.sqlite", home.archive)
    session = pi(extension=False)
    shown = use(session, "/omwatch setup", "] codex", "Apply", False)
    assert "will be archived" in shown.dialogs[-1]["message"]
    assert manifest(home)["parts"] == ["tools"]
    assert manifest(home)["told_of_bridge"] is False
    use(session, "/omwatch setup", "] codex", "Apply", True)
    assert manifest(home)["parts"] == ["codex", "tools"]
    assert manifest(home)["told_of_bridge"] is True


def test_in_a_terminal_the_cursor_stays_on_the_row_that_was_toggled(home, pi):
    home.json("install", "--no-service")
    terminal = pi.terminal(extension=False)
    terminal.wait_for("[Extensions]")
    terminal.type("/omwatch setup ", "setup")
    terminal.type("\r", "→ [x] tools")
    terminal.type("\x1b[B", "→ [ ] context")
    terminal.type("\r", "→ [x] context")
    terminal.type("\x1b[A\x1b[A", "→ Apply: context on")


def test_in_a_terminal_a_search_is_shown_briefly_until_it_is_expanded(home, pi):
    home.json("install", "--no-service")
    for word in ("size", "keys", "locks"):
        home.ledger().chat(f"Tell me of the cache {word}. {'It matters. ' * 30} Over and out.")
    home.json("sync"), home.start()
    terminal = pi.terminal(extension=False)
    terminal.wait_for("[Extensions]")
    pi.model.script.extend([Call("memory_search", {"query": "cache"}), "Found it."])
    terminal.type("Look.", "Look.")
    terminal.type("\r", "Found it.")
    assert "expand to see them" in terminal.drawn()
    assert "Over and out" not in terminal.drawn()
    terminal.type("\x0f", "Over and out")
