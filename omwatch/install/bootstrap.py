"""Installing omwatch from its Pi package into a private environment. It needs nothing but the standard library.

The extension runs this file as a script: `bootstrap.py AGENT_DIRECTORY FINGERPRINT PROJECT`. If it fails, all that it
prints is the cause and the fix. An environment is built beside the one in use and takes over in one rename, so a kill
or a failure at any point leaves what worked before.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

FOLDER, CURRENT, LAUNCHER, PACKAGES = "omwatch", "current", "omwatch", "packages.json"
MARKER = "omwatch-source.json"
"""The file that marks an environment as complete. It names the package that it was built from."""
FAILURE = "failure.json"
"""Why the last try failed, for the next Pi to say if the one that began it had ended."""
WELCOME = "welcome.json"
"""The parts to offer, until a Pi has said that omwatch is ready."""
KEPT = "observational-memory/removed-package.json"
"""The file in the agent directory that keeps the manifest after the package is removed."""
_OTHER_AGENTS = json.loads((Path(__file__).parents[1] / "pi" / "agents.json").read_bytes())
EXTRAS = {"semantic": "semantic", "web": "web", "mcp": "mcp", **dict.fromkeys(_OTHER_AGENTS, "mcp")}
"""The extra that each part needs."""

_TIMEOUT_SECONDS = 1800
_NOT_INHERITED = (
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "PIP_TARGET",
    "PIP_PREFIX",
    "OMWATCH_PERSISTENCE",
)
_TRIAL = "import omwatch.cli.daemon, omwatch.serve, omwatch.daemon.watcher, omwatch.install.installer"
_FULL = "The disk is full. Free about 200 MB"
_CAUSES = (
    ("No space left|Errno 28|quota exceeded", _FULL),
    (
        "no usable wheels|has no wheels|no wheels with|(?s:\\A(?!.*(?:Retrying|Connection)).*No matching distribution)",
        "A library has no build for this Python on this machine. Install Python 3.13 or uv, and delete {folder}",
    ),
    ("ensurepip", "This Python cannot make environments. Install uv, or python3-venv on Debian and Ubuntu"),
    (
        "CERTIFICATE_VERIFY|invalid peer certificate",
        "The certificate of the Python package index is not trusted. Set SSL_CERT_FILE and PIP_CERT to your bundle",
    ),
    (
        "Retrying|Connection|ProxyError|Failed to fetch|dns error|timed out|versions: none|offline",
        "The Python package index could not be reached. Check the network and any proxy",
    ),
)


class Failed(Exception):
    """A failed set-up. The message has the cause and the fix."""


def set_up(root: Path, agent: Path, fingerprint: str, project: str) -> None:
    folder = agent / FOLDER
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # another Pi may be at it
        (folder / ".gitignore").write_text("*\n")
        _remove_unused(folder)
        if _needs_building(root, folder, fingerprint):
            parts = (read(agent / "extensions/omwatch/install.json") or read(agent / KEPT)).get("parts", [])
            _build(root, folder, fingerprint, parts if isinstance(parts, list) else [])
        _write_launcher(folder, agent)
        command = [
            python_in(folder / CURRENT),
            "-P",
            "-m",
            "omwatch.install.package",
            str(root),
            fingerprint,
            project,
        ]
        done = _run(command, folder, PI_CODING_AGENT_DIR=str(agent))
        if done.returncode:
            raise Failed(done.stdout.strip() or "It was interrupted.")
        _remove_unused(folder)


def _needs_building(root: Path, folder: Path, fingerprint: str) -> bool:
    """Pi and Oh-My-Pi may each have a copy. One that is new here takes over unless it is of an earlier version."""
    built = read(folder / CURRENT / MARKER)
    if not built or not os.path.isdir(str(built.get("root"))) or not _runs(folder / CURRENT):
        return True
    if (built.get("root"), built.get("fingerprint")) == (str(root), fingerprint):
        return False
    known = read(folder / PACKAGES).get(str(root))
    if isinstance(known, dict):
        return bool(known.get("fingerprint") != fingerprint)
    return _numbers(_version(root)) >= _numbers(str(built.get("version")))


def _build(root: Path, folder: Path, fingerprint: str, parts: Iterable[str]) -> None:
    environment = Path(tempfile.mkdtemp(prefix="env-", dir=folder))
    try:
        uv = shutil.which("uv")
        maker = [uv, "venv", "--python", sys.executable] if uv else [sys.executable, "-I", "-m", "venv"]
        _must([*maker, str(environment)], folder)
        install(environment, root, parts)
        _must([python_in(environment), "-P", "-c", _TRIAL], folder)
        source = {"root": str(root), "fingerprint": fingerprint, "version": _version(root)}
        (environment / MARKER).write_text(json.dumps(source))
        link = folder / f"{environment.name}.link"
        link.symlink_to(environment.name)
        link.replace(folder / CURRENT)
    except BaseException:
        shutil.rmtree(environment, ignore_errors=True)
        raise


def install(environment: Path, root: Path, parts: Iterable[str]) -> None:
    """Install the package with the extras that these parts need."""
    extras = ",".join(sorted({EXTRAS[part] for part in parts if part in EXTRAS}))
    wanted = f"omwatch[{extras}] @ {root.as_uri()}" if extras else f"omwatch @ {root.as_uri()}"
    python = python_in(environment)
    # Both keep the wheel of a folder, and would install the old code after an update. Nothing is compiled.
    if uv := shutil.which("uv"):
        options = "--reinstall-package omwatch --compile-bytecode --only-binary :all: --no-binary omwatch"
        command = [uv, "pip", "install", "--python", python, *options.split()]
    else:
        options = "--no-user --no-input --retries 2 --no-cache-dir --only-binary :all:"
        command = [python, "-I", "-m", "pip", "install", *options.split()]
    _must([*command, wanted], environment.parent)


def _write_launcher(folder: Path, agent: Path) -> None:
    python = shlex.quote(python_in(folder / CURRENT))
    draft = folder / f"env-{LAUNCHER}.new"
    script = f'#!/bin/sh\nPI_CODING_AGENT_DIR={shlex.quote(str(agent))} exec {python} -P -m omwatch "$@"\n'
    draft.write_bytes(os.fsencode(script))
    draft.chmod(0o755)
    draft.replace(folder / LAUNCHER)


def _remove_unused(folder: Path) -> None:
    for path in folder.glob("env-*"):
        if path.is_symlink() or path.is_file():
            path.unlink()
        elif path.name != (folder / CURRENT).resolve().name:
            shutil.rmtree(path, ignore_errors=True)


def python_in(environment: Path) -> str:
    return str(environment / "bin" / "python")


def read(file: Path) -> dict[str, object]:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(fields := json.loads(file.read_bytes()), dict):
            return fields
    return {}


def _runs(environment: Path) -> bool:
    """An upgrade may have removed the Python that it was made with."""
    with contextlib.suppress(OSError):
        return (
            _run([python_in(environment), "-P", "-m", "omwatch", "--version"], environment.parent).returncode
            == 0
        )
    return False


def _version(root: Path) -> str:
    found = re.search(r'__version__ = "(.*)"', (root / "omwatch/__init__.py").read_text())
    return found[1] if found else ""


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _run(command: list[str], folder: Path, **variables: str) -> subprocess.CompletedProcess[str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    return subprocess.run(
        command,
        cwd=folder,
        env=inherited | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
    )


def _must(command: list[str], folder: Path) -> None:
    try:
        done = _run(command, folder)
        if done.returncode == 0:
            return
        output = done.stdout
    except subprocess.TimeoutExpired:
        output = "timed out"
    log = folder / "setup.log"
    with contextlib.suppress(OSError):
        log.write_text(output)
    known = (cause.format(folder=folder) for pattern, cause in _CAUSES if re.search(pattern, output))
    raise Failed(f"{next(known, f'Installing failed. Fix what {log} says')}.")


def main() -> None:
    agent, fingerprint, project = sys.argv[1:]
    failure = Path(agent, FOLDER, FAILURE)
    try:
        set_up(Path(os.path.abspath(__file__)).parents[2], Path(agent), fingerprint, project)
        failure.unlink(missing_ok=True)
        return
    except Failed as error:
        reason = str(error)
    except OSError as error:
        reason = f"{_FULL}." if re.search(_CAUSES[0][0], str(error)) else f"{error}. Check its permissions."
    with contextlib.suppress(OSError):
        failure.write_text(json.dumps({"reason": reason}))
    sys.exit(reason)


if __name__ == "__main__":
    main()
