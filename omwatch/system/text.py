"""Text as people save it, and as people read it."""

from __future__ import annotations

import contextlib
import io
import itertools
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_COLOUR = re.compile(r"\x1b\[[0-9;]{0,40}[mK]")
_HARMLESS = bytes(range(0x20, 0x7F)) + b"\t\n"
# C0 and C1 controls other than tab and LF, and the overrides that make text read in another order.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def encoding_of(data: bytes) -> str:
    """The encoding that a byte order mark names, else UTF-8 if the bytes are valid, else Windows-1252.

    Statistical detectors misread short UTF-8 files as Windows-1252, so none is used.
    """
    marked = json.detect_encoding(data[:3])
    return marked if marked != "utf-8" or data.decode(errors="ignore").encode() == data else "cp1252"


def decode(data: bytes) -> str:
    """Read a file as an editor saved it, with any line endings."""
    return io.TextIOWrapper(io.BytesIO(data), encoding_of(data), "replace").read()


def encodable(text: str) -> str:
    """Replace each lone surrogate with `?`, since UTF-8, and so SQLite, cannot hold one."""
    return text.encode(errors="replace").decode()


def without_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def inert(text: str) -> str:
    """Spell out whatever a terminal would obey."""
    rest = text.encode(errors="surrogatepass").translate(None, _HARMLESS)
    if not rest or not _CONTROL.search(rest.decode(errors="surrogatepass")):
        return text
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def cut(text: str, room: int | None) -> str:
    """At most `room` characters, the ellipsis included. None is no limit."""
    return text if room is None or len(text) <= room else text[: max(0, room - 1)] + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some_of(names: Sequence[str], limit: int | None) -> str:
    """The first few names, and how many more there are."""
    shown = names[:limit]
    return ", ".join(shown) + (f" and {len(names) - len(shown)} more" if len(names) > len(shown) else "")


def group_pieces(pieces: Sequence[T], continues: Callable[[T], object]) -> list[Sequence[T]]:
    """Group the passages into which each long text was split. `continues` is true of all but a text's first."""
    starts = [at for at, piece in enumerate(pieces) if not (at and continues(piece))]
    return [pieces[start:end] for start, end in itertools.pairwise([*starts, len(pieces)])]


def size(number: float) -> str:
    for unit in ("bytes", "kB", "MB"):
        if number < 1000:
            return f"{number:.0f} {unit}"
        number /= 1000
    return f"{number:.1f} GB"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, int(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days or hours:
        return f"{days}d {hours}h" if days else f"{hours}h {minutes}m"
    return f"{minutes} min" if minutes else f"{seconds} s"


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file that people or other programs write. Empty if there is none to read."""
    with contextlib.suppress(OSError, ValueError, RecursionError):
        if isinstance(fields := json.loads(decode(path.read_bytes())), dict):
            return fields
    return {}
