"""What the user wants archived, from the config and the installed parts."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from omwatch.agents import AGENTS
from omwatch.errors import Refused
from omwatch.paths import Paths
from omwatch.system import config, manifest
from omwatch.system.config import Config


class Policy(NamedTuple):
    exclude: tuple[str, ...] = ()
    keeps_passages: bool = True
    keeps_deleted: bool = True
    other_agents: tuple[str, ...] = ()
    """The agents that are read only on request. They have nothing but passages to give."""
    keep: str = ""
    """The age at which passages expire, if they do."""

    @classmethod
    def of(cls, settings: Config, parts: Iterable[str]) -> Policy:
        sessions = settings.sessions
        agents = tuple(part for part in manifest.AGENT_PARTS if sessions.enabled and part in parts)
        return cls(settings.exclude, sessions.enabled, sessions.keep_deleted, agents, sessions.keep)

    @classmethod
    def load(cls, paths: Paths, settings: Config) -> Policy:
        return cls.of(settings, manifest.parts(paths))

    @property
    def agent_titles(self) -> list[str]:
        return [agent.title for agent in AGENTS.values() if self.reads(agent.name)]

    def reads(self, agent: str) -> bool:
        return agent in self.other_agents or agent not in manifest.AGENT_PARTS


def refuse_laxer_config(paths: Paths, installed: Mapping[str, object]) -> None:
    """Under another XDG_CONFIG_HOME the installation's config is not seen, and what it keeps out would be archived."""
    if not isinstance(named := installed.get("config"), str) or Path(named) == paths.config:
        return
    if lost := config.loosened(config.load(Path(named)), config.load(paths.config)):
        cause = f"The config here is {paths.config}, which lacks the {' and '.join(lost)} of {named}."
        fix = "Set XDG_CONFIG_HOME as it was, or copy that over, or run `omwatch install --force` to do without."
        raise Refused("config_moved", cause, fix)
