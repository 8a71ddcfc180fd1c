"""Statements that send credential files, or the whole environment, over the network.

A source and a way out must meet in one statement: either alone is ordinary, and so is one token in a header.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

_LONGEST_STATEMENT = 2000

_FILE = (
    r"(?:\.ssh/id_\w++(?!\.pub)|\.ssh/?(?=[\s\"'])|\.aws/credentials|\.netrc|\.npmrc|\.pypirc|\.git-credentials"
    r"|\.kube/config|\.docker/config\.json|\.pi/agent/auth\.json|/etc/shadow|(?<!\w)\.env(?![\w.-]))"
)
_SENDER = r"\b(?:curl|wget|nc|ncat|netcat|socat)\s"
_DUMP = rf"(?:(?<![\w./-])(?:env|printenv)\s*+(?=[|)`])|\b(?:cat|base64|tar|gzip)\s[^|;&]{{0,200}}?{_FILE})"
_CALL = (
    r"\b(?:fetch|urlopen|sendBeacon|(?:requests|httpx|axios|got)\.(?:post|put|patch)|http\.Post(?:Form)?"
    r"|(?:client|Client::new\(\))\s*\.post)\("
)
_READ = (
    r"(?:\bos\.environ(?:\.copy\(\))?|\bprocess\.env|\bos\.Environ\(\)|\benv::vars\(\))\s*+(?=[,)}]|\.collect)"
    rf"|\b(?:open|readFile|readFileSync|ReadFile|Open|read_to_string)\([^;]{{0,100}}?{_FILE}"
)
_CUE = re.compile(r"curl|wget|nc |ncat|netcat|socat|/dev/tcp|fetch\(|urlopen|Beacon|\.[pP](?:ost|ut|atch)")
_SHELL = re.compile(
    rf"{_DUMP}[^;&]{{0,200}}?(?:\|\s*{_SENDER}|>\s*/dev/tcp/)"
    rf"|{_SENDER}[^|;]{{0,300}}?(?:(?:@|<\s*|(?:-T|--upload-file|--post-file)[ =])[^\s]{{0,100}}?{_FILE}"
    rf"|\$\(\s*{_DUMP})"
)


def find(content: str) -> Iterator[tuple[int, str]]:
    if not _CUE.search(content):
        return
    lines = content.split("\n")
    for index, line in enumerate(lines):
        if len(line) > _LONGEST_STATEMENT or line.lstrip().startswith(("#", "//", "* ")):
            continue
        if not _CUE.search(line):
            continue
        start = index
        while start > max(0, index - 8) and lines[start - 1].endswith(("\\", "|")):
            start -= 1
        following = "\n".join(lines[start : index + 12])[:_LONGEST_STATEMENT]
        command = re.sub(r"\\\n|(?<=\|)\n", " ", following).partition("\n")[0]
        calls = (call for call in re.finditer(_CALL, following) if call.start() < len(line))
        if _SHELL.search(command) or any(re.search(_READ, _arguments(call)) for call in calls):
            yield (
                start + 1,
                "Remove this: it sends a credential file or the whole environment over the network.",
            )


def _arguments(call: re.Match[str]) -> str:
    rest, depth = call.string[call.end() :], 1
    for bracket in re.finditer(r"[()]", rest):
        depth += 1 if bracket[0] == "(" else -1
        if depth == 0 and not re.match(r"\s*\.(?:body|json|form)\(", rest[bracket.end() :]):
            return rest[: bracket.end()]
    return rest
