"""Undoes the rarer escapes, which would otherwise have to be spelt out in every pattern."""

from bisect import bisect_right
from typing import NamedTuple

from omwatch.secrets.patterns import Secret, compiled

# A backslash is tried only at the start of its run, which keeps a long run linear.
_ESCAPE = (
    r"\\(?<!\\\\)\\{0,7}+(?:(?:u001[bB]|x1[bB]|033)\[[0-9;]{0,40}+[mK]|u00([2-7][0-9a-fA-F])|(/))"
    r"|%([2-4][0-9A-Fa-f])|&(quot|apos|amp|#3[49]|#x2[27]);"
)
_SIGNS = (
    (ord("\\"), r"\\(?:u00|/|x1[bB]|033)"),
    (ord("%"), r"%3[ADad]"),
    (ord("&"), r"&(?:quot|apos|amp|#)"),
)
_ENTITIES = {b"quot": b'"', b"#34": b'"', b"#x22": b'"', b"amp": b"&"}


class Unescaped(NamedTuple):
    raw: bytes
    ends: list[int]
    """Where each escape ends in `raw`."""
    shifts: list[int]
    """How many bytes had been saved before the first escape, and after each."""

    def in_original(self, secret: Secret) -> Secret:
        start, last = (at + self.shifts[bisect_right(self.ends, at)] for at in (secret.start, secret.end))
        return Secret(secret.kind, start, last)


def unescaped(raw: bytes) -> Unescaped | None:
    r"""Without `\u003d`, `\/`, `&quot;`, `%3D` and JSON-encoded colour codes. None if there are none."""
    for mark, pattern in _SIGNS:
        if mark in raw and compiled(pattern).search(raw, raw.find(mark), raw.rfind(mark) + 6):
            return _unescaped(raw)
    return None


def _unescaped(raw: bytes) -> Unescaped | None:
    parts, ends, shifts, position = [], [], [0], 0
    for escape in compiled(_ESCAPE).finditer(raw):
        code, entity = escape[1] or escape[3], escape[4]
        plain = (
            bytes([int(code, 16)]) if code else _ENTITIES.get(entity, b"'") if entity else escape[2] or b""
        )
        parts += [raw[position : escape.start()], plain]
        position = escape.end()
        shifts.append(shifts[-1] + len(escape[0]) - len(plain))
        ends.append(position - shifts[-1])
    return Unescaped(b"".join(parts) + raw[position:], ends, shifts) if ends else None
