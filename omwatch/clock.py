"""Timestamps, in the one form that is stored: UTC with milliseconds and Z, which sorts as text."""

from __future__ import annotations

from datetime import UTC, datetime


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
