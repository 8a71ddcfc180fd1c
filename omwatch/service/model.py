"""Installing the semantic model. A working one is never replaced by one that does not run."""

from __future__ import annotations

import contextlib
from pathlib import Path

from omwatch.errors import OmwatchError, Refused
from omwatch.paths import Paths
from omwatch.search.semantic import files
from omwatch.search.semantic.client import Model
from omwatch.service import drafts


def install(paths: Paths, source: Path | None) -> list[Path]:
    """Returns the files written: none if a working model is there already and no other is named."""
    files.require_libraries()
    if source is None and files.identity(paths.model) and fault_of(paths, paths.model) is None:
        return []
    paths.model.mkdir(parents=True, exist_ok=True)
    with drafts.folder_in(paths.model) as staging:
        files.stage(source, staging)
        if fault := fault_of(paths, staging):
            raise Refused(
                "bad_model", fault.cause, "Leave out --model to download a sound copy." if source else ""
            )
        names = (files.WEIGHTS, files.TOKENIZER, files.IDENTITY)
        return [(staging / name).replace(paths.model / name) for name in names]


def fault_of(paths: Paths, folder: Path) -> OmwatchError | None:
    with contextlib.closing(Model(folder, paths.archive, 60)) as model:
        try:
            model.embed(["a trial"])
        except OmwatchError as error:
            return error
    return None
