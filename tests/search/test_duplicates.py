import pytest

from omwatch.search.duplicates import are_same


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Subagent ran the cart tests: 41 passed", "The subagent ran cart tests again; all 41 passed."),
        ("User stated that payments go through Stripe.", "Payments go through stripe"),
        ("User decided to use `pnpm`", "User chose to use pnpm."),
        ("Don't deploy on Fridays", "Never deploy on Fridays!"),
        ("On Fridays we freeze deploys", "We freeze deploys on Fridays"),
        ("数据库连接池的大小是二十。", "数据库连接池的大小是二十"),
    ],
)
def test_other_wording_of_one_fact_is_the_same(one, other):
    assert are_same(one, other) is True
    assert are_same(other, one) is True


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("cart tests: 41 passed", "cart tests: 42 passed"),
        ("41 passed, 2 failed", "2 passed, 41 failed"),
        ("The parser is pinned at 5.2.7", "The parser is pinned at 5.7.2"),
        ("The offset is -1", "The offset is 1"),
        ("Allow two retries", "Allow three retries"),
        ("It needs node >= 20", "It needs node <= 20"),
        ("the cache is in redis", "the cache is in valkey"),
        ("Andrew owns billing", "Andrews owns billing"),
        ("Drop the `user` table", "Drop the `users` table"),
        ("It is written in C", "It is written in C++"),
        ("Totals are in src/cart.py", "Totals are in lib/cart.py"),
        ("We ship plan A", "We ship plan B"),
        ("Deploy on Fridays", "Don't deploy on Fridays"),
        ("Tracing is on", "Tracing is off"),
        ("Build with the cache", "Build without the cache"),
        ("Use tabs, not spaces", "Use spaces, not tabs"),
        ("Do not mock Redis, mock Kafka", "Mock Redis, do not mock Kafka"),
        ("Moved from MySQL to Postgres", "Moved from Postgres to MySQL"),
        ("Run lint before tests", "Run lint after tests"),
        ("We use Redis", "We use Redis?"),
        ("it is", "we do"),
        ("数据库连接池的大小是二十", "数据库连接池的大小是三十"),
    ],
)
def test_another_number_name_negation_or_direction_is_another_fact(one, other):
    assert are_same(one, other) is False
    assert are_same(other, one) is False
