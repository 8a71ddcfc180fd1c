"""The model's files. Fetching them is the only time that omwatch uses the network."""

from __future__ import annotations

import hashlib
import importlib.util
import shutil
import tempfile
from pathlib import Path

from omwatch.errors import OmwatchError, Refused
from omwatch.paths import write_atomically

WEIGHTS, TOKENIZER, IDENTITY = "model.onnx", "tokenizer.json", "identity"

_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_HUB_WEIGHTS = "onnx/model_quantized.onnx"
_WEIGHTS_NAMES = (_HUB_WEIGHTS, "model_quantized.onnx", "onnx/model_int8.onnx", "onnx/model.onnx", WEIGHTS)
_LIBRARIES = ("onnxruntime", "tokenizers", "numpy", "huggingface_hub")


def identity(folder: Path) -> str | None:
    """Tells one model's vectors from another's. None if no model is installed."""
    try:
        return (folder / IDENTITY).read_text().strip()
    except (OSError, ValueError):
        return None


def require_libraries() -> None:
    if missing := [name for name in _LIBRARIES if importlib.util.find_spec(name) is None]:
        fix = "Install omwatch with its extra, for example `pipx install --force '.[semantic]'` in a clone."
        raise Refused("no_extra", f"Semantic search needs {', '.join(missing)}.", fix)


def stage(source: Path | None, into: Path) -> None:
    """Put the model in the empty folder `into`, from `source` or else from the model hub."""
    with tempfile.TemporaryDirectory(dir=into) as scratch:
        source = source or _download(Path(scratch))
        weights = next((source / name for name in _WEIGHTS_NAMES if (source / name).is_file()), None)
        if weights is None or not (source / TOKENIZER).is_file():
            fix = f"It needs {TOKENIZER} and {_HUB_WEIGHTS}, from {_REPOSITORY} on huggingface.co."
            raise Refused("no_model", f"{source} does not hold the model.", fix)
        shutil.copyfile(weights, into / WEIGHTS)
        shutil.copyfile(source / TOKENIZER, into / TOKENIZER)
    write_atomically(
        into / IDENTITY, hashlib.sha256((into / WEIGHTS).read_bytes()).hexdigest().encode(), 0o644
    )


def _download(folder: Path) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        for name in (TOKENIZER, _HUB_WEIGHTS):
            hf_hub_download(_REPOSITORY, name, revision=_REVISION, local_dir=folder)
    except Exception as error:
        cause = f"Could not download {_REPOSITORY}: {str(error).partition('.')[0][:200]}."
        raise OmwatchError("download", cause, "Check the network, or name a copy with --model DIR.") from None
    return folder
