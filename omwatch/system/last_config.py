"""The config that applies: the file's, unless that has been lost and the last good one was stricter.

A file that is missing, empty or cut short is damage. Any other edit is the user's decision.
"""

from __future__ import annotations

import contextlib

import msgspec

from omwatch.errors import OmwatchError
from omwatch.paths import Paths, read_if_present, write_atomically
from omwatch.system import config
from omwatch.system.config import Config
from omwatch.system.validation import read_record

_FILE = "config.spare"


class _SpareConfig(msgspec.Struct):
    path: str = ""
    content: bytes = b""


def load(paths: Paths, remember: bool = False) -> Config:
    """Only the holder of the lock may `remember` what it loads as the last good config."""
    content, kept = read_if_present(paths.config), _kept(paths)
    if _is_lost(paths, content, kept):
        return config.parse(kept, paths.config)
    loaded = config.parse(content, paths.config)
    if remember and content != kept:
        with contextlib.suppress(OSError):  # on a full disk, the one before stays
            write_atomically(
                paths.state / _FILE, msgspec.json.encode(_SpareConfig(ascii(str(paths.config)), content))
            )
    return loaded


def problem(paths: Paths) -> OmwatchError | None:
    if not _is_lost(paths, read_if_present(paths.config), _kept(paths)):
        return None
    return OmwatchError(
        "config_lost",
        f"{paths.config} is missing, empty or cut short, so its last good settings still apply.",
        "Run `omwatch repair` to put it back. If you meant to loosen them, add any line to it, such as a comment.",
    )


def can_restore(paths: Paths) -> bool:
    return bool(_kept(paths))


def restore(paths: Paths) -> None:
    """What was there is left beside it."""
    paths.config.parent.mkdir(parents=True, exist_ok=True)
    if content := read_if_present(paths.config):
        write_atomically(paths.config.with_suffix(".toml.damaged"), content)
    write_atomically(paths.config.resolve() if paths.config.exists() else paths.config, _kept(paths))


def _kept(paths: Paths) -> bytes:
    kept = read_record(paths.state / _FILE, _SpareConfig, _SpareConfig())
    try:
        config.parse(kept.content, paths.config)
    except OmwatchError:
        return b""
    return kept.content if kept.path == ascii(str(paths.config)) else b""


def _is_lost(paths: Paths, content: bytes, kept: bytes) -> bool:
    if content == kept or not kept.startswith(content.strip()):
        return False
    return bool(config.loosened(config.parse(kept, paths.config), config.parse(content, paths.config)))
