"""A repository's remote, named so that every spelling of its address gives the same name."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote

from omwatch.repositories import checkout
from omwatch.repositories.project import home
from omwatch.system import text

_REMOTE = re.compile(r'^\s*\[remote "([^"]*)"\][^\[]*?^\s*url\s*=\s*"?(.*?)"?\s*$', re.MULTILINE | re.DOTALL)
_REWRITES = re.compile(r'^\s*\[url "([^"]*)"\]([^\[]*)', re.MULTILINE)
_INSTEAD_OF = re.compile(r'^\s*insteadof\s*=\s*"?(.+?)"?\s*$', re.MULTILINE | re.IGNORECASE)
_URL = re.compile(r"(?:\w[\w+]*://(?:[^/]*@)?([^/:]+)(?::\d*)?/|(?:[^/@]*@)?([^/:]+):)/*(.*)")
# Hosts that give one repository another name over SSH than on the web.
_SAME_PLACE = (
    (re.compile(r"^(?:www|ssh|altssh)\."), ""),
    (re.compile(r"^(?:dev\.azure|vs-ssh\.visualstudio)\.com/v3/"), "dev.azure.com/"),
    (re.compile(r"^([^./]+)\.visualstudio\.com/(?:defaultcollection/)?"), r"dev.azure.com/\1/"),
    (re.compile(r"/_git/"), "/"),
    (re.compile(r"^([^/]+)/scm/(?=[^/]+/[^/]+$)"), r"\1/"),
)


def of(root: Path, git: Path) -> tuple[str | None, str | None]:
    """The checkout's `origin`, and the name that its notes are filed under: that of `origin`, or of the first remote.

    The second is part of the notes' format, so it cannot learn new spellings.
    """
    config = text.decode(checkout.read(git / "config"))
    urls = {name: url for name, url in _REMOTE.findall(config) if url and "\0" not in url}
    origin, first = urls.get("origin"), next(iter(urls.values()), None)
    return (
        origin and _canonical(_name(_expanded(origin, config), root)),
        first and _name(origin or first, root),
    )


def _name(url: str, root: Path) -> str:
    """`git@host:a/b.git` and `https://user@host/a/b` are both `host/a/b`."""
    if not url.startswith("file://") and (found := _URL.fullmatch(url)):
        return f"{found[1] or found[2]}/{found[3].rstrip('/').removesuffix('.git')}".lower()
    return os.path.realpath(root / url.removeprefix("file://")).removesuffix("/.git")


def _canonical(name: str) -> str:
    for pattern, instead in () if name.startswith("/") else _SAME_PLACE:
        name = pattern.sub(instead, unquote(name).lower())
    return name


def _expanded(url: str, config: str) -> str:
    """The address with the longest `insteadOf` applied, as git does."""
    own = (checkout.read(home() / name) for name in (".config/git/config", ".gitconfig"))
    rules: dict[str, str] = {
        short: base
        for base, section in _REWRITES.findall("\n".join([*map(text.decode, own), config]))
        for short in _INSTEAD_OF.findall(section)
    }
    short = max(filter(url.startswith, rules), key=len, default="")
    return rules.get(short, "") + url.removeprefix(short)
