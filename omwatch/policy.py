"""What the user wants archived, from the config and the installed parts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from omwatch import manifest
from omwatch.config import Config
from omwatch.paths import Paths


class Policy(NamedTuple):
    exclude: tuple[str, ...] = ()
    keeps_passages: bool = True
    keeps_deleted: bool = True
    other_agents: tuple[str, ...] = ()
    """Those that are read only on request. They have nothing but passages to give."""

    @classmethod
    def of(cls, config: Config, parts: Iterable[str]) -> Policy:
        sessions = config.sessions
        agents = tuple(each for each in manifest.AGENT_PARTS if sessions.enabled and each in parts)
        return cls(config.exclude, sessions.enabled, sessions.keep_deleted, agents)

    @classmethod
    def load(cls, paths: Paths, config: Config) -> Policy:
        return cls.of(config, manifest.parts(paths))

    def reads(self, agent: str) -> bool:
        return agent in self.other_agents or agent not in manifest.AGENT_PARTS
