"""The installed extension, in a Pi without `-e`: starting a missing daemon, and noticing another version."""

import json
import os
import stat
import time
import venv

import psutil
import pytest

from omwatch import __version__
from tests.support.waiting import until

FACT = "Invoices are numbered by the quokka service"


@pytest.fixture(autouse=True)
def installed(home, pi):
    home.json("install", "--no-service")
    yield
    pi.close()
    home.json("stop")
    until(lambda: not home.processes())


def manifest(home):
    return home.agent / "extensions" / "omwatch" / "install.json"


def edit_manifest(home, **fields):
    manifest(home).write_text(json.dumps(json.loads(manifest(home).read_text()) | fields))


def record_starts(home, then="true"):
    """Replace the command with one that starts nothing. Returns a function that lists its calls."""
    log = home.root / "starts"
    log.touch()
    edit_manifest(home, command=["/bin/sh", "-c", f'echo "$*" >> "$0"; {then}', str(log)])
    return lambda: log.read_text().splitlines()


def age_stamp(home, seconds):
    os.utime(home.state / "omwatch.autostart", (time.time() - seconds,) * 2)


def hold_throttle(home):
    """A slow machine must not let the interval pass in mid-test."""
    age_stamp(home, -20)


def started(home, other_than=None):
    """Wait until `omwatch start` has ended, and return the pid of the daemon."""
    until(lambda: home.endpoint().get("pid") not in (None, other_than))
    until(lambda: not any("--auto" in arguments(each) for each in home.processes()))
    return home.endpoint()["pid"]


def arguments(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_a_session_starts_the_daemon_quietly_and_it_outlives_pi(home, pi):
    assert not home.state.exists()
    session = pi(extension=False)
    pid = started(home)
    assert FACT in session.tool("recall", id=session.observe(FACT))
    session.quit()
    assert session.notices() == []
    assert home.json("status")["daemon"]["pid"] == pid


def test_the_daemon_serves_the_agent_directory_that_pi_uses(home, pi):
    home.agent = home.agent.rename(home.root / "other agent")
    home.state = home.agent / home.state.name
    session = pi("--agent-dir", "../other agent", extension=False)
    home.env["PI_CODING_AGENT_DIR"] = str(home.agent)
    started(home)
    assert FACT in session.tool("recall", id=session.observe(FACT))


def test_a_daemon_that_dies_is_started_again_with_one_notice(home, pi):
    daemon = home.start()
    session = pi(extension=False)
    id = session.observe(FACT)
    daemon.kill()
    daemon.wait()
    assert session.tool("recall", id=id) == "recall ran"
    started(home, other_than=daemon.pid)
    assert FACT in session.tool("recall", id=id)
    assert len(session.notices()) == 1


def test_pi_neither_waits_for_a_slow_start_nor_warns_of_it(home, pi):
    gate = home.root / "gate"
    starts = record_starts(home, then=f'until [ -e "{gate}" ]; do sleep 0.1; done')
    session = pi(extension=False)
    assert session.tool("recall", id="0123456789ab") == "recall ran"
    assert session.notices() == []
    assert "starting" in session.command("/omwatch")
    session.quit()
    assert starts()[0] == "start --auto"
    assert stat.S_IMODE(home.state.stat().st_mode) == 0o700
    gate.touch()


def test_starts_are_throttled_across_pi_processes(home, pi):
    starts = record_starts(home)
    first = pi(extension=False)
    until(starts)
    hold_throttle(home)
    second = pi(extension=False)
    second.prompt("Hello.")
    assert second.notices() == []
    for session in (first, second):
        hold_throttle(home)
        session.tool("recall")
    assert len(starts()) == 1
    for count, seconds in [(2, 31), (3, -3600)]:
        age_stamp(home, seconds)
        second.tool("recall")
        until(lambda count=count: len(starts()) == count)


def test_nothing_is_started_after_an_explicit_stop(home, pi):
    home.json("stop")
    session = pi(extension=False)
    session.tool("recall")
    [notice] = session.notices()
    assert "`omwatch start`" in notice
    assert not (home.state / "omwatch.autostart").exists()


def test_a_running_pi_starts_nothing_after_an_uninstall(home, pi):
    home.start()
    session = pi(extension=False)
    home.json("uninstall")
    session.tool("recall")
    assert not (home.state / "omwatch.autostart").exists()


def test_an_extension_loaded_by_hand_starts_nothing(home, pi):
    home.json("uninstall")
    pi().tool("recall")
    assert not (home.state / "omwatch.autostart").exists()


@pytest.mark.parametrize("lost", ["python", "packages"])
def test_an_omwatch_that_cannot_run_is_named_with_the_reinstall(home, pi, lost):
    python = home.root / "env" / "bin" / "python"
    if lost == "packages":
        venv.create(home.root / "env", symlinks=True)
    edit_manifest(home, command=[str(python), "-P", "-m", "omwatch"])
    session = pi(extension=False)
    [notice] = until(session.notices)
    assert str(python) in notice
    assert "pipx reinstall" in notice
    assert "omwatch start" not in notice
    home.json("install")
    assert FACT in session.tool("recall", id=session.observe(FACT))


@pytest.mark.parametrize("command", [["/bin/sh", "-c", "exit 1"], ["/bin/sh", "a\0b"], [], 7])
def test_a_start_that_fails_gives_one_notice(home, pi, command):
    edit_manifest(home, command=command)
    session = pi(extension=False)
    until(session.notices)
    assert session.tool("recall") == "recall ran"
    [notice] = session.notices()
    assert "`omwatch start`" in notice


@pytest.mark.parametrize(("extension_version", "is_served"), [("0.0.1", True), ("99.0", False)])
def test_another_version_gives_one_notice_and_no_restart(home, pi, extension_version, is_served):
    daemon = home.start()
    edit_manifest(home, version=extension_version)
    session = pi(extension=False)
    assert (FACT in session.tool("recall", id=session.observe(FACT))) == is_served
    session.call("new_session")
    session.tool("recall")
    [notice] = session.notices()
    assert all(part in notice for part in (extension_version, __version__, "`omwatch install`"))
    assert daemon.poll() is None
    assert not (home.state / "omwatch.autostart").exists()


def test_parts_are_those_of_the_manifest_or_else_the_tools(home, pi):
    home.start()
    (home.agent / "extensions" / "probe.ts").write_text(
        'import { parts } from "./omwatch/installation.ts";\n'
        'export default (pi) => pi.registerCommand("parts", '
        "{ handler: async (_, ctx) => ctx.ui.notify(parts().join()) });\n"
    )
    session = pi(extension=False)
    edit_manifest(home, parts=["context", "guard"])
    assert session.command("/parts") == "context,guard"
    manifest(home).unlink()
    assert session.command("/parts") == "tools"
