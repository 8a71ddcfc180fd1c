"""The words that may lead to a secret, and what reads each."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby

from omwatch.secrets.named import (
    GIVEN,
    QUOTE,
    Cue,
    assignment,
    authorisation,
    cookies,
    dockerfile_env,
    flag_value,
)
from omwatch.secrets.patterns import Secret, compiled
from omwatch.secrets.placed import BEFORE_HOST, curl_password, private_key, url_password, webhook

_Reader = Callable[[bytes, Cue], Iterator[Secret]]

_FLAG = r"(?:[a-z]{1,20}+-){0,3}(?:pass(?:word|wd|phrase)?|secret|token|(?:api|access|secret)-?key) (?=\S)"
_SCHEME = r"(?:(?:bearer|basic|token|bot|api-?key) {1,8}+)?"

# Cues are sought in lower-cased text. Rows with the same anchor must be adjacent.
_CUES: tuple[tuple[str, str, str, _Reader], ...] = (
    # anchor, word, what follows it, reader
    ("p", "pass", rf"(?:word|wd|phrase)?{GIVEN}", assignment),
    ("p", "pwd", GIVEN, assignment),
    ("secret", "secret", GIVEN, assignment),
    ("k", "token", rf"{GIVEN}(?=[^\s(,]{{6}})", assignment),
    ("k", "key", rf"(?<![(\"'\n]key)(?<![\s,] key){GIVEN}(?=[^\s(,]{{6}})", assignment),
    ("k", "cookie", rf"{GIVEN}(?:{QUOTE})?", cookies),
    ("k", "hooks", r"(?:\.slack\.com/[a-z]{1,12}+|(?<=/api/webhooks))/(\w{1,24}+/[\w/-]{16,}+)", webhook),
    ("auth", "auth", rf"{GIVEN}(?=[^\s(,]{{16}})", assignment),
    ("auth", "authorization", rf"{GIVEN}(?:{QUOTE})?{_SCHEME}", authorisation),
    ("env ", "env ", r"\w{0,60}(?:password|passwd|secret|token|api_key) (?=[^\s=])", dockerfile_env),
    ("bearer", "bearer ", r" {0,8}+(?=[\w.+/=-]{16})", authorisation),
    ("-", "--", _FLAG, flag_value),
    ("-", "-u", rf"(?<![^\s-]-u)(?:ser)?[ =]?({QUOTE})?[\w.@${{}}-]{{0,80}}+:", curl_password),
    ("-", "-----begin ", r"(?:[a-z0-9]{1,12}+ ){0,2}private key(?: block)?-----", private_key),
    ("://", "://", rf"[^\s:/?#\"'\\\[]{{0,128}}+:({BEFORE_HOST})@(?=[\w\[${{<%/])", url_password),
)


@cache
def prefilters() -> list[tuple[Callable[[bytes], object], list[tuple[str, _Reader]]]]:
    """One search for all cues that share an anchor: the engine is fast only when it seeks a literal."""
    prefilters: list[tuple[Callable[[bytes], object], list[tuple[str, _Reader]]]] = []
    for anchor, group in groupby(_CUES, key=lambda row: row[0]):
        branches, rules = [], []
        for _, word, rest, read in group:
            branches.append(f"{word.partition(anchor)[2]}(?<={word}){rest}")
            rules.append((word + rest, read))
        prefilters.append((compiled(f"{anchor}(?:{'|'.join(branches)})").search, rules))
    return prefilters


def follow_cues(raw: bytes, lowered: bytes, pattern: str, read: _Reader) -> Iterator[Secret]:
    position = 0
    while cue := compiled(pattern).search(lowered, position):
        position = cue.end()
        for secret in read(raw, cue):
            position = max(position, secret.end)
            yield secret
