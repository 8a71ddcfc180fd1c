"""Recognises credentials in text, and masks them.

Time is linear: a candidate is judged on a bounded sample, and only an accepted one is followed to its
end, where the search resumes. No verdict depends on text more than `_LOOKAHEAD` past a secret's start.
Rules read one byte per character, so their offsets are offsets in the original string.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

REDACTED = "[redacted]"

_SAMPLE = 96
_LINE_REACH = 1024
_LOOKAHEAD = 2048
_LONGEST_KEY = 16384


class Secret(NamedTuple):
    """The secret part of a text: `text[start:end]`."""

    kind: str
    start: int
    end: int


def find(text: str) -> list[Secret]:
    """The secrets in `text`, in order and without overlaps."""
    raw = text.encode("ascii", "replace")
    found = _provider_tokens(raw)
    lowered = raw.lower()
    for holds_cue, rules in _prefilters():
        if holds_cue(lowered):
            for cue, read in rules:
                found += _follow_cues(raw, lowered, cue, read)
    return _merged(found) if len(found) > 1 else found


def mask(text: str) -> str:
    """`text` with `[redacted]` in place of each secret."""
    found = find(text)
    return _masked_up_to(text, found, len(text)) if found else text


def masked_head(text: str, limit: int) -> str:
    """The first `limit` characters of `mask(text)`, reading an amount of text that `limit` bounds.

    The result is shorter when secrets fill nearly all that may be read.
    """
    if limit <= 0:
        return ""
    for reach in (limit, 4 * limit + _LONGEST_KEY):
        window = text[: _window_end(text, reach)]
        if len(window) == len(text):
            return mask(text)[:limit]
        head = _masked_up_to(window, find(window), reach)
        if len(head) >= limit:
            break
    return head[:limit]


def _window_end(text: str, reach: int) -> int:
    """Only a key file, or a run with no space in it, needs the whole look-ahead."""
    space = text.find(" ", reach + _SAMPLE + 32, reach + _LOOKAHEAD)
    return reach + _LOOKAHEAD if space < 0 or "-----" in text[:space] else space + 1


def _masked_up_to(text: str, found: list[Secret], stop: int) -> str:
    parts, position = [], 0
    for secret in found:
        if secret.start >= stop:
            break
        parts += [text[position : secret.start], REDACTED]
        position = secret.end
    return "".join(parts) + text[position:stop]


def _merged(found: list[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if not merged or secret.start > merged[-1].end:
            merged.append(secret)
        elif secret.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=secret.end)
    return merged


@cache
def _re(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


def _has(pattern: str, value: bytes) -> bool:
    return _re(pattern).search(value) is not None


def _is(pattern: str, value: bytes) -> bool:
    return _re(pattern).fullmatch(value) is not None


def _end_of(pattern: str, raw: bytes, start: int, stop: int | None = None) -> int:
    match = _re(pattern).match(raw, start, len(raw) if stop is None else stop)
    return match.end() if match else start


# Tokens that announce themselves with a prefix.

_PROVIDERS = (
    # kind, prefix, body
    ("anthropic", r"sk-ant-", r"[\w-]{20}"),
    ("openai", r"sk-(?:proj|svcacct|admin|None)-", r"[\w-]{20}"),
    ("openrouter", r"sk-or-v1-", r"\w{32}"),
    ("openai", r"sk-", r"(?:[a-z]{2,8}-)?[A-Za-z0-9]{20}"),
    ("aws", r"A[KS]IA", r"[A-Z0-9]{16}\b"),
    ("github", r"gh[oprsu]_", r"[A-Za-z0-9]{20}"),
    ("github", r"github_pat_", r"[A-Za-z0-9]{20}"),
    ("gitlab", r"gl(?:pat|dt|rt|ptt|cbt|oas|agent)-", r"[\w-]{20}(?:[\w-]*+\.\w\w\.\w{9})?"),
    ("slack", r"(?:xox[abceprs]|xapp)-", r"\d[\w-]{14}"),
    ("stripe", r"[rs]k_(?:live|test)_|whsec_", r"[A-Za-z0-9]{16}"),
    ("google", r"AIza", r"[\w-]{30}"),
    ("google", r"GOCSPX-|ya29\.", r"[\w-]{20}"),
    ("npm", r"npm_", r"[A-Za-z0-9]{30}"),
    ("pypi", r"pypi-Ag", r"[\w-]{30}"),
    ("huggingface", r"hf_", r"[A-Za-z0-9]{30}"),
    ("sendgrid", r"SG\.", r"[\w-]{20,40}+\.[\w-]{20}"),
    ("groq", r"gsk_", r"[A-Za-z0-9]{30}"),
    ("xai", r"xai-", r"[A-Za-z0-9]{30}"),
    ("perplexity", r"pplx-", r"[A-Za-z0-9]{30}"),
    ("replicate", r"r8_", r"[A-Za-z0-9]{30}"),
    ("cerebras", r"csk-", r"[a-z0-9]{40}"),
    ("nvidia", r"nvapi-", r"[\w-]{40}"),
    ("tavily", r"tvly-", r"(?:dev-|prod-)?[A-Za-z0-9]{24}"),
    ("langsmith", r"lsv2_(?:pt|sk)_", r"[a-f0-9]{32}"),
    ("digitalocean", r"do[opr]_v1_", r"[a-f0-9]{40}"),
    ("docker", r"dckr_[op]at_", r"[\w-]{20}"),
    ("shopify", r"shp(?:at|ca|pa|ss)_", r"[a-fA-F0-9]{32}"),
    ("supabase", r"sbp_|sb_secret_", r"[A-Za-z0-9]{20}"),
    ("linear", r"lin_api_", r"[A-Za-z0-9]{30}"),
    ("notion", r"ntn_", r"[A-Za-z0-9]{40}"),
    ("atlassian", r"ATATT3", r"[\w=-]{40,}+"),
    ("databricks", r"dapi", r"[a-f0-9]{32}"),
    ("vault", r"hv[bs]\.", r"[A-Za-z0-9]{20}"),
    ("tailscale", r"tskey-(?:auth|api|client)-", r"[\w-]{20}"),
    ("age", r"AGE-SECRET-KEY-1", r"[A-Z0-9]{40}"),
    ("jwt", r"eyJ", r"[\w-]{10,1500}+\.e[wy][\w-]{8,}+(?:\.[\w-]++)?"),
    ("jwt", r"eyJ", r"[\w-]{17,1500}+\.[\w-]{0,512}+(?:\.[\w-]++){1,3}"),
)

# A literal \n or a percent escape ends in a letter or digit, yet a word starts after it.
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_LONG_RUN = b"w" * 20
_RUNS = bytes(ord("w" if chr(byte).isalnum() or chr(byte) in "_-" else " ") for byte in range(256))


@cache
def _provider_pattern() -> re.Pattern[bytes]:
    rules = "|".join(f"(?:{prefix})({body})" for _, prefix, body in _PROVIDERS)
    return re.compile(rf"{_WORD_START}(?:{rules})[\w-]*+".encode())


@cache
def _provider_prefixes() -> re.Pattern[bytes]:
    # Alternatives that each open with a literal let the engine skip ahead by first character.
    return re.compile("|".join(prefix for _, prefix, _ in _PROVIDERS).encode())


def _provider_tokens(raw: bytes) -> list[Secret]:
    """Every format holds 20 word characters in a row, so only the surroundings of such runs are tried."""
    found: list[Secret] = []
    runs = raw.translate(_RUNS)
    position = 0
    while (start := runs.find(_LONG_RUN, position)) >= 0:
        end = runs.find(b" ", start)
        end = len(raw) if end < 0 else end
        if _is_plain_name(raw[start:end]):
            position = end
            continue
        position = max(position, start - 20 if raw[start - 1 : start] == b"." else start)
        while prefix := _provider_prefixes().search(raw, position, end + 1):
            position = prefix.start() + 1
            if (token := _provider_pattern().match(raw, prefix.start())) and token.lastindex:
                position = token.end()
                if _is_issued(raw[token.start(token.lastindex) : position][:_SAMPLE]):
                    found.append(Secret(_PROVIDERS[token.lastindex - 1][0], *token.span()))
        position = max(position, end)
    return found


def _is_plain_name(run: bytes) -> bool:
    letters = run.translate(None, b"_-")
    return letters.isalpha() and (letters.islower() or (b"_" in run and letters.isupper()))


def _is_issued(body: bytes) -> bool:
    return not _is(r"(?:[a-z]{1,14}+[_-])++[a-z]{1,14}|(?:api\d\d-)?[xX0_-]+|(?:[A-Z]++_)++[A-Z]+", body)


# Whether a value looks like a credential, or like the code and prose that usually follow such a name.

_PLACEHOLDER_START = (
    r"\$[A-Za-z_][A-Za-z_:]*+(?:\d?$|[/.\\])|\$[A-Z_0-9]+$|[<\[].*[>\]]$|<[A-Za-z]|%(?:[sr]$|\(|\w+%$)"
    r"|[\W_]*+$|(?i:xxx$|your|change[_-]?me$|(?:dummy|example|fake)\b)"
)
_PLACEHOLDER_PART = r"redacted|placeholder|xxxxx|\$[{(]|\{\{|\{[\w.\[\]()!:]*+\}|\.\.\.|\*\*\*|_here$|-here$"
_ORDINARY_WORD = (
    r"(?i)str|string|bytes|int|bool|boolean|number|text|any|object|unknown|optional|required|none|null|nil"
    r"|undefined|true|false|yes|no|on|off|empty|unset|hidden|masked|value|default|auto|prompt|ask|env"
    r"|pass|pw|pwd|passwd|password|passphrase|secret|token|key|user|username|test|foo|bar|baz|self|this"
    r"|an?|the|and|or|not|is|was|to|in|as|if|for|from|with|when|will|can|that|flags?|options?|arguments?|parameters?"
    r"|missing|invalid|expired|incorrect|wrong|inherit|never|always|read|write"
)
_EXPRESSION = (
    r"^[*&!-]{0,2}[A-Za-z_][\w.:]*+(?:[(\[{<]|\?\.|->)|^[(\[{/~`]|^\.\.?/"
    r"|^[*&]{0,2}[A-Za-z_]\w*+(?:\.#?[A-Za-z_]\w*+)++!?$|^\*{1,2}[a-z_]+$"
)
_IDENTIFIER = (
    r"_*(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|x(?:509|(?=-)))"
    r"(?:[A-Z][a-z]{2,}+|API|URL|I[Ddnfs]|O[fnr]|To|By|[A-Z]\d{1,3}+(?=[A-Z][a-z]{3})"
    r"|\d{0,3}+[_./: -][A-Za-z]*+|\d{1,3}+(?![a-z]))*+\$?"
)


def _is_stand_in(value: bytes) -> bool:
    if _is(_ORDINARY_WORD, value) or _re(_PLACEHOLDER_START).match(value):
        return True
    return _has(_PLACEHOLDER_PART, value.lower())


def _looks_generated(value: bytes) -> bool:
    if len(value) < 8 or not _is(r"[\w+/=.~:|%!@#$^&*-]+", value) or _is_stand_in(value):
        return False
    if _is(_IDENTIFIER, value) or _has(r"://|^[/~.](?:[a-z._-]*/)", value):
        return False
    if b"." in value and not _has(r"[A-Za-z0-9]{16}", value):
        return False
    mixed_case = len(_re(r"[a-z][A-Z]").findall(value)) * 7 >= len(value) >= 16
    return mixed_case or (_has(r"\d", value) and _has(r"[A-Za-z]", value))


def _looks_chosen(value: bytes) -> bool:
    """Like a password that someone made up, even where nothing else marks it as a literal."""
    if len(value) < 6 or _is_stand_in(value) or _has(_EXPRESSION, value):
        return False
    if _is(
        r"(?i)(?:sha|md|utf|base|aes|argon|pbkdf|u?int|u)-?\d+[\w-]*|0x[\da-f]{1,8}|\d+-[a-z-]+|\w+_[a-z]+\d?",
        value,
    ):
        return False
    return _has(r"\d|[A-Za-z](?:[!@#%^&*+]|\$.)", value)


# Values given to a name: assignments, flags, headers and prose.

_QUOTE = r"\\{0,7}+[\"'`]"
_NAME_END = r"(?:[_-]?(?:\d{1,2}|base|prod|live|dev|value))?"
_GIVEN = (
    rf"{_NAME_END}(?:(?:{_QUOTE}\]?|\*\*)?[ \t]{{0,40}}+"
    r"(?:: ?(?:str|string|&str) ?=|:=|=>|[?]?=(?!=)|:(?!:)(?:\*\*(?= ))?)"
    r"| (?:for [\w.@-]{1,40}+ (?:\w{1,20}+ )??)?(?:is|was|to)(?: now| set to)?:?(?= ))[ \t]{0,40}+"
)
_PASSWORD_NAME = r"pass(?:word|wd|phrase)|(?:\b|_)pass$|_pass[_-]?\d|pwd|secret(?:$|[_-]?key)"
_KEY_NAME = (
    r"(?:api|secret|private|access|auth|signing|encryption|master|licen[sc]e|account|app|client|service"
    r"|subscription|session|admin|role|hmac|jwt)[_. -]?key"
)
_BARE_VALUE = r"(?:[^\s\"'`\\,;&)}\]]|[,;&)}\]](?=[^\s\"'`\\,;&)}\].:])(?![\w.-]{1,40}+[=:]))*+"

_Cue = re.Match[bytes]


class _Value(NamedTuple):
    start: int
    sample: bytes
    quoted: bool
    pattern: str

    def secret(self, kind: str, raw: bytes) -> Secret:
        return Secret(kind, self.start, _end_of(self.pattern, raw, self.start))


def _value_at(raw: bytes, position: int) -> _Value:
    opening = _re(rf"(?:[bru](?=\\*+[\"']))?({_QUOTE})").match(raw, position)
    start = opening.end() if opening else position
    pattern = _quoted_value(opening[1]) if opening else _BARE_VALUE
    end = _end_of(pattern, raw, start, start + _SAMPLE)
    return _Value(start, raw[start:end], bool(opening), pattern)


def _quoted_value(opening: bytes) -> str:
    quote = opening[-1:].decode()
    if len(opening) == 1:
        return rf"(?:[^{quote}\\\r\n]|\\[^\r\n])*+"
    # Inside JSON-encoded text, the closing quote has exactly as many backslashes as the opening one.
    return rf"(?:[^{quote}\\\r\n]|(?!{re.escape(opening.decode())})\\++[^\r\n])*+"


def _name_of(raw: bytes, cue: _Cue) -> bytes:
    """The whole name that ends in the cue, with the character before it."""
    before = raw[max(0, cue.start() - 64) : cue.start()]
    before = _re(r"\\[nrt]").sub(b"\n", before)
    stem = _end_of(r"(?:[\w.]|-(?!-))*+.?", before[::-1], 0)
    return before[len(before) - stem :] + raw[cue.start() : _end_of(r"[\w-]*+", raw, cue.start(), cue.end())]


def _assignment(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    value = _value_at(raw, cue.end())
    if not value.sample or _is_stand_in(value.sample):
        return
    name = _name_of(raw, cue)
    words = _re(r"(?<=[a-z])(?=P)").sub(b"_", name).lower()
    if _has(_PASSWORD_NAME, words):
        if _is_password(raw, cue, name, value):
            yield value.secret("password", raw)
    elif _names_token(raw, cue, name) and _is_token(name, cue, value):
        yield value.secret("token", raw)


def _names_token(raw: bytes, cue: _Cue, name: bytes) -> bool:
    if cue[0].startswith(b"key"):
        phrase = raw[max(0, cue.start() - 16) : cue.start() + 3].lower()
        return _has(f"{_KEY_NAME}$", phrase) or _is(r"[?&]key|\W?(?![A-Z_]*PUB)[A-Z_]+_KEY", name)
    return not cue[0].startswith(b"pass") and not _has(r"(?i)(?:page|next|continuation|sync)_?token", name)


def _is_token(name: bytes, cue: _Cue, value: _Value) -> bool:
    sample = value.sample
    if not value.quoted and _has(_EXPRESSION, sample) and not _is(r"[\w+/=]{32,}", sample):
        return False
    if _looks_generated(sample):
        return len(sample) >= 16 or not _has(r"(?i)^\W?token$|(?<!api)_key$", name)
    # A name that can only mean a credential vouches for a value that is merely odd.
    certain = _has(r"(?i)api[_-]?(?:key|token)|(?:auth|access|refresh|bot)[_-]?token|^[?&]token", name)
    certain = certain or (_is(r"\W?[A-Z_]*TOKEN", name) and cue[0].endswith(b"="))
    return certain and b" " not in sample and not _is(r"[\d_.]+|x-[\w-]+", sample) and _looks_chosen(sample)


def _is_password(raw: bytes, cue: _Cue, name: bytes, value: _Value) -> bool:
    sample = value.sample
    if _has(r"^(?:~|\.\.?|[A-Z]:)?[/\\][\w./\\ -]*$|://", sample) and not _is(r"[\w+/]{40}", sample):
        return False
    if value.quoted:
        return _is_quoted_password(raw, name, value)
    if _is(r"[A-Za-z0-9+/=]{32,}", sample) and _looks_generated(sample):
        return True
    if _has(r" (?:is|was|to)\b", cue[0]):
        return _looks_chosen(sample.rstrip(b".!?"))
    if _looks_chosen(sample):
        return not _is(r"(?i)\w*(?:pass(?:word|wd)?|pwd?|secret)\d", sample) or not _is_in_code(
            raw, cue, value
        )
    if _is_in_code(raw, cue, value) or not _is(r"[A-Za-z0-9][\w-]*", sample):
        return False
    if _is(r"\W?[A-Z_]+", name) or name.startswith((b"?", b"&", b";", b"-")):
        return not _is(r"[A-Z_]+|\d", sample) and not _has(r"(?i)^\W?(?:(?:old)?pwd|pass)$", name)
    lone_word = _is(r"[a-z]{4,}(?:-[a-z]+)*|\d{4,}", sample) or _looks_generated(sample)
    after = value.start + len(sample)
    ends_line = _has(r"^[ \t]*(?:$|[\r\n\"'#]|\\[nr\"])", raw[after : after + 16])
    return lone_word and _has(r"(?i)password|secret", name) and (ends_line or cue[0].endswith(b"="))


def _is_in_code(raw: bytes, cue: _Cue, value: _Value) -> bool:
    after = value.start + len(value.sample)
    return b" =" in cue[0] or _has(r"^(?:[,)\]}:]|;\s| [=|}])", raw[after : after + 2])


def _is_quoted_password(raw: bytes, name: bytes, value: _Value) -> bool:
    sample = value.sample
    # In `input("Password: ") or "x"` the quote closes a string, and what follows it is code.
    if _has(r"^(?:[\s,;:)\]}]|[.+%] ?\w+[ (+.]|\\[nr])", sample):
        return False
    if _looks_chosen(sample) and b" " not in sample:
        return True
    describes = _has(r"(?i)(?:\b|_)(?:pass(?:words?|wd|phrase)|secret)(?:\b|_)|[a-z]Password", sample)
    if describes or _is(r"[A-Z]+(?:_[A-Z]+)+|[A-Z][a-z]*(?: \S+){2,}[.?:]", sample):
        return False
    return not _has(r"(?i)(?:\b|_)pass$", name) or _is(r"\W?[A-Z]\w*_PASS", name)


def _flag(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    value = _value_at(raw, cue.end())
    sample = value.sample
    if _is_stand_in(sample) or sample.startswith(b"-") or _is(r"[A-Z_]+", sample):
        return
    if b"pass" in cue[0] or b"secret " in cue[0]:
        if not cue[0].startswith((b"--no-", b"--ask-")) and (value.quoted or not _has(_EXPRESSION, sample)):
            yield value.secret("password", raw)
    elif _looks_generated(sample) or _looks_chosen(sample):
        yield value.secret("token", raw)


def _dockerfile_env(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    value = _value_at(raw, cue.end())
    if raw.startswith(b"ENV ", cue.start()) and (
        _looks_chosen(value.sample) or _looks_generated(value.sample)
    ):
        yield value.secret("password", raw)


def _authorisation(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    value = _value_at(raw, cue.end())
    sample = value.sample
    if value.quoted:
        return
    basic = b"basic" in cue[0] and _is(r"[A-Za-z0-9+/]{8,}=*", sample) and _has(r".[A-Z]", sample)
    in_header = cue[0].startswith(b"auth") and not _has(_EXPRESSION, sample) and _looks_chosen(sample)
    if basic or in_header or _looks_generated(sample):
        yield value.secret("authorisation", raw)


def _cookies(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    position = cue.end()
    # Bounded, so that a header of harmless pairs is not read again from each cue inside it.
    stop = position + _LINE_REACH
    while pair := _re(r"(?:; ?)?([\w.-]{1,64}+)=").match(raw, position, stop):
        value = _Value(pair.end(), b"", False, r"[^\s;,\"'`\\]*+")
        position = _end_of(value.pattern, raw, value.start, value.start + _SAMPLE)
        sample = raw[value.start : position]
        session = _has(r"(?i)sess|sid|auth|token", pair[1]) and _looks_chosen(sample)
        if session or _looks_generated(sample):
            secret = value.secret("cookie", raw)
            position, stop = secret.end, stop + secret.end - secret.start - len(REDACTED)
            yield secret


# Secrets known by their place in a URL, a command or a key file.

# The last @ before the path ends the password; failing that, the password itself holds a slash.
_BEFORE_HOST = r"[^\s/\"'`\\]{1,1500}|[^\s@:\"'`\\]{1,128}+"


def _url_password(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    start, end = cue.span(1)
    password = raw[start:end]
    # With a slash, `host:8080/path@v1` is a port and a path.
    if not _is_stand_in(password) and not _has(r"^\d+[/?#]", password):
        yield Secret("url-password", start, end)


def _curl_password(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    if not _has(r"\bcurl\b", raw[max(0, cue.start() - _LINE_REACH) : cue.start()]):
        return
    pattern = _quoted_value(cue[1]) if cue[1] else r"[^\s\"'`\\]*+"
    if not _is_stand_in(raw[cue.end() : _end_of(pattern, raw, cue.end(), cue.end() + _SAMPLE)]):
        yield Secret("password", cue.end(), _end_of(pattern, raw, cue.end()))


def _webhook(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    if not _has(r"(?i)x{8}", cue[1]):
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


def _private_key(raw: bytes, cue: _Cue) -> Iterator[Secret]:
    # A BEGIN line with no body is code that parses keys, or prose about them.
    if body := _re(f"{_KEY_BODY}|{_SHORT_KEY_BODY}").match(raw, cue.end()):
        yield Secret("private-key", cue.start(), body.end())


_Reader = Callable[[bytes, _Cue], Iterator[Secret]]

_FLAG = r"(?:[a-z]{1,20}+-){0,3}(?:pass(?:word|wd|phrase)?|secret|token|(?:api|access|secret)-?key) (?=\S)"
_SCHEME = r"(?:(?:bearer|basic|token|bot|api-?key) {1,8}+)?"

# Cues are sought in lower-cased text. Rows with the same anchor must be adjacent.
_CUES: tuple[tuple[str, str, str, _Reader], ...] = (
    # anchor, word, what follows it, reader
    ("p", "pass", rf"(?:word|wd|phrase)?{_GIVEN}", _assignment),
    ("p", "pwd", _GIVEN, _assignment),
    ("secret", "secret", _GIVEN, _assignment),
    ("k", "token", rf"{_GIVEN}(?=[^\s(,]{{6}})", _assignment),
    ("k", "key", rf"(?<![(\"'\n]key)(?<![\s,] key){_GIVEN}(?=[^\s(,]{{6}})", _assignment),
    ("k", "cookie", rf"{_GIVEN}(?:{_QUOTE})?", _cookies),
    ("k", "hooks", r"(?:\.slack\.com/[a-z]{1,12}+|(?<=/api/webhooks))/(\w{1,24}+/[\w/-]{16,}+)", _webhook),
    ("auth", "auth", rf"{_GIVEN}(?=[^\s(,]{{16}})", _assignment),
    ("auth", "authorization", rf"{_GIVEN}(?:{_QUOTE})?{_SCHEME}", _authorisation),
    ("env ", "env ", r"\w{0,60}(?:password|passwd|secret|token|api_key) (?=[^\s=])", _dockerfile_env),
    ("bearer", "bearer ", r" {0,8}+(?=[\w.+/=-]{16})", _authorisation),
    ("-", "--", _FLAG, _flag),
    ("-", "-u", rf"(?<![^\s-]-u)(?:ser)?[ =]?({_QUOTE})?[\w.@${{}}-]{{0,80}}+:", _curl_password),
    ("-", "-----begin ", r"(?:[a-z0-9]{1,12}+ ){0,2}private key(?: block)?-----", _private_key),
    ("://", "://", rf"[^\s:/?#\"'\\\[]{{0,128}}+:({_BEFORE_HOST})@(?=[\w\[${{<%/])", _url_password),
)


@cache
def _prefilters() -> list[tuple[Callable[[bytes], object], list[tuple[str, _Reader]]]]:
    """One search for all cues that share an anchor: the engine is fast only when it seeks a literal."""
    prefilters: list[tuple[Callable[[bytes], object], list[tuple[str, _Reader]]]] = []
    for anchor, group in groupby(_CUES, key=lambda row: row[0]):
        branches, rules = [], []
        for _, word, rest, read in group:
            branches.append(f"{word.partition(anchor)[2]}(?<={word}){rest}")
            rules.append((word + rest, read))
        prefilters.append((_re(f"{anchor}(?:{'|'.join(branches)})").search, rules))
    return prefilters


def _follow_cues(raw: bytes, lowered: bytes, pattern: str, read: _Reader) -> Iterator[Secret]:
    position = 0
    while cue := _re(pattern).search(lowered, position):
        position = cue.end()
        for secret in read(raw, cue):
            position = max(position, secret.end)
            yield secret
