"""Private keys, whatever stands before and after each line, and whichever end was cut off.

The lines of a body are known by their own look, so no tool's prefix has to be known.
"""

import binascii
import string
from collections.abc import Iterator
from typing import NamedTuple

from omwatch.secrets.patterns import SAMPLE, Secret, compiled, end_of, has, matches
from omwatch.secrets.syntax import MARGIN, NEWLINE, Cue, line_before
from omwatch.secrets.values import reads_as_words

LABEL = r"(?:[a-z0-9]{1,12}+ ){0,2}private key(?: block)?-----"
BETWEEN_LINES = 600
"""The most that may lie between two lines of a body."""

_BASE64 = r"[A-Za-z0-9+/]"
_LOWER = string.ascii_lowercase.encode()
_LINE = 40
_BREAK = r"(?:\s|\\{1,4}+[nr]|\\{0,3}+[\"']|[,+>#](?=\s))"
# In code that joins strings, a line ends twice: within its quotes, and after them.
_LINE_END = rf"{NEWLINE}(?:\\*+[\"'`][ +,]{{0,4}}+{NEWLINE})?"
_HEADERS = rf"(?:{_BREAK}{{0,32}}+(?:Proc-Type|DEK-Info|Version|Comment|Charset):[^\r\n\\]{{0,120}}+){{0,4}}+"
_FOOTER = r"-----END [A-Z0-9 ]{0,40}+-----"
# Directly under its header, a body needs no particular look.
_PLAIN_BODY = (
    rf"{_HEADERS}(?:{_BREAK}{{0,80}}+[A-Za-z0-9+/=]{{16,}}+(?![\w.:-]{{0,80}}:\d|[\w.-]+-\d+-))++"
    rf"|(?:{_BREAK}{{1,32}}+[A-Za-z0-9+/=]{{1,80}}+){{1,4}}+(?={_BREAK}{{1,32}}+{_FOOTER})"
)
# PKCS #1, PKCS #8 and SEC 1 open with a version number, which certificates and public keys do not.
_PRIVATE_BYTES = (
    r"(?s)\x30(?:\x82..|\x81.|[^\x80-\xff])\x02\x01[\x00\x01][\x02\x04\x30]"
    r"|openssh-key-v1|-----BEGIN [A-Z ]*PRIVATE"
)


class _Body(NamedTuple):
    end: int
    widths: list[int]
    footer: bytes


def from_header(raw: bytes, cue: Cue) -> Iterator[Secret]:
    plain = end_of(_PLAIN_BODY, raw, cue.end())
    body = _follow(raw, plain, begun=plain > cue.end())
    # A BEGIN line with no body is code that parses keys, or prose about them.
    if body.end > cue.end():
        yield Secret("private-key", cue.start(), body.end)


def last_line(raw: bytes, cue: Cue) -> Iterator[Secret]:
    """All that is left of a key may be a short line above its footer."""
    if (start := _line_above(raw, cue.start())) < cue.start():
        yield Secret("private-key", start, cue.end())


def without_header(raw: bytes, runs: list[tuple[int, int]]) -> Iterator[Secret]:
    """Bodies as `tail`, a read from an offset, a search or the context of a diff shows them."""
    position = 0
    for start, end in runs:
        # grep's `-12-` and a diff's `-` are word characters, but no part of the line.
        run = raw[start:end].rpartition(b"-")[2]
        if len(run) < 16 or end <= position or not _is_mixed(run):
            continue
        start = end - len(run)
        behind = raw[max(position, start - SAMPLE) : start]
        start -= end_of(f"{_BASE64}*+", behind[::-1], 0)
        start += raw[start - 1 : start + 1] in (b"\\n", b"\\t")
        position = end_of(f"{_BASE64}*+", raw, start)
        if position - start < _LINE or not _looks_encoded(raw[start:position]):
            continue
        body = _follow(raw, start, begun=False)
        position = max(position, body.end)
        if kind := _kind_of(raw, start, body):
            yield Secret(kind, _line_above(raw, start), position)


