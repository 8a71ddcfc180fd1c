"""Keeping the memory rule between two markers in Pi's AGENTS.md. Every other byte of the file is left alone."""

from __future__ import annotations

import codecs
import re
from pathlib import Path

from omwatch.errors import Refused
from omwatch.paths import Paths, write_atomically
from omwatch.wording.rule import RULE

_BEGIN, _END = b"<!-- omwatch:begin -->", b"<!-- omwatch:end -->"
_BLOCK = re.compile(rb"(\r?\n)?%b.*?%b(\r?\n)?" % (_BEGIN, _END), re.DOTALL)


def path(paths: Paths) -> Path:
    return paths.agent / "AGENTS.md"


def has_rule(paths: Paths) -> bool:
    return path(paths).is_file() and _BLOCK.search(path(paths).read_bytes()) is not None


def write_rule(paths: Paths) -> Path:
    before = path(paths).read_bytes() if path(paths).exists() else b""
    if before.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise Refused(
            "agents_md", f"{path(paths)} is UTF-16, which Pi cannot read either.", "Save it as UTF-8."
        )
    if before.count(_BEGIN) != len(_BLOCK.findall(before)):
        cause = f"{path(paths)} has an omwatch marker without its pair."
        raise Refused("agents_md", cause, f"Delete the line {_BEGIN.decode()} and run this again.")
    newline = b"\r\n" if b"\r\n" in before else b"\n"
    block = newline.join([_BEGIN, *RULE.encode().split(b"\n"), _END])
    after, found = _BLOCK.subn(lambda old: (old[1] or b"") + block + (old[2] or b""), before, count=1)
    _write(path(paths), after if found else before + (newline if before else b"") + block + newline)
    return path(paths)


def remove_rule(paths: Paths) -> None:
    before = path(paths).read_bytes()

    def gap(old: re.Match[bytes]) -> bytes:
        """The line break before the block was ours, unless it is all that now parts the user's own lines."""
        joins_lines = old.end() < len(before) and not before[: old.start()].endswith(b"\n")
        return old[1] or b"" if joins_lines else b""

    if (after := _BLOCK.sub(gap, before)) or path(paths).is_symlink():
        _write(path(paths), after)
    else:
        path(paths).unlink()


def _write(file: Path, data: bytes) -> None:
    target = file.resolve()  # it is often a link into a dotfiles repository
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, data, target.stat().st_mode & 0o777 if target.exists() else 0o644)
