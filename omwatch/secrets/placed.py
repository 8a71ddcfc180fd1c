"""Secrets known by their place in a URL or a command."""

from collections.abc import Iterator

from omwatch.secrets.patterns import SAMPLE, Secret, compiled, end_of, has
from omwatch.secrets.syntax import LINE_REACH, Cue, line_before, quoted_value, value_at
from omwatch.secrets.values import is_stand_in, looks_random

# The last @ before the path ends the password; failing that, the password itself holds a slash.
BEFORE_HOST = r"[^\s/\"'`\\]{1,1500}|[^\s@:\"'`\\]{1,128}+"


def url_password(raw: bytes, cue: Cue) -> Iterator[Secret]:
    start, end = cue.span(1)
    password = raw[start:end]
    # With a slash, `host:8080/path@v1` is a port and a path.
    if not is_stand_in(password) and not has(r"^\d+[/?#]", password):
        yield Secret("url-password", start, end)


def url_token(raw: bytes, cue: Cue) -> Iterator[Secret]:
    """A token in place of the user, or the signature that makes a link work."""
    if looks_random(raw[cue.start(1) : cue.end(1)][:SAMPLE]):
        yield Secret("token", *cue.span(1))


def go_mysql_password(raw: bytes, cue: Cue) -> Iterator[Secret]:
    """`user:password@tcp(host)` has no scheme."""
    before = line_before(raw, cue.start(), SAMPLE)
    login = compiled(r"(?<![\w.-])[\w.-]++:(?!//)([^\s\"'`\\]++)$").search(before)
    if login and not is_stand_in(login[1]):
        yield Secret("url-password", cue.start() - len(login[1]), cue.start())


# For each flag, the programs that take a password with it. After a space, mysql's -p is followed by a database.
_SHORT_FLAGS = {
    b"-p": r"mysql\w*|mariadb[\w-]*|sshpass",
    b"-p ": r"sshpass(?= $)|(?:docker|podman|az|oc|cf|registry) login|mongo(?:sh|dump|restore|export|import)?",
    b"-P ": r"sqlcmd|mosquitto_[ps]ub",
    b"-a ": r"(?:redis|valkey)-cli",
}


def short_flag(raw: bytes, cue: Cue) -> Iterator[Secret]:
    programs = _SHORT_FLAGS.get(raw[cue.start() : cue.end()])
    if programs and has(rf"\b(?:{programs}) (?:[^|;&]* )?$", line_before(raw, cue.start())):
        yield from literal(raw, cue)


def piped_password(raw: bytes, cue: Cue) -> Iterator[Secret]:
    start = max(0, cue.start() - 300)
    if echo := compiled(r"echo (?:-n )?(?=[^\s$]{1,256}+ \|[^|\n]*+$)").search(raw, start, cue.start()):
        yield from literal(raw, echo)


def literal(raw: bytes, cue: Cue) -> Iterator[Secret]:
    value = value_at(raw, cue.end())
    if not is_stand_in(value.sample) and not value.sample.startswith(b"-"):
        yield value.secret("password", raw)


def curl_password(raw: bytes, cue: Cue) -> Iterator[Secret]:
    if not has(r"\bcurl\b", raw[max(0, cue.start() - LINE_REACH) : cue.start()]):
        return
    pattern = quoted_value(cue[1]) if cue[1] else r"[^\s\"'`\\]*+"
    if not is_stand_in(raw[cue.end() : end_of(pattern, raw, cue.end(), cue.end() + SAMPLE)]):
        yield Secret("password", cue.end(), end_of(pattern, raw, cue.end()))


def webhook(raw: bytes, cue: Cue) -> Iterator[Secret]:
    if not has(r"(?i)x{8}", cue[1]):
        yield Secret("webhook", *cue.span(1))
