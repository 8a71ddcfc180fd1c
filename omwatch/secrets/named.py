"""Values given to a name: assignments, flags, headers and prose."""

from collections.abc import Iterator

from omwatch.secrets.patterns import REDACTED, SAMPLE, Secret, compiled, end_of, has, matches
from omwatch.secrets.syntax import LINE_REACH, QUOTE, SPACE, Cue, Value, line_before, value_at
from omwatch.secrets.values import EXPRESSION, is_stand_in, looks_chosen, looks_generated, looks_random

NAME_END = r"(?:|[_-]?+(?:\d{1,2}|base|prod(?:uction)?|staging|live|dev|value))"
GIVEN = (
    rf"{NAME_END}(?:(?:{QUOTE}\]?|\*\*)?{SPACE}"
    r"(?:: ?(?:str|string|&str) ?=|:=|=>|[?]?=(?!=)|:(?!:)(?:\*\*(?= ))?)"
    rf"| (?:for [\w.@-]{{1,40}}+ (?:\w{{1,20}}+ )??)?(?:is|was|to)(?: now| set to)?:?(?= )){SPACE}"
)
_PASSWORD_NAME = (
    r"pass(?:word|wd|phrase)|(?:\b|_|require|store|key)pass$|_pass[_-]?\d|pwd|_pw$|secret(?:$|[_-]?key)"
)
_KEY_NAME = (
    r"(?:api|secret|private|access|auth|signing|encryption|master|licen[sc]e|account|app|client|service"
    r"|subscription|session|admin|role|hmac|jwt)[_. -]?key"
)
_OTHER_KEY_NAME = (
    r"(?i)pub|cache|idempot|dedup|sort|partition|primary|foreign|site|host|row|object|socket|^\W?key$"
)
# The commonest values of all, which are turned away before any more is asked.
_PLAIN_CODE = r"[&*]?[a-z]++(?:[A-Z][a-z]++)*+(?:(?:\.[A-Za-z]++)++(?:[({].*)?|[({].*)|string|nil"
_REFERS = r"(?i)(?:existing|pull|tls|cert|certificate|external|sealed|from|ref)[\w-]*secret"
_RESOURCE = (
    r"(?:^|[./-])(?:auth|secrets?|creds|credentials|tls|certs?|keys?|token|password|config|v\d+)(?:$|[./-])"
)


def name_of(raw: bytes, cue: Cue) -> bytes:
    """The whole name that ends in the cue, with the character before it."""
    before = raw[max(0, cue.start() - 64) : cue.start()]
    before = compiled(r"\\[nrt]").sub(b"\n", before)
    stem = end_of(r"(?:[\w.]|-(?!-))*+.?", before[::-1], 0)
    return before[len(before) - stem :] + raw[cue.start() : end_of(r"[\w-]*+", raw, cue.start(), cue.end())]


def kind_named(raw: bytes, cue: Cue, name: bytes, value: Value) -> str | None:
    """The kind of secret that `name` stands for. None if it has another meaning, or `value` is a reference."""
    # Under so plain a name, only YAML's unquoted value is likely to be the name of another secret.
    is_set_outright = matches(r"\W*secret(?:Key)?", name) and (value.quoted or b"=" in cue[0])
    if is_stand_in(value.sample) or (not is_set_outright and _is_reference(name, value.sample)):
        return None
    if has(_PASSWORD_NAME, compiled(r"(?<=[a-z])(?=P)").sub(b"_", name).lower()):
        return None if _is_path(value.sample) else "password"
    if cue[0].startswith(b"key"):
        phrase = raw[max(0, cue.start() - 16) : cue.start() + 3].lower()
        known = has(f"{_KEY_NAME}$", phrase) or matches(r"[?&]key|\W?(?![A-Z_]*PUB)[A-Z_]+_KEY", name)
        return "token" if known or _is_vendor_key(name, value.sample) else None
    other = cue[0].startswith(b"pass") or has(r"(?i)(?:page|next|continuation|sync)_?token", name)
    return None if other else "token"


