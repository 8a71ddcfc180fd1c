"""Values that a telling name leads to by more than an equals sign: defaults, arguments, pairs, next lines."""

import re
from collections.abc import Callable, Iterator
from functools import cache

from omwatch.secrets.named import is_quoted_secret, kind_named, name_of
from omwatch.secrets.patterns import Secret, compiled, has, matches
from omwatch.secrets.syntax import MARGIN, NEWLINE, QUOTE, SPACE, WRAP, Cue, Value, line_before, value_at
from omwatch.secrets.values import is_stand_in, looks_chosen, looks_generated, looks_random

_REMARK = r"(?:provided|given|for [\w.-]{1,40}+):"
_OPENS = rf"[bru@]?{QUOTE}(?!\$)[^\s\"'`\\]{{2}}"
# Cheap to test, and true wherever one of the forms below could follow. Most mentions of a name end here.
LEADS_ON = (
    rf"(?=(?:{QUOTE}|[\])!]|\}}(?= //| \|)|\*\*){{0,4}}+{SPACE}"
    rf"(?:[|?<>\[{{]|[=!]==? ?{_OPENS}|(?:=(?!=)|:)(?!{SPACE}(?:[\w.]{{1,80}}+(?:\(\))?[,}};]|%|{QUOTE}[\w\\\"']))"
    rf"|-(?=\S)|or |if |// {_OPENS}|string =|value|(?:env)?default"
    rf"|[\w:]{{1,20}}+=\\{{0,7}}+\"|\.(?:unw|or|get|def)|\({_OPENS}"
    rf"|(?:(?<=[\"'])|(?<=[\"']\))),{SPACE}(?:{_OPENS}|def|fall|value|\w{{1,20}}+ ?=|\r?\n|\\{{1,4}}+n))"
    r"|[\"']?(?:\r?\n|\\)[^\n]{0,200}?(?:value|\|\||\?\?)"
    rf"|(?=[ \t]|\\{{1,4}}+t){SPACE}(?:{_OPENS}|[a-z]{{16}}|[a-z_/-]{{0,16}}+[\d@#$%^&*+!])"
    rf"| {_REMARK}|(?:(?<=word)|(?<=requirepass)) (?!string)[a-z]{{4,40}}+(?![^\r\n\\\"]))"
)

_CLOSERS = rf"(?:{QUOTE}|[\])}}!]){{0,4}}+"
_OTHERWISE = (
    r"(?:\|\|=?|\?\?=?|\?:|(?<=\} )//|or |(?:if [^\n]{1,80}? )?else |\{(?= ?\\*[\"'])|\| ?default[ (]|\.default\("
    r"|\.(?:unwrap_or(?:_else)?|(?:get)?or_?else(?:get)?)[( ](?:\|\w{0,20}+\||\(\) ?->|\{)?)"
)
_LOOKUP = (
    r"(?=[\w.:$<>-]{1,80}+\()[\w.:$>-]{0,60}?(?:env\w{0,20}+|get|fetch|config|default|property)"
    r"(?<![a-z]get)(?:<\w{1,20}>)?\("
)
_WRAPPER = (
    r"(?:(?:new )?(?:[\w.]{0,20}?secret(?:str|string)|some|string(?:::from)?|\[\]byte|buffer\.from|field)\()?"
    r"(?:(?:default(?:_?value)?|fallback|unset) ?[=:] ?)?"
)
_TYPE = r"(?:\[\d{0,4}+\]| string| \{ get; (?:set; |init; )?\}|: ?[\w&'|?\[\]<>. ]{1,40}+)"
_ASSIGNED = rf"{_CLOSERS}{_TYPE}?{SPACE}(?::=|=>|[:=])"
_OPERAND = (
    r"(?:[\w$!&]{1,80}+|\.(?!unwrap_or|(?:get)?or_?else|default\()|::|\?\.|->"
    r"|[(\[][^()\[\]\n]{0,80}+[)\]]){1,16}+"
)
_STRING = rf"{_WRAPPER}(?=[bru@]?{QUOTE})"

