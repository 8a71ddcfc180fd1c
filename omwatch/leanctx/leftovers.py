"""Finding the copies of a memory that Lean Context keeps after its fact has been removed.

`lean-ctx` reaches only the store that a project has now, which it names by a hash of the folder and of its
remote or manifest name. When one of those changes, the earlier store stays on disk. Facts are also copied
into summaries, exports, a cache and an archive of evicted facts. This module only reads those files.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

import orjson

from omwatch.leanctx import facts
from omwatch.leanctx.command import NO_DAEMON, has_no_store
from omwatch.leanctx.processes import Children
from omwatch.repositories.project import Project
from omwatch.secrets.redact import scrub
from omwatch.system.config import LeanContextConfig

_STORE_FILE = "knowledge.json"
_PROJECT_ROOT = re.compile(rb'"project_root":\s*("(?:[^"\\]|\\.)*")')
_JSON_STRING = re.compile(rb'"(?:[^"\\]|\\.)*"')

_SHORTEST_QUOTE = 20  # fewer characters than this could be anybody's words
_WORD_START = re.compile(r"(?<![^\s=])\S")
_ELLIPSIS = re.compile(r"…|\.\.\.")
# An observation's fact reads "time [grade] text", and summaries join facts with ";" and "|".
_AFTER_GRADE = re.compile(r"\] (?=(.+?)(?:; | \| |$))", re.MULTILINE)


class CopyLocation(StrEnum):
    CURRENT_STORE = "current_store"
    """The store that Lean Context uses now. Rows of its own, such as summaries, quote the memory."""
    EARLIER_STORE = "earlier_store"
    """A store that the project left behind when its remote or its name changed."""
    STORE = "store"
    """A store that may be in use, in which `lean-ctx` did not show where the memory is."""
    STORE_COPY = "store_copy"
    """A file beside a store: a save that was interrupted, a backup, or the facts' vectors."""
    EVICTED = "evicted"
    """The archive of evicted facts, which a lookup in any project falls back on."""
    EXPORT = "export"
    CACHE = "cache"
    """Excerpts of the latest tool results."""
    UNREADABLE = "unreadable"


_ADVICE = {
    CopyLocation.EARLIER_STORE: "Lean Context no longer uses this store. Delete the file.",
    CopyLocation.STORE: "Quit the agents that use Lean Context, then take the text out with an editor.",
    CopyLocation.STORE_COPY: "Delete the file. Lean Context's facts do not depend on it.",
    CopyLocation.EVICTED: "Delete the file, which only holds facts that Lean Context has evicted.",
    CopyLocation.EXPORT: "Delete the file, which is an export.",
    CopyLocation.CACHE: "Quit the agents that use Lean Context, then delete the file, which is a cache.",
    CopyLocation.UNREADABLE: "omwatch cannot read this, so look for the text there yourself.",
}


@dataclass(frozen=True)
class Leftover:
    path: Path
    place: CopyLocation
    other_facts: int = 0
    """The number of the user's facts that an earlier store has and the current one lacks."""
    commands: tuple[str, ...] = ()
    """Shell commands that clear the current store. A summary's key can be a path that the memory names."""

    @property
    def advice(self) -> str:
        if self.commands:
            return f"Run `{' && '.join(self.commands)}`."
        if self.other_facts:
            return (
                f"Lean Context no longer uses this store, but {self.other_facts} of your own facts would go "
                "with it. Take the text out with an editor, or delete the file."
            )
        return _ADVICE[self.place]


def find_leftovers(texts: Mapping[str, str], root: Path, config: LeanContextConfig) -> list[Leftover]:
    """The Lean Context files that hold any of `texts`, which are the contents of memories by their ids.

    Call it after the project has been reconciled. Files that belong to a project other than the one at `root`
    are left out. The archive of evicted facts and the cache belong to no project.
    """
    if not texts:
        return []
    search = _Search(_Quotes(texts), root, config)
    data_folders = _data_folders()
    found = [leftover for folder in data_folders for leftover in search.data_folder(folder)]
    # In its single-folder layouts, Lean Context keeps the cache with the data.
    for folder in dict.fromkeys(data_folders + _folders("LEAN_CTX_CACHE_DIR", "XDG_CACHE_HOME", ".cache")):
        found += search.file(folder / "context_ir_v1.json", CopyLocation.CACHE)
    return found


