"""An installation of its own, which an upgrade then changes or breaks. Each test follows the advice."""

import json
import shutil
import site
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

import omwatch
from omwatch.install import units
from tests.support.faults import daemon_with
from tests.support.systemctl import script_systemctl
from tests.support.waiting import until


class Environment:
    """A virtual environment with a copy of the package, and the test's own dependencies."""

    def __init__(self, home):
        self._home, self.folder = home, home.root / "env"
        self.python = self.folder / "bin" / "python"
        self.package = Path(sysconfig.get_path("purelib", "venv", {"base": self.folder}), "omwatch")
        self.install()

    def install(self):
        venv.create(self.folder, clear=True, symlinks=True)
        shutil.copytree(Path(omwatch.__file__).parent, self.package)
        shutil.copytree(units.TEMPLATES, self.package / "install" / "templates", dirs_exist_ok=True)
        shared = "".join(f"import site; site.addsitedir({each!r})\n" for each in site.getsitepackages())
        (self.package.parent / "shared.pth").write_text(shared)

    def json(self, *args):
        command = [self.python, "-P", "-m", "omwatch", *args, "--json"]
        return json.loads(subprocess.run(command, env=self._home.env, capture_output=True).stdout)


@pytest.fixture
def installed(home):
    return Environment(home)


def only_problem(report):
    [problem] = report["problems"]
    assert report["healthy"] is False
    assert "`omwatch install`" in problem["fix"]
    return problem


def test_changed_files_of_the_same_version_are_noticed_and_the_same_files_are_not(home, installed):
    installed.json("install")
    file = installed.package / "errors.py"
    file.write_bytes(file.read_bytes())
    assert installed.json("status")["healthy"]
    file.write_text(file.read_text() + "# upgraded\n")
    for report in (installed.json("status"), home.request("status")):
        assert only_problem(report)["code"] == "outdated"
    installed.json("install")
    assert installed.json("status")["healthy"]
    # To the checkout's command, that daemon is another installation's.
    assert only_problem(home.json("status", code=1))["code"] == "outdated"


def test_a_request_that_fails_on_half_upgraded_code_names_the_upgrade(home, installed):
    installed.json("install")
    for name in ("status", "search"):
        (installed.package / "operations" / f"{name}.py").write_text(
            "from omwatch.system.text import newer\n"
        )
    for op in ("status", "search"):
        assert home.request(op, query="x", project="/")["error"]["code"] == "outdated"


@pytest.mark.parametrize("flags", [[], ["--no-service"]])
def test_the_command_notices_a_daemon_too_old_to_notice_itself(home, flags):
    patch = """
import omwatch
omwatch.__version__ = "0.1.0"
from omwatch.operations.core import version
version.problem = lambda _: None"""
    home.start(command=daemon_with(patch))
    assert home.request("status")["healthy"]
    assert "0.1.0" in only_problem(home.json("status", code=1))["cause"]
    # It would ignore a flag that it does not know.
    assert home.json("search", "--since", "today", code=1)["error"]["code"] == "outdated"
    home.json("install", *flags)
    assert home.json("status")["version"] == omwatch.__version__


def test_a_daemon_whose_python_was_removed_says_so_until_it_is_installed_again(home, installed):
    installed.json("install")
    installed.python.unlink()
    problem = only_problem(home.request("status"))
    assert "~/env/bin/python" in problem["cause"]
    assert "pipx reinstall" in problem["fix"]
    installed.install()
    installed.json("install")
    assert installed.json("status")["healthy"]


@pytest.mark.parametrize("lost", ["python", "packages"])
def test_a_service_that_cannot_run_is_named_by_another_installation(home, installed, lost):
    script_systemctl(home)
    installed.json("install")
    home.json("stop")
    until(lambda: not home.processes())
    if lost == "python":
        installed.python.unlink()
        assert only_problem(home.json("status", code=1))["code"] == "python_gone"
    else:
        shutil.rmtree(installed.package.parent)
    assert home.json("start", code=1)["error"]["code"] == "python_gone"
    checks = {each["name"]: each for each in home.json("doctor", code=1)["checks"]}
    assert checks["service"]["result"] == "fail"
    assert "~/env/bin/python" in checks["service"]["detail"]
    home.json("install")
    assert home.json("status")["healthy"]
