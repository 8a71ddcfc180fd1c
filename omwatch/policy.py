"""What the user wants archived, from the config and the installed parts."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from omwatch import clock, manifest
from omwatch.config import Config
from omwatch.paths import Paths


class Policy(NamedTuple):
    exclude: tuple[str, ...] = ()
    keeps_passages: bool = True
    keeps_deleted: bool = True
    other_agents: tuple[str, ...] = ()
    """Those that are read only on request. They have nothing but passages to give."""
    keep: str = ""
    """The age at which passages expire, if they do."""

    @classmethod
    def of(cls, config: Config, parts: Iterable[str]) -> Policy:
        sessions = config.sessions
        agents = tuple(each for each in manifest.AGENT_PARTS if sessions.enabled and each in parts)
        return cls(config.exclude, sessions.enabled, sessions.keep_deleted, agents, sessions.keep)

    @classmethod
    def load(cls, paths: Paths, config: Config) -> Policy:
        return cls.of(config, manifest.parts(paths))

    @property
    def expired_before(self) -> str:
        """The start of a day, so that the index is cleared once a day and not all the time. '' if nothing expires."""
        return clock.start_of(clock.parse_date(self.keep)) if self.keep else ""

    def reads(self, agent: str) -> bool:
        return agent in self.other_agents or agent not in manifest.AGENT_PARTS
