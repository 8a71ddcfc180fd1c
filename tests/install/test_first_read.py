"""A bridge user hears that its `off` spans will be archived, before any session is read."""

import json
import shutil

import pytest

from tests.support.ledgers import SAMPLES
from tests.support.terminal import on_terminal
from tests.support.waiting import until

WARNING = "what you kept out that way will be archived"


@pytest.fixture
def private(home):
    """A memory that was recorded while the bridge was off."""
    home.state.mkdir(parents=True)
    shutil.copy(SAMPLES / "bridge.sqlite", home.archive)
    return home.ledger().observe("private")


@pytest.mark.parametrize(("command", "answer"), [("install", "\n"), ("start", "n\n"), ("run", "\x04")])
def test_a_terminal_is_asked_and_no_leaves_all_as_it_was(home, private, command, answer):
    screen = on_terminal(home, command, typed=answer)
    assert WARNING in screen
    assert "Nothing was read or changed" in screen
    assert home.processes() == []
    assert (home.agent / "extensions").exists() is False
    assert home.archive.read_bytes() == (SAMPLES / "bridge.sqlite").read_bytes()


def test_the_way_out_that_it_names_keeps_a_session_out(home, private):
    home.run("status")  # which migrates the archive, and reads nothing
    assert "`exclude` in ~/.config/omwatch/config.toml" in on_terminal(home, "install", typed="n\n")
    home.configure('exclude = ["~/shop"]')
    public = home.ledger(cwd=home.repository("blog")).observe("public")
    assert WARNING in on_terminal(home, "install", typed="y\n")
    home.json("sync")
    assert public in home.archived()
    assert private not in home.archived()


def test_a_script_is_told_once_and_goes_on(home, private):
    done = home.run("install", "--json")
    assert done.returncode == 0
    assert WARNING in done.stderr
    assert bool(json.loads(done.stdout)["pid"]) is True
    until(lambda: private in home.archived())
    assert home.run("install", "--no-service").stderr == ""


def test_pi_starts_no_daemon_until_the_user_was_told(home, private):
    assert home.run("start", "--auto").returncode == 2
    assert home.processes() == []
    screen = on_terminal(home, "install", "--no-service", "--yes")
    assert WARNING in screen
    assert "[y/N]" not in screen
    assert home.json("start", "--auto")["started"]


def test_forget_asks_too_since_it_reads_what_is_unread(home, private):
    assert WARNING in on_terminal(home, "forget", "--project", ".", typed="n\n")
    assert private not in home.archived()
