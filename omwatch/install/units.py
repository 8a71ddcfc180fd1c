"""The systemd unit and the launchd agent for one agent directory, from the templates in `service-files/`."""

from __future__ import annotations

import contextlib
import os
import plistlib
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from xml.parsers.expat import ExpatError

from omwatch.paths import Paths
from omwatch.system import environment

_PACKAGED = Path(__file__).with_name("templates")
TEMPLATES = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "service-files"

_SIGNATURE = b"# Written by `omwatch install`"
_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')
_ESCAPE = re.compile(r"\\x([0-9a-f]{2})|\\(.)|([%$])\3")


def omwatch_command() -> list[str]:
    """This installation, whatever the PATH. `-P` keeps a folder called omwatch from standing in for it."""
    return [os.path.abspath(sys.executable), "-P", "-m", "omwatch"]


def service_name(paths: Paths) -> str:
    return "omwatch" if paths.is_usual else f"omwatch-{paths.instance}"


def is_ours(file: Path, command: list[str]) -> bool:
    """Whether `install` wrote this service. A plist keeps no comment, so there its command tells."""
    return command[-4:] == ["-P", "-m", "omwatch", "run"] or file.read_bytes().startswith(_SIGNATURE)


def serves(unit: Path, paths: Paths) -> bool:
    with contextlib.suppress(OSError):
        return _setting("PI_CODING_AGENT_DIR", str(paths.agent)) in os.fsdecode(unit.read_bytes()).split("\n")
    return False


def daemon_environment(paths: Paths) -> dict[str, str]:
    return environment.shared() | {"PI_CODING_AGENT_DIR": str(paths.agent)}


def systemd_unit(name: str, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
    if re.search(r"""["'\\$\x00-\x1f]""", command[0]):  # systemd refuses these in the program's own path
        command = ["/usr/bin/env", *command]
    lines = [_setting(key, value) for key, value in sorted(variables.items())]
    # The service manager may have values of its own that the user's shell lacks.
    if unset := [key for key in environment.PLACES if key not in variables]:
        lines.append(f"UnsetEnvironment={' '.join(unset)}")
    unit = Template((TEMPLATES / "omwatch.service").read_text()).substitute(
        name=name,
        command=" ".join(_quote(word).replace("$", "$$") for word in command),
        environment="\n".join(lines),
    )
    return os.fsencode(unit)


def command_in_unit(unit: bytes) -> list[str]:
    line = re.search("^ExecStart=(.*)", os.fsdecode(unit), re.MULTILINE)
    words = [
        _ESCAPE.sub(
            lambda match: chr(int(match[1], 16)) if match[1] else match[2] or match[3], quoted or bare
        )
        for quoted, bare in _WORD.findall(line[1] if line else "")
    ]
    return words[1:] if words[:1] == ["/usr/bin/env"] else words


def _setting(key: str, value: str) -> str:
    return f"Environment={_quote(f'{key}={value}')}"


def _quote(word: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%")
    return '"' + re.sub(r"[\x00-\x1f]", lambda found: f"\\x{ord(found[0]):02x}", escaped) + '"'


def launchd_agent(label: str, command: Sequence[str], variables: Mapping[str, str]) -> bytes:
    template = plistlib.loads((TEMPLATES / "omwatch.plist").read_bytes())
    own = {"Label": label, "ProgramArguments": list(command), "EnvironmentVariables": dict(variables)}
    return plistlib.dumps(template | own)


def command_in_agent(agent: bytes) -> list[str]:
    with contextlib.suppress(ValueError, ExpatError, LookupError, TypeError):
        return [str(word) for word in plistlib.loads(agent)["ProgramArguments"]]
    return []
