"""How the user runs this omwatch. One that the Pi package installed is not on the PATH."""

from __future__ import annotations

import functools
import os
import sys


@functools.cache
def private_folder() -> str | None:
    """The folder of the private environment, if this is running in one. `bootstrap` lays it out."""
    return os.path.dirname(sys.prefix) if os.path.exists(f"{sys.prefix}/omwatch-source.json") else None


def program() -> str:
    """What the user types in a shell to run this omwatch."""
    if (folder := private_folder()) is None:
        return "omwatch"
    import shlex

    path, home = f"{folder}/omwatch", os.path.expanduser("~/")
    return f"~/{shlex.quote(path.removeprefix(home))}" if path.startswith(home) else shlex.quote(path)


def runnable(advice: str) -> str:
    """Rewrite each quoted `omwatch` command so that it works when typed. Never use this on stored text."""
    typed = program()
    return advice.replace("`omwatch ", f"`{typed} ").replace("`omwatch`", f"`{typed}`")
