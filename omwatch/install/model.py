"""Installing the semantic model. A working one is never replaced by one that does not run."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from omwatch.errors import OmwatchError, Refused
from omwatch.install import staging
from omwatch.paths import Paths
from omwatch.search.semantic import files
from omwatch.search.semantic.client import Model

_USE_DEFAULT = "Leave out --model to download a sound copy of the default model."


def install(paths: Paths, source: Path | None) -> list[Path]:
    """Returns the files written: none if a working model is there already and no other is named."""
    files.require_libraries()
    if source is None and files.identity(paths.model) and fault_of(paths, paths.model) is None:
        return []
    paths.model.mkdir(parents=True, exist_ok=True)
    with staging.folder_in(paths.model) as scratch:
        staged = scratch / "staged"
        _stage(source or files.download(scratch / "download"), staged)
        if fault := fault_of(paths, staged):
            raise Refused("bad_model", fault.cause, _USE_DEFAULT if source else "")
        return files.adopt(staged, paths.model)


def _stage(source: Path, into: Path) -> None:
    command = [sys.executable, "-P", "-m", "omwatch.search.semantic.staging", str(source), str(into)]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env)
    if done.returncode:
        raise Refused("bad_model", f"The model in {source} crashed when it was tried.", _USE_DEFAULT)
    if done.stdout:
        refused, *wording = json.loads(done.stdout.splitlines()[-1])
        raise (Refused if refused else OmwatchError)(*wording)


def fault_of(paths: Paths, folder: Path) -> OmwatchError | None:
    with contextlib.closing(Model(folder, paths.archive, 60)) as model:
        try:
            model.embed(["a trial"])
        except OmwatchError as error:
            return error
    return None
