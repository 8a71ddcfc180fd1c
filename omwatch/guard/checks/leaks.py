"""Credentials in tracked files, and code that sends them away. No finding quotes what it found."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator

from omwatch import secrets
from omwatch.guard.checks import exfiltration, globs, imports
from omwatch.guard.checks.declaration import Declaration
from omwatch.guard.checks.project import Checkout, line_at
from omwatch.guard.checks.results import Check, Violation, not_applicable, verdict
from omwatch.system.text import count

_MARK = re.compile(r"omwatch: ?allow|gitleaks:allow|pragma: allowlist secret")
# Known by a name or a place, not by a format. That is enough to mask on, but not to fail a project.
_GUESSED = frozenset({"password", "token", "authorisation", "cookie", "url-password", "jwt"})
_PROSE = (
    ".md",
    ".mdx",
    ".rst",
    ".txt",
    ".adoc",
    ".html",
    ".1",
    ".5",
    ".7",
    ".map",
    ".d.ts",
    ".d.mts",
    ".d.cts",
)
_ILLUSTRATIVE = re.compile(
    r"(?i)(?:^|[/_.-])(?:_*tests?_*|conftest|testdata|specs?|fixtures?|mocks?|examples?|samples?|template|docs?)[/_.-]"
    r"|\.(?:example|sample|template)$"
)
_MADE_UP = re.compile(r"(?i)example|abcdefg|1234567|x{6}|0{8}")
_WORDY = re.compile(r"(?i)pass|secret|token|test|dummy|fake|[\s{}()<>\\]")
_LOCAL_HOST = re.compile(r"@(?:localhost|127\.0\.0\.1|(?:[\w.-]+\.)?example\.\w+|[\w-]+)(?![\w.-])")

_Scan = Callable[[str, str], Iterator[tuple[int, str]]]


def check_secrets(project: Checkout, declared: Declaration) -> Check:
    return _check("secrets", _secrets, project, declared)


def check_exfiltration(project: Checkout, declared: Declaration) -> Check:
    return _check("exfiltration", _exfiltration, project, declared)


def _check(name: str, scan: _Scan, project: Checkout, declared: Declaration) -> Check:
    files = project.tracked
    if files is None:
        # Outside git nothing marks these as shared, and they are where secrets belong.
        files = [file for file in project.files if not posixpath.basename(file).startswith(".env")]
    allowed = [globs.floating(pattern) for pattern in declared.allowed_secrets]
    findings, scanned = [], 0
    for file in files:
        if globs.any_covers(allowed, file) or (project.root / file).is_symlink():
            continue
        if (content := project.read(file)) is None:
            continue
        scanned += 1
        if hits := list(scan(file, content)):
            lines = content.split("\n")
            findings += [Violation(words, file, line) for line, words in hits if not _is_marked(lines, line)]
    if not scanned:
        return not_applicable(name, "there are no tracked text files to read", critical=True)
    return verdict(name, findings, f"none in {count(scanned, 'file')} of {len(files):,}", critical=True)


def _is_marked(lines: list[str], number: int) -> bool:
    above = lines[number - 2] if number > 1 else ""
    return bool(
        _MARK.search(lines[number - 1]) or (re.match(r"\s*(?:#|//|<!--|/\*)", above) and _MARK.search(above))
    )


def _secrets(file: str, content: str) -> Iterator[tuple[int, str]]:
    illustrative = file.endswith(_PROSE) or _ILLUSTRATIVE.search(file)
    for secret in secrets.find(content):
        value = content[secret.start : secret.end]
        if secret.kind == "key-fragment":  # any wrapped base64 looks like one
            continue
        if secret.kind != "private-key" and _MADE_UP.search(value):
            continue
        if secret.kind in _GUESSED and (illustrative or not _is_convincing(secret, file, content)):
            continue
        yield line_at(content, secret.start), f"Remove and revoke the plaintext secret ({secret.kind})."


def _is_convincing(secret: secrets.Secret, file: str, content: str) -> bool:
    value = content[secret.start : secret.end]
    if secret.kind == "jwt":
        return True
    if secret.kind == "url-password" and _LOCAL_HOST.match(content, secret.end):
        return False
    is_bare = content[secret.end : secret.end + 1] not in "\"'`\\&@"
    if is_bare and value.isidentifier() and file.endswith(imports.SUFFIXES):
        return False
    mixed = re.search(r"\d", value) and re.search(r"[A-Za-z]", value)
    return len(value) >= 8 and bool(mixed) and value.isascii() and not _WORDY.search(value)


def _exfiltration(file: str, content: str) -> Iterator[tuple[int, str]]:
    if not file.endswith(_PROSE):
        yield from exfiltration.find(content)
