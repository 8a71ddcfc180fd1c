"""However the daemon ran before, `install` ends with one, and says what it did."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support.systemctl import RUN_UNIT, script_systemctl
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")

UNIT = "systemd/user/omwatch.service"


@pytest.fixture(autouse=True)
def manager(home):
    script_systemctl(home)


def the_daemon(home):
    until(lambda: len(home.processes()) == 1)
    assert home.request("status")["healthy"]
    return home.processes()[0]


def unit_files(home):
    return [each for each in home.root.glob(f"*/{UNIT}") if not each.is_symlink()]


def test_the_unit_follows_xdg_config_home_there_and_back(home):
    home.json("install")
    for folder in ("second", "third", ".config"):
        [earlier] = unit_files(home)
        home.env["XDG_CONFIG_HOME"] = str(home.root / folder)
        done = home.json("install")
        assert f"Removed the earlier service, ~/{earlier.relative_to(home.root)}." in done["notices"]
        assert unit_files(home) == [home.root / folder / UNIT]
        assert done["pid"] == the_daemon(home).pid
    home.env["XDG_CONFIG_HOME"] = str(home.root / "fourth")
    home.json("uninstall")
    assert unit_files(home) == []


@pytest.mark.parametrize(
    "setting", ['exclude = ["~/shop"]', "sessions.enabled = false", 'sessions.keep = "1y"']
)
def test_a_move_of_the_config_does_not_silently_end_what_it_keeps_out(home, setting):
    config = home.configure(setting)
    home.ledger().chat("the quokka deal")
    home.json("install", "--no-service")
    home.env["XDG_CONFIG_HOME"] = str(home.root / "moved")
    for command in ("install", "start", "sync"):
        error = home.json(command, code=2)["error"]
        assert error["code"] == "config_moved"
        assert setting.split()[0] in error["message"]
    assert home.run("run").returncode == 2
    take_over = [sys.executable, "-m", "omwatch.install.package", home.root, "new", home.project]
    manifest = home.agent / "extensions/omwatch/install.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | {"files": []})
    )  # as the Pi package has it
    assert str(config) in subprocess.run(take_over, env=home.env, capture_output=True, text=True).stderr
    assert home.archive.exists() is False
    assert home.processes() == []
    home.json("install", "--no-service", "--force"), home.json("sync")


def test_a_config_that_moves_with_its_exclusions_is_accepted(home):
    config = home.configure('exclude = ["~/shop"]')
    home.json("install", "--no-service")
    home.env["XDG_CONFIG_HOME"] = str(home.root / "moved")
    (home.root / "moved/omwatch").mkdir(parents=True)
    (home.root / "moved/omwatch/config.toml").write_text(config.read_text())
    home.json("install", "--no-service")


def test_a_detached_daemon_gives_way_to_the_service_and_the_service_to_no_service(home):
    detached = home.json("start")["pid"]
    done = home.json("install")
    assert done["service"] == "systemd"
    assert done["pid"] == the_daemon(home).pid
    assert done["pid"] != detached
    assert done["notices"][1:] == []
    said = home.run("install", "--no-service").stdout
    assert unit_files(home) == []
    assert "Removed the earlier service" in said
    assert f"runs detached (pid {the_daemon(home).pid})" in said
    [what_is_kept] = home.json("install", "--no-service")["notices"]
    assert what_is_kept.startswith("omwatch keeps")


def test_a_change_of_parts_does_not_bring_back_the_service(home):
    home.json("install", "--no-service")
    assert home.json("install", "--with", "context")["service"] is None
    assert unit_files(home) == []
    assert home.json("install")["service"] == "systemd"


def test_a_detached_start_that_wins_the_lock_during_install_is_not_taken_for_the_service(home):
    overtaken = "touch ~/raced; echo 0 > ~/systemctl.pid"
    script_systemctl(home, f"{RUN_UNIT}\n[ -e ~/raced ] || {{ {overtaken}; }}")
    assert (
        home.json("install")["pid"] == int((home.root / "systemctl.pid").read_text()) == the_daemon(home).pid
    )


def test_a_service_that_finds_another_daemon_stands_down_instead_of_failing_again_and_again(home):
    home.start()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        home.env["NOTIFY_SOCKET"] = f"{home.env['XDG_RUNTIME_DIR']}/notify"
        manager.bind(home.env["NOTIFY_SOCKET"])
        assert home.run("run").returncode == 0
        assert manager.recv(100) == b"READY=1"


def test_a_unit_that_the_user_wrote_is_neither_replaced_nor_removed(home):
    unit, theirs = home.root / ".config" / UNIT, "[Service]\nExecStart=%h/bin/omwatch run\n"
    unit.parent.mkdir(parents=True)
    unit.write_text(theirs)
    assert home.json("install", code=2)["error"]["code"] == "foreign_service"
    home.json("install", "--no-service"), home.json("uninstall")
    assert unit.read_text() == theirs
