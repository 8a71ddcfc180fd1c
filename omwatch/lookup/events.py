"""The audit log, as one audience may read it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from omwatch.lookup.view import View
from omwatch.secrets.redact import scrub

_FREE_TEXT = ("input", "command", "reason")
_WITHHELD = "(withheld)"


def released(view: View, events: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """While anything is private, an agent sees no command's text, since any command could have quoted it."""
    hide = not view.audience.is_owner and view.hides_anything()

    def release(name: str, value: Any) -> Any:
        if name not in _FREE_TEXT or not isinstance(value, str):
            return value
        return _WITHHELD if hide else scrub(value)  # again, since an earlier version may have masked less

    return [{name: release(name, value) for name, value in event.items()} for event in events]
