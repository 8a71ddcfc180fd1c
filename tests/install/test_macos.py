"""What macOS is documented or reported to do, acted out. None of this has run on a Mac."""

from __future__ import annotations

import errno
import os
import plistlib
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from omwatch import paths as places
from omwatch.errors import OmwatchError
from omwatch.install import supervisors
from omwatch.model.audience import OWNER
from omwatch.notes import store
from omwatch.notes.note import Note
from omwatch.notes.rules import Draft
from omwatch.paths import Paths
from omwatch.system import git_program
from tests.support.faults import daemon_with
from tests.support.waiting import until

NO_PROJECT = SimpleNamespace(home="shop", visible={"shop"}, link=None)


class Launchctl:
    """After a `bootout` the job stays listed for two seconds, and cannot be started for five."""

    def __init__(self):
        self.now, self.booted_out, self.is_running = 0.0, None, True

    def sleep(self, seconds):
        self.now += seconds

    @property
    def is_listed(self):
        return self.is_running or self.now < self.booted_out + 2

    def run(self, command, **_):
        verb, code = command[1], 0
        if verb == "print":
            code = 0 if self.is_listed else 113
        elif verb == "bootout" and self.is_running:
            self.booted_out, self.is_running = self.now, False
        elif verb == "bootstrap" and self.now >= self.booted_out + 5:
            self.is_running = True
        elif not self.is_running:
            code = 5
        return subprocess.CompletedProcess(command, code, b"", b"Bootstrap failed: 5: Input/output error")


@pytest.fixture
def launchctl(monkeypatch):
    fake = Launchctl()
    monkeypatch.setattr(subprocess, "run", fake.run)
    clock = SimpleNamespace(monotonic=lambda: fake.now, sleep=fake.sleep)
    monkeypatch.setattr(supervisors, "time", clock, raising=False)
    return fake


def test_a_restart_waits_for_the_bootout_and_retries_the_bootstrap(launchctl):
    launchd = supervisors.Launchd(Paths(Path("/agent")))
    launchd.stop()
    assert not launchctl.is_listed
    launchd.start()
    assert launchctl.is_running


def test_a_bootstrap_that_never_works_names_the_setting(launchctl):
    launchctl.is_running, launchctl.booted_out = False, 1e9
    with pytest.raises(OmwatchError, match=r"Input/output error.*Login Items"):
        supervisors.Launchd(Paths(Path("/agent"))).start()


def test_the_agent_is_not_throttled():
    assert plistlib.loads(supervisors.Launchd(Paths(Path("/a"))).definition())["ProcessType"] == "Interactive"


def test_a_bad_config_ends_the_agent_in_the_one_way_that_launchd_does_not_respawn(home):
    home.configure("wach = []")
    assert home.run("run").returncode == 2
    home.env["XPC_SERVICE_NAME"] = "local.omwatch"
    assert home.run("run").returncode == 0
    assert "Did you mean 'watch'?" in home.run("logs").stdout


def test_a_folder_that_macos_refuses_names_the_grant(home):
    documents = home.repository("Documents/shop")
    home.configure('watch = ["~/Documents"]')
    patch = f"""
import os, types
from omwatch.operations.shared import macos_permissions
macos_permissions.sys, scandir = types.SimpleNamespace(platform="darwin"), os.scandir
def guarded(path):
    if "/Documents" in str(path):
        raise OSError({errno.EPERM}, {os.strerror(errno.EPERM)!r})
    return scandir(path)
os.scandir = guarded"""
    home.start(command=daemon_with(patch))
    problems = home.request("status", project=str(documents))["problems"]
    assert any(str(documents) in each["cause"] for each in problems)
    grant = f"Full Disk Access, add {psutil.Process(home.daemon.pid).exe()}."
    assert {grant in each["fix"] for each in problems} == {True}


