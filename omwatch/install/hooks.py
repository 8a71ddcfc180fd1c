"""omwatch's hooks in the settings of other agents. Every other hook and setting is left as it is."""

from __future__ import annotations

import copy
import json
import os
import shlex
import shutil
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from omwatch.agents import AGENTS
from omwatch.errors import OmwatchError
from omwatch.install import locations, units, user_files
from omwatch.paths import Paths, read_if_present, shorten
from omwatch.repositories import checkout
from omwatch.sources import loader
from omwatch.sources.jsonl.parse import object_in, objects_in, text_in
from omwatch.sources.source import HookSettings
from omwatch.system import manifest, text
from omwatch.system.launcher import runnable

ALLOWED = "allows_search"
"""The manifest's key that says that `install` let Claude Code search without asking."""

_START = "SessionStart"
_SECONDS = 3  # the agent's own limit. The hook gives up well before it.
_TRUST = (
    '{title} runs a hook only once you trust it: start `{program}`, and approve it under "Hooks need review".'
)


def follow(paths: Paths, parts: Collection[str], say: Callable[[str], None], allows_search: bool) -> None:
    """Hook the agents in `parts`, and no other. Errors are reported through `say`, never raised."""
    for agent in AGENTS.values():
        source = loader.source_of(agent.name)
        earlier, now = source.hook_settings(locations.remembered(paths)), source.hook_settings(os.environ)
        for settings in dict.fromkeys(filter(None, (earlier, now))):
            events = _events(settings, parts) if settings == now and agent.name in parts else ()
            try:
                present = _read(settings.file)
                wanted = _with_ours(paths, agent.name, present, events)
                is_changed = wanted != present
                if settings.search_rule and (allows_search or manifest.read(paths).get(ALLOWED)):
                    wanted = _with_rule(wanted, settings.search_rule, allows_search and bool(events))
                if wanted != present:
                    _write(settings.file, wanted)
            except OmwatchError as error:
                if events or b"omwatch" in checkout.read(settings.file):
                    say(f"{agent.title}'s hooks were not changed. {error}")
                continue
            if is_changed and events:
                trust = f" {_TRUST.format(title=agent.title, program=agent.name)}" * settings.needs_trust
                say(f"Added omwatch's hooks to {agent.title}, in {shorten(settings.file)}.{trust}")
                if settings.search_rule and not allows_search:
                    fix = "Allow it with `omwatch install --allow-search`."
                    say(runnable(f"{agent.title} asks before a search, or under -p denies it. {fix}"))
            elif is_changed:
                say(f"Took omwatch's hooks out of {agent.title}'s {shorten(settings.file)}.")


def problems(paths: Paths, parts: Collection[str]) -> Iterator[tuple[str, str]]:
    """What is wrong with the installed hooks, as pairs of a problem and its fix."""
    for agent in (agent for agent in AGENTS.values() if agent.name in parts):
        source = loader.source_of(agent.name)
        if not (settings := source.hook_settings(os.environ)):
            continue
        present, command = _read(settings.file), _command(paths, agent.name)
        if _with_ours(paths, agent.name, present, _events(settings, parts)) != present:
            yield f"{agent.title} lacks omwatch's hooks, or has old ones.", runnable("Run `omwatch install`.")
        elif (
            settings.needs_trust
            and (program := shutil.which(agent.name))
            and command in source.untrusted_hooks(program)
        ):
            yield (
                f"{agent.title} does not trust omwatch's hooks yet.",
                _TRUST.format(title=agent.title, program=agent.name),
            )


def _events(settings: HookSettings, parts: Collection[str]) -> tuple[str, ...]:
    return (_START, *settings.context_events) if "context" in parts else (_START,)


def _command(paths: Paths, agent: str) -> str:
    """Exit code 2 would block the prompt, so not even a broken installation may give one."""
    words = ["env", f"PI_CODING_AGENT_DIR={paths.agent}", *units.omwatch_command(), "hook", agent]
    return f"{shlex.join(words)} || true"


def _is_ours(paths: Paths, agent: str, hook: object) -> bool:
    command = text_in(object_in(hook).get("command"))
    return (
        command.startswith(shlex.join(["env", f"PI_CODING_AGENT_DIR={paths.agent}"]) + " ")
        and f" -m omwatch hook {agent}" in command
    )


def _with_ours(paths: Paths, agent: str, settings: dict[str, Any], events: Collection[str]) -> dict[str, Any]:
    """A hook that is right already keeps its place, by which Codex remembers that it is trusted."""
    hooks, command = copy.deepcopy(settings.get("hooks", {})), _command(paths, agent)
    for event in dict.fromkeys([*hooks, *events]):
        if not isinstance(groups := hooks.get(event, []), list):
            continue
        ours = [
            (group, hook)
            for group in objects_in(groups)
            for hook in objects_in(group.get("hooks"))
            if _is_ours(paths, agent, hook)
        ]
        for group, hook in ours[event in events :]:
            group["hooks"].remove(hook)
            if not group["hooks"]:
                groups.remove(group)
        if event in events and ours:
            ours[0][1]["command"] = command
        elif event in events:
            hooks[event] = [
                *groups,
                {"hooks": [{"type": "command", "command": command, "timeout": _SECONDS}]},
            ]
        elif ours and not groups:
            del hooks[event]
    if hooks == settings.get("hooks", {}):
        return settings
    return _with(settings, "hooks", hooks)


def _with_rule(settings: dict[str, Any], rule: str, is_wanted: bool) -> dict[str, Any]:
    permissions = settings.get("permissions", {})
    allowed = permissions.get("allow", []) if isinstance(permissions, dict) else None
    if not isinstance(allowed, list) or (rule in allowed) == is_wanted:
        return settings
    allowed = [*allowed, rule] if is_wanted else [other for other in allowed if other != rule]
    return _with(settings, "permissions", _with(permissions, "allow", allowed))


def _with(settings: dict[str, Any], key: str, value: object) -> dict[str, Any]:
    """An empty value takes its key out."""
    return {name: held for name, held in (settings | {key: value}).items() if name != key or value}


def _read(file: Path) -> dict[str, Any]:
    reason = "it, or its `hooks`, is not an object"
    try:
        settings = json.loads(text.decode(read_if_present(file)).rstrip() or "{}")
        if isinstance(settings, dict) and isinstance(settings.get("hooks", {}), dict):
            return settings
    except (OSError, ValueError, RecursionError) as error:
        reason = str(error)
    raise OmwatchError(
        "registration",
        f"{shorten(file)} cannot be read as JSON settings: {reason}.",
        "Fix it, then run `omwatch install`.",
    )


def _write(file: Path, wanted: dict[str, Any]) -> None:
    content = json.dumps(wanted, indent=2, ensure_ascii=False) + "\n"
    try:
        file.resolve().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        user_files.rewrite(file, content.encode(errors="backslashreplace"))
    except OSError as error:
        raise OmwatchError("registration", f"{shorten(file)} cannot be written: {error.strerror}.") from None