def _is_vendor_key(name: bytes, sample: bytes) -> bool:
    """Whether it is a key named for its vendor, as in `mistralKey`. Hashes and ids are written in one case."""
    mixed = sample not in (sample.lower(), sample.upper())
    return len(sample) >= 24 and mixed and looks_random(sample) and not has(_OTHER_KEY_NAME, name)


def _is_reference(name: bytes, sample: bytes) -> bool:
    """Kubernetes, Docker and the cloud vaults call the name of a stored secret a secret too."""
    if not has(r"(?i)secret", name) or not matches(r"[a-z][a-z0-9]*+(?:[./-][a-z0-9]++)*+", sample):
        return False
    if has(_REFERS, name):
        return not has(r"[a-z0-9]{20}", sample)
    holds = has(r"(?i)client|jwt|app|api|session|cookie|hook|sign|shared|hmac|oauth|token", name)
    return not holds and has(r"(?:[a-z]S|^\W*s)ecret(?:Key)?$", name) and has(_RESOURCE, sample)


def _is_path(sample: bytes) -> bool:
    is_rooted = has(r"^(?:~|\.\.?|[A-Z]:)?[/\\][\w./\\ -]*$", sample) and not looks_random(sample[1:])
    return (is_rooted or b"://" in sample) and not matches(r"[\w+/]{40}", sample)


def is_quoted_secret(kind: str, name: bytes, value: Value) -> bool:
    """For a value that is known to be text, not code."""
    return _is_quoted_password(name, value.sample) if kind == "password" else _is_token(name, value.sample)


def assignment(raw: bytes, cue: Cue) -> Iterator[Secret]:
    value = value_at(raw, cue.end())
    if not value.sample or (not value.quoted and matches(_PLAIN_CODE, value.sample)):
        return
    name = name_of(raw, cue)
    if not (kind := kind_named(raw, cue, name, value)) or _only_looks_assigned(raw, cue, name, value):
        return
    if value.quoted:
        is_secret = is_quoted_secret(kind, name, value)
    elif kind == "password":
        is_secret = _is_bare_password(raw, cue, name, value)
    else:
        is_code = has(EXPRESSION, value.sample) and not matches(r"[\w+/=]{32,}", value.sample)
        is_secret = not is_code and _is_token(name, value.sample, in_shell=cue[0].endswith(b"="))
    if is_secret:
        yield value.secret(kind, raw)


def _only_looks_assigned(raw: bytes, cue: Cue, name: bytes, value: Value) -> bool:
    if value.quoted or looks_random(value.sample):
        return False
    before = line_before(raw, cue.start(), 80)
    if cue[0].endswith(b":"):
        # grep's `/etc/passwd:12:`, an ARN's `:secret:name`, and the shell's `${PASSWORD:-`.
        return name.startswith((b"/", b":")) or has(r"\$\{[\w.-]*$", before) or has(r"^\d+[:-]", value.sample)
    # A test's verdict, or a compiler's pass. Only a password has other marks in it than a name or a count.
    names_test = b"---" in before or has(r"(?i)test|spec|[/.]|::", value.sample)
    is_verdict = matches(r"\W*X?PASS", name) and b":" in cue[0] and names_test
    in_prose = matches(r" [Pp]ass", name) and has(r"[A-Za-z] $", before)
    is_count = matches(r"(?i)\W*pass", name) and matches(r"\d+(?:[/.,]\d+)?(?:%|m?s)?", value.sample)
    is_login = has(r"(?i)\b(?:user(?:name)?|login|admin|root|db|my|wifi)\b", before)
    return (is_verdict or in_prose or is_count) and not is_login and not has(r"[!@$^&*]", value.sample)


def _is_token(name: bytes, sample: bytes, *, in_shell: bool = False) -> bool:
    if looks_generated(sample):
        return len(sample) >= 16 or not has(r"(?i)^\W?token$|(?<!api)_key$|credentials?$|_pat$", name)
    # A name that can only mean a credential vouches for a value that is merely odd.
    certain = has(r"(?i)api[_-]?(?:key|token)|(?:auth|access|refresh|bot)[_-]?token|^[?&]token", name)
    certain = (
        certain or matches(r"\W?[A-Z_]*_TOKEN", name) or (in_shell and matches(r"\W?[A-Z_]*TOKEN", name))
    )
    return (
        certain and b" " not in sample and not matches(r"[\d_.]+|x-[\w-]+", sample) and looks_chosen(sample)
    )


