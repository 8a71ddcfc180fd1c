"""A page's front matter: YAML's scalars and lists, however a tool has laid them out.

A strict YAML reader would not do. It refuses a hand-written `name: Billing: EU`, and with it every other key.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from omwatch.notes import inline
from omwatch.notes.note import Subject

# Without its plugin, mdformat makes a rule of the first `---`, and a heading of the keys above the second.
FLATTENED = re.compile(r"## (?=(?:.* )?type: )(?=(?:.* )?name: )\w+: .*")
_MDFORMAT_RULE = "_" * 70
_KEY = re.compile(r"""["']?(\w[^:"']*)["']?:(.*)""")
_ITEM = re.compile(r"\s*[-*+]\s+(.*)")
_QUOTED = r"""\"(?:[^"\\]|\\.)*"|'(?:[^']|'')*'"""
_PLAIN = re.compile(r"(?!(?i:true|false|yes|no|on|off|null)$)[^\W\d]([\w .-]*\w)?")
_YAML_ESCAPES = {" ": " ", "_": "\xa0", "N": "\x85"}


@dataclass(frozen=True)
class FrontMatter:
    values: dict[str, list[str]] = field(default_factory=dict)
    rows: dict[str, range] = field(default_factory=dict)
    """The lines of each key."""
    end: int = 0
    """The first row after it."""

    def first(self, key: str, default: str = "") -> str:
        return next(iter(self.values.get(key, ())), default)


def read(lines: Sequence[str]) -> FrontMatter:
    filled = (row for row, line in enumerate(lines) if line.strip())
    start, second = next(filled, 0), next(filled, 0)
    fence = lines[start].strip()
    if fence == _MDFORMAT_RULE and FLATTENED.fullmatch(lines[second]):
        keys = re.split(r" (?=(?:type|name|aliases|tags): )", inline.unescape(lines[second]))
        return FrontMatter(read(["---", *keys, "---"]).values)
    if fence != "---" and not (fence == _MDFORMAT_RULE and _KEY.fullmatch(lines[second])):
        return FrontMatter()
    end = next((row for row in range(start + 1, len(lines)) if lines[row].strip() == fence), None)
    if end is None:
        return FrontMatter()
    front = FrontMatter(end=end + 1)
    keys_at = {row: found for row in range(start + 1, end) if (found := _KEY.fullmatch(lines[row]))}
    for (row, found), following in zip(keys_at.items(), [*keys_at, end][1:], strict=True):
        rest = [index for index in range(row + 1, following) if lines[index].strip()[:1] not in ("", "#")]
        key = found[1].strip().lower()
        front.values[key] = _values(found[2].strip(), [lines[index] for index in rest], many=key == "aliases")
        front.rows[key] = range(row, max([row, *rest]) + 1)
    return front


def _values(first: str, rest: list[str], many: bool) -> list[str]:
    if not first and rest and _ITEM.fullmatch(rest[0]):
        words = re.split(r"(?m)^[ \t]*[-*+][ \t]+", "\n".join(rest))
    elif re.fullmatch(r"[>|][+-]?", first):
        return [" ".join(map(str.strip, rest))] if rest else []
    else:
        words = [
            "\n".join([first, *(following for following in rest if many or following[0].isspace())]).strip()
        ]
        if many:
            listed = re.sub(r"(?s)^\[(.*)\](?:\s+#.*)?$|^(?:null|~)$", r"\1", words[0])
            words = re.findall(rf"(?s)\s*((?:{_QUOTED})(?=\s*(?:,|$))|[^,]+)", listed)
    return [value for word in words if (value := _scalar(word.strip()))]


def _scalar(word: str) -> str:
    if not (quoted := re.fullmatch(rf"(?s)({_QUOTED})(?:\s+#.*)?", word)):
        return _unfolded(word[1:-1] if word[:1] == word[-1:] == '"' else word.strip("'"))
    if word.startswith("'"):
        return _unfolded(quoted[1])[1:-1].replace("''", "'")
    as_json = re.sub(r"\\(x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|\n\s*|.)", _json_escape, quoted[1])
    with contextlib.suppress(ValueError):
        return str(json.loads(_unfolded(as_json), strict=False))
    return _unfolded(word)


def _json_escape(found: re.Match[str]) -> str:
    if found[1][0] == "\n":
        return ""
    if len(found[1]) > 1:
        return json.dumps(chr(int(found[1][1:], 16)))[1:-1]
    return _YAML_ESCAPES.get(found[1], found[0])


def _unfolded(word: str) -> str:
    return " ".join(line.strip(" \t") for line in word.split("\n"))


def lines_for(subject: Subject) -> list[str]:
    return ["---", f"type: {subject.type}", f"name: {_written(subject.name)}", _aliases(subject), "---", ""]


def with_aliases(lines: Sequence[str], subject: Subject) -> tuple[range, list[str]]:
    """Which rows to replace, and with what, for the page to have this subject's aliases."""
    front = read(lines)
    if not front.end:
        return range(0), lines_for(subject)
    rows = front.rows.get("aliases", range(front.end - 1, front.end - 1))
    if len(rows) > 1 and (item := _ITEM.fullmatch(lines[rows[-1]])):
        more = [alias for alias in subject.aliases if alias not in front.values["aliases"]]
        return range(rows.stop, rows.stop), [
            item[0][: item.start(1)] + _written(addition) for addition in more
        ]
    return rows, [_aliases(subject)]


def _aliases(subject: Subject) -> str:
    return f"aliases: [{', '.join(map(_written, subject.aliases))}]"


def _written(value: str) -> str:
    return value if _PLAIN.fullmatch(value) else json.dumps(value, ensure_ascii=False)
