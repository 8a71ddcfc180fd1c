"""Every advice names a command that works, also for a user with no `omwatch` on the PATH."""

import ast
import re
from pathlib import Path

import pytest

import omwatch
from omwatch import __version__
from omwatch.errors import OmwatchError
from omwatch.system import launcher
from omwatch.system.text import read_json

PACKAGE = Path(omwatch.__file__).parent
# These spell it out themselves, and by custom a name like these holds a part of one.
SPELLERS = re.compile(r"DamagedTombstones|runnable|OmwatchError|Refused|Unusable|Finding|__init__")
PARTS = re.compile(r"fix|cause|\w*(FIX|REINSTALL|RESTART|RESTORE)")


def unspelt(node):
    match node:
        case ast.Expr(value=ast.Constant()):
            return
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if SPELLERS.fullmatch(name):
            return
        case ast.Assign(targets=[ast.Name(id=name)]) if PARTS.fullmatch(name):
            return
        case ast.Constant(value=str(text)) if "`omwatch " in text:
            yield node.lineno
    for child in ast.iter_child_nodes(node):
        yield from unspelt(child)


def test_no_advice_gets_past_the_launcher():
    files = set(PACKAGE.rglob("*.py")) - {PACKAGE / "system" / "launcher.py"}
    assert [f"{file}:{line}" for file in files for line in unspelt(ast.parse(file.read_text()))] == []


@pytest.mark.parametrize(
    ("folder", "typed"),
    [
        (None, "omwatch"),
        ("/home/me/.pi/omwatch", "~/.pi/omwatch/omwatch"),
        ("/my pi/omwatch", "'/my pi/omwatch/omwatch'"),
    ],
)
def test_an_error_names_the_launcher(monkeypatch, folder, typed):
    monkeypatch.setenv("HOME", "/home/me")
    monkeypatch.setattr(launcher, "private_folder", lambda: folder)
    assert OmwatchError("x", "omwatch is away.", "Run `omwatch start`.").fix == f"Run `{typed} start`."


def test_the_pi_package_has_this_version_and_no_dependency():
    package = read_json(PACKAGE.parent / "package.json")
    assert package["version"] == __version__
    assert [key for key in package if key.endswith("ependencies")] == ["devDependencies"]
