"""Putting stored text before the model as data."""

from __future__ import annotations

import json

from omwatch.secrets.redact import scrub


def quote(text: str, limit: int) -> str:
    """The start of the text, on one line."""
    return quote_whole(" ".join(scrub(text, limit).split()))


def quote_whole(text: str) -> str:
    """One JSON string with no `<` in it, so that it can close neither its quotes nor a marker around it."""
    return json.dumps(text.strip(), ensure_ascii=False).replace("<", "\\u003c")
