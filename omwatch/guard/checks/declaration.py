"""`.omwatch.toml`: what a project declares about itself."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import msgspec

from omwatch.errors import Refused, nearest
from omwatch.guard.checks.project import Checkout
from omwatch.system import validation
from omwatch.system.validation import InvalidField, text_like

FILE = ".omwatch.toml"

_GATE_KEYS = ("gate", "guard", "rule", "rules", "block", "ask", "permissions")

_Text = Annotated[str, text_like(r"\s*\S(?s:.*)", "text")]


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Boundary(_Table):
    source: _Text = msgspec.field(name="from")
    deny: tuple[_Text, ...]
    allow: tuple[_Text, ...] = ()

    def __post_init__(self) -> None:
        [self.source] = _paths([self.source], "boundaries.from")
        self.deny, self.allow = _paths(self.deny, "boundaries.deny"), _paths(self.allow, "boundaries.allow")


class Area(_Table):
    path: _Text
    owners: tuple[_Text, ...] = ()

    def __post_init__(self) -> None:
        [self.path], self.owners = _paths([self.path], "areas.path"), tuple(map(str.strip, self.owners))


class _Secrets(_Table):
    allow: tuple[_Text, ...] = ()


class _File(_Table):
    plan: _Text | None = None
    required: tuple[_Text, ...] = ()
    ignored: tuple[_Text, ...] = ()
    boundaries: tuple[Boundary, ...] = ()
    areas: tuple[Area, ...] = ()
    secrets: _Secrets = msgspec.field(default_factory=_Secrets)


@dataclass(frozen=True)
class Declaration:
    plan: str | None = None
    required: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    boundaries: tuple[Boundary, ...] = ()
    areas: tuple[Area, ...] = ()
    allowed_secrets: tuple[str, ...] = ()
    content: str = ""

    def line_of(self, value: str) -> int | None:
        for number, line in enumerate(self.content.split("\n"), 1):
            if re.match(rf"""[^#]*["'](?:\./)?{re.escape(value)}["']""", line):
                return number
        return None


def load(project: Checkout) -> Declaration:
    if not os.path.lexists(project.root / FILE):
        return Declaration()
    content = project.read(FILE)
    if content is None:
        raise _refused("it cannot be read.", "Make it a text file of under 1 MB, inside the project.")
    try:
        given = validation.convert(
            tomllib.loads(content.replace("\N{NO-BREAK SPACE}", " ")), _File, bare_items=True
        )
    except InvalidField as error:
        if error.problem == "unknown":
            raise _refused(f"unknown key {error.name!r}.", _advice(error.name)) from None
        raise _refused(f"{error}.", "Add it." if error.problem == "missing" else "Correct it.") from None
    except (ValueError, RecursionError) as error:
        raise _refused(f"{error}.", "Correct the TOML; text goes in straight quotes.") from None
    plan = _paths([given.plan], "plan")[0] if given.plan else None
    required, ignored = _paths(given.required, "required"), _paths(given.ignored, "ignored")
    allowed_secrets = _paths(given.secrets.allow, "secrets.allow")
    return Declaration(plan, required, ignored, given.boundaries, given.areas, allowed_secrets, content)


def _advice(unknown_key: str) -> str:
    table, _, key = unknown_key.rpartition(".")
    if key in _GATE_KEYS:
        return "A project's file cannot hold gate rules: those go in your own omwatch config."
    if key in validation.field_names(_File):
        return "Move it above the first table."
    return nearest(key, validation.field_names(_File, table))


def _paths(typed: Iterable[str], key: str) -> tuple[str, ...]:
    paths = [path.strip().replace("\\", "/") for path in typed]
    for path in paths:
        if path.startswith(("/", "~/")) or ".." in path.split("/") or "\0" in path:
            raise _refused(
                f"{key} cannot be {path!r}.", "Write a path inside the project, relative to its root."
            )
    return tuple(path.removeprefix("./") or "." for path in paths)


def _refused(cause: str, fix: str) -> Refused:
    return Refused("bad_project_file", f"{FILE}: {cause}", fix)