_Test = Callable[[bytes, bytes, Value], bool]
"""Given the line up to the name's end, the link from there to the value, and the value."""


def _is_default(before: bytes, link: bytes, value: Value) -> bool:
    """Whether it is a variable's default value. Any word may be, but `password || "unset"` is only a label."""
    of_variable = has(r"[A-Z]{3}$", before) or has(r"env\w*[.(\[]", link)
    return _stands_out(value) or (
        of_variable and b"==" not in link and matches(r"[a-z][a-z -]{3,}", value.sample)
    )


def _is_argument(before: bytes, link: bytes, value: Value) -> bool:
    """`getenv("DB_PASSWORD", "...")` gives a value, and `["password", "address1"]` is a list of names."""
    if value.sample.startswith(b"-"):
        return False
    if b")," in link and not has(r"(?i)(?:or|coalesce|default)\(", before):
        return False
    opens_call = has(rf"\({QUOTE}[\w.:-]+$|--[\w-]+$|^{MARGIN}{QUOTE}[A-Z_]+$", before)
    if opens_call or b"default" in link:
        return _is_default(before, link, value)
    in_call = has(r"\([^()\[\]]*$", before) and not matches(r"[a-z_.-]+\d{0,3}", value.sample)
    return looks_random(value.sample) or (in_call and _stands_out(value))


def _is_set(before: bytes, link: bytes, value: Value) -> bool:
    """`setPassword("...")` gives a value, and `getSecret("...")` a name."""
    return looks_random(value.sample) or (
        has(r"(?i)(?:\b(?:set|with)\w+|\.password)$", before) and _stands_out(value)
    )


def _is_expanded(before: bytes, link: bytes, value: Value) -> bool:
    return (b"${" in link or has(r"\$\{[\w.-]+$", before)) and not matches(r"[\d: -]+", value.sample)


def _is_element(before: bytes, link: bytes, value: Value) -> bool:
    return bool(value.sample) and has(r"(?:<|<key>|<\w+ (?:name|key)=\\*\")[\w:.-]+$", before)


def _is_below(before: bytes, link: bytes, value: Value) -> bool:
    """After `Password:` the next line may be anything, unless it is a YAML block or a string."""
    return looks_random(value.sample) or ((value.quoted or has(r"^\W*: [|>]", link)) and _stands_out(value))


def _is_beside(before: bytes, link: bytes, value: Value) -> bool:
    """Whether a value that follows a space is a secret. Most are the next word of a sentence."""
    if has(r"\blogin \S+\s+password$|(?:^|\W)(?:requirepass|masterauth)$", before):
        return not has(r"^[A-Z_]+$", value.sample) and (_stands_out(value) or b"machine " in before)
    if has(r"(?i)\bpass$", before):
        return False
    declares = value.quote in (b"'", b'"') or has(
        r"\b(?:ENV|set|setx|config) (?:[\w-]+ )?[\w.-]+$|^[^a-zA-Z]*password$| -\w+$", before
    )
    in_table = b"|" in link and has(r"[A-Z]{3}\W*$|\| \W*\w+\W*$", before)
    return looks_random(value.sample) or ((declares or in_table) and _is_unlike_prose(value))


def _is_given(before: bytes, link: bytes, value: Value) -> bool:
    return value.quoted or not has(r"[(\[{]|^[a-z_]+(?:\.\w+)+$", value.sample)


def _stands_out(value: Value) -> bool:
    return b" " not in value.sample and (looks_chosen(value.sample) or looks_generated(value.sample))


def _is_unlike_prose(value: Value) -> bool:
    return _stands_out(value) and not matches(r"[\d.:-]+\w{0,2}|[A-Za-z]+(?:[/_.:-]\w+)+\W?", value.sample)


_WORD = r"[^\s\"'`\\]*+"


