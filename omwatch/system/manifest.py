"""`install.json`, beside the installed extension: which version and which parts were installed."""

from __future__ import annotations

from pathlib import Path

from omwatch.agents import AGENTS
from omwatch.paths import Paths
from omwatch.system.text import read_json

AGENT_PARTS = tuple(name for name, agent in AGENTS.items() if agent.opt_in)
PARTS = ("tools", "context", "guard", "semantic", "omp", "mcp", "web", *AGENT_PARTS)
DEFAULT_PARTS = ("tools",)
ON_DEMAND = "on_demand"
"""The key that says that there is no service, so that a daemon runs only once Pi has started one."""


def path(paths: Paths) -> Path:
    return paths.extension / "install.json"


def read(paths: Paths) -> dict[str, object]:
    return read_json(path(paths))


def strings(paths: Paths, key: str) -> list[str]:
    values = read(paths).get(key)
    return [text for text in values if isinstance(text, str)] if isinstance(values, list) else []


def parts(paths: Paths) -> list[str]:
    return strings(paths, "parts") if path(paths).exists() else list(DEFAULT_PARTS)


def may_be_idle(paths: Paths) -> bool:
    """Whether it is in order that no daemon runs. One that was stopped or has crashed leaves a file."""
    return read(paths).get(ON_DEMAND) is True and not (paths.stop_marker.exists() or paths.endpoint.exists())
