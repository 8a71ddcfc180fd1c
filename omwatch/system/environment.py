"""Environment variables: those that a daemon must share with the user's shell, and those that mark an agent's."""

from __future__ import annotations

import os

from omwatch.paths import absolute

LEAN_CTX_PLACES = (
    *("LEAN_CTX_DATA_DIR", "LEAN_CTX_CONFIG_DIR", "LEAN_CTX_STATE_DIR", "LEAN_CTX_CACHE_DIR"),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "HOME"),
)
PLACES = (*LEAN_CTX_PLACES, "PI_CODING_AGENT_DIR", "OMWATCH_STORE", "CLAUDE_CONFIG_DIR", "CODEX_HOME")
_SETTINGS = (
    *("PI_CODING_AGENT_SESSION_DIR", "LEAN_CTX_KNOWLEDGE_MAX_FACTS", "OMWATCH_DEBUG"),
    *("LEAN_CTX_NO_UPDATE_CHECK", "LEAN_CTX_EMBEDDINGS_AUTO_DOWNLOAD", "DO_NOT_TRACK"),
)

# Variable -> the agent that sets it for the commands that it runs, and the version in which that was seen.
_AGENT_SHELLS = {
    "PI_CODING_AGENT": "Pi 1.10.0",
    "PI_SESSION_ID": "Pi's SDK 1.10.0",
    "OMPCODE": "Oh-My-Pi 18.2.3",
    "CLAUDE_CODE_CHILD_SESSION": "Claude Code 2.1.358",
    # Not one of the CODEX_SANDBOX variables, which are missing when the sandbox is off.
    "CODEX_THREAD_ID": "Codex 0.177.3",
}
# All that an older Claude Code sets. Its IDE extensions set it in the user's own terminals too.
_UNLESS_TYPED = "CLAUDECODE"
AGENT_SHELL_VARIABLES = (*_AGENT_SHELLS, _UNLESS_TYPED)


def in_agent_shell() -> bool:
    """Whether a coding agent ran this command, so that a model reads what it prints."""
    is_typed = any(map(os.isatty, (0, 1, 2)))
    names = _AGENT_SHELLS if is_typed else AGENT_SHELL_VARIABLES
    return any(os.environ.get(name, "") not in ("", "0", "false") for name in names)


def shared() -> dict[str, str]:
    """Those that are set, with every path made absolute."""
    found = {name: os.environ[name] for name in _SETTINGS if os.environ.get(name)}
    found |= {name: absolute(os.environ[name]) for name in PLACES if os.environ.get(name)}
    folders = map(absolute, filter(None, os.environ.get("PATH", os.defpath).split(os.pathsep)))
    return found | {"PATH": os.pathsep.join(dict.fromkeys(folders))}


def agent_session_id() -> str | None:
    """The session in whose shell this command runs."""
    names = ("PI_SESSION_ID", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
    return next(filter(None, map(os.environ.get, names)), None)
