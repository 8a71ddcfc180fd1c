"""What `uninstall --purge` deletes."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.install import locations
from omwatch.paths import Paths
from omwatch.system import last_config

# The folder is named for the observational-memory extension, which may keep files of its own there.
_IN_STATE = """
    *.sqlite* tombstones.jsonl* privacy.json* projects.jsonl* config.spare archive.json safety.json usage.json
    removed-package.json omwatch.* last-blocks core-notes .*.tmp
"""


def targets(paths: Paths) -> list[Path]:
    """Notes in a folder that the user chose are left. So is whatever another installation shares."""
    found = [file for pattern in _IN_STATE.split() for file in paths.state.glob(pattern)]
    found += paths.log.parent.glob(f"*-{paths.instance}.*")
    if not locations.has_other_installation(paths):
        found += [paths.usual_store, paths.model, paths.config, paths.log.with_name("browse-root")]
    return sorted({path for path in found if path.exists()})


def notes_elsewhere(paths: Paths) -> Path | None:
    with contextlib.suppress(OmwatchError):
        store = paths.store(last_config.load(paths).store)
        return store if store != paths.usual_store and store.exists() else None
    return None


def delete(going: list[Path]) -> None:
    for path in going:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    for folder in {path.parent for path in going}:
        with contextlib.suppress(OSError):
            folder.rmdir()
