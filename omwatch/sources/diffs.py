"""An edit tool's arguments as the lines of a diff."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from typing import Any

from omwatch.secrets.redact import scrub
from omwatch.sources.jsonl.parse import objects_in, text_in

_OLD_AND_NEW = (("old_string", "new_string"), ("oldText", "newText"), ("oldString", "newString"))
_WHOLE_FILE = ("content", "new_source")
_MAX_COMPARED_LINES = 200  # difflib takes quadratic time or worse
_MAX_MASKED_CHARACTERS = 50_000


def of_arguments(arguments: dict[str, Any]) -> str | None:
    """None if the arguments have neither old and new text nor a whole file. A patch needs no converting."""
    hunks = [
        "\n".join(_compared(text_in(edit.get(old)), edit[new]))
        for edit in (arguments, *objects_in(arguments.get("edits")))
        for old, new in _OLD_AND_NEW
        if isinstance(edit.get(new), str)
    ]
    hunks += [marked("+", text) for key in _WHOLE_FILE if (text := text_in(arguments.get(key)))]
    return "\n@@\n".join(hunks) if hunks else None


def marked(sign: str, text: str) -> str:
    return sign + text.removesuffix("\n").replace("\n", f"\n{sign}")


def _compared(old: str, new: str) -> Iterator[str]:
    if max(old.count("\n"), new.count("\n")) > _MAX_COMPARED_LINES or len(old + new) > _MAX_MASKED_CHARACTERS:
        yield from (marked(sign, text) for sign, text in (("-", old), ("+", new)) if text)
        return
    # Each side is masked by itself, since a diff may part a secret from the line above that shows it to be one.
    before, after = scrub(old).splitlines(), scrub(new).splitlines()
    for change, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        yield from (f"{' ' if change == 'equal' else '-'}{line}" for line in before[start:end])
        if change != "equal":
            yield from (f"+{line}" for line in after[new_start:new_end])