def is_intact(store: str) -> bool:
    """Whether the store of this name is on disk with facts in it."""
    for folder in _data_folders():
        with contextlib.suppress(OSError):
            if _is_store(content := _load(folder / "knowledge" / store / _STORE_FILE)) and content["facts"]:
                return True
    return False


def _data_folders() -> list[Path]:
    """Every folder that Lean Context may have chosen, since a change of layout strands stores too.

    They are the same on macOS, where it does not use ~/Library.
    """
    return list(
        dict.fromkeys(
            _folders("LEAN_CTX_DATA_DIR", "XDG_DATA_HOME", ".local/share")
            + _folders("LEAN_CTX_CONFIG_DIR", "XDG_CONFIG_HOME", ".config")
            + [_real(Path.home() / ".lean-ctx")]
        )
    )


def _folders(own_variable: str, xdg_variable: str, default: str) -> list[Path]:
    own, xdg = (os.environ.get(name, "").strip() for name in (own_variable, xdg_variable))
    choices = (own, xdg and Path(xdg, "lean-ctx"), Path.home() / default / "lean-ctx")
    return [_real(choice) for choice in choices if choice]


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


class _Quotes:
    """Recognises memories by their keys and by their words, since a summary drops the key."""

    def __init__(self, texts: Mapping[str, str]) -> None:
        self._ids = texts.keys()
        self._by_opening: dict[str, list[str]] = {}
        for text in texts.values():
            # omwatch masks what it sends, and the bridge did not.
            for form in {text.strip(), scrub(text).strip()}:
                self._by_opening.setdefault(form[:_SHORTEST_QUOTE], []).append(form)

    def found_in(self, value: Any) -> bool:
        """`value` is text, or anything that JSON can hold."""
        if isinstance(value, str):
            return self._found_in_text(value)
        if isinstance(value, dict):
            if facts.category_for(key := str(value.get("key"))):
                return facts.memory_id(key) in self._ids
            return any(map(self.found_in, value.values()))
        return isinstance(value, list) and any(map(self.found_in, value))

    def _found_in_text(self, text: str) -> bool:
        for word in _WORD_START.finditer(text):
            start = word.start()
            opening = text[start : start + _SHORTEST_QUOTE]
            if len(opening) == _SHORTEST_QUOTE:
                for form in self._by_opening.get(opening, ()):
                    if _is_quoted(form, text[start : start + len(form) + len("...")]):
                        return True
        return any(
            len(short) < _SHORTEST_QUOTE and short in self._by_opening for short in _AFTER_GRADE.findall(text)
        )


def _is_quoted(text: str, passage: str) -> bool:
    """Whole, or up to the ellipsis at which Lean Context cut it."""
    cuts = (cut.start() for cut in _ELLIPSIS.finditer(passage, _SHORTEST_QUOTE))
    return passage.startswith(text) or any(text.startswith(passage[:cut]) for cut in cuts)


