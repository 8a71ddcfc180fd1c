"""Timestamps, in the one form that is stored: UTC with milliseconds and Z, which sorts as text."""

from __future__ import annotations

import calendar
import re
from datetime import UTC, date, datetime

from omwatch.errors import Refused


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def normalise(timestamp: str | None) -> str | None:
    """Any ISO timestamp in the stored form; None if it is not one."""
    try:
        return iso(datetime.fromisoformat(timestamp or ""))
    except (ValueError, OverflowError):
        return None


def local(timestamp: str | None) -> str:
    """`YYYY-MM-DD HH:MM` on this machine's clock, as observational memory shows times."""
    try:
        return datetime.fromisoformat(timestamp or "").astimezone().strftime("%Y-%m-%d %H:%M")
    except (ValueError, OverflowError):
        return "unknown time"


def parse_day(typed: str, last: bool = False) -> date:
    """A day, or a month, which stands for its first day or with `last` for its last."""
    try:
        if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?", typed.strip()):
            year, month = int(found[1]), int(found[2])
            return date(year, month, int(found[3] or (calendar.monthrange(year, month)[1] if last else 1)))
    except ValueError:
        pass
    raise Refused("bad_date", f"{typed[:40]!r} is not a real date.", "Write it as YYYY-MM-DD, or YYYY-MM.")
