"""Putting stored text before the model as data."""

from __future__ import annotations

import json

from omwatch.scrub import scrub


def quote(text: str, limit: int) -> str:
    """One JSON string with no angle bracket in it, so that it can close neither its quotes nor a marker around it."""
    quoted = json.dumps(" ".join(scrub(text, limit).split()), ensure_ascii=False)
    return quoted.replace("<", "\\u003c").replace(">", "\\u003e")
