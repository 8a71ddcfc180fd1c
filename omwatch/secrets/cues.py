"""The words that may lead to a secret, and what reads each."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from omwatch.secrets import keys, named, placed
from omwatch.secrets.named import GIVEN, NAME_END
from omwatch.secrets.nearby import LEADS_ON, nearby_value
from omwatch.secrets.patterns import Secret, compiled
from omwatch.secrets.syntax import QUOTE, Cue

_Reader = Callable[[bytes, Cue], Iterator[Secret]]
_Search = Callable[[bytes, int], Cue | None]

_FLAG = r"(?:[a-z]{1,20}+-){0,3}(?:pass(?:word|wd|phrase)?|secret|token|(?:api|access|secret)-?key) (?=\S)"
_SCHEME = r"(?:(?:bearer|basic|token|bot|api-?key) {1,8}+)?"
_NEARBY = NAME_END + LEADS_ON
_QUALIFIED = rf"(?:_[a-z0-9]{{1,16}}+){{1,2}}+(?:{QUOTE})? ?[=:] ?(?=[^\s(,]{{16}})"
# Go prints `--- PASS:` for every test, which is too often to judge each.
_PASS = r"(?<!--- pass)(?:word|wd|phrase)?+"
_LOGIN = rf"=?\({QUOTE}[\w.@-]{{1,80}}+{QUOTE}, ?(?={QUOTE})"
_NOT_ALONE = r"(?<![(\"'\n]key)(?<![\s,] key)"

# Cues are sought in lower-cased text. Rows with the same anchor must be adjacent.
_CUES: tuple[tuple[str, str, str, _Reader], ...] = (
    # anchor, word, what follows it, reader
    ("p", "pass", _PASS + GIVEN, named.assignment),
    ("p", "pass", _PASS + _NEARBY, nearby_value),
    ("p", "pass", _PASS + _QUALIFIED, named.qualified_variable),
    ("p", "pw", rf"(?:d|(?<=_pw)){GIVEN}", named.assignment),
    ("p", "pw", rf"(?:d|(?<=_pw)){_NEARBY}", nearby_value),
    ("p", "_pat", rf"{GIVEN}(?=[^\s(,]{{16}})", named.assignment),
    ("p", "@tcp(", "", placed.go_mysql_password),
    ("cre", "secret", GIVEN, named.assignment),
    ("cre", "secret", _NEARBY, nearby_value),
    ("cre", "secret", _QUALIFIED, named.qualified_variable),
    ("cre", "credential", rf"s?{GIVEN}(?=[^\s(,]{{16}})", named.assignment),
    ("cre", "credential", f"s?{_LOGIN}", placed.literal),
    ("k", "token", rf"{GIVEN}(?=[^\s(,]{{6}})", named.assignment),
    ("k", "token", _NEARBY, nearby_value),
    ("k", "token", _QUALIFIED, named.qualified_variable),
    ("k", "key", rf"{_NOT_ALONE}{GIVEN}(?=[^\s(,]{{6}})", named.assignment),
    ("k", "key", _NOT_ALONE + _NEARBY, nearby_value),
    ("k", "key", f"(?<=_key){_QUALIFIED}", named.qualified_variable),
    ("k", "cookie", rf"{GIVEN}(?:{QUOTE})?", named.cookies),
    (
        "k",
        "hooks",
        r"(?:\.slack\.com/[a-z]{1,12}+|(?<=/api/webhooks))/(\w{1,24}+/[\w/-]{16,256}+)",
        placed.webhook,
    ),
    ("auth", "auth", rf"(?![a-z.,()/]){GIVEN}(?=[^\s(,]{{16}})", named.assignment),
    ("auth", "auth", _LOGIN, placed.literal),
    ("auth", "authorization", rf"(?:{GIVEN}|{QUOTE}, ?)(?:{QUOTE})?{_SCHEME}", named.authorisation),
    ("b", "bearer ", r" {0,8}+(?=[\w.+/=-]{16})", named.authorisation),
    ("b", "identified by ", r"(?=\\{0,7}+[\"'])", placed.literal),
    ("-", "--password-stdin", "", placed.piped_password),
    ("-", "--", _FLAG, named.flag_value),
    ("-", "-u", rf"(?<![^\s-]-u)(?:ser)?[ =]?({QUOTE})?[\w.@${{}}-]{{0,80}}+:", placed.curl_password),
    ("-", "-p", r"(?<= -p)(?<!mkdir -p) ?(?=\S)", placed.short_flag),
    ("-", "-a", r"(?<= -a) (?=\S)", placed.short_flag),
    ("-", "-signature=", r"([\w%+/=]{20,1024}+)", placed.url_token),
    ("-", "-----begin ", keys.LABEL, keys.from_header),
    ("-", "-----end ", keys.LABEL, keys.last_line),
    (
        "://",
        "://",
        rf"[^\s:/?#\"'\\\[]{{0,128}}+:({placed.BEFORE_HOST})@(?=[\w\[${{<%/])",
        placed.url_password,
    ),
    (
        "://",
        "://",
        r"[^\s:/?#\"'\\\[]{0,128}+:([^\s/@\"'`\\]{1,128})\.\.\. \[truncated\]",
        placed.url_password,
    ),
    ("://", "://", r"([\w-]{20,200}+)(?::x-oauth-basic|:)?@", placed.url_token),
    (
        "://",
        "://",
        r"[\w.-]{1,80}\.windows\.net/[^\s\"']{0,600}?[?&]sig=([\w%+/=]{20,256}+)",
        placed.url_token,
    ),
)


class _Rule(NamedTuple):
    word: bytes
    lead: int
    """How far before the anchor the word starts."""
    pattern: str
    read: _Reader


@cache
def _groups() -> list[tuple[_Search, list[_Rule]]]:
    """One search for all cues that share an anchor: the engine is fast only when it seeks a literal."""
    groups: list[tuple[_Search, list[_Rule]]] = []
    for anchor, rows in groupby(_CUES, key=lambda row: row[0]):
        rests: dict[str, list[str]] = {}
        rules = []
        for _, word, rest, read in rows:
            rests.setdefault(word, []).append(rest)
            rules.append(_Rule(word.encode(), word.index(anchor), re.escape(word) + rest, read))
        branches = (
            f"{re.escape(word.partition(anchor)[2])}(?<={re.escape(word)})(?:{'|'.join(endings)})"
            for word, endings in rests.items()
        )
        groups.append((compiled(f"{anchor}(?:{'|'.join(branches)})").search, rules))
    return groups


def follow_cues(raw: bytes) -> list[Secret]:
    found: list[Secret] = []
    lowered = raw.lower()
    for search, rules in _groups():
        if hit := search(lowered, 0):
            found += _read_from(hit, search, rules, raw)
    return found


def _read_from(hit: Cue | None, search: _Search, rules: list[_Rule], raw: bytes) -> Iterator[Secret]:
    # A rule resumes after the secret that it found, so that none is read twice.
    resume: dict[_Rule, int] = {}
    while hit:
        lowered, anchor = hit.string, hit.start()
        for rule in rules:
            start = anchor - rule.lead
            if not lowered.startswith(rule.word, start) or start < resume.get(rule, 0):
                continue
            if cue := compiled(rule.pattern).match(lowered, start):
                resume[rule] = cue.end()
                for secret in rule.read(raw, cue):
                    resume[rule] = max(cue.end(), secret.end)
                    yield secret
        hit = search(lowered, anchor + 1)
