"""The optional parts that a first run offers, each with what it sends to a model."""

from __future__ import annotations

import os
from collections.abc import Collection

from omwatch.agents import AGENTS
from omwatch.paths import Paths
from omwatch.sources import loader
from omwatch.system import manifest

KEY = "offered"
"""The manifest's key for the parts that the user has been asked about."""

_CONTEXT = (
    "Each new session gets a short briefing on recent work, and a prompt gets closely related history. "
    "Both go to the model without being asked for."
)
_AGENT = (
    "{title}'s sessions are on this machine. They become searchable, and {title} gets the memory tools. "
    "What an agent finds in them goes to that agent's model."
)


def open_to(paths: Paths, decided: Collection[str] = ()) -> dict[str, str]:
    """By part. One that is installed, or was offered before, is left out."""
    found = {
        agent.name: _AGENT.format(title=agent.title)
        for agent in AGENTS.values()
        if agent.opt_in
        and any(map(os.path.exists, map(os.path.expanduser, loader.source_of(agent.name).roots(paths))))
    }
    settled = {*decided, *manifest.parts(paths), *manifest.strings(paths, KEY)}
    return {part: text for part, text in (found | {"context": _CONTEXT}).items() if part not in settled}
