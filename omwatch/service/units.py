"""The systemd unit and the launchd agent for one agent directory, from the templates in `service-files/`."""

from __future__ import annotations

import os
import plistlib
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from omwatch import environment
from omwatch.paths import Paths

_PACKAGED = Path(__file__).with_name("templates")
TEMPLATES = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "service-files"


def omwatch_command() -> list[str]:
    """This installation, whatever the PATH. `-P` keeps a folder called omwatch from standing in for it."""
    return [os.path.abspath(sys.executable), "-P", "-m", "omwatch"]


def service_name(paths: Paths) -> str:
    usual = paths.agent == Path(os.path.realpath(os.path.expanduser("~/.pi/agent")))
    return "omwatch" if usual else f"omwatch-{paths.instance}"


def daemon_environment(paths: Paths) -> dict[str, str]:
    return environment.shared() | {"PI_CODING_AGENT_DIR": str(paths.agent)}


def systemd_unit(name: str, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
    if re.search(r"""["'\\$\x00-\x1f]""", command[0]):  # systemd refuses these in the program's own path
        command = ["/usr/bin/env", *command]
    lines = [f"Environment={_quote(f'{key}={value}')}" for key, value in sorted(variables.items())]
    # The service manager may have values of its own that the user's shell lacks.
    if unset := [key for key in environment.PLACES if key not in variables]:
        lines.append(f"UnsetEnvironment={' '.join(unset)}")
    unit = Template((TEMPLATES / "omwatch.service").read_text()).substitute(
        name=name,
        command=" ".join(_quote(word).replace("$", "$$") for word in command),
        environment="\n".join(lines),
    )
    return os.fsencode(unit)


def _quote(word: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%")
    return '"' + re.sub(r"[\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", escaped) + '"'


def launchd_agent(label: str, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
    template = plistlib.loads((TEMPLATES / "omwatch.plist").read_bytes())
    own = {"Label": label, "ProgramArguments": list(command), "EnvironmentVariables": dict(variables)}
    return plistlib.dumps(template | own)
