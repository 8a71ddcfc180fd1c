"""Whether a value looks like a credential, or like the code and prose that usually follow such a name."""

from omwatch.secrets.patterns import compiled, has, matches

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
EXPRESSION = (
    r"^[*&!-]{0,2}[A-Za-z_][\w.:]*+(?:[(\[{<]|\?\.|->)|^[(\[{/~`]|^\.\.?/"
    r"|^[*&]{0,2}[A-Za-z_]\w*+(?:\.#?[A-Za-z_]\w*+)++!?$|^\*{1,2}[a-z_]+$"
)
_IDENTIFIER = (
    r"_*(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|x(?:509|(?=-)))"
    r"(?:[A-Z][a-z]{2,}+|API|URL|I[Ddnfs]|O[fnr]|To|By|[A-Z]\d{1,3}+(?=[A-Z][a-z]{3})"
    r"|\d{0,3}+[_./: -][A-Za-z]*+|\d{1,3}+(?![a-z]))*+\$?"
)


def is_stand_in(value: bytes) -> bool:
    if matches(_ORDINARY_WORD, value) or compiled(_PLACEHOLDER_START).match(value):
        return True
    return has(_PLACEHOLDER_PART, value.lower())


def reads_as_words(value: bytes) -> bool:
    """Most of it can be pronounced, as names and paths can and random characters cannot."""
    words = compiled(r"[A-Z]?[a-z]{3,}+|[A-Z][a-z]{2}|(?<![a-z0-9])[A-Z]{3,}+(?![a-z])").findall(value)
    spoken = sum(
        len(word) for word in words if 4 * len(word.translate(None, b"aeiouyAEIOUY")) <= 3 * len(word) + 1
    )
    return 5 * spoken >= 3 * len(value.translate(None, b"_-./+=: "))


def looks_random(value: bytes) -> bool:
    """Enough to be taken for a credential where the name or the place is only a hint."""
    if len(value) < 16 or not matches(r"[\w+/=%-]+", value) or not has(r"[A-Za-z0-9]{10}", value):
        return False
    varied = has(r"\d", value) or len(compiled(r"[a-z][A-Z]").findall(value)) >= 3
    return varied and has(r"[A-Za-z]", value) and not reads_as_words(value) and not is_stand_in(value)


def looks_generated(value: bytes) -> bool:
    if len(value) < 8 or not matches(r"[\w+/=.~:|%!@#$^&*-]+", value) or is_stand_in(value):
        return False
    if len(value) >= 20 and looks_random(value):
        return True
    if matches(_IDENTIFIER, value) or has(r"://|^[/~.](?:[a-z._-]*/)", value):
        return False
    if b"." in value and not has(r"[A-Za-z0-9]{16}", value):
        return False
    changes = len(compiled(r"[a-z][A-Z]").findall(value))
    mixed_case = changes * 7 >= len(value) >= 16 or (
        changes > 0 and len(value) >= 10 and value.isalpha() and not reads_as_words(value)
    )
    return mixed_case or (has(r"\d", value) and has(r"[A-Za-z]", value))


def looks_chosen(value: bytes) -> bool:
    """Like a password that someone made up, even where nothing else marks it as a literal."""
    if len(value) < 6 or is_stand_in(value) or has(EXPRESSION, value):
        return False
    if matches(
        r"(?i)(?:sha|md|utf|base|aes|argon|pbkdf|u?int|u)-?\d+[\w-]*|0x[\da-f]{1,8}|\d+-[a-z-]+|\w+_[a-z]+\d?",
        value,
    ):
        return False
    return has(r"\d|[A-Za-z](?:[!@#%^&*+]|\$.)", value)
