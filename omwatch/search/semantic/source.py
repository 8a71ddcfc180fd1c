"""Finding a model's files in a folder that someone else laid out."""

from __future__ import annotations

import mmap
import re
from pathlib import Path

from omwatch.errors import Refused
from omwatch.search.semantic.recipe import CHOICES

EXPORT = "Export it with `optimum-cli export onnx --model NAME FOLDER`."

# Small and portable first. Half precision, and builds for one kind of processor, come after these.
_PREFERRED = ("model_quantized.onnx", "model_int8.onnx", "model.onnx")
_LFS = b"version https://git-lfs"
# A tensor's `external_data` entry with the key "location", up to the length of its value, in protobuf's encoding.
_LOCATION = re.compile(rb"\x6a[\x80-\xff]?[\x00-\x7f]\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")


def root(source: Path) -> Path:
    """Given a model's `onnx` folder, the settings that matter are one level up."""
    if not source.is_dir():
        fix = f"Name the model's folder. To pick one of its ONNX files, set weights in its {CHOICES}."
        raise Refused("no_model", f"{source} is not a folder.", fix)
    above = any((source.parent / name).exists() for name in ("modules.json", "tokenizer.json"))
    return source.parent if source.name == "onnx" and above else source


def weights(source: Path, chosen: str | None) -> Path:
    if chosen is not None:
        return whole(source / chosen, f"Correct weights in {source / CHOICES}.")
    found = [
        file
        for pattern in ("onnx/*.onnx", "*.onnx", "0_*/*.onnx", "0_*/onnx/*.onnx")
        for file in sorted(source.glob(pattern))
        if not file.name.startswith(".")
    ]
    if not found:
        cause = f"{source} does not hold the model: it has no .onnx file, nor has its onnx folder."
        raise Refused("no_model", cause, f"Download the model's ONNX file if it has one. Else: {EXPORT}")
    # People often fetch only the one that they want, which leaves pointers for the rest.
    found = [file for file in found if file.is_file() and not _is_pointer(file)] or found
    usual = [file for name in _PREFERRED for file in found if file.name == name]
    if not usual and len(found) > 1:
        names = [str(file.relative_to(source)) for file in found]
        fix = f'Pick one in {source / CHOICES}, for example weights = "{names[0]}".'
        raise Refused("no_model", f"{source} has several models: {', '.join(names)}.", fix)
    return whole((usual or found)[0])


def tokenizer(source: Path, weights: Path) -> Path:
    places = [folder / "tokenizer.json" for folder in (weights.parent, weights.parent.parent, source)]
    found = (file for file in places if file.is_relative_to(source) and file.is_file())
    return whole(next(found, places[-1]), f"Download it with the model. If it has none: {EXPORT}")


def external_data(weights: Path) -> dict[str, Path]:
    """The files that hold a large graph's numbers, by the names under which the graph looks for them."""
    names = set()
    with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        for match in _LOCATION.finditer(graph):
            length = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(match[1]))
            names.add(graph[match.end() : match.end() + length].decode(errors="replace"))
    for name in names:
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise Refused("bad_model", f"{weights} keeps its data outside its folder, in {name}.", EXPORT)
    return {name: whole(weights.parent / name) for name in names}


def whole(file: Path, if_missing: str = "Download it with the rest of the model.") -> Path:
    """The file, unless it only stands in for its content."""
    if file.is_symlink() and not file.exists():
        fix = "Name the folder that this one was copied from, or copy it again with `cp -RL`."
        raise Refused("no_model", f"{file} is a link that leads nowhere.", fix)
    if not file.is_file():
        raise Refused("no_model", f"{file} is missing.", if_missing)
    if _is_pointer(file):
        raise Refused("no_model", f"{file} is only a Git LFS pointer.", "Run `git lfs pull` in its folder.")
    if not file.stat().st_size:
        raise Refused("bad_model", f"{file} is empty.", "Download it again.")
    return file


def _is_pointer(file: Path) -> bool:
    with file.open("rb") as opened:
        return opened.read(len(_LFS)) == _LFS
