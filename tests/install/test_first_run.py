"""What a new user is told and asked, and what is left once they leave."""

from __future__ import annotations

import json
import os
from datetime import date

import pytest

from omwatch.errors import Refused
from omwatch.system import clock
from tests.support.chats import ClaudeChat
from tests.support.terminal import on_terminal

RULE = "mcp__omwatch__memory_search"


def parts(home):
    return json.loads((home.agent / "extensions/omwatch/install.json").read_text())["parts"]


def test_a_terminal_is_offered_what_was_found_once_and_a_script_is_never_asked(home):
    ClaudeChat(home).exchange("Hello there.")
    assert "?" not in home.run("install", "--no-service", input="y\ny\n").stderr
    assert parts(home) == ["tools"]
    shown = on_terminal(home, "install", "--no-service", typed="y\nn\ny\n")
    assert "Claude Code's sessions are on this machine" in shown
    assert "Codex" not in shown
    assert parts(home) == ["claude", "tools"]
    settings = home.root / ".claude/settings.json"
    assert json.loads(settings.read_text())["permissions"] == {"allow": [RULE]}
    assert "?" not in on_terminal(home, "install", "--no-service", typed="y\n")
    home.json("uninstall")
    assert json.loads(settings.read_text()) == {}


def test_an_install_with_no_service_is_short_and_raises_no_false_alarm(home):
    home.ledger().chat("Hello there.")
    (home.bin / "pi").touch(0o755)
    assert len(home.run("install", "--no-service").stdout.splitlines()) <= 5
    assert "Wrote" in home.run("install", "--no-service", "--verbose").stdout
    home.json("sync")
    status = home.run("status")
    assert status.returncode == 0
    assert "1 in 1 project, up to date" in status.stdout
    assert not any(word in status.stdout for word in ("memories", "occurrence", "Ledger", "Lean"))
    assert {check["result"] for check in home.json("doctor")["checks"]} == {"ok"}
    home.json("stop")
    assert home.run("status").returncode == 1


def test_a_daemon_that_crashed_is_still_a_problem(home):
    home.json("install", "--no-service")
    daemon = home.start()
    daemon.kill(), daemon.wait()
    assert home.run("status").returncode == 1


def test_a_purge_asks_first_and_leaves_only_what_is_not_ours(home):
    def files():
        return {path for path in home.root.rglob("*") if path.is_file()}

    id = (ledger := home.ledger()).observe("Carts are kept in Redis")
    (theirs := home.state / "debug/log.ndjson").parent.mkdir(parents=True)
    theirs.touch()
    before = files()
    home.configure("sweep_seconds = 60")
    home.json("install", "--no-service", "--with", "context,guard")
    home.start(), home.flush(ledger)
    (
        home.json("note", "add", "A rule", "--core"),
        home.json("privacy", id, "secret"),
        home.json("forget", id, "-y"),
    )
    declined = home.run("uninstall", "--purge", input="n\n")
    assert "evidence.sqlite" in declined.stderr
    assert home.run("status").returncode == 0
    home.env["PI_SESSION_ID"] = "an agent"
    assert home.run("uninstall", "--purge", "--yes").returncode == 2
    del home.env["PI_SESSION_ID"]
    assert home.run("uninstall", "--purge", input="y\n").returncode == 0
    assert files() == before | {home.root / "daemon.out"}


def test_a_purge_keeps_notes_in_a_folder_that_the_user_chose(home):
    home.configure('store = "~/vault"')
    file = home.json("note", "add", "A rule")["file"]
    assert "~/vault are kept" in home.run("uninstall", "--purge", "--yes").stdout
    assert os.path.exists(file)


@pytest.mark.parametrize("typed", ["17 Jun 2026", "June 17th, 2026", "Wednesday, 17 Jun 2026", "17-jun-2026"])
def test_dates_as_people_type_them(typed):
    assert clock.parse_date(typed) == date(2026, 6, 17)


def test_a_month_by_its_name_and_dates_that_are_none():
    assert clock.parse_date("Feb 2024", last=True) == date(2024, 2, 29)
    assert 0 <= (date.today() - clock.parse_date("17 june")).days < 366
    for typed in ("31 Jun 2026", "17 18 Jun", "ju 2026", "17 Jun soon"):
        with pytest.raises(Refused):
            clock.parse_date(typed)


def test_notes_are_edited_and_reopened_from_the_command_line(home):
    id = home.json("note", "add", "We deploy on tuesdays", "--tag", "ops")["id"]
    home.json("note", "core", id), home.json("note", "close", id), home.json("note", "add", "Another")
    home.json("note", "reopen", id)
    home.json("note", "edit", id, "We deploy on Tuesdays", "--tags", "core")
    note = next(note for note in home.json("note", "list")["notes"] if note["id"] == id)
    assert note["text"] == "We deploy on Tuesdays"
    assert note["tags"] == ["core"]


def test_an_agents_settings_keep_their_mode_and_their_other_names(home):
    settings, dotfile = home.root / ".claude/settings.json", home.root / "dotfile"
    settings.parent.mkdir()
    settings.write_text("{}")
    settings.chmod(0o666)  # any usual umask would take some of this away
    home.json("install", "--no-service", "--with", "claude")
    assert "SessionStart" in settings.read_text()
    assert settings.stat().st_mode & 0o777 == 0o666
    os.link(settings, dotfile)
    home.json("uninstall")
    assert json.loads(dotfile.read_text()) == {}
