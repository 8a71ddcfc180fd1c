"""The MCP server's entry in the settings of Claude Code and Codex.

The settings are only read here; each agent's own command changes them. An entry is ours if it has our mark
and names this agent directory, and any other is left as it is.
"""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omwatch.errors import OmwatchError
from omwatch.install import locations, units
from omwatch.paths import Paths, absolute, shorten
from omwatch.system import text
from omwatch.system.launcher import runnable

NAME = "omwatch"

_MARK = {"OMWATCH_REGISTERED_BY": "install"}
_SECONDS = 60
_AGAIN = runnable("Then run `omwatch install`.")


@dataclass(frozen=True)
class ServerEntry:
    command: list[str]
    variables: dict[str, str]

    def is_ours(self, paths: Paths) -> bool:
        return (
            self.command[-3:] == ["-m", "omwatch", "mcp"]
            and _variables(paths).items() <= self.variables.items()
        )


@dataclass(frozen=True)
class Settings:
    """One agent's, for all of the user's projects."""

    program: str
    """The agent's command, which is also the name of its part."""
    title: str
    file: Path
    parse: Callable[[str], Any]
    table: str
    scope: tuple[str, ...]
    home_variable: str
    home: str | None

    def entry(self) -> ServerEntry | None:
        try:
            found = self.parse(text.decode(self.file.read_bytes())).get(self.table, {}).get(NAME)
            if found is None:
                return None
            command = [found["command"], *found.get("args", ())] if "command" in found else []
            return ServerEntry([str(word) for word in command], dict(found.get("env") or {}))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, AttributeError):
            cause = f"{self.title}'s settings in {shorten(self.file)} cannot be read."
            raise OmwatchError("registration", cause, "Fix that file.") from None

    def add(self, entry: ServerEntry) -> None:
        # Codex refuses a home that is not there.
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        variables = [
            word for variable in entry.variables.items() for word in ("--env", "{}={}".format(*variable))
        ]
        self._run("add", *self.scope, NAME, *variables, "--", *entry.command)

    def remove(self) -> None:
        self._run("remove", *self.scope, NAME)

    def locate(self) -> str:
        if found := shutil.which(self.program):
            return os.path.abspath(found)
        raise OmwatchError("registration", f"`{self.program}` is not on the PATH.")

    def _run(self, *arguments: str) -> None:
        env = {name: value for name, value in os.environ.items() if name != self.home_variable}
        env |= {self.home_variable: self.home} if self.home else {}
        if output := _failure_of([self.locate(), "mcp", *arguments], env):
            raise OmwatchError("registration", f"`{self.program} mcp {arguments[0]}` failed: {output}")


def every(variables: Mapping[str, str]) -> list[Settings]:
    claude, codex = (
        absolute(variables[name]) if variables.get(name) else None
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME")
    )
    return [
        Settings(
            program="claude",
            title="Claude Code",
            file=Path(claude or absolute("~"), ".claude.json"),
            parse=json.loads,
            table="mcpServers",
            scope=("--scope", "user"),
            home_variable="CLAUDE_CONFIG_DIR",
            home=claude,
        ),
        Settings(
            program="codex",
            title="Codex",
            file=Path(codex or absolute("~/.codex"), "config.toml"),
            parse=tomllib.loads,
            table="mcp_servers",
            scope=(),
            home_variable="CODEX_HOME",
            home=codex,
        ),
    ]


def follow(paths: Paths, parts: Collection[str], say: Callable[[str], None]) -> None:
    """Register with the agents in `parts`, and with no other.

    It must come before the manifest changes, which says where the settings were. Trouble is said, never raised.
    """
    now = every(os.environ)
    wanted = [settings for settings in now if settings.program in parts]
    known = {settings.file: settings for settings in (*every(locations.remembered(paths)), *now)}
    for settings in known.values():
        if settings not in wanted and _has_ours(paths, settings):
            say(_unregister(settings))
    for settings in wanted:
        try:
            if output := _register(paths, settings):
                say(output)
        except (OmwatchError, OSError) as error:
            say(f"{settings.title} has not been given the memory tools. {error} {_AGAIN}")


def _register(paths: Paths, settings: Settings) -> str | None:
    command, present = [*units.omwatch_command(), "mcp"], settings.entry()
    if present and not present.is_ours(paths):
        return f"{settings.title} has an MCP server {NAME!r} that this installation did not add. It is left as it is."
    is_current = present is not None and present.command == command
    missing = [_fault_of(ServerEntry(command, _variables(paths)))]
    if not (is_current or shutil.which(settings.program)):
        missing.insert(0, f"`{settings.program}` is not on the PATH. Install it, or add its folder.")
    if any(missing):
        raise OmwatchError("registration", " ".join(filter(None, missing)))
    if is_current:
        return None
    if present:  # Claude Code does not add over an entry
        settings.remove()
    settings.add(ServerEntry(command, present.variables if present else _variables(paths)))
    return (
        f"Registered the MCP server with {settings.title}, in {shorten(settings.file)}. New sessions have it."
    )


def _unregister(settings: Settings) -> str:
    try:
        settings.remove()
    except OmwatchError as error:
        home = ["env", f"{settings.home_variable}={settings.home}"] if settings.home else []
        by_hand = shlex.join([*home, settings.program, "mcp", "remove", *settings.scope, NAME])
        return f"The MCP server is still in {shorten(settings.file)}. {error} Take it out with `{by_hand}`."
    return f"Took the MCP server out of {settings.title}'s {shorten(settings.file)}."


def _has_ours(paths: Paths, settings: Settings) -> bool:
    try:
        return (entry := settings.entry()) is not None and entry.is_ours(paths)
    except OmwatchError:
        return False


def examine(paths: Paths, parts: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Whether each installed agent in `parts` has the server. Raises if omwatch's server does not run."""
    for settings in every(os.environ):
        if settings.program not in parts:
            continue
        entry = settings.entry()
        if entry and entry.is_ours(paths) and (fault := _fault_of(entry)):
            cause = f"The MCP server that {settings.title} has does not run. {fault}"
            raise OmwatchError(
                "registration", cause, "Run `omwatch install` once omwatch has its extra `mcp`."
            )
        if entry or shutil.which(settings.program):
            yield settings.title, entry is not None


def _variables(paths: Paths) -> dict[str, str]:
    return {"PI_CODING_AGENT_DIR": str(paths.agent), **_MARK}


def _fault_of(entry: ServerEntry) -> str | None:
    """A server that has all it needs starts, finds that its client has gone, and ends."""
    return _failure_of(entry.command, os.environ | entry.variables)


def _failure_of(command: list[str], env: Mapping[str, str]) -> str | None:
    try:
        # From the root, so that no project's own settings come into it.
        done = subprocess.run(
            command, cwd="/", env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except OSError as error:
        return f"{shorten(command[0])}: {error.strerror}."
    except subprocess.TimeoutExpired:
        return f"It did not end within {_SECONDS} seconds."
    if done.returncode == 0:
        return None
    lines = (done.stderr.strip() or done.stdout.strip()).decode(errors="replace").splitlines()
    return lines[-1].strip().removeprefix("omwatch: ") if lines else f"Its exit code was {done.returncode}."
