"""Environment variables: those that a daemon must share with the user's shell, and those that mark an agent's."""

from __future__ import annotations

import os

from omwatch.agents import AGENTS
from omwatch.paths import absolute

LEAN_CTX_PLACES = (
    *("LEAN_CTX_DATA_DIR", "LEAN_CTX_CONFIG_DIR", "LEAN_CTX_STATE_DIR", "LEAN_CTX_CACHE_DIR"),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "HOME"),
)
PLACES = (
    *LEAN_CTX_PLACES,
    "PI_CODING_AGENT_DIR",
    "OMWATCH_STORE",
    *(agent.home_variable for agent in AGENTS.values() if agent.home_variable),
)
_SETTINGS = (
    *("PI_CODING_AGENT_SESSION_DIR", "LEAN_CTX_KNOWLEDGE_MAX_FACTS", "OMWATCH_DEBUG"),
    *("LEAN_CTX_NO_UPDATE_CHECK", "LEAN_CTX_EMBEDDINGS_AUTO_DOWNLOAD", "DO_NOT_TRACK"),
)

_AGENT_ONLY_VARIABLES = tuple(name for agent in AGENTS.values() for name in agent.shell_variables)
AGENT_SHELL_VARIABLES = (
    *_AGENT_ONLY_VARIABLES,
    *(name for agent in AGENTS.values() for name in agent.shared_shell_variables),
)


def in_agent_shell() -> bool:
    """Whether a coding agent ran this command, so that a model reads what it prints."""
    is_typed = any(map(os.isatty, (0, 1, 2)))
    names = _AGENT_ONLY_VARIABLES if is_typed else AGENT_SHELL_VARIABLES
    return any(os.environ.get(name, "") not in ("", "0", "false") for name in names)


def shared() -> dict[str, str]:
    """The shared variables that are set, with every path made absolute."""
    found = {name: os.environ[name] for name in _SETTINGS if os.environ.get(name)}
    found |= {name: absolute(os.environ[name]) for name in PLACES if os.environ.get(name)}
    folders = map(absolute, filter(None, os.environ.get("PATH", os.defpath).split(os.pathsep)))
    return found | {"PATH": os.pathsep.join(dict.fromkeys(folders))}


def agent_session_id() -> str | None:
    """The session in whose shell this command runs."""
    names = [agent.session_variable for agent in AGENTS.values() if agent.session_variable]
    return next(filter(None, map(os.environ.get, names)), None)
