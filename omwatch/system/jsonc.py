"""JSON with comments and trailing commas, as editors and agents keep their settings in."""

from __future__ import annotations

import json
import re
from typing import Any

_STRING, _COMMENT = r'"(?:[^"\\]|\\.)*+"', r"//[^\r\n]*+|/\*(?s:.*?)\*/"
_NOT_JSON = re.compile(rf"({_STRING})|{_COMMENT}|,(?=(?:\s|{_COMMENT})*+[]}}])")
_TOKEN = re.compile(rf"{_COMMENT}|({_STRING}|[][{{}},:])")


def loads(text: str) -> Any:
    """Comments become blanks, so that an error names the right line and column."""
    plain = _NOT_JSON.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
    return json.loads(plain.rstrip() or "{}")


def without(text: str, table: str, key: str) -> str:
    """Take one object out of a top-level table, and leave every other character as it is."""
    tokens = [token for token in _TOKEN.finditer(text) if token[1]]
    opened: list[int] = []  # the token at which each open object or array began
    for at, token in enumerate(tokens):
        if token[1] in "{[":
            opened.append(at)
        elif token[1] in "]}":
            if [tokens[start - 2][1] for start in opened[1:]] == [json.dumps(table), json.dumps(key)]:
                first, last = opened[-1] - 2, at
                start, end = len(text[: tokens[first].start()].rstrip(" \t").rstrip("\r\n")), token.end()
                if tokens[last + 1][1] == ",":
                    end = tokens[last + 1].end()
                elif (comma := tokens[first - 1])[1] == ",":
                    return text[: comma.start()] + text[comma.end() : start] + text[end:]
                return text[:start] + text[end:]
            opened.pop()
    return text