def _is_bare_password(raw: bytes, cue: Cue, name: bytes, value: Value) -> bool:
    sample = value.sample
    if looks_random(sample) or (matches(r"[A-Za-z0-9+/=]{32,}", sample) and looks_generated(sample)):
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
    ends_line = has(r"^[ \t]*(?:$|[\r\n\"'#]|\\+[nr\"])", raw[after : after + 16])
    return lone_word and has(r"(?i)password|secret", name) and (ends_line or cue[0].endswith(b"="))


def _is_in_code(raw: bytes, cue: Cue, value: Value) -> bool:
    after = value.start + len(value.sample)
    return b" =" in cue[0] or has(r"^(?:[,)\]}:]|;\s| [=|}])", raw[after : after + 2])


def _is_quoted_password(name: bytes, sample: bytes) -> bool:
    # In `input("Password: ") or "x"` the quote closes a string, and what follows it is code.
    if has(r"^(?:[\s,;:)\]}]|[.+%] ?\w+(?:[ (+.]|\)(?:$|\\))|\\+[nr])", sample) and not looks_random(sample):
        return False
    if matches(r"[~^]?\d+\.\d+\.[\w.-]+|[\w:]*(?:required|nullable|string)(?:\|[\w:,]+)+", sample):
        return False  # a dependency's version, or validation rules
    if looks_chosen(sample) and b" " not in sample:
        return True
    describes = has(
        r"(?i)(?:\b|_)(?:pass(?:words?|wd|phrase)|secret|token|bearer)(?:\b|_)|[a-z]Password", sample
    )
    if describes or matches(r"[A-Z]+(?:_[A-Z]+)+|[A-Z][a-z]*(?: \S+){2,}[.?:]", sample):
        return False
    if has(r"[a-z]Pass$", name):
        return len(sample) >= 6
    return not has(r"(?i)(?:\b|_)pass$", name) or matches(r"\W?[A-Z]\w*_PASS", name)


def qualified_variable(raw: bytes, cue: Cue) -> Iterator[Secret]:
    """`API_KEY_EU`. Most words after such a name change its meaning, so the value has to speak for itself."""
    name, value = name_of(raw, cue), value_at(raw, cue.end())
    public = (
        r"PUB|CACHE|_(?:IDS?|NAME|HASH|DIGEST|SHA\d*|FINGERPRINT|ARN|REF|ADDRESS|VERSION|PREFIX|PATH|FILE)\b"
    )
    if name.isupper() and not has(public, name) and looks_random(value.sample):
        yield value.secret("token", raw)


def flag_value(raw: bytes, cue: Cue) -> Iterator[Secret]:
    value = value_at(raw, cue.end())
    sample = value.sample
    if is_stand_in(sample) or sample.startswith(b"-") or matches(r"[A-Z_]+", sample):
        return
    if _is_reference(cue[0].strip(b"- "), sample) or has(r"^(?:id|src|source|type)=", sample):
        return
    if b"pass" in cue[0] or b"secret " in cue[0]:
        if not cue[0].startswith((b"--no-", b"--ask-")) and (value.quoted or not has(EXPRESSION, sample)):
            yield value.secret("password", raw)
    elif looks_generated(sample) or looks_chosen(sample):
        yield value.secret("token", raw)


def authorisation(raw: bytes, cue: Cue) -> Iterator[Secret]:
    value = value_at(raw, cue.end())
    sample = value.sample
    if value.quoted and not looks_random(sample):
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
        value = Value(pair.end(), b"", b"", r"[^\s;,\"'`\\]*+")
        position = end_of(value.pattern, raw, value.start, value.start + SAMPLE)
        sample = raw[value.start : position]
        session = has(r"(?i)sess|sid|auth|token", pair[1]) and looks_chosen(sample)
        if session or looks_generated(sample):
            secret = value.secret("cookie", raw)
            position, stop = secret.end, stop + secret.end - secret.start - len(REDACTED)
            yield secret
