"""The bridge's `off` left no mark in session files, so its users must hear of that before the first read."""

from __future__ import annotations

import contextlib

import apsw

from omwatch.paths import Paths, shorten
from omwatch.store import database, ledgers, occurrences
from omwatch.system import manifest
from omwatch.system.launcher import runnable

TOLD = "told_of_bridge"
"""The manifest's key that says that the user has had this warning."""


def warning(paths: Paths) -> str | None:
    """What the user has still to be told."""
    if manifest.read(paths).get(TOLD) or not _is_unread(paths):
        return None
    return runnable(
        "This archive is the bridge's, and omwatch has read none of your sessions yet. It will read them all. "
        "The bridge's `/om:leanctx-sync off` left no mark in them, so what you kept out that way will be archived. "
        f"To keep it out, stop here and list those sessions or projects under `exclude` in {shorten(paths.config)}. "
        "Later, `omwatch forget --session` erases one."
    )


def _is_unread(paths: Paths) -> bool:
    # Starting the daemon says what is wrong with an archive that cannot be opened.
    with contextlib.suppress(apsw.Error), contextlib.closing(database.open_for_reading(paths.archive)) as db:
        has_rows = occurrences.any_stored(db)
        # A command such as `status` migrates the archive without reading a ledger.
        return database.version_of(db) == 0 or (has_rows and not ledgers.any_known(db))
    return False
