import json
import os
import re
import signal
import socket
import subprocess

import pytest

from omwatch.install import extension
from omwatch.paths import Paths
from tests.support.home import OMWATCH
from tests.support.systemctl import script_systemctl
from tests.support.waiting import until

BRIDGE = "npm:@mblarsen/pi-observational-memory-leanctx-bridge"


def files_in(folder):
    return {str(path) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def older(home, monkeypatch):
    """The paths of an installation from a release in which one much-imported file had another name."""
    monkeypatch.setattr(os, "environ", home.env)
    monkeypatch.setattr(extension, "_LOAD_SECONDS", 0)
    paths = Paths.from_environment()
    for file in extension.install(paths, ["tools"]):
        file.write_text(file.read_text().replace("installation.ts", "retired.ts"))
    (paths.extension / "installation.ts").rename(paths.extension / "retired.ts")
    return paths


def missing_imports(folder):
    """The files that loading the extension would ask for and not find."""
    wanted = ["index.ts"]
    for name in wanted:
        if (folder / name).exists():
            wanted += set(re.findall(r'(?:from "\./|new URL\(")(\w.+?)"', (folder / name).read_text())) - set(
                wanted
            )
    return [name for name in wanted if not (folder / name).exists()]


def after_each_write(monkeypatch, action):
    write = extension.write_atomically

    def write_then_act(path, *args):
        write(path, *args)
        action(path)

    monkeypatch.setattr(extension, "write_atomically", write_then_act)


def test_no_service_lists_every_file_it_writes_and_starts_nothing(home):
    before = files_in(home.root)
    done = home.json("install", "--no-service")
    assert set(done["files"]) == files_in(home.root) - before
    assert done["pid"] is None
    assert home.processes() == []
    assert "extensions/omwatch/index.ts" in home.run("install", "--no-service", "--verbose").stdout


def test_warnings_come_after_the_long_list_of_files(home):
    said = home.run("install", "--no-service", "--with", "claude", "--verbose").stdout
    assert said.rindex("Wrote ") < said.index("Claude Code has not been given the memory tools.")


def test_the_tool_descriptions_are_installed_and_doctor_misses_them(home):
    tools = home.agent / "extensions" / "omwatch" / "tools.json"
    assert str(tools) in home.json("install", "--no-service")["files"]
    assert "memory_search" in json.loads(tools.read_text())
    tools.unlink()
    assert "Missing or changed: tools.json." in home.run("doctor").stdout


def test_installing_again_upgrades_in_place_and_uninstall_keeps_the_data(home):
    memory = home.ledger().observe("fact")
    first = home.json("install")
    assert first["service"] is None
    assert home.json("status")["daemon"]["pid"] == first["pid"]
    folder = home.agent / "extensions" / "omwatch"
    manifest = json.loads((folder / "install.json").read_text())
    (folder / "install.json").write_text(json.dumps(manifest | {"files": [*manifest["files"], "retired.ts"]}))
    (folder / "retired.ts").touch()
    second = home.json("install")
    assert second["pid"] != first["pid"]
    assert files_in(folder) == set(first["files"])
    home.json("sync")
    assert set(home.json("uninstall")["removed"]) == set(first["files"])
    until(lambda: not home.processes())
    assert folder.exists() is False
    assert home.archived() == [memory]
    assert home.json("uninstall")["removed"] == []


def test_at_every_step_of_an_upgrade_all_that_the_extension_imports_is_there(older, monkeypatch):
    steps = []
    after_each_write(monkeypatch, lambda _: steps.append(missing_imports(older.extension)))
    (older.extension / "theirs.ts").touch()
    written = extension.install(older, ["tools"])
    assert len(steps) >= len(written)
    assert not any(steps)
    assert set(older.extension.iterdir()) == {*written, older.extension / "theirs.ts"}
    assert "retired.ts" not in (older.extension / "install.json").read_text()


def test_a_first_install_writes_the_entry_point_last(older, monkeypatch):
    extension.uninstall(older)
    written = []
    after_each_write(monkeypatch, written.append)
    extension.install(older, ["tools"])
    assert written[-1].name == "index.ts"


@pytest.mark.parametrize("then", ["install", "uninstall"])
def test_an_interrupted_upgrade_does_not_orphan_a_retired_file(home, older, monkeypatch, then):
    def interrupt(path):
        if path.name == "index.ts":
            raise KeyboardInterrupt

    after_each_write(monkeypatch, interrupt)
    with pytest.raises(KeyboardInterrupt):
        extension.install(older, ["tools"])
    assert (older.extension / "retired.ts").exists()
    home.json(then, *(["--no-service"] if then == "install" else []))
    assert not (older.extension / "retired.ts").exists()


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="systemd is Linux's")
def test_with_a_service_manager_the_unit_is_written_enabled_started_and_removed(home):
    calls = script_systemctl(home)
    unit = home.root / ".config/systemd/user/omwatch.service"
    done = home.json("install")
    assert done["service"] == "systemd"
    assert str(unit) in done["files"]
    assert home.json("status")["healthy"] is True
    assert [call for call in calls() if call in ("daemon-reload", "enable", "start")] == [
        "daemon-reload",
        "enable",
        "start",
    ]
    assert str(unit) in home.json("uninstall")["removed"]
    assert {"stop", "disable"} < set(calls())
    assert unit.exists() is False
    script_systemctl(home, 'echo "Unit is masked." >&2; exit 1')
    failed = home.run("install", "--verbose")
    assert failed.returncode == 1
    assert "Unit is masked" in failed.stderr
    assert "omwatch.service" in failed.stdout


