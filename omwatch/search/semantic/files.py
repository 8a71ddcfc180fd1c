"""The model's files. Fetching them is the only time that omwatch uses the network.

The default model lies beside the file `identity`. Any other lies in a folder named by its identity, so that
replacing that one file changes from one whole model to another.
"""

from __future__ import annotations

import errno
import hashlib
import importlib.util
import re
import shutil
import sys
import textwrap
from pathlib import Path

from omwatch.errors import OmwatchError, Refused
from omwatch.paths import write_atomically

WEIGHTS, TOKENIZER, IDENTITY = "model.onnx", "tokenizer.json", "identity"
COMMON = "common.npy"

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_HUB_WEIGHTS = "onnx/model_quantized.onnx"
_DIGESTS = {
    WEIGHTS: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}
_LIBRARIES = ("onnxruntime", "tokenizers", "numpy", "huggingface_hub")


def identity(folder: Path) -> str | None:
    """Tells one model's vectors from another's. None if no model is installed."""
    try:
        return (folder / IDENTITY).read_text().strip()
    except (OSError, ValueError):
        return None


def location(folder: Path) -> Path:
    """Where the files of the model installed in `folder` are."""
    own = folder / (identity(folder) or "")
    return own if own.is_dir() else folder


def require_libraries() -> None:
    if missing := [name for name in _LIBRARIES if importlib.util.find_spec(name) is None]:
        fix = "Install omwatch with its extra, for example `pipx install --force '.[semantic]'` in a clone."
        if sys.platform == "darwin" and sys.version_info >= (3, 14):
            fix += " On an Intel Mac or macOS 13 it is unavailable for this Python: add `--python 3.13`."
        raise Refused("no_extra", f"Semantic search needs {', '.join(missing)}.", fix)


def is_default(staged: Path) -> bool:
    return _digests(staged) == _DIGESTS


def adopt(staged: Path, folder: Path) -> list[Path]:
    """Move a staged model into `folder`, and remove the one that it replaces. Returns the files written."""
    digests = _digests(staged)
    default = digests == _DIGESTS
    new = digests[WEIGHTS] if default else hashlib.sha256(repr(digests).encode()).hexdigest()
    place = folder if default else folder / new
    written = []
    for name in digests:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        written.append((staged / name).replace(place / name))
    write_atomically(folder / IDENTITY, new.encode(), 0o644)
    for old in folder.iterdir():
        if old.name in _DIGESTS and not default:
            old.unlink()
        elif re.fullmatch("[0-9a-f]{64}", old.name) and old != place:
            shutil.rmtree(old)
    return [*written, folder / IDENTITY]


def _digests(folder: Path) -> dict[str, str]:
    names = sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())
    return {name: _digest(folder / name) for name in names}


def _digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def download(folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        for name in (TOKENIZER, _HUB_WEIGHTS):
            hf_hub_download(_REPOSITORY, name, revision=_REVISION, local_dir=folder)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EACCES):
            raise
        cause = f"Could not download {_REPOSITORY}: {textwrap.shorten(str(error), 200).rstrip('.')}."
        raise OmwatchError("download", cause, "Check the network, or name a copy with --model DIR.") from None
    return folder
