import json
import math
import os
import shutil
import signal
from pathlib import Path

import pytest

from omwatch import client
from omwatch.install import control
from omwatch.operations.core.dispatch import Dispatcher
from omwatch.paths import Paths
from omwatch.system import lock
from tests.support.faults import daemon_with
from tests.support.ledgers import Ledger
from tests.support.waiting import until


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_it_cleanly(home, ending):
    daemon = home.start()
    socket = home.endpoint()["socket"]
    daemon.send_signal(ending)
    assert daemon.wait(30) == 0
    assert os.path.exists(socket) is False
    assert home.endpoint() == {}


def test_a_second_daemon_is_refused_and_a_dead_ones_leavings_are_not(home):
    first = home.start()
    second = home.run("run")
    assert second.returncode == 1
    assert f"pid {first.pid}" in second.stderr
    first.kill()
    first.wait()
    assert home.start().pid == home.json("status")["daemon"]["pid"]


def test_run_waits_for_a_command_that_holds_the_lock(home):
    with lock.hold(Paths(home.agent), "command", print):
        daemon = home.spawn()
        until(lambda: "Waiting for another omwatch command" in home.output())
        assert home.endpoint() == {}
    until(lambda: home.endpoint().get("pid") == daemon.pid)


def test_it_waits_for_pis_folder_and_reports_what_it_archives(home):
    home.start()
    assert "Waiting for Pi's session folder" in home.output()
    home.ledger().observe("words that stay out of the log")
    until(lambda: "Archived 1 record" in home.output())
    assert "stay out of the log" not in home.output()


@pytest.mark.parametrize("config", ["sweep_seconds = 0", "file_events = false"])
def test_events_alone_or_polling_alone_find_new_ledgers_and_appends(home, config):
    home.configure(config)
    home.sessions.mkdir(parents=True)
    home.start()
    ledger, ids = home.ledger(), []
    for text in ("new file", "append"):
        ids.append(ledger.observe(text))
        until(lambda: home.archived() == ids)


def test_session_dir_and_watch_are_looked_in_too(home):
    home.agent.mkdir(parents=True)
    (home.agent / "settings.json").write_text(json.dumps({"sessionDir": "~/flat"}))
    home.configure('watch = ["~/other"]')
    ids = {
        Ledger(home.root / folder / "s.jsonl", home.project).observe(folder)
        for folder in ("flat", "other/deep")
    }
    home.start()
    until(lambda: set(home.archived()) == ids)


def test_a_file_that_is_no_ledger_is_reported_once(home):
    home.sessions.mkdir(parents=True)
    other = home.sessions / "log.jsonl"
    other.write_text('{"level":"info"}\n')
    os.mkfifo(home.sessions / "pipe.jsonl")
    for _ in range(2):
        home.start()
        with other.open("a") as file:
            file.write('{"level":"more"}\n')
        home.json("sync")
        assert home.json("status")["ledgers"]["ignored"] == 2
        home.stop()
    assert home.output().count("log.jsonl: it does not start with a session header") == 1


@pytest.mark.parametrize("file", ["evidence.sqlite", "omwatch.lock"])
def test_it_ends_rather_than_write_to_a_file_that_was_taken_away(home, file):
    daemon = home.start(flush_only=True)
    (home.state / file).unlink()
    assert daemon.wait(30) == 1
    assert f"{file} was moved or deleted" in home.output()


def test_it_becomes_reachable_again_whatever_was_taken_away(home):
    daemon, endpoint = home.start(), home.state / "omwatch.json"
    losses = [
        lambda socket: shutil.rmtree(socket.parent),
        lambda socket: endpoint.unlink(),
        lambda socket: (socket.unlink(), socket.touch(), endpoint.write_text("{")),
    ]
    with home.connect() as earlier:
        for lose in losses:
            lose(Path(home.endpoint()["socket"]))
            memory = home.ledger().observe(f"fact {losses.index(lose)}")
            home.json("sync")
            assert memory in home.archived()
            assert home.json("status")["daemon"]["pid"] == daemon.pid
        earlier.sendall(b'{"op":"progress"}\n')
        assert json.loads(earlier.recv(1000))["ok"]


def test_a_socket_that_stays_lost_gets_advice_that_works(home, monkeypatch):
    patch = "from omwatch.daemon import server\nserver.Server.stay_reachable = lambda _: False"
    home.start(command=daemon_with(patch))
    os.unlink(home.endpoint()["socket"])
    monkeypatch.setattr(os, "environ", home.env)
    monkeypatch.setattr(client, "_REBINDING_SECONDS", 0)
    monkeypatch.setattr(client, "_STARTING_SECONDS", math.inf)
    paths = Paths(home.agent)
    with Dispatcher(paths, print) as dispatcher:
        for wait in (lambda: control.start(paths), dispatcher.prepare_to_write):
            with pytest.raises(client.Unresponsive, match="`omwatch stop`, then `omwatch start`"):
                wait()
    home.json("stop"), home.json("start")
    assert home.json("status")["healthy"]