def test_readiness_is_told_to_systemd_only_once_the_socket_answers(home):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        home.env["NOTIFY_SOCKET"] = f"{home.env['XDG_RUNTIME_DIR']}/notify"
        manager.bind(home.env["NOTIFY_SOCKET"])
        manager.settimeout(60)
        home.spawn()
        assert manager.recv(100) == b"READY=1"
        assert home.request("status")["healthy"]


@pytest.mark.parametrize(
    ("scope", "package", "removal"),
    [("user", BRIDGE, f"pi remove {BRIDGE}"), ("project", {"source": BRIDGE}, f"pi remove -l {BRIDGE}")],
)
def test_the_bridge_blocks_install_without_force_and_makes_status_unhealthy(home, scope, package, removal):
    settings = (home.agent if scope == "user" else home.project / ".pi") / "settings.json"
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"packages": [package]}))
    refused = home.run("install")
    assert refused.returncode == 2
    assert removal in refused.stderr
    assert (home.agent / "extensions").exists() is False
    home.json("install", "--force")
    assert removal in home.json("status", code=1)["problems"][0]["fix"]
    settings.write_text("{}")
    assert home.json("status")["healthy"]


def test_somebody_elses_extension_folder_is_not_written_over(home):
    theirs = home.agent / "extensions" / "omwatch" / "index.ts"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("mine")
    assert home.run("install", "--no-service").returncode == 2
    home.json("uninstall")
    assert theirs.read_text() == "mine"


def test_start_and_stop_run_it_detached_and_auto_respects_a_stop(home):
    pid = home.json("start")["pid"]
    assert os.getsid(pid) == pid
    assert home.json("start") == {"started": False, "pid": pid}
    os.kill(pid, signal.SIGSTOP)
    assert home.json("stop") == {"stopped": True, "pid": pid}
    assert home.json("start", "--auto") == {"started": False, "pid": None}
    assert home.json("start")["started"]
    home.json("stop")
    assert home.json("stop")["stopped"] is False


def test_many_starts_at_once_give_one_daemon(home):
    starts = [
        subprocess.Popen([OMWATCH, "start", "--json"], env=home.env, stdout=subprocess.PIPE) for _ in range(6)
    ]
    assert len({json.loads(start.communicate(timeout=120)[0])["pid"] for start in starts}) == 1
    until(lambda: len(home.processes()) == 1)


def test_start_says_why_the_daemon_cannot_run(home):
    home.configure("wach = []")
    done = home.run("start")
    assert done.returncode == 2
    assert "Did you mean 'watch'?" in done.stderr
