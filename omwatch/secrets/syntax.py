"""How quotes, spaces and line breaks look in what tools print, as it is or JSON-encoded up to three times."""

import re
from typing import NamedTuple

from omwatch.secrets.patterns import SAMPLE, Secret, compiled, end_of

Cue = re.Match[bytes]

LINE_REACH = 1024
QUOTE = r"\\{0,7}+[\"'`]"
SPACE = r"(?:[ \t]|\\{1,4}+t){0,80}+"
NEWLINE = r"(?:\r?\n|\\{1,12}+(?:r\\{1,4}+)?n|\\\r?\n)"
# What precedes a line's own text: grep's path, a diff mark, a line number (Claude Code ends it with an
# arrow, which is read as `?`), a comment mark.
MARGIN = (
    rf"(?:[^\s\"'\\]{{1,200}}?(?:[:-]\d{{1,7}}+[ :-]|\.[a-z]{{1,5}}+[:-](?= )))?{SPACE}"
    rf"(?:(?:[+-]? {{0,8}}+\d{{1,7}}+(?:[|:?-]|(?=[ \t]|\\{{1,4}}+t))|[+>#*-]|//){SPACE}){{0,3}}"
)
WRAP = rf"{SPACE}(?:{NEWLINE}{MARGIN})?"

_BARE_VALUE = r"(?:[^\s\"'`\\,;&)}\]]|[,;&)}\]](?=[^\s\"'`\\,;&)}\].:])(?![\w.-]{1,40}+[=:]))*+"
# Pi's grep ends a long line so. The dots would make what is left of a value read as a placeholder.
_CUT = b"... [truncated]"


class Value(NamedTuple):
    start: int
    sample: bytes
    quote: bytes
    pattern: str

    @property
    def quoted(self) -> bool:
        return bool(self.quote)

    def secret(self, kind: str, raw: bytes) -> Secret:
        return Secret(kind, self.start, end_of(self.pattern, raw, self.start))


def value_at(raw: bytes, position: int, bare: str = _BARE_VALUE) -> Value:
    """The string that opens at `position`, or else as much as `bare` matches."""
    opening = compiled(rf"(?:[bru@](?=\\*+[\"']))?(?:({QUOTE})\1(?=\1[^\s\\]))?({QUOTE})").match(
        raw, position
    )
    start = opening.end() if opening else position
    pattern = quoted_value(opening[2]) if opening else bare
    end = end_of(pattern, raw, start, start + SAMPLE)
    if start <= (cut := raw.find(_CUT, start, end + len(_CUT))) < end:
        end = cut
    return Value(start, raw[start:end], opening[2][-1:] if opening else b"", pattern)


def quoted_value(opening: bytes) -> str:
    quote = opening[-1:].decode()
    if len(opening) == 1:
        return rf"(?:[^{quote}\\\r\n]|\\[^\r\n])*+"
    # Inside JSON-encoded text, the closing quote has exactly as many backslashes as the opening one.
    return rf"(?:[^{quote}\\\r\n]|(?!{re.escape(opening.decode())})\\++[^\r\n])*+"


def line_before(raw: bytes, position: int, reach: int = 200) -> bytes:
    """The part of its line that leads up to `position`."""
    line = raw[max(0, position - reach) : position].rpartition(b"\n")[2].rpartition(b"\\n")[2]
    return line.replace(b"\\\\t", b"\t").replace(b"\\t", b"\t")
