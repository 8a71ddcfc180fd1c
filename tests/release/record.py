"""Pin a release: `python -m tests.release.record VENV/bin/omwatch` writes `pinned/<its version>/`."""

import contextlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.release import bundle, conversations, history, surface, tools
from tests.release.home import scratch_home
from tests.release.releases import Release
from tests.release.scenario import PARTS, play
from tests.support.pi import Launcher

NEUTRAL_PYTHON = "/home/dev/.local/share/pipx/venvs/omwatch/bin/python"
# Like nothing that exists, so that the refusal lists all that does.
NONSENSE = "0" * 30


def record(executable):
    with scratch_home(executable) as home:
        release = Release(home.run("--version").stdout.split()[-1])
        if release.folder.exists():
            sys.exit(f"{release.folder} exists. Delete it to record that release again.")
        release.folder.mkdir(parents=True)
        _record_store(home, release)
    with scratch_home(executable) as home:
        _record_conversations(home, release)
    with scratch_home(executable) as home:
        _record_surface(home, release)
    with scratch_home(executable) as home, contextlib.closing(Launcher(home)) as pi:
        release.write("tools", tools.offered(home, pi))
    for part in PARTS:
        with scratch_home(executable) as home:
            release.write(part, play(part, home))


def _record_store(home, release):
    ids = history.live_through(home)
    bundle.pack(home, release.folder / "store.tar.xz")
    home.json("backup", home.root / bundle.BACKUP)
    bundle.pack(home, release.folder / "backup.tar.xz", [bundle.BACKUP])
    shutil.rmtree(home.sessions)
    home.json("sync")
    release.write("store", {"ids": ids, **history.answers(home)})
    manifest = json.loads((home.extension / "install.json").read_bytes())
    manifest["command"][0] = NEUTRAL_PYTHON
    release.write("manifest", {key: manifest[key] for key in ("command", "files", "parts", "version")})


def _record_conversations(home, release):
    ids = conversations.live_through(home)
    bundle.pack(home, release.folder / "conversations.tar.xz")
    home.json("backup", home.root / bundle.BACKUP)
    bundle.pack(home, release.folder / "conversations-backup.tar.xz", [bundle.BACKUP])
    for file in conversations.session_files(home):
        file.unlink()
    home.json("sync")
    best_hits = {query: conversations.hit_ids(home, query)[0] for query in conversations.QUERIES}
    release.write(
        "conversations", {"ids": ids, "best_hits": best_hits, "answers": conversations.answers(home)}
    )


def _record_surface(home, release):
    command = [Path(home.executable).with_name("python"), "-P", surface.__file__]
    found = json.loads(subprocess.check_output(command, env=home.env, cwd=home.root))
    home.start()
    ops = _listed(home.request(NONSENSE))
    home.stop()
    home.configure(f"{NONSENSE} = 1")
    keys = _listed(home.json("sync", code=2))
    tables = {key.partition(".")[0] for key in keys if "." in key}
    release.write("surface", found | {"ops": ops, "config_keys": sorted(set(keys) - tables)})


def _listed(refusal):
    return re.search(r"Use one of: (.*)\.$", refusal["error"]["message"])[1].split(", ")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record(str(Path(sys.argv[1]).absolute()))
