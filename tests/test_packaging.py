"""A wheel and a git URL each install a working omwatch, away from the checkout."""

import json
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from omwatch import __version__
from tests.support.ledgers import SAMPLES

ROOT = Path(__file__).resolve().parent.parent
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(home):
    run(*PIP, "wheel", "--no-deps", "--wheel-dir", home.root / "dist", ROOT)
    [built] = (home.root / "dist").iterdir()
    return built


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
    return {path.relative_to(package): path.read_bytes() for path in (package / "pi").rglob("*.ts")}


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_omwatch_works_and_carries_the_extension(home, source):
    environment = home.root / "fresh venv"
    venv.create(environment, symlinks=True)
    run(*PIP, "--python", environment / "bin" / "python", "install", "--no-compile", source(home))

    def omwatch(*args):
        return run(environment / "bin" / "omwatch", *args, env=home.env, cwd=home.project)

    assert __version__ in omwatch("--version")
    shutil.copytree(SAMPLES / "ledgers", home.sessions)
    assert json.loads(omwatch("sync", "--json"))["archived"] == len(home.archived()) > 0

    [package] = environment.glob("lib/python*/site-packages/omwatch")
    assert Path("pi/index.ts") in extension_files(package)
    assert extension_files(package) == extension_files(ROOT / "omwatch")