def _kind_of(raw: bytes, start: int, body: _Body) -> str | None:
    opening = raw[start : start + SAMPLE].lstrip(b"+")[:_LINE]
    if b"PRIVATE" in body.footer or compiled(_PRIVATE_BYTES).match(_decoded(opening)):
        return "private-key"
    above = raw[max(0, start - BETWEEN_LINES) : start].rpartition(b"-----BEGIN ")
    if body.footer or (above[1] and b"-----END " not in above[2]):
        return None
    # PEM wraps at 64 and OpenSSH at 70, and a diff's `+` counts as one more.
    full_lines = sum(width in (64, 65, 70, 71) for width in body.widths)
    opens_line = has(rf"^{MARGIN}$|(?:Text|_string)\\*\":\\*\"$", line_before(raw, start))
    # The middle of a certificate looks the same, so this kind is a guess.
    return "key-fragment" if full_lines >= (1 if opens_line else 2) else None


def _decoded(opening: bytes) -> bytes:
    return binascii.a2b_base64(opening) if matches(f"{_BASE64}{{{_LINE}}}", opening) else b""


def _follow(raw: bytes, end: int, *, begun: bool) -> _Body:
    """Follow a key from `end` to its footer, or else to the last line of its body."""
    widths: list[int] = []
    position = end
    candidate = compiled(rf"{_FOOTER}|-----BEGIN |(?:\\[nt])?+({_BASE64}{{16,}}+)")
    while found := candidate.search(raw, position, end + BETWEEN_LINES + SAMPLE):
        # Blank lines, a short line and a checksum may come between; before the first line, headers too.
        if len(compiled(_LINE_END).findall(raw, end, found.start())) > (3 if begun else 6):
            break
        if not found[1]:
            if begun and found[0].startswith(b"-----END"):
                return _Body(found.end(), widths, found[0])
            break
        position = end_of(f"{_BASE64}*+", raw, found.end())
        line = raw[found.start(1) : position]
        if _looks_encoded(line) and (len(line) >= _LINE or not begun):
            widths.append(len(line))
            end = position = end_of("={0,2}", raw, position)
            begun = True
    return _Body(_after_short_line(raw, end) if begun else end, widths, b"")


def _after_short_line(raw: bytes, end: int) -> int:
    """Include a last line that is too short to be known by its length, for a key whose footer was cut off."""
    ending = rf"({_BASE64}{{1,80}}+={{0,2}})(?=[\r\n\\\"']|\.\.\.|$)"
    if raw[end - 1 : end] == b"=":
        return end
    last = compiled(rf"{NEWLINE}(?:{MARGIN}|[^\r\n\\]{{0,200}}?[ :\"']){ending}").match(raw, end)
    return last.end() if last and _ends_body(last[1]) else end


def _ends_body(run: bytes) -> bool:
    """Too short for `_looks_encoded` to judge, but base64 comes in fours and a word has no capital inside."""
    in_fours = len(run.lstrip(b"+")) % 4 == 0 or len(run) % 4 == 0
    unlike_word = run.endswith(b"=") or (in_fours and has(r".[a-z].*[A-Z0-9]|[A-Z0-9]{2}.*[a-z]", run))
    return (unlike_word and len(run) >= 4) or (len(run) >= 8 and _looks_encoded(run))


def _line_above(raw: bytes, position: int) -> int:
    """Where the base64 that ends the previous line starts, or `position` if there is none."""
    floor = max(0, position - 300)
    breaks = [match.start() for match in compiled(NEWLINE).finditer(raw, floor, position)]
    above = raw[floor : breaks[-1]].rstrip(b"\\\"',+ ") if breaks else b""
    run = above[len(above) - end_of(rf"={{0,2}}(?:(?![nt]\\){_BASE64})*+", above[::-1], 0) :]
    return floor + len(above) - len(run) if _ends_body(run) else position


def _is_mixed(run: bytes) -> bool:
    """Two in five random characters are lower-case, and four in five of a name's."""
    return (
        run.isalnum() and not run.islower() and len(run) // 4 <= len(run.translate(None, _LOWER)) < len(run)
    )


def _looks_encoded(line: bytes) -> bool:
    sample = line[:SAMPLE]
    return _is_mixed(sample.translate(None, b"+/=")) and not reads_as_words(sample)
