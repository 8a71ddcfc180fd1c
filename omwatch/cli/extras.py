"""Commands that need one of the package's extras."""

from __future__ import annotations

import importlib.util
import shlex
import sys
from collections.abc import Sequence

from omwatch.errors import Refused
from omwatch.system.launcher import private_folder


def require(extra: str, needed_by: str, modules: Sequence[str], requirements: Sequence[str]) -> None:
    if all(map(importlib.util.find_spec, modules)):
        return
    if private_folder():
        fix = f"Turn `{extra}` on in Pi's `/omwatch setup`, or run `omwatch install --with {extra}`."
    else:
        pip = shlex.join([sys.executable, "-m", "pip", "install", *requirements])
        fix = f"Run `{pip}`, or `pipx install --force '.[{extra}]'` in a clone."
    raise Refused("no_extra", f"{needed_by} needs omwatch's extra `{extra}`.", fix)
