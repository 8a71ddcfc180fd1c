import os
import plistlib
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from omwatch.install import supervisors, units
from omwatch.paths import Paths

ODD = "a b %h & <é>"


@pytest.fixture
def scratch(fs):
    fs.add_real_directory(units.TEMPLATES)
    fs.create_dir("/work dir")
    os.chdir("/work dir")
    variables = {
        "HOME": f"/home/{ODD}",
        "PATH": "bin:/usr/bin",
        "LEAN_CTX_DATA_DIR": "data",
        "API_KEY": "hush",
    }
    with mock.patch.dict(os.environ, variables, clear=True):
        yield


def test_the_plist_has_absolute_paths_and_only_the_variables_that_matter(scratch):
    launchd = supervisors.Launchd(Paths.from_environment())
    agent = plistlib.loads(launchd.definition())
    assert str(launchd.file) == f"/home/{ODD}/Library/LaunchAgents/{agent['Label']}.plist"
    assert agent["EnvironmentVariables"] == {
        "HOME": f"/home/{ODD}",
        "PATH": "/work dir/bin:/usr/bin",
        "LEAN_CTX_DATA_DIR": "/work dir/data",
        "PI_CODING_AGENT_DIR": f"/home/{ODD}/.pi/agent",
    }
    assert os.path.isabs(agent["ProgramArguments"][0]) is True
    assert agent["ProgramArguments"][-1] == "run"
    assert agent["KeepAlive"] == {"SuccessfulExit": False}
    assert agent["Nice"] == 10


def test_the_unit_notifies_restarts_and_has_low_priority(scratch):
    lines = supervisors.Systemd(Paths.from_environment()).definition().decode().splitlines()
    assert {"Type=notify", "Restart=on-failure", "Nice=10", 'Environment="HOME=/home/a b %%h & <é>"'} < set(
        lines
    )


def test_two_agent_directories_get_a_service_each(scratch):
    for kind in (supervisors.Systemd, supervisors.Launchd):
        agents = (Paths.from_environment(), Paths(Path("/a")), Paths(Path("/b")))
        assert len({kind(paths).file for paths in agents}) == 3


@pytest.mark.parametrize("folder", [ODD, 'it\'s "$HOME" \\n'])
def test_systemd_accepts_the_unit_and_reads_odd_paths_back_whole(tmp_path, folder):
    if not shutil.which("systemd-analyze"):
        pytest.skip("Install systemd to have its own parser check the unit.")
    program = tmp_path / folder / "python"
    program.parent.mkdir()
    program.symlink_to("/bin/true")
    unit = tmp_path / "omwatch.service"
    unit.write_bytes(units.systemd_unit(unit.name, [str(program), "run"], {"HOME": str(program.parent)}))
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "XDG_RUNTIME_DIR": str(tmp_path),
        "LANG": "C.UTF-8",
    }

    def verify(**extra):
        return subprocess.run(
            ["systemd-analyze", "--user", "verify", unit], env=env | extra, capture_output=True, text=True
        )

    done = verify()
    assert done.returncode == 0, done.stderr
    assert "omwatch.service" not in done.stderr, done.stderr
    assert f"Environment: HOME={program.parent}\n" in verify(SYSTEMD_LOG_LEVEL="debug").stdout


@pytest.mark.parametrize("folder", [ODD, 'it\'s "$HOME" \\n', "two\nlines %% $$"])
def test_the_command_is_read_back_from_either_file(folder):
    command = [f"/{folder}/python", "-m", "omwatch", "run"]
    assert units.command_in_unit(units.systemd_unit("omwatch.service", command, {})) == command
    assert units.command_in_agent(units.launchd_agent("local.omwatch", command, {})) == command
