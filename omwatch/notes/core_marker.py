"""Keep a marker file while any core note exists, so that Pi sends no request for them while there is none."""

from __future__ import annotations

import contextlib
import hashlib
import os
from datetime import date
from pathlib import Path

from omwatch.errors import OmwatchError
from omwatch.notes import snapshot
from omwatch.paths import Paths


def refresh(paths: Paths, store: Path) -> None:
    marker = paths.stores_with_core_notes / hashlib.sha256(os.fsencode(store)).hexdigest()[:24]
    with contextlib.suppress(OSError, OmwatchError):
        notes = snapshot.read(store)
        if all(notes.every[id].status_on(date.today()) == "closed" for id, _, _ in notes.core_notes):
            marker.unlink(missing_ok=True)
        elif not marker.exists():
            paths.prepare_state()
            marker.parent.mkdir(mode=0o700, exist_ok=True)
            marker.touch(mode=0o600)
