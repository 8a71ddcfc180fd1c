"""Secrets known by their place in a URL, a command or a key file."""

from collections.abc import Iterator

from omwatch.secrets.named import LINE_REACH, Cue, quoted_value
from omwatch.secrets.patterns import SAMPLE, Secret, compiled, end_of, has
from omwatch.secrets.values import is_stand_in

# The last @ before the path ends the password; failing that, the password itself holds a slash.
BEFORE_HOST = r"[^\s/\"'`\\]{1,1500}|[^\s@:\"'`\\]{1,128}+"


def url_password(raw: bytes, cue: Cue) -> Iterator[Secret]:
    start, end = cue.span(1)
    password = raw[start:end]
    # With a slash, `host:8080/path@v1` is a port and a path.
    if not is_stand_in(password) and not has(r"^\d+[/?#]", password):
        yield Secret("url-password", start, end)


def curl_password(raw: bytes, cue: Cue) -> Iterator[Secret]:
    if not has(r"\bcurl\b", raw[max(0, cue.start() - LINE_REACH) : cue.start()]):
        return
    pattern = quoted_value(cue[1]) if cue[1] else r"[^\s\"'`\\]*+"
    if not is_stand_in(raw[cue.end() : end_of(pattern, raw, cue.end(), cue.end() + SAMPLE)]):
        yield Secret("password", cue.end(), end_of(pattern, raw, cue.end()))


def webhook(raw: bytes, cue: Cue) -> Iterator[Secret]:
    if not has(r"(?i)x{8}", cue[1]):
        yield Secret("webhook", *cue.span(1))


_KEY_BREAK = r"(?:\s|\\{1,4}+[nr]|\\{0,3}+[\"']|[,+>#](?=\s))"
_KEY_HEADERS = (
    rf"(?:{_KEY_BREAK}{{0,32}}+(?:Proc-Type|DEK-Info|Version|Comment|Charset):[^\r\n\\]{{0,120}}+){{0,4}}+"
)
_KEY_CHARACTER = r"(?:[A-Za-z0-9+/=]|\\/)"
_KEY_FOOTER = r"-----END [A-Z0-9 ]{0,40}+-----"
_KEY_BODY = (
    rf"{_KEY_HEADERS}(?:{_KEY_BREAK}{{0,80}}+(?:\d{{1,5}}+\t)?{_KEY_CHARACTER}{{16,}}+)++"
    rf"(?:(?:{_KEY_BREAK}{{0,80}}+{_KEY_CHARACTER}++){{0,4}}+{_KEY_BREAK}{{0,80}}+{_KEY_FOOTER}"
    rf"|(?:\r?\n|\\n){_KEY_CHARACTER}++(?![^\r\n\\\"']))?"
)
_SHORT_KEY_BODY = (
    rf"(?:{_KEY_BREAK}{{1,32}}+{_KEY_CHARACTER}{{1,80}}+){{1,4}}+{_KEY_BREAK}{{1,32}}+{_KEY_FOOTER}"
)


def private_key(raw: bytes, cue: Cue) -> Iterator[Secret]:
    # A BEGIN line with no body is code that parses keys, or prose about them.
    if body := compiled(f"{_KEY_BODY}|{_SHORT_KEY_BODY}").match(raw, cue.end()):
        yield Secret("private-key", cue.start(), body.end())
