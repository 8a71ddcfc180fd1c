"""Lean Context's command line. Its success messages and exit codes prove nothing; only its export does."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

import orjson

from omwatch.errors import OmwatchError
from omwatch.leanctx.facts import Fact
from omwatch.leanctx.plan import FactRow
from omwatch.leanctx.processes import Children
from omwatch.secrets.redact import scrub
from omwatch.system.config import LeanContextConfig

# Without this, a command starts a background daemon that stays bound to the first project it saw.
NO_DAEMON = {"__LEAN_CTX_NO_DAEMON": "1"}

# Every write otherwise runs a pass that decays, merges and archives all facts, the user's included.
_NO_LIFECYCLE = {
    **NO_DAEMON,
    "LEAN_CTX_KNOWLEDGE_MAX_FACTS": "1000000",
    "LEAN_CTX_LIFECYCLE_FORGETTING": "linear",
    "LEAN_CTX_LIFECYCLE_DECAY_RATE": "0",
    "LEAN_CTX_LIFECYCLE_LOW_CONFIDENCE_THRESHOLD": "0",
    "LEAN_CTX_LIFECYCLE_STALE_DAYS": "36500",
    "LEAN_CTX_LIFECYCLE_SIMILARITY_THRESHOLD": "1",
    "LEAN_CTX_LIFECYCLE_PRUNE_UNRETRIEVED_DAYS": "0",
}

_CAP = re.compile(rb"memory\.knowledge\.max_facts\s*=\s*(\d+)")
_VERSION = re.compile(rb"\d+\.\d+\.\d+")
_NO_STORE = b"No knowledge stored"


class Export(NamedTuple):
    store: str | None
    """Lean Context's name for it, a hash of the folder and its remote. None if there is no store yet."""
    rows: Sequence[FactRow]


class LeanContext:
    def __init__(self, config: Callable[[], LeanContextConfig]) -> None:
        self._config = config
        self.last_version: str | None = None
        self._versioned: tuple[str, int] | None = None
        self._children = Children()

    @property
    def config(self) -> LeanContextConfig:
        return self._config()

    def close(self) -> None:
        self._children.close()

    def version(self) -> str | None:
        """Asked of the program only when it has been replaced."""
        path = self.config.locate()
        if path and (program := (path, os.stat(path).st_mtime_ns)) != self._versioned:
            found = _VERSION.search(self._run(Path("/"), ["--version"], NO_DAEMON).stdout)
            self._versioned, self.last_version = program, found[0].decode() if found else None
        return self.last_version

    def cap(self, root: Path) -> int:
        result = self._run(root, ["config", "show"], NO_DAEMON)
        if not (found := _CAP.search(result.stdout)):
            raise _failed("config show", result, "it gave no memory.knowledge.max_facts")
        return int(found[1])

    def export(self, root: Path) -> Export:
        result = self._knowledge(root, ["export", "--format", "json"], NO_DAEMON)
        if has_no_store(result):
            return Export(None, [])
        try:
            fields = orjson.loads(result.stdout)
            rows = [
                FactRow(
                    Fact(row["category"], row["key"], row["value"], row["confidence"]),
                    not row.get("valid_until"),
                )
                for row in fields["facts"]
            ]
            return Export(fields.get("project_hash"), rows)
        except (ValueError, KeyError, TypeError):
            raise _failed("knowledge export", result, "its output is not an export") from None

    def remove(self, root: Path, category: str, key: str) -> None:
        self._knowledge(root, ["remove", "--category", category, "--key", key], _NO_LIFECYCLE)

    def add(self, root: Path, facts: Sequence[Fact]) -> None:
        # A named file would outlive a kill, with the facts in it.
        lines = b"".join(orjson.dumps(fact) + b"\n" for fact in facts)
        # `--merge replace` would leave a superseded row behind each time.
        arguments = ["import", "/dev/stdin", "--merge", "skip-existing"]
        result = self._knowledge(root, arguments, _NO_LIFECYCLE, lines)
        if result.returncode:
            raise _failed("knowledge import", result, "it gave no reason")

    def _knowledge(
        self, root: Path, arguments: list[str], env: dict[str, str], input: bytes = b""
    ) -> CompletedProcess[bytes]:
        return self._run(root, ["knowledge", *arguments, "--project-root", str(root)], env, input)

    def _run(
        self, root: Path, arguments: list[str], env: dict[str, str], input: bytes = b""
    ) -> CompletedProcess[bytes]:
        command = [self.config.locate() or self.config.command, *arguments]
        seconds = self.config.timeout_seconds
        try:
            return self._children.run(command, root, {**os.environ, **env}, seconds, input)
        except TimeoutError:
            cause = f"`lean-ctx {' '.join(arguments[:2])}` timed out after {seconds:g} s."
            raise OmwatchError("lean_ctx", cause, f"Try it by hand in {root}.") from None


def has_no_store(export: CompletedProcess[bytes]) -> bool:
    return export.returncode == 1 and _NO_STORE in export.stderr + export.stdout[:200]


def _failed(what: str, result: CompletedProcess[bytes], otherwise: str) -> OmwatchError:
    lines = result.stderr.decode(errors="replace").strip().splitlines()
    # It may go on to quote a fact, and this ends up in the log.
    said = scrub(re.split('[`"{]', lines[-1])[0], 200).rstrip(". :") if lines else otherwise
    cause = f"`lean-ctx {what}` failed (exit {result.returncode}): {said}."
    return OmwatchError("lean_ctx", cause, "Try it by hand in that project.")