class _Search:
    def __init__(self, quotes: _Quotes, root: Path, config: LeanContextConfig) -> None:
        self._quotes = quotes
        self._root = _real(root)
        self._export = functools.cache(functools.partial(_export, config))

    def data_folder(self, folder: Path) -> Iterator[Leftover]:
        try:
            stores = sorted((folder / "knowledge").iterdir())
        except (FileNotFoundError, NotADirectoryError):
            stores = []
        except OSError:
            yield Leftover(folder / "knowledge", CopyLocation.UNREADABLE)
            return
        foreign = {store for store in stores if self._is_foreign(store / _STORE_FILE)}
        for store in stores:
            if store not in foreign:
                yield from self._store_folder(store)
        for path in sorted(folder.glob("memory/archive/**/*.json")):
            yield from self.file(path, CopyLocation.EVICTED)
        for path in sorted(folder.glob("exports/knowledge/*")):
            if not self._is_foreign(path):
                yield from self.file(path, CopyLocation.EXPORT)
        for bundle in sorted(folder.glob("exports/okf/*")):
            # A bundle names no project, but its folder is the start of its store's name.
            if not any(store.name.startswith(bundle.name) for store in foreign):
                for path in sorted(bundle.glob("**/*.md")):
                    yield from self.file(path, CopyLocation.EXPORT)

    def file(self, path: Path, place: CopyLocation) -> Iterator[Leftover]:
        try:
            content = _load(path)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            return
        except OSError:
            yield Leftover(path, CopyLocation.UNREADABLE)
            return
        if self._quotes.found_in(content):
            yield (
                self._describe_store(path, content) if place is CopyLocation.STORE else Leftover(path, place)
            )

    def _store_folder(self, folder: Path) -> Iterator[Leftover]:
        try:
            paths = sorted(folder.iterdir())
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError:
            yield Leftover(folder, CopyLocation.UNREADABLE)
            return
        for path in paths:
            if path.name == _STORE_FILE:
                yield from self.file(path, CopyLocation.STORE)
            # The others are left out: relations.json has keys but no text.
            elif path.name.startswith(("knowledge.", "embeddings.")):
                yield from self.file(path, CopyLocation.STORE_COPY)

    def _is_foreign(self, path: Path) -> bool:
        """Whether the file says that it is another project's. A damaged one may still say so."""
        try:
            named = _PROJECT_ROOT.search(path.read_bytes())
            if not (named and (folder := orjson.loads(named[1]))):
                return False
            # In a monorepo, Lean Context's MCP server gives each package a store.
            owner = Project.containing(folder).root if os.path.isdir(folder) else _real(folder)
        except (OSError, ValueError):
            return False
        return owner != self._root

    def _describe_store(self, path: Path, store: Any) -> Leftover:
        """Advises deleting a store only once `lean-ctx` has shown that it uses another."""
        if not (_is_store(store) and (current := self._export(store["project_root"])) is not None):
            return Leftover(path, CopyLocation.STORE)
        if current["project_hash"] != path.parent.name:
            lost = _own_facts(store) - _own_facts(current)
            return Leftover(path, CopyLocation.EARLIER_STORE, other_facts=len(lost))
        rows = self._quoting_rows(store)
        if rows != self._quoting_rows(current) or self._quotes.found_in(store | {"facts": []}):
            return Leftover(path, CopyLocation.STORE)
        remove = ["lean-ctx", "knowledge", "remove", "--project-root", store["project_root"]]
        commands = (shlex.join([*remove, "--category", category, "--key", key]) for category, key in rows)
        return Leftover(path, CopyLocation.CURRENT_STORE, commands=tuple(commands))

    def _quoting_rows(self, store: dict[str, Any]) -> list[tuple[str, str]]:
        return sorted({(row["category"], row["key"]) for row in store["facts"] if self._quotes.found_in(row)})


def _load(path: Path) -> Any:
    data = path.read_bytes()
    if path.suffix == ".md":
        return data.decode(errors="replace")
    try:
        return orjson.loads(data)
    except ValueError:
        # A file that was cut short still holds its strings, the last of them perhaps unclosed.
        return [_unescape(string) for string in _JSON_STRING.findall(data + '…"'.encode())]


def _unescape(string: bytes) -> str:
    try:
        return str(orjson.loads(string))
    except ValueError:
        return string[1:-1].decode(errors="replace")


def _is_store(value: Any) -> bool:
    try:
        names = [value["project_root"], value["project_hash"]]
        names += [row[field] for row in value["facts"] for field in ("category", "key", "value")]
    except (KeyError, TypeError):
        return False
    return all(isinstance(name, str) for name in names)


def _own_facts(store: dict[str, Any]) -> set[tuple[str, str, str]]:
    """The live rows that neither omwatch nor Lean Context's summarising wrote."""
    return {
        (row["category"], row["key"], row["value"])
        for row in store["facts"]
        if not row.get("valid_until")
        and not facts.category_for(row["key"])
        and not str(row.get("source_session")).startswith("cognition-")
    }


def _export(config: LeanContextConfig, root: str) -> dict[str, Any] | None:
    """The store that `lean-ctx` uses for `root` now, or None if it cannot tell."""
    if not (program := config.locate()):
        return None
    command = [program, "knowledge", "export", "--format", "json", "--project-root", root]
    env = os.environ | NO_DAEMON
    try:
        result = Children().run(command, Path(root), env, config.timeout_seconds)
        if has_no_store(result):
            return {"project_hash": None, "facts": []}
        store: dict[str, Any] = orjson.loads(result.stdout)
    except (OSError, ValueError):
        return None
    return store if _is_store(store) else None
