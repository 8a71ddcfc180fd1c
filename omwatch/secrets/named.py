"""Values given to a name: assignments, flags, headers and prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from omwatch.secrets.patterns import REDACTED, SAMPLE, Secret, compiled, end_of, has, matches
from omwatch.secrets.values import EXPRESSION, is_stand_in, looks_chosen, looks_generated

LINE_REACH = 1024
QUOTE = r"\\{0,7}+[\"'`]"
_NAME_END = r"(?:[_-]?(?:\d{1,2}|base|prod|live|dev|value))?"
GIVEN = (
    rf"{_NAME_END}(?:(?:{QUOTE}\]?|\*\*)?[ \t]{{0,40}}+"
    r"(?:: ?(?:str|string|&str) ?=|:=|=>|[?]?=(?!=)|:(?!:)(?:\*\*(?= ))?)"
    r"| (?:for [\w.@-]{1,40}+ (?:\w{1,20}+ )??)?(?:is|was|to)(?: now| set to)?:?(?= ))[ \t]{0,40}+"
)
_PASSWORD_NAME = r"pass(?:word|wd|phrase)|(?:\b|_)pass$|_pass[_-]?\d|pwd|secret(?:$|[_-]?key)"
_KEY_NAME = (
    r"(?:api|secret|private|access|auth|signing|encryption|master|licen[sc]e|account|app|client|service"
    r"|subscription|session|admin|role|hmac|jwt)[_. -]?key"
)
_BARE_VALUE = r"(?:[^\s\"'`\\,;&)}\]]|[,;&)}\]](?=[^\s\"'`\\,;&)}\].:])(?![\w.-]{1,40}+[=:]))*+"

Cue = re.Match[bytes]


class _Value(NamedTuple):
    start: int
    sample: bytes
    quoted: bool
    pattern: str

    def secret(self, kind: str, raw: bytes) -> Secret:
        return Secret(kind, self.start, end_of(self.pattern, raw, self.start))


def _value_at(raw: bytes, position: int) -> _Value:
    opening = compiled(rf"(?:[bru](?=\\*+[\"']))?({QUOTE})").match(raw, position)
    start = opening.end() if opening else position
    pattern = quoted_value(opening[1]) if opening else _BARE_VALUE
    end = end_of(pattern, raw, start, start + SAMPLE)
    return _Value(start, raw[start:end], bool(opening), pattern)


def quoted_value(opening: bytes) -> str:
    quote = opening[-1:].decode()
    if len(opening) == 1:
        return rf"(?:[^{quote}\\\r\n]|\\[^\r\n])*+"
    # Inside JSON-encoded text, the closing quote has exactly as many backslashes as the opening one.
    return rf"(?:[^{quote}\\\r\n]|(?!{re.escape(opening.decode())})\\++[^\r\n])*+"


def _name_of(raw: bytes, cue: Cue) -> bytes:
    """The whole name that ends in the cue, with the character before it."""
    before = raw[max(0, cue.start() - 64) : cue.start()]
    before = compiled(r"\\[nrt]").sub(b"\n", before)
    stem = end_of(r"(?:[\w.]|-(?!-))*+.?", before[::-1], 0)
    return before[len(before) - stem :] + raw[cue.start() : end_of(r"[\w-]*+", raw, cue.start(), cue.end())]


def assignment(raw: bytes, cue: Cue) -> Iterator[Secret]:
    value = _value_at(raw, cue.end())
    if not value.sample or is_stand_in(value.sample):
        return
    name = _name_of(raw, cue)
    words = compiled(r"(?<=[a-z])(?=P)").sub(b"_", name).lower()
    if has(_PASSWORD_NAME, words):
        if _is_password(raw, cue, name, value):
            yield value.secret("password", raw)
    elif _names_token(raw, cue, name) and _is_token(name, cue, value):
        yield value.secret("token", raw)


def _names_token(raw: bytes, cue: Cue, name: bytes) -> bool:
    if cue[0].startswith(b"key"):
        phrase = raw[max(0, cue.start() - 16) : cue.start() + 3].lower()
        return has(f"{_KEY_NAME}$", phrase) or matches(r"[?&]key|\W?(?![A-Z_]*PUB)[A-Z_]+_KEY", name)
    return not cue[0].startswith(b"pass") and not has(r"(?i)(?:page|next|continuation|sync)_?token", name)


def _is_token(name: bytes, cue: Cue, value: _Value) -> bool:
    sample = value.sample
    if not value.quoted and has(EXPRESSION, sample) and not matches(r"[\w+/=]{32,}", sample):
        return False
    if looks_generated(sample):
        return len(sample) >= 16 or not has(r"(?i)^\W?token$|(?<!api)_key$", name)
    # A name that can only mean a credential vouches for a value that is merely odd.
    certain = has(r"(?i)api[_-]?(?:key|token)|(?:auth|access|refresh|bot)[_-]?token|^[?&]token", name)
    certain = certain or (matches(r"\W?[A-Z_]*TOKEN", name) and cue[0].endswith(b"="))
    return (
        certain and b" " not in sample and not matches(r"[\d_.]+|x-[\w-]+", sample) and looks_chosen(sample)
    )


def _is_password(raw: bytes, cue: Cue, name: bytes, value: _Value) -> bool:
    sample = value.sample
    if has(r"^(?:~|\.\.?|[A-Z]:)?[/\\][\w./\\ -]*$|://", sample) and not matches(r"[\w+/]{40}", sample):
        return False
    if value.quoted:
        return _is_quoted_password(raw, name, value)
    if matches(r"[A-Za-z0-9+/=]{32,}", sample) and looks_generated(sample):
        return True
    if has(r" (?:is|was|to)\b", cue[0]):
        return looks_chosen(sample.rstrip(b".!?"))
    if looks_chosen(sample):
        return not matches(r"(?i)\w*(?:pass(?:word|wd)?|pwd?|secret)\d", sample) or not _is_in_code(
            raw, cue, value
        )
    if _is_in_code(raw, cue, value) or not matches(r"[A-Za-z0-9][\w-]*", sample):
        return False
    if matches(r"\W?[A-Z_]+", name) or name.startswith((b"?", b"&", b";", b"-")):
        return not matches(r"[A-Z_]+|\d", sample) and not has(r"(?i)^\W?(?:(?:old)?pwd|pass)$", name)
    lone_word = matches(r"[a-z]{4,}(?:-[a-z]+)*|\d{4,}", sample) or looks_generated(sample)
    after = value.start + len(sample)
    ends_line = has(r"^[ \t]*(?:$|[\r\n\"'#]|\\[nr\"])", raw[after : after + 16])
    return lone_word and has(r"(?i)password|secret", name) and (ends_line or cue[0].endswith(b"="))


def _is_in_code(raw: bytes, cue: Cue, value: _Value) -> bool:
    after = value.start + len(value.sample)
    return b" =" in cue[0] or has(r"^(?:[,)\]}:]|;\s| [=|}])", raw[after : after + 2])


def _is_quoted_password(raw: bytes, name: bytes, value: _Value) -> bool:
    sample = value.sample
    # In `input("Password: ") or "x"` the quote closes a string, and what follows it is code.
    if has(r"^(?:[\s,;:)\]}]|[.+%] ?\w+[ (+.]|\\[nr])", sample):
        return False
    if looks_chosen(sample) and b" " not in sample:
        return True
    describes = has(r"(?i)(?:\b|_)(?:pass(?:words?|wd|phrase)|secret)(?:\b|_)|[a-z]Password", sample)
    if describes or matches(r"[A-Z]+(?:_[A-Z]+)+|[A-Z][a-z]*(?: \S+){2,}[.?:]", sample):
        return False
    return not has(r"(?i)(?:\b|_)pass$", name) or matches(r"\W?[A-Z]\w*_PASS", name)


def flag_value(raw: bytes, cue: Cue) -> Iterator[Secret]:
    value = _value_at(raw, cue.end())
    sample = value.sample
    if is_stand_in(sample) or sample.startswith(b"-") or matches(r"[A-Z_]+", sample):
        return
    if b"pass" in cue[0] or b"secret " in cue[0]:
        if not cue[0].startswith((b"--no-", b"--ask-")) and (value.quoted or not has(EXPRESSION, sample)):
            yield value.secret("password", raw)
    elif looks_generated(sample) or looks_chosen(sample):
        yield value.secret("token", raw)


def dockerfile_env(raw: bytes, cue: Cue) -> Iterator[Secret]:
    value = _value_at(raw, cue.end())
    if raw.startswith(b"ENV ", cue.start()) and (looks_chosen(value.sample) or looks_generated(value.sample)):
        yield value.secret("password", raw)


def authorisation(raw: bytes, cue: Cue) -> Iterator[Secret]:
    value = _value_at(raw, cue.end())
    sample = value.sample
    if value.quoted:
        return
    basic = b"basic" in cue[0] and matches(r"[A-Za-z0-9+/]{8,}=*", sample) and has(r".[A-Z]", sample)
    in_header = cue[0].startswith(b"auth") and not has(EXPRESSION, sample) and looks_chosen(sample)
    if basic or in_header or looks_generated(sample):
        yield value.secret("authorisation", raw)


def cookies(raw: bytes, cue: Cue) -> Iterator[Secret]:
    position = cue.end()
    # Bounded, so that a header of harmless pairs is not read again from each cue inside it.
    stop = position + LINE_REACH
    while pair := compiled(r"(?:; ?)?([\w.-]{1,64}+)=").match(raw, position, stop):
        value = _Value(pair.end(), b"", False, r"[^\s;,\"'`\\]*+")
        position = end_of(value.pattern, raw, value.start, value.start + SAMPLE)
        sample = raw[value.start : position]
        session = has(r"(?i)sess|sid|auth|token", pair[1]) and looks_chosen(sample)
        if session or looks_generated(sample):
            secret = value.secret("cookie", raw)
            position, stop = secret.end, stop + secret.end - secret.start - len(REDACTED)
            yield secret