@pytest.mark.parametrize("obeys_xdg", [False, True], ids=["platformdirs 4.3", "platformdirs 4.16"])
@pytest.mark.parametrize("kept_in", ["Library/Application Support", "xdg", None])
def test_the_notes_and_the_config_stay_where_they_are(tmp_path, monkeypatch, obeys_xdg, kept_in):
    xdg = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), str(tmp_path / "xdg"))
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), **xdg})
    monkeypatch.setattr(sys, "platform", "darwin")
    said = tmp_path / ("xdg" if obeys_xdg else "Library/Application Support") / "omwatch"
    monkeypatch.setattr(
        places, "_platform", lambda: SimpleNamespace(user_data_path=said, user_config_path=said)
    )
    folder, paths = tmp_path / (kept_in or "xdg") / "omwatch", Paths(tmp_path)
    if kept_in:
        (folder / "notes").mkdir(parents=True)
        (folder / "config.toml").touch()
    assert paths.store("") == folder / "notes"
    assert paths.config == folder / "config.toml"


FSEVENTS = """
import types
from omwatch.daemon import file_events
file_events.sys = types.SimpleNamespace(platform="darwin")
file_events._WANTED.remove(file_events.events.FileModifiedEvent)"""


def test_appends_that_raise_no_event_are_read_and_forgotten(home):
    old = home.ledger()
    old.say("the first words")
    os.utime(old.path, (0, 0))
    home.configure("sweep_seconds = 3600")
    home.start(command=daemon_with(FSEVENTS))
    live = home.ledger()
    id = live.observe("the depot is green")
    until(lambda: home.found("depot"))
    live.say("the courier is Pelican")
    until(lambda: home.found("courier"))

    old.say("the tariff is seven")
    assert home.request("search", query="tariff", project=str(home.project))["caught_up"] is False
    home.json("forget", id, "--yes")
    assert len(home.found("tariff")) == 1


@pytest.mark.parametrize("has_tools", [False, True])
def test_the_stub_of_git_is_never_run(tmp_path, monkeypatch, has_tools):
    for name, script in (("git", "exit 1"), ("xcode-select", f"exit {0 if has_tools else 2}")):
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} >> "{tmp_path}/ran"\n{script}\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(git_program, "sys", SimpleNamespace(platform="darwin"))
    with store.opened(tmp_path / "notes") as opened:
        opened.add(Draft(Note(store.new_id(), "A rule"), None), NO_PROJECT, OWNER)
    ran = (tmp_path / "ran").read_text().split()
    assert [note.text for note in opened.snapshot.notes] == ["A rule"]
    assert ran.count("xcode-select") == 1
    assert ("git" in ran) == has_tools


def test_without_git_notes_work_with_a_notice(home):
    home.env["PATH"] = str(home.bin)
    home.json("note", "add", "A rule")
    home.start()
    assert "no history or undo" in home.json("status")["notices"][0]


def test_sessions_stay_in_search_while_their_folder_is_refused(home):
    clones = [home.repository(name) for name in ("Documents/shop", "code/shop")]
    for clone in clones:
        (clone / ".git/config").write_text('[remote "origin"]\n\turl = https://code.invalid/acme/shop\n')
    (clones[0] / "src").mkdir()
    home.ledger(cwd=clones[0]).say("the depot is green")
    home.json("sync")
    patch = f"""
import io, os
def refusing(call):
    def guarded(path, *more, **named):
        if "/Documents/shop" in str(path) and (call is not stat or "/.git" in str(path)):
            raise OSError({errno.EPERM}, {os.strerror(errno.EPERM)!r})
        return call(path, *more, **named)
    return guarded
stat = os.stat
os.scandir, os.stat, io.open = map(refusing, (os.scandir, os.stat, io.open))"""
    home.start(command=daemon_with(patch))
    (later := home.ledger(cwd=clones[0] / "src")).say("the depot is blue")
    home.flush(later)
    for clone in clones:
        assert len(home.request("search", query="depot", project=str(clone))["hits"]) == 2
