"""A wheel and a git URL each install a working omwatch, away from the checkout."""

import json
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from omwatch import __version__
from tests.support.ledgers import SAMPLES
from tests.support.waiting import until

ROOT = Path(__file__).resolve().parent.parent
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    [built] = folder.iterdir()
    return built


@pytest.fixture
def git_url(home):
    """A repository of the checkout as it is now: its own URL would leave out what is not committed yet."""
    copy = home.root / "repository"
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().splitlines()]
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".git", *ignored))
    git = (shutil.which("git"), "-C", copy, "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for command in (["init"], ["add", "."], ["commit", "-m", "Snapshot"]):
        run(*git, *command, env=home.env)
    return f"git+{copy.as_uri()}"


def extension_files(package):
    return {path.relative_to(package): path.read_bytes() for path in (package / "pi").glob("[!.]*")}


def pip_install(home, source):
    """Returns the new environment, and a function that runs its `omwatch`, which must succeed."""
    environment = home.root / "fresh venv"
    venv.create(environment, symlinks=True)
    run(*PIP, "--python", environment / "bin" / "python", "install", "--no-compile", source)

    def omwatch(*args):
        return run(environment / "bin" / "omwatch", *args, env=home.env, cwd=home.project)

    return environment, omwatch


@pytest.mark.parametrize("source", ["wheel", "git_url"])
def test_an_installed_omwatch_works_and_carries_the_extension(home, source, request):
    environment, omwatch = pip_install(home, request.getfixturevalue(source))
    assert __version__ in omwatch("--version")
    shutil.copytree(SAMPLES / "ledgers", home.sessions)
    assert json.loads(omwatch("sync", "--json"))["archived"] == len(home.archived()) > 0

    [package] = environment.glob("lib/python*/site-packages/omwatch")
    assert {Path("pi/index.ts"), Path("pi/tools.json")} < set(extension_files(package))
    assert extension_files(package) == extension_files(ROOT / "omwatch")


def test_a_wheel_holds_the_templates_and_static_files_of_the_pages(wheel):
    with zipfile.ZipFile(wheel) as contents:
        for folder in ("omwatch/web/html", "omwatch/web/static"):
            packed = {
                name: contents.read(name) for name in contents.namelist() if name.startswith(f"{folder}/")
            }
            written = {f"{folder}/{each.name}": each.read_bytes() for each in (ROOT / folder).glob("[!.]*")}
            assert packed == written != {}


def test_from_a_wheel_an_empty_home_goes_from_install_to_uninstall(home, wheel):
    with zipfile.ZipFile(wheel) as contents:
        for template in (ROOT / "service-files").iterdir():
            assert contents.read(f"omwatch/install/templates/{template.name}") == template.read_bytes()
    environment, omwatch = pip_install(home, wheel)
    # The user's own service manager must stay out of this.
    home.env["PATH"] = str(home.bin)
    assert not home.agent.exists()

    installed = json.loads(omwatch("install", "--json"))
    folder = home.agent / "extensions" / "omwatch"
    assert set(map(Path, installed["files"])) == set(folder.iterdir())
    assert Path(json.loads((folder / "install.json").read_text())["command"][0]).is_relative_to(environment)

    status = json.loads(omwatch("status", "--json"))
    assert status["healthy"] is True
    assert status["daemon"]["pid"] == installed["pid"]
    assert json.loads(omwatch("doctor", "--json"))["healthy"]
    assert "healthy" in omwatch("demo")

    omwatch("uninstall")
    assert not folder.exists()
    assert home.archive.exists()
    until(lambda: not home.processes())
