"""Timestamps, in the one form that is stored: UTC with milliseconds and Z, which sorts as text."""

from __future__ import annotations

import calendar
import contextlib
import re
from datetime import UTC, date, datetime, time, timedelta

from omwatch.errors import Refused

END_OF_TIME = "~"
"""Sorts after every stored time and date, as "" sorts before them."""

_STORED = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MONTHS = "january february march april may june july august september october november december".split()
_HOURS = {"h": 1, "d": 24, "w": 7 * 24, "m": 30 * 24, "y": 365 * 24}


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def normalise(timestamp: str | None) -> str | None:
    """Convert an ISO timestamp to the stored form. None if it is not one."""
    try:
        moment = datetime.fromisoformat(timestamp or "")
        return timestamp if _STORED.fullmatch(timestamp or "") else iso(moment)
    except (ValueError, OverflowError):
        return None


def from_epoch(number: object, per_second: int = 1) -> str | None:
    """Convert seconds since 1970, or fractions of a second, to the stored form. None if it is no such number."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        if isinstance(number, int | float) and number > 0:
            return iso(datetime.fromtimestamp(0, UTC) + timedelta(seconds=number / per_second))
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


def parse_date(typed: str, last: bool = False) -> date:
    """Like `parse_day`, but also takes `yesterday`, the latest `monday`, or `7d` ago."""
    word, today = typed.strip().lower(), date.today()
    if word in ("today", "yesterday"):
        return today - timedelta(days=word == "yesterday")
    for number, name in enumerate(_WEEKDAYS):
        if word in (name, name[:3]):
            return today - timedelta(days=(today.weekday() - number) % 7)
    if (age := parse_age(word)) is not None:
        return (datetime.now() - age).date()
    if named := _with_a_month_name(word, last):
        return named
    try:
        return parse_day(typed, last)
    except Refused as error:
        fix = (
            "Write it as YYYY-MM-DD, YYYY-MM, 17 Jun 2026, today, yesterday, a weekday, or an age such as 7d."
        )
        raise Refused(error.code, error.cause, fix) from None


def _with_a_month_name(typed: str, last: bool) -> date | None:
    """Such as `17 Jun 2026`, `June 17th` or `june`. Without a year it is the latest that has begun."""
    words = [
        word
        for word in re.findall(r"[^\s,./-]+", typed)
        if not any(day.startswith(word) for day in _WEEKDAYS)
    ]
    months = [
        number
        for number, name in enumerate(_MONTHS, 1)
        for word in words
        if word[2:] and name.startswith(word)
    ]
    years = [int(word) for word in words if re.fullmatch(r"[0-9]{4}", word)]
    days = [int(found[1]) for word in words if (found := re.fullmatch(r"([0-9]{1,2})(?:st|nd|rd|th)?", word))]
    if len(months) != 1 or max(len(years), len(days)) > 1 or len(words) != 1 + len(years) + len(days):
        return None
    today = date.today()
    year = years[0] if years else today.year - ((months[0], *days) > (today.month, today.day))
    return parse_day("-".join([f"{year:04}", *map(str, [*months, *days])]), last)


def parse_age(typed: str) -> timedelta | None:
    """Such as `7d`, in hours, days, weeks, months or years. None if it is not one."""
    if found := re.fullmatch(r"([0-9]{1,5}) ?([hdwmy])", typed.strip().lower()):
        return timedelta(hours=min(int(found[1]) * _HOURS[found[2]], 1000 * _HOURS["y"]))
    return None


def start_of(day: date | None) -> str:
    """The start of a local day, in the stored form. Without a day, it sorts before every time."""
    return iso(datetime.combine(min(day, date(9000, 1, 1)), time())) if day and day.year > 1970 else ""


def end_of(day: date | None) -> str:
    """The start of the next day. Without a day, it sorts after every time."""
    if day is None or day.year >= 9000:
        return END_OF_TIME
    return start_of(max(day, date(1971, 1, 1)) + timedelta(days=1))
