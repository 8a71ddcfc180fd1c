"""The optional `config.toml`. The structs are its schema: a field is a key, and a nested struct is a table."""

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
    command: _Text = "lean-ctx"
    timeout_seconds: Annotated[float, Meta(ge=0.1, le=1_000_000)] = 30.0

    def locate(self) -> str | None:
        """The program's path. It is looked up each time, so that installing it needs no restart."""
        return shutil.which(os.path.expanduser(self.command)) if self.enabled else None


class SearchConfig(_Table, frozen=True):
    hits: Annotated[int, Meta(ge=1, le=50)] = 4
    characters: Annotated[int, Meta(ge=400, le=40_000)] = 2400


class SessionsConfig(_Table, frozen=True):
    enabled: bool = True
    keep_deleted: bool = True
    keep: _Age = ""


class ContextConfig(_Table, frozen=True):
    core_characters: Annotated[int, Meta(ge=200, le=100_000)] = 4000
    briefing: bool = True
    recall: bool = True


class HintsConfig(_Table, frozen=True):
    window_seconds: Annotated[float, Meta(ge=1, le=1_000_000)] = 300.0
    retry_loop: _Count = 3
    error_loop: _Count = 5
    edit_burst: _Count = 4
    context_pressure: _Count = 3
    min_weight: Annotated[float, Meta(ge=0, le=1)] = 0.6


class GuardConfig(_Table, frozen=True):
    allow: tuple[_Text, ...] = ()
    ask: tuple[_Text, ...] = ()
    block: tuple[_Text, ...] = ()
    ask_seconds: Annotated[float, Meta(ge=0.1, le=3600)] = 60.0


class Config(_Table, frozen=True):
    watch: tuple[_Folder, ...] = ()
    exclude: tuple[_FolderOrGlob, ...] = ()
    store: _Folder = ""
    file_events: bool = True
    sweep_seconds: Annotated[float, Meta(ge=0, le=1_000_000)] = 120.0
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
