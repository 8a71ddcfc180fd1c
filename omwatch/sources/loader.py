"""Find the source of an agent, or of a path."""

from __future__ import annotations

import functools
import importlib
import os
from contextlib import AbstractContextManager

from omwatch.agents import AGENTS, DEFAULT_AGENT
from omwatch.sources.source import Reader, Source, Stamp


@functools.cache
def source_of(agent: str) -> Source:
    source: Source = importlib.import_module(AGENTS[agent].source).SOURCE
    return source


def all_sources() -> list[Source]:
    return list(map(source_of, AGENTS))


def holder_of(path: str) -> Source | None:
    """The source that can open a path.

    Any JSON Lines source can open any such file, since its first rows name the agent.
    """
    return next((source for source in map(source_of, AGENTS) if source.holds(path)), None)


def open_ledger(path: str) -> AbstractContextManager[Reader]:
    """A flush may name a file of any name."""
    return (holder_of(path) or source_of(DEFAULT_AGENT)).open(path)


def stamp_of(path: str) -> Stamp | None:
    """None if the ledger is gone or cannot be reached."""
    try:
        return Stamp.of(os.stat(path))
    except NotADirectoryError:  # it may be a session in a database
        return dict(source.discover(path)).get(path) if (source := holder_of(path)) else None
    except OSError:
        return None
