"""The optional `config.toml`. The dataclasses are its schema: a field is a key, a nested class a table."""

from __future__ import annotations

import dataclasses
import math
import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from omwatch.errors import Refused, nearest
from omwatch.system import clock, text


@dataclass(frozen=True)
class LeanContextConfig:
    enabled: bool = True
    command: str = "lean-ctx"
    timeout_seconds: float = field(default=30.0, metadata={"least": 0.1})

    def locate(self) -> str | None:
        """Looked up each time, so that installing it needs no restart."""
        return shutil.which(os.path.expanduser(self.command)) if self.enabled else None


@dataclass(frozen=True)
class SearchConfig:
    hits: int = field(default=4, metadata={"least": 1, "most": 50})
    characters: int = field(default=2400, metadata={"least": 400, "most": 40_000})


@dataclass(frozen=True)
class SessionsConfig:
    enabled: bool = True
    keep_deleted: bool = True
    keep: str = field(default="", metadata={"age": True})


@dataclass(frozen=True)
class ContextConfig:
    core_characters: int = field(default=4000, metadata={"least": 200, "most": 100_000})


@dataclass(frozen=True)
class HintsConfig:
    window_seconds: float = field(default=300.0, metadata={"least": 1})
    retry_loop: int = field(default=3, metadata={"least": 1, "most": 100})
    error_loop: int = field(default=5, metadata={"least": 1, "most": 100})
    edit_burst: int = field(default=4, metadata={"least": 1, "most": 100})
    context_pressure: int = field(default=3, metadata={"least": 1, "most": 100})
    min_weight: float = field(default=0.6, metadata={"most": 1})


@dataclass(frozen=True)
class GuardConfig:
    allow: tuple[str, ...] = ()
    ask: tuple[str, ...] = ()
    block: tuple[str, ...] = ()
    ask_seconds: float = field(default=60.0, metadata={"least": 0.1, "most": 3600})


@dataclass(frozen=True)
class Config:
    watch: tuple[str, ...] = field(default=(), metadata={"path": True})
    exclude: tuple[str, ...] = field(default=(), metadata={"path": True, "glob": True})
    store: str = field(default="", metadata={"path": True})
    file_events: bool = True
    sweep_seconds: float = 120.0
    lean_ctx: LeanContextConfig = field(default_factory=LeanContextConfig)
    sessions: SessionsConfig = field(default_factory=SessionsConfig)
    search: SearchConfig = field(default_factory=SearchConfig)
    context: ContextConfig = field(default_factory=ContextConfig)
    hints: HintsConfig = field(default_factory=HintsConfig)
    guard: GuardConfig = field(default_factory=GuardConfig)


def load(path: Path) -> Config:
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return Config()
    import tomllib

    try:
        config: Config = _table(Config(), tomllib.loads(text.decode(data)), "")
    except tomllib.TOMLDecodeError as error:
        raise Refused("bad_config", f"{path} is not valid TOML: {error}.", "Correct that line.") from None
    except Refused as error:
        raise Refused("bad_config", f"{path}: {error.cause}", error.fix) from None
    return config


def keys(table: Any = None, prefix: str = "") -> list[str]:
    """Every key, in dotted form."""
    found = []
    for name, value in vars(table or Config()).items():
        found += keys(value, f"{prefix}{name}.") if dataclasses.is_dataclass(value) else [prefix + name]
    return found


def _table(defaults: Any, given: dict[str, Any], prefix: str) -> Any:
    fields = {each.name: each for each in dataclasses.fields(defaults)}
    values = {}
    for name, value in given.items():
        if name not in fields:
            raise Refused("bad_config", f"unknown key {prefix + name!r}.", _advice(name, prefix))
        values[name] = _value(getattr(defaults, name), value, prefix + name, dict(fields[name].metadata))
    return dataclasses.replace(defaults, **values)


def _advice(name: str, prefix: str) -> str:
    known = keys()
    if prefix and name in known:
        return f"Move it above the [{prefix[:-1]}] line."
    elsewhere = [key for key in known if key.endswith(f".{name}")]
    tables = sorted({key.partition(".")[0] for key in known if "." in key})
    return nearest(prefix + name, elsewhere or known + tables)


def _value(default: Any, value: Any, key: str, rules: dict[str, Any]) -> Any:
    def wrong(expected: str) -> Refused:
        return Refused("bad_config", f"{key} cannot be {value!r}.", expected)

    if dataclasses.is_dataclass(default):
        if not isinstance(value, dict):
            raise wrong(f"Write it as a table: [{key}].")
        return _table(default, value, f"{key}.")
    if isinstance(default, bool):
        if not isinstance(value, bool):
            meant = "false" if str(value).lower() in ("false", "no", "off", "0") else "true"
            raise wrong(f"Use true or false, without quotes: did you mean {meant}?")
        return value
    if isinstance(default, int | float):
        least, most = rules.get("least", 0), rules.get("most", 1_000_000)
        whole = isinstance(default, int)
        if type(value) not in ((int,) if whole else (int, float)) or math.isnan(value):
            raise wrong(f"Use a {'whole ' if whole else ''}number without quotes, such as {default:g}.")
        if not least <= value <= most:
            raise wrong(f"The nearest valid value is {min(max(value, least), most):g}.")
        return value
    if isinstance(default, tuple):
        return tuple(_value("", item, key, rules) for item in (value if isinstance(value, list) else [value]))
    if rules.get("age") and not (isinstance(value, str) and clock.parse_age(value)):
        raise wrong(
            'Use an age in quotes, such as "365d", "12w", "6m" (months) or "2y", or leave it out to keep all.'
        )
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise wrong("Use text in quotes.")
    if rules.get("glob") and value.startswith("*"):
        return value
    if rules.get("path") and not os.path.isabs(os.path.expanduser(value)):
        raise wrong(f"Use a path that starts with / or ~, such as '~/{value}'.")
    return os.path.expanduser(value) if rules.get("path") else value
