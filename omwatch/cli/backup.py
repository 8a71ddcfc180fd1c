"""`omwatch backup` and `omwatch restore`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from omwatch.cli import asking, first_read, progress
from omwatch.cli.frame import Result, command, project_option, store_option
from omwatch.cli.progress import Stage
from omwatch.cli.screen import warn
from omwatch.cli.sync import KNOWLEDGE
from omwatch.paths import Paths, absolute, shorten
from omwatch.system.text import count

if TYPE_CHECKING:
    from omwatch.operations.shared.restoring import RestoreProgressResult, RestoreResult

_NOUNS = {
    "memories": ("memory", "memories"),
    "evidence": ("line of evidence", "lines of evidence"),
    "sessions": ("session", "sessions"),
    "passages": ("passage", "passages"),
    "statuses": ("change of status", "changes of status"),
    "notes": ("note", "notes"),
    "note_changes": ("change to the notes", "changes to the notes"),
    "levels": ("privacy level", "privacy levels"),
    "tombstones": ("tombstone", "tombstones"),
}


@command("omwatch backup ~/backups/omwatch")
@click.argument("folder", type=click.Path())
@store_option
def backup(folder: str, store: str | None) -> Result:
    """Copy the archive, the tombstones and the notes to FOLDER. The daemon can keep running."""
    from omwatch.install.backup import back_up

    files = back_up(
        Paths.from_environment(), Path(absolute(folder)), Path(store) if store else None, asking.audience()
    )
    return Result({"files": [str(file) for file in files]}, [f"Wrote {shorten(file)}" for file in files])


@command("omwatch restore ~/backups/omwatch", "omwatch restore ~/Sync/omwatch/laptop")
@click.argument("folder", type=click.Path(readable=False))
@project_option
@store_option
def restore(folder: str, project: str, store: str | None) -> Result:
    """Merge the backup in FOLDER into what is here. The daemon can keep running, and it is safe to repeat."""
    from omwatch.restoring.backup import Backup

    paths, audience = Paths.from_environment(), asking.audience()
    folder = absolute(folder)
    # Check it before taking the lock, which makes or upgrades the archive. A refused restore must change nothing.
    Backup(Path(folder), paths, audience)
    first_read.announce(paths, ask=False)
    with asking.dispatcher() as dispatcher:
        dispatcher.prepare_to_write()
        reply = progress.showing(
            lambda: dispatcher.perform("restore", audience, folder=folder, project=project, store=store),
            lambda: _stage(dispatcher.perform("restore_progress", audience)),
            "Checking the backup",
        )
    for problem in filter(None, (*reply["errors"], reply.get("warning"))):
        warn(problem)
    return Result(reply, _summary(reply), ok=not reply["errors"])


def _stage(state: RestoreProgressResult) -> Stage:
    return Stage(state["stage"], state["done"], state["total"] or None)


def _summary(reply: RestoreResult) -> Iterator[str]:
    left_out = reply["left_out"]
    yield (
        f"Added {added}." if (added := _listed(reply["added"])) else "Added nothing: it is all here already."
    )
    if erased := _listed(reply["erased"]):
        yield f"Erased {erased} that had been forgotten there."
    if forgotten := _listed({kind: left_out[kind] for kind in ("memories", "passages")}):
        yield f"Left out {forgotten} that had been forgotten."
    if left_out["sessions"]:
        yield f"Left out {count(left_out['sessions'], 'session')} that the config excludes."
    if left_out["conversations"]:
        yield f"Left out {count(left_out['conversations'], 'conversation')} that the config does not keep."
    if reply["knowledge"] != "off":
        yield KNOWLEDGE[reply["knowledge"]]
    yield from reply["notices"]
    yield from reply["out_of_reach"]


def _listed(counts: Mapping[str, int]) -> str:
    *most, last = [count(counts[kind], *nouns) for kind, nouns in _NOUNS.items() if counts.get(kind)] or [""]
    return f"{', '.join(most)} and {last}" if most else last
