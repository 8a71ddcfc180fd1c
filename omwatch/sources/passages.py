"""Cutting what was said into passages. It is masked first, so that no cut can hide a secret from the patterns."""

from __future__ import annotations

import functools
import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from omwatch import secrets
from omwatch.model.added_lines import COMMIT_MESSAGE, UNKNOWN_FILE, AddedLines
from omwatch.model.entry import Entry
from omwatch.model.message import NOT_IN_KEY, OUTPUT, MessageContent, Part, Role
from omwatch.secrets.redact import REACH, scrub, scrub_end
from omwatch.sources import written
from omwatch.system.text import inert, without_colour

CHARACTERS = 800
MAX_WHOLE = 2_000_000
"""The longest text that is kept whole. A longer one keeps half of this from each end."""
GAP = "\n[…]\n"

_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_STRIDE = 0x9E3779B97F4B  # by the golden ratio, so that the ids of one message do not start alike
_SLICE = 16 << 10
_MAX_PATH = 500
_MAX_FILES = 200
_NO_FILES = (UNKNOWN_FILE, COMMIT_MESSAGE)


class Piece(NamedTuple):
    role: Role
    text: str
    continues: bool
    """Whether it goes on from the piece before it."""
    files: tuple[str, ...]
    added: tuple[AddedLines, ...] = ()


def key_of(entry: Entry, parts: Sequence[Part]) -> int:
    """Names what an entry says by its time and words, which stay the same in a fork, and when ids change."""
    texts = [
        part.call_id + (part.text if part.key_text is None else part.key_text)
        for part in parts
        if part.key_text != NOT_IN_KEY
    ]
    return number_from(entry.timestamp or entry.id, *(texts or [entry.id]))


def exchange_opened_by(entry: Entry, content: MessageContent) -> int:
    return number_from("exchange", content.exchange_name or str(key_of(entry, content.parts)))


def id_of(key: int, position: int) -> int:
    return (key + (position + 1) * _STRIDE) % (1 << 48)


def number_from(*texts: str) -> int:
    """48 bits, which people see as 12 hex digits."""
    return int.from_bytes(hashlib.blake2b("\0".join(texts).encode(), digest_size=6).digest())


def cut(parts: Iterable[Part], prepared: Mapping[Part, list[str]] | None = None) -> Iterator[Piece]:
    """`prepared` has the texts of the parts that `prepare` has dealt with."""
    for part in parts:
        files = tuple(map(_masked_path, part.files[:_MAX_FILES]))
        texts = (prepared and prepared.get(_without_files(part))) or filter(None, _texts(part))
        for number, text in enumerate(texts):
            yield (
                Piece(part.role, text, True, ())
                if number
                else Piece(part.role, text, False, files, part.added)
            )


def with_added_lines(part: Part, relative: Callable[[str], str]) -> Part:
    """Add the digests of what a call writes. A file that a command writes counts among its files."""
    if not written.may_write(part):
        return part
    added = {}
    for path, text in itertools.islice(written.by_file(part).items(), _MAX_FILES):
        name = path if path in _NO_FILES or path in part.files else relative(path)
        added[name] = AddedLines.of(_masked_path(name), scrub(text))

    files = dict.fromkeys([*part.files, *(path for path in added if path not in _NO_FILES)])
    return part._replace(files=tuple(files), added=tuple(sorted(added.values())))


def prepare(parts: Iterable[Part], prepared: dict[Part, list[str]]) -> Iterator[None]:
    """Mask and cut a large message ahead of `cut`, in short steps."""
    for part in parts:
        texts = []
        for text in _texts(part):
            if text:
                texts.append(text)
            else:
                yield
        prepared[_without_files(part)] = texts
        yield


@functools.lru_cache(maxsize=256)
def _masked_path(path: str) -> str:
    return scrub(path, _MAX_PATH)


def _without_files(part: Part) -> Part:
    return part._replace(files=(), added=())


def _texts(part: Part) -> Iterator[str]:
    """The pieces of a part's text. An empty one only marks that a slice of the masking is done."""
    text = part.text.strip()
    if part.may_truncate or part.role is Role.EDIT or part.role in OUTPUT:
        return _pieces(text, CHARACTERS)
    return _pieces(text, MAX_WHOLE // 2) if len(text) <= _SLICE else _long_pieces(text)


def _long_pieces(text: str) -> Iterator[str]:
    plain, half = without_colour(text), MAX_WHOLE // 2
    # Each end is read with some of what is left out, which may show it to be a secret.
    ends = (
        [plain] if len(plain) <= MAX_WHOLE + 2 * _SLICE else [plain[: half + _SLICE], plain[-half - _SLICE :]]
    )
    masked = []
    for end in ends:
        slices = []
        for done in secrets.masked_slices(end, _SLICE):
            slices.append(done)
            yield ""
        masked.append(inert("".join(slices)))
    if len(masked) == 1 and len(masked[0]) <= MAX_WHOLE:
        yield from _split(masked[0])
    else:
        head, tail = masked[0], masked[-1]
        yield from _ends(head[: max(0, len(head) - _SLICE)], tail[_SLICE:], half)


def _pieces(text: str, from_each_end: int) -> Iterator[str]:
    if len(text) > 2 * (from_each_end + REACH):
        head, tail = scrub(text, from_each_end), scrub_end(text, from_each_end)
    elif len(head := (tail := scrub(text))) <= 2 * from_each_end:
        yield from _split(head)
        return
    yield from _ends(head, tail, from_each_end)


def _ends(head: str, tail: str, from_each_end: int) -> Iterator[str]:
    yield from _split(head[: _last_break(head, 0, from_each_end)])
    tail = tail[len(GAP) - from_each_end :]
    first_break = tail.find("\n", 0, CHARACTERS // 4) + 1 or tail.find(" ", 0, CHARACTERS // 4) + 1
    yield from _split(GAP + tail[first_break:])


def _split(text: str) -> Iterator[str]:
    """The pieces join up to the text again."""
    start = 0
    while len(text) - start > CHARACTERS:
        end = _last_break(text, start, start + CHARACTERS)
        yield text[start:end]
        start = end
    if start < len(text):
        yield text[start:]


def _last_break(text: str, start: int, end: int) -> int:
    for mark in _BREAKS:
        if (found := text.rfind(mark, max(start + 1, end - CHARACTERS // 2), end)) >= 0:
            return found + len(mark)
    return end
