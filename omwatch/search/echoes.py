"""Memories of the agent's own searching. They have the very words of a question, and only repeat its answer."""

from __future__ import annotations

import re

_STORE = (
    r"(?:(?:its|the|my|our|project|stored|saved|past|persistent|long-term|omwatch) ){0,3}"
    r"(?:memory|memories|omwatch)(?: (?:store|archive|index|notes))?"
)
_THEN = r"(?= (?:for|about|and|with|on|to|that|again|twice|using|regarding|but|before)\b|[,.:;]|$)"
_TOOL = r"(?:the |a |an |another )?`?(?:memory[_ ]search|omwatch (?:search|recall)|recall\b)"
_SEARCHING = re.compile(
    rf"(?i)\b(?:(?:searched|searching|queried|consulted|checked|looked)(?: in| through)? {_STORE}{_THEN}"
    rf"|(?:searched for|looked (?:up|for)) [^.;]{{1,100}} (?:in|with|using|via) (?:{_STORE}{_THEN}|{_TOOL})"
    rf"|(?:called|ran|used|invoked|did|performed|repeated|retried) {_TOOL}"
    r"|(?:memory[_ ]search|omwatch search|search of (?:the )?memory)`?(?: [^.;]{0,100})? "
    r"(?:returned|found|gave|showed|listed|surfaced)"
    rf"|(?:recalled|retrieved) (?:[^.;]{{1,100}} )?from {_STORE}{_THEN})"
)
_HIT = re.compile(
    r"\[[0-9a-f]{12}\] (?:\d{4}-\d\d-\d\d|undated) .*|\b[0-9a-f]{12}  \d{4}-\d\d-\d\d  .*(?:\n  .*)*"
)
_DATED = re.compile(r"-\d\d-\d\d ")
_RESULT = re.compile(r"(?i)\b(?:found|returned|gave|showed|listed|surfaced|got|hits?|results?)\b")
_QUOTED = re.compile(r"""["“][^"”]{12,}["”]|(?<!\w)['‘][^'’]{12,}['’](?!\w)""")


def tells_of_searching(text: str) -> bool:
    if _may_have_hits(text) and _HIT.search(text):
        return True
    lowered = text.lower()
    names_the_store = "memor" in lowered or "omwatch" in lowered or "recall" in lowered
    return names_the_store and _SEARCHING.search(text) is not None


def _may_have_hits(text: str) -> bool:
    """A pattern that starts with a fixed character is sought many times faster than one that does not."""
    return "] undated " in text or _DATED.search(text) is not None


def without_hits(text: str) -> str:
    """Less the hits that it has as omwatch words them, which may since have been closed or made private."""
    return _HIT.sub("", text) if _may_have_hits(text) else text


def without_results(text: str) -> str:
    """The text without hits and without what it quotes as found."""
    text = without_hits(text)
    if (searching := _SEARCHING.search(text)) and (result := _RESULT.search(text, searching.start())):
        return text[: result.end()] + _QUOTED.sub("", text[result.end() :])
    return text
