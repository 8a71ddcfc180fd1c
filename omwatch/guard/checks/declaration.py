"""`.omwatch.toml`: what a project declares about itself."""

from __future__ import annotations

import os
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from omwatch.errors import Refused, nearest
from omwatch.guard.checks.project import Project

FILE = ".omwatch.toml"

_KEYS = {
    "": ("plan", "required", "ignored", "boundaries", "areas", "secrets"),
    "boundaries": ("from", "deny", "allow"),
    "areas": ("path", "owners"),
    "secrets": ("allow",),
}
_GATE_KEYS = ("gate", "guard", "rule", "rules", "block", "ask", "permissions")


@dataclass(frozen=True)
class Boundary:
    source: str
    deny: tuple[str, ...]
    allow: tuple[str, ...]


@dataclass(frozen=True)
class Area:
    path: str
    owners: tuple[str, ...]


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


def load(project: Project) -> Declaration:
    if not os.path.lexists(project.root / FILE):
        return Declaration()
    content = project.read(FILE)
    if content is None:
        raise _refused("it cannot be read.", "Make it a text file of under 1 MB, inside the project.")
    try:
        given = _table(tomllib.loads(content.replace("\N{NO-BREAK SPACE}", " ")), "")
    except (ValueError, RecursionError) as error:
        raise _refused(f"{error}.", "Correct the TOML; text goes in straight quotes.") from None
    return Declaration(
        plan=_path(given["plan"], "plan") if "plan" in given else None,
        required=_paths(given.get("required", []), "required"),
        ignored=_paths(given.get("ignored", []), "ignored"),
        boundaries=tuple(map(_boundary, _tables(given, "boundaries", needs=("from", "deny")))),
        areas=tuple(map(_area, _tables(given, "areas", needs=("path",)))),
        allowed_secrets=_paths(_table(given.get("secrets", {}), "secrets").get("allow", []), "secrets.allow"),
        content=content,
    )


def _boundary(given: dict[str, Any]) -> Boundary:
    return Boundary(
        _path(given["from"], "boundaries.from"),
        _paths(given["deny"], "boundaries.deny"),
        _paths(given.get("allow", []), "boundaries.allow"),
    )


def _area(given: dict[str, Any]) -> Area:
    return Area(_path(given["path"], "areas.path"), _words(given.get("owners", []), "areas.owners"))


def _tables(given: dict[str, Any], name: str, needs: tuple[str, ...]) -> list[dict[str, Any]]:
    tables = given.get(name, [])
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise _refused(f"{name} must be a list of tables.", f"Start each with a [[{name}]] line.")
    for table in tables:
        _table(table, name)
        if missing := [key for key in needs if key not in table]:
            raise _refused(f"one of the [[{name}]] has no {missing[0]!r}.", "Add it.")
    return tables


def _table(given: object, name: str) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise _refused(f"{name} must be a table.", f"Write it as [{name}].")
    for key in given:
        if key not in _KEYS[name]:
            raise _refused(f"unknown key {f'{name}.{key}'.lstrip('.')!r}.", _advice(key, name))
    return given


def _advice(key: str, table: str) -> str:
    if key in _GATE_KEYS:
        return "A project's file cannot hold gate rules: those go in your own omwatch config."
    if key in _KEYS[""]:
        return "Move it above the first table."
    return nearest(key, _KEYS[table])


def _words(value: object, key: str) -> tuple[str, ...]:
    values: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) and each.strip() for each in values):
        raise _refused(f"{key} cannot be {value!r}.", 'Write text in quotes, or a list: ["a", "b"].')
    return tuple(each.strip() for each in values)


def _paths(value: object, key: str) -> tuple[str, ...]:
    return tuple(_path(each, key) for each in _words(value, key))


def _path(value: object, key: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _refused(f"{key} cannot be {value!r}.", "Write one path, in quotes.")
    path = value.strip().replace("\\", "/")
    if path.startswith(("/", "~/")) or ".." in path.split("/") or "\0" in path:
        raise _refused(
            f"{key} cannot be {value!r}.", "Write a path inside the project, relative to its root."
        )
    return path.removeprefix("./") or "."


def _refused(cause: str, fix: str) -> Refused:
    return Refused("bad_project_file", f"{FILE}: {cause}", fix)
