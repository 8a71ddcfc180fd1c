"""The MCP server's entry in the settings of the other agents.

Each agent's own command changes its settings, wherever it has one. An entry is ours if it has our mark
and names this agent directory, and any other is left as it is.
"""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from omwatch.agents import AGENTS
from omwatch.errors import OmwatchError
from omwatch.install import hooks, locations, units, user_files
from omwatch.paths import Paths, absolute, shorten
from omwatch.sources import loader
from omwatch.sources.source import McpSettings
from omwatch.system import jsonc, text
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
    form: McpSettings
    variables: tuple[tuple[str, str | None], ...]
    """The variables that say where the settings are, each with its value if it has one."""

    @property
    def file(self) -> Path:
        return self.form.file

    def entry(self) -> ServerEntry | None:
        parse = tomllib.loads if self.file.suffix == ".toml" else jsonc.loads
        try:
            found = parse(text.decode(self.file.read_bytes())).get(self.form.table, {}).get(NAME)
            if found is None:
                return None
            program = found.get("command", [])
            command = [*([program] if isinstance(program, str) else program), *found.get("args", ())]
            return ServerEntry(
                list(map(str, command)), dict(found.get("env") or found.get("environment") or {})
            )
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, AttributeError) as error:
            reason = f": {error}" if isinstance(error, OSError | ValueError) else ""
            cause = f"{self.title}'s settings in {shorten(self.file)} cannot be read{reason}."
            raise OmwatchError("registration", cause, "Fix that file.") from None

    def add(self, entry: ServerEntry) -> None:
        # Codex refuses a home that is not there.
        self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        variables = [word for name, value in entry.variables.items() for word in ("--env", f"{name}={value}")]
        before = int(self.form.program_comes_first)
        self._run(
            "add", *self.form.scope, NAME, *entry.command[:before], *variables, "--", *entry.command[before:]
        )

    def remove(self) -> None:
        if self.form.has_remove_command:
            self._run("remove", *self.form.scope, NAME)
            return
        try:
            encoding = text.encoding_of(data := self.file.read_bytes())
            edited = jsonc.without(data.decode(encoding, "surrogateescape"), self.form.table, NAME)
            user_files.rewrite(self.file, edited.encode(encoding, "surrogateescape"))
        except OSError as error:
            raise OmwatchError("registration", f"It cannot be written: {error.strerror}.") from None
        except UnicodeError:
            raise OmwatchError("registration", "Its encoding is damaged.") from None

    def how_to_remove(self) -> str:
        if not self.form.has_remove_command:
            return f"Delete `{NAME}` under `{self.form.table}` there."
        variables = [f"{name}={value}" for name, value in self.variables if value]
        prefix = ["env", *variables] if variables else []
        command = [*prefix, self.program, "mcp", "remove", *self.form.scope, NAME]
        return f"Take it out with `{shlex.join(command)}`."

    def locate(self) -> str:
        if found := shutil.which(self.program):
            return os.path.abspath(found)
        raise OmwatchError("registration", f"`{self.program}` is not on the PATH.")

    def _run(self, *arguments: str) -> None:
        env = {
            name: value for name, value in {**os.environ, **dict(self.variables)}.items() if value is not None
        }
        if output := _failure_of([self.locate(), "mcp", *arguments], env):
            cause = f"`{self.program} mcp {arguments[0]}` failed on {shorten(self.file)}: {output}"
            raise OmwatchError("registration", cause)


def _settings_of_agents(variables: Mapping[str, str]) -> list[Settings]:
    found = []
    for agent in AGENTS.values():
        if form := loader.source_of(agent.name).mcp_settings(variables):
            names = [agent.home_variable] if agent.home_variable else []
            homes = tuple(
                (name, absolute(variables[name]) if variables.get(name) else None) for name in names
            )
            found.append(Settings(agent.name, agent.title, form, homes))
    return found


def follow(
    paths: Paths, parts: Collection[str], say: Callable[[str], None], allows_search: bool = False
) -> None:
    """Register with the agents in `parts`, and with no other.

    Call it before the manifest changes, since that says where the settings were. Errors go to `say`, never raised.
    """
    now = _settings_of_agents(os.environ)
    wanted = [settings for settings in now if settings.program in parts]
    known = {
        settings.file: settings for settings in (*_settings_of_agents(locations.remembered(paths)), *now)
    }
    for settings in known.values():
        if settings not in wanted and _has_ours(paths, settings):
            say(_unregister(settings))
    fault = _fault_of(ServerEntry([*units.omwatch_command(), "mcp"], _variables(paths))) if wanted else None
    for settings in wanted:
        try:
            if output := _register(paths, settings, fault):
                say(output)
        except (OmwatchError, OSError) as error:
            say(f"{settings.title} has not been given the memory tools. {error} {_AGAIN}")
    hooks.follow(paths, parts, say, allows_search)


def _register(paths: Paths, settings: Settings, fault: str | None) -> str | None:
    """`fault` says why the server does not run, if it does not."""
    command, present = [*units.omwatch_command(), "mcp"], settings.entry()
    if present and not present.is_ours(paths):
        return f"{settings.title} has an MCP server {NAME!r} that this installation did not add. It is left as it is."
    is_current = present is not None and present.command == command
    missing = [fault]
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
        return f"The MCP server is still in {shorten(settings.file)}. {error} {settings.how_to_remove()}"
    return f"Took the MCP server out of {settings.title}'s {shorten(settings.file)}."


def _has_ours(paths: Paths, settings: Settings) -> bool:
    try:
        return (entry := settings.entry()) is not None and entry.is_ours(paths)
    except OmwatchError:
        return False


def examine(paths: Paths, parts: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Whether each installed agent in `parts` has the server. Raises if omwatch's server does not run."""
    for settings in _settings_of_agents(os.environ):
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
    output = (done.stderr.strip() or done.stdout).decode(errors="replace")
    lines = text.without_colour(output).strip().splitlines()
    return lines[-1].strip().removeprefix("omwatch: ") if lines else f"Its exit code was {done.returncode}."
