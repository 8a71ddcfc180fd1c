"""Real git and jj in a scratch home."""

import shutil
import subprocess
from pathlib import Path

import pytest

JJ = shutil.which("jj") or shutil.which("jj", path=Path(__file__).parents[2] / ".tools/jj/bin")
_WHO = {f"GIT_{role}_{key}": "a@example.org" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}


def git(home, folder, *arguments):
    command = [
        "git",
        "-c",
        "protocol.file.allow=always",
        "-c",
        "init.defaultBranch=main",
        *map(str, arguments),
    ]
    subprocess.run(command, cwd=folder, env=home.env | _WHO, check=True, capture_output=True)


def jj(home, folder, *arguments):
    if JJ is None:
        pytest.skip("jj is not installed. Install it or micromamba, then run `make test`.")
    subprocess.run([JJ, *map(str, arguments)], cwd=folder, env=home.env, check=True, capture_output=True)


def checkout(home, name, origin=None):
    """A repository with one commit."""
    folder = home.root / name
    folder.mkdir(parents=True, exist_ok=True)
    git(home, folder, "init")
    git(home, folder, "commit", "--allow-empty", "-m", f"Start {name}")
    if origin:
        git(home, folder, "remote", "add", "origin", origin)
    return folder


def worktree(home, main, name):
    git(home, main, "worktree", "add", "--detach", home.root / name)
    return home.root / name
