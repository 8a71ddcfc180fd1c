"""The environment variables that a daemon must share with the user's shell to see the same files."""

from __future__ import annotations

import os

from omwatch.paths import absolute

LEAN_CTX_PLACES = (
    *("LEAN_CTX_DATA_DIR", "LEAN_CTX_CONFIG_DIR", "LEAN_CTX_STATE_DIR", "LEAN_CTX_CACHE_DIR"),
    *("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "HOME"),
)
PLACES = (*LEAN_CTX_PLACES, "PI_CODING_AGENT_DIR", "OMWATCH_STORE")
_SETTINGS = (
    *("PI_CODING_AGENT_SESSION_DIR", "LEAN_CTX_KNOWLEDGE_MAX_FACTS", "OMWATCH_DEBUG"),
    *("LEAN_CTX_NO_UPDATE_CHECK", "LEAN_CTX_EMBEDDINGS_AUTO_DOWNLOAD", "DO_NOT_TRACK"),
)


def shared() -> dict[str, str]:
    """Those that are set, with every path made absolute."""
    found = {name: os.environ[name] for name in _SETTINGS if os.environ.get(name)}
    found |= {name: absolute(os.environ[name]) for name in PLACES if os.environ.get(name)}
    folders = map(absolute, filter(None, os.environ.get("PATH", os.defpath).split(os.pathsep)))
    return found | {"PATH": os.pathsep.join(dict.fromkeys(folders))}
