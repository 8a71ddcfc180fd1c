"""The optional `config.toml`. The structs are its schema: a field is a key, and a nested struct is a table.

The fields' docstrings become docs/reference/config.md.
"""

from __future__ import annotations

import os
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from omwatch.errors import Refused, nearest
from omwatch.paths import read_if_present
from omwatch.system import text, validation
from omwatch.system.validation import InvalidField, text_like

_Folder = Annotated[str, text_like(r"(/|~)[^\0]*", "a path that starts with / or ~")]
_FolderOrGlob = Annotated[str, text_like(r"[/~*][^\0]*", "a path or a glob that starts with /, ~ or *")]
_Text = Annotated[str, text_like(r"\s*[^\s\0][^\0]*", "text in quotes")]
_Age = Annotated[
    str,
    text_like(
        r"\s*0*[1-9][0-9]{0,4} ?[hdwmyHDWMY]\s*", 'an age in quotes, such as "365d", "12w", "6m" or "2y"'
    ),
]
_Count = Annotated[int, Meta(ge=1, le=100)]


_PROTECTIVE = [
    key.split(".")
    for key in "sessions.enabled sessions.keep_deleted sessions.keep lean_ctx.enabled guard.ask guard.block".split()
]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


class LeanContextConfig(_Table, frozen=True):
    enabled: bool = True
    """Keep the best memories in each project's Lean Context store."""
    command: _Text = "lean-ctx"
    """Lean Context's program: a name on the `PATH`, or a path."""
    timeout_seconds: Annotated[float, Meta(ge=0.1, le=1_000_000)] = 30.0
    """How long one call of `lean-ctx` may take."""

    def locate(self) -> str | None:
        """The program's path. It is looked up each time, so that installing it needs no restart."""
        return shutil.which(os.path.expanduser(self.command)) if self.enabled else None


class SearchConfig(_Table, frozen=True):
    hits: Annotated[int, Meta(ge=1, le=50)] = 4
    """How many hits `memory_search` gives by default."""
    characters: Annotated[int, Meta(ge=400, le=40_000)] = 2400
    """The size limit of those hits."""


class SessionsConfig(_Table, frozen=True):
    enabled: bool = True
    """Keep the conversation of every session. `false` erases what was kept."""
    keep_deleted: bool = True
    """Keep a conversation after its session file is deleted."""
    keep: _Age = ""
    """Erase conversation older than this, such as `"365d"`. The units are `h`, `d`, `w`, `m` (months) and `y`, and
    it counts in whole days."""


class ContextConfig(_Table, frozen=True):
    core_characters: Annotated[int, Meta(ge=200, le=100_000)] = 4000
    """The most that core notes may add to the system prompt."""
    briefing: bool = True
    """With the part `context`, open each new session with a briefing."""
    recall: bool = True
    """With the part `context`, add related history to a prompt."""


class HintsConfig(_Table, frozen=True):
    window_seconds: Annotated[float, Meta(ge=1, le=1_000_000)] = 300.0
    """How far back the signals of trouble look."""
    retry_loop: _Count = 3
    """How many recent errors raise this signal."""
    error_loop: _Count = 5
    """How many recent errors raise this signal instead."""
    edit_burst: _Count = 4
    """How many recent writes raise this signal."""
    context_pressure: _Count = 3
    """How many recent reads raise this signal."""
    min_weight: Annotated[float, Meta(ge=0, le=1)] = 0.6
    """The weight that a memory needs to be hinted again after its three trials."""


class GuardConfig(_Table, frozen=True):
    allow: tuple[_Text, ...] = ()
    """Patterns of commands that the gate allows."""
    ask: tuple[_Text, ...] = ()
    """Patterns of commands that the gate asks about."""
    block: tuple[_Text, ...] = ()
    """Patterns of commands that the gate blocks."""
    ask_seconds: Annotated[float, Meta(ge=0.1, le=3600)] = 60.0
    """How long the gate waits for your answer before it blocks."""


class Config(_Table, frozen=True):
    watch: tuple[_Folder, ...] = ()
    """More folders of session files, searched at any depth. The agents' own folders need not be listed. Nor does
    the folder of a session that Pi opens, such as a project's `sessionDir`."""
    exclude: tuple[_FolderOrGlob, ...] = ()
    """Projects and session files to keep out, as paths or globs."""
    store: _Folder = ""
    """The notes' folder, if not `~/.local/share/omwatch/notes`."""
    file_events: bool = True
    """Use inotify or FSEvents. Without them, folders and recent files are polled each second, and the rest every 15."""
    sweep_seconds: Annotated[float, Meta(ge=0, le=1_000_000)] = 120.0
    """How often to check every file and folder, in case an event was lost. Beyond 1,000 files the interval grows in
    proportion. `0` checks only at start."""
    lean_ctx: LeanContextConfig = LeanContextConfig()
    sessions: SessionsConfig = SessionsConfig()
    search: SearchConfig = SearchConfig()
    context: ContextConfig = ContextConfig()
    hints: HintsConfig = HintsConfig()
    guard: GuardConfig = GuardConfig()


def load(path: Path) -> Config:
    """The file as it is. Whatever acts on the settings uses `last_config.load`."""
    return parse(read_if_present(path), path)


def parse(data: bytes, path: Path) -> Config:
    if not data:
        return Config()
    import tomllib

    try:
        loaded = validation.convert(tomllib.loads(text.decode(data)), Config, bare_items=True)
    except tomllib.TOMLDecodeError as error:
        raise Refused("bad_config", f"{path} is not valid TOML: {error}.", "Correct that line.") from None
    except InvalidField as error:
        if error.problem == "unknown":
            raise Refused("bad_config", f"{path}: unknown key {error.name!r}.", _advice(error.name)) from None
        raise Refused(
            "bad_config", f"{path}: {error.name} is not valid.", f"It must be {error.expected}."
        ) from None
    expand = partial(_expand_home, path)
    watch, exclude = tuple(map(expand, loaded.watch)), tuple(map(expand, loaded.exclude))
    return msgspec.structs.replace(loaded, watch=watch, exclude=exclude, store=expand(loaded.store))


def loosened(earlier: Config, now: Config) -> list[str]:
    """The keys that kept something out or in check, and no longer do."""
    lost = ["exclude"] if set(earlier.exclude) - set(now.exclude) else []
    for table, name in _PROTECTIVE:
        default, before, after = (getattr(getattr(one, table), name) for one in (Config(), earlier, now))
        if before not in (default, after):
            lost.append(f"{table}.{name}")
    return lost


def _expand_home(config_file: Path, path: str) -> str:
    """An exclusion that matched nothing because of a typing mistake would let a project in."""
    if (expanded := os.path.expanduser(path)).startswith("~"):
        raise Refused(
            "bad_config", f"{config_file}: {path!r} names an unknown user.", "Start it with ~/ or /."
        )
    return expanded


def keys(table: _Table | None = None, prefix: str = "") -> list[str]:
    """Every key, in dotted form."""
    found = []
    for name, value in msgspec.structs.asdict(table or Config()).items():
        found += keys(value, f"{prefix}{name}.") if isinstance(value, _Table) else [prefix + name]
    return found


def _advice(unknown_key: str) -> str:
    known, (table, _, name) = keys(), unknown_key.rpartition(".")
    if table and name in known:
        return f"Move it above the [{table}] line."
    elsewhere = [key for key in known if key.endswith(f".{name}")]
    tables = sorted({key.partition(".")[0] for key in known if "." in key})
    return nearest(unknown_key, elsewhere or known + tables)
