"""The last release, installed from this repository's history, as a baseline."""

import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.release.home import ReleaseHome

COMMIT = "6fa21d5"


@contextlib.contextmanager
def with_history_of(home):
    """A home in which the release has read the same sessions."""
    root, repository = home.root.with_name(f"{home.root.name}-released"), Path(__file__).parents[2]
    subprocess.run([sys.executable, "-m", "venv", root / "venv"], check=True)
    source = f"git+{repository.as_uri()}@{COMMIT}"
    subprocess.run([root / "venv/bin/pip", "install", "--quiet", source], check=True, capture_output=True)
    with contextlib.closing(
        ReleaseHome(root, home.env["XDG_RUNTIME_DIR"], root / "venv/bin/omwatch")
    ) as released:
        for folder in (".pi/agent/sessions", ".omp/agent/sessions", ".claude/projects", ".codex/sessions"):
            shutil.copytree(home.root / folder, root / folder, copy_function=os.link)
        released.project = home.project
        released.json("install", "--no-service", "--with", "claude,codex")
        subprocess.run([released.executable, "sync"], env=released.env, check=True, capture_output=True)
        yield released
