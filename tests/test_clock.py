from datetime import date, timedelta

import pytest

from omwatch.errors import Refused
from omwatch.system import clock


@pytest.mark.parametrize(
    ("typed", "days"), [("today", 0), (" Yesterday", 1), ("7d", 7), ("2w", 14), ("1 y", 365)]
)
def test_a_day_can_be_named_from_today(typed, days):
    assert clock.parse_date(typed) == date.today() - timedelta(days=days)


@pytest.mark.parametrize("days", range(7))
def test_a_weekday_is_the_latest_one(days):
    day = date.today() - timedelta(days=days)
    assert clock.parse_date(f"{day:%A}") == clock.parse_date(f"{day:%a}") == day


def test_a_month_is_its_first_day_or_its_last():
    assert clock.parse_date("2024-02") == date(2024, 2, 1)
    assert clock.parse_date("2024-02", last=True) == date(2024, 2, 29)


@pytest.mark.parametrize("typed", ["", "soon", "-7d", "7", "2026-13", "9" * 30 + "d"])
def test_anything_else_is_refused(typed):
    with pytest.raises(Refused, match="not a real date"):
        clock.parse_date(typed)


@pytest.mark.parametrize("typed", ["0001-01-01", "9999-12-31", "99999y"])
def test_any_day_has_a_start_and_an_end(typed):
    assert clock.start_of(clock.parse_date(typed)) < clock.end_of(clock.parse_date(typed))
