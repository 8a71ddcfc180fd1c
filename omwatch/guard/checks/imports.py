"""What a source file imports, found by reading it."""

from __future__ import annotations

import ast
import posixpath
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from omwatch.guard.checks import manifests
from omwatch.guard.checks.project import Checkout, line_at

_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
SUFFIXES = (".py", ".pyi", ".go", ".rs", *_SCRIPTS)

_COMMENT = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
# Comments and strings are matched too, so that an import quoted in one is stepped over.
_INERT = rf"""{_COMMENT}|\\.|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'"""
_SCRIPT = re.compile(
    rf"""{_INERT}|`(?:[^`\\]|\\(?s:.))*+`"""
    r"""|(?<![\w.$])(?:from|import|(?:import|require)\s*\()\s*+(?:/\*[^*]*\*/\s*)?["'`](?P<name>[^"'`\n]+)["'`]"""
)
_GO = re.compile(rf"""{_INERT}|`[^`]*+`|\bimport\s*(?P<names>\((?:{_COMMENT}|[^)])*+\)|[\w.]*\s*"[^"\n]*")""")
_RUST_INERT = re.compile(rf"""{_COMMENT}|\br(#*)"(?s:.*?)"\1|"(?:[^"\\]|\\(?s:.))*+"|'(?:\\.|[^'\\])'""")
_RUST = re.compile(
    r"\b(?:use|extern\s+crate)\s+(?P<tree>[\w\s:{},*#]++);|(?P<path>\b\w++(?:::\w++)+)"
    r"|\bmod\s+(?P<module>\w+)\s*\{|(?P<brace>[{}])"
)


@dataclass(frozen=True)
class Import:
    """`path` is where the name leads inside the project, with no extension; None for a dependency."""

    name: str
    path: str | None
    line: int


def read(project: Checkout, file: str, content: str) -> list[Import]:
    """Raises `SyntaxError` for Python that cannot be parsed."""
    if file.endswith(_SCRIPTS):
        return list(_script(project, file, content))
    reader = {".go": _go, ".rs": _rust}.get(posixpath.splitext(file)[1], _python)
    return list(reader(project, file, content))


def _join(*parts: str) -> str:
    return posixpath.normpath("/".join(filter(None, parts)))


def _python(project: Checkout, file: str, content: str) -> Iterator[Import]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(content)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None
    above = [up for up in manifests.folders_above(file) if not project.locate(_join(up, "__init__.py"))]
    roots = [*above, *(_join(up, "src") for up in above)]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names, level = [alias.name for alias in node.names], 0
        elif isinstance(node, ast.ImportFrom):
            names, level = (
                [f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names],
                node.level,
            )
        else:
            continue
        for name in names:
            top = name.partition(".")[0]
            homes = (up for up in roots if any(project.locate(_join(up, top + end)) for end in ("", ".py")))
            home = _join(file, *[".."] * level) if level else next(homes, None)
            path = None if home is None else _join(home, *name.split("."))
            yield Import("." * level + name, path, node.lineno)


def _script(project: Checkout, file: str, content: str) -> Iterator[Import]:
    for found in _SCRIPT.finditer(content):
        if not (name := found["name"]):
            continue
        path = None
        if name.startswith("."):
            path = _join(file, "..", name)
        elif name.startswith(("@/", "~/")):
            package = posixpath.dirname(manifests.closest(project, file, "package.json") or "")
            path = _join(package, "src" if project.locate(_join(package, "src")) else "", name[2:])
        if path and path.endswith(_SCRIPTS):
            path = posixpath.splitext(path)[0]
        yield Import(name.removeprefix("node:"), path, line_at(content, found.start("name")))


def _go(project: Checkout, file: str, content: str) -> Iterator[Import]:
    manifest = manifests.closest(project, file, "go.mod") or ""
    module = re.search(r'^module\s+"?([^\s"]+)', project.read(manifest) or "", re.MULTILINE)
    for block in _GO.finditer(content):
        for found in re.finditer(rf'{_COMMENT}|"([^"\n]+)"', block["names"] or ""):
            if not (name := found[1]):
                continue
            path = _join(file, "..", name) if name.startswith(".") else None
            if module and f"{name}/".startswith(f"{module[1]}/"):
                path = _join(manifest, "..", name.removeprefix(module[1]))
            yield Import(name, path, line_at(content, block.start("names") + found.start()))


def _rust(project: Checkout, file: str, content: str) -> Iterator[Import]:
    code = _RUST_INERT.sub(lambda found: " " + "\n" * found[0].count("\n"), content)
    crate = _join(posixpath.dirname(manifests.closest(project, file, "Cargo.toml") or ""), "src")
    # The module in force at each open brace, since `super` in an inline module means this file.
    scopes = [_join(re.sub(r"(?:(?:^|/)(?:mod|lib|main))?\.rs$", "", file))]
    for found in _RUST.finditer(code):
        if found["module"] or found["brace"] == "{":
            scopes.append(_join(scopes[-1], found["module"]))
        elif found["brace"] and len(scopes) > 1:
            scopes.pop()
        for parts in _use_tree(found["tree"] or found["path"] or ""):
            steps = [{"super": "..", "self": "."}.get(part, part) for part in parts]
            path, child = None, _join(scopes[-1], parts[0])
            if parts[0] == "crate":
                path = _join(crate, *steps[1:])
            elif parts[0] in ("self", "super") or any(project.locate(child + end) for end in ("", ".rs")):
                path = _join(scopes[-1], *steps)
            yield Import("::".join(parts), path, line_at(code, found.start()))


def _use_tree(tree: str) -> Iterator[list[str]]:
    prefixes: list[list[str]] = [[]]
    parts: list[str] = []
    for token in re.findall(r"\w+|[{},*]", re.sub(r"\bas\s+\w+|\br#", "", tree) + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + parts)
        elif token not in ",}":
            parts.append(token)
            continue
        elif parts:
            yield prefixes[-1] + parts
        if token == "}" and len(prefixes) > 1:
            prefixes.pop()
        parts = []