@cache
def _forms() -> list[tuple[re.Pattern[bytes], str, _Test]]:
    """What links the name to the value, what an unquoted value is made of, and the test that it must pass."""
    chain = rf"(?:{WRAP}(?:\|\||\?\?|\?:|or |&&){WRAP}{_OPERAND}){{0,3}}?"
    fallback = rf"{chain}{WRAP}(?:{_OTHERWISE}|\? {_OPERAND}{WRAP}:){WRAP}{_STRING}"
    lookup = rf"{_LOOKUP}{WRAP}{QUOTE}[\w.:-]{{1,80}}+{QUOTE},{WRAP}"
    label = (
        rf"(?:(?:{QUOTE})?(?:(?:parameter)?value|(?:env)?default)(?:{QUOTE})? ?[:=] ?|--(?:value|body)[ =])"
    )
    options = rf"(?:(?:(?:\w{{1,20}}+=[\w.]{{1,40}}+|{QUOTE}-\w{QUOTE}),{WRAP}){{1,4}}(?=default))?"
    forms: tuple[tuple[str, str, _Test], ...] = (
        # ${DB_PASSWORD:-...}, password=${PW:-...}
        (
            rf"(?:[:=] ?(?:{QUOTE})?\$\{{[\w.-]{{1,80}}+)?(?::?[-=]|:(?![?+]))",
            r"[^\s}\"'`\\]*+(?=\})",
            _is_expanded,
        ),
        # process.env.API_KEY || "...", env::var("API_KEY").unwrap_or("...")
        (rf"{_CLOSERS}(?:{fallback}| ?[=!]==? ?{_STRING})", "", _is_default),
        # os.getenv("API_KEY", "...")
        (rf"{QUOTE}\)?,{WRAP}{options}{_STRING}(?!{label})", "", _is_argument),
        # password = settings.pw or "...", password = os.getenv("PW", "...")
        (rf"{_ASSIGNED}{WRAP}(?:{_OPERAND}{fallback}|{lookup}{_STRING})", "", _is_default),
        # var password string = "...", password = SecretStr("...")
        (rf"{_ASSIGNED}(?<!:){SPACE}(?:\(?{SPACE}{NEWLINE}{MARGIN})?{_STRING}", "", _is_default),
        # setPassword("...")
        (rf"\((?={QUOTE})", "", _is_set),
        # name: DB_PASSWORD, value: ...; Terraform's variable "db_password" { default = "..." }
        (rf"(?:{QUOTE})?(?:,?{WRAP}|(?<=\") \{{[^{{}}]{{0,240}}?\s){label}", _WORD, _is_given),
        # <password>...</password>, <key>Password</key><string>...</string>
        (rf"(?:</key>{WRAP}<string|{QUOTE}[^<>]{{0,80}}+)?>", r"[^\s<]*+(?=</)", _is_element),
        (rf"(?:{QUOTE})?:(?: [|>][+-]?)?{SPACE}{NEWLINE}{MARGIN}", _WORD, _is_below),
        # Invalid API key provided: ..., the token for staging: ...
        (rf" {_REMARK} ", _WORD, _is_below),
        # .netrc, SQL, #define, tables
        (rf"(?:`|\*\*)?(?=[ \t]|\\{{1,4}}+t){SPACE}(?:[|?]{SPACE})?", _WORD, _is_beside),
    )
    return [(compiled(link), bare, test) for link, bare, test in forms]


def nearby_value(raw: bytes, cue: Cue) -> Iterator[Secret]:
    string_follows = compiled(r"[^\"'`]{0,512}+[\"'`]").match(raw, cue.end())
    for pattern, bare, test in _forms():
        if not (bare or string_follows) or not (link := pattern.match(cue.string, cue.end())):
            continue
        value = value_at(raw, link.end(), bare)
        if (
            len(value.sample) < 4
            or is_stand_in(value.sample)
            or not test(line_before(raw, cue.end(), 80), link[0], value)
        ):
            continue
        name = name_of(raw, cue)
        if (kind := kind_named(raw, cue, name, value)) and is_quoted_secret(kind, name, value):
            yield value.secret(kind, raw)
            return
