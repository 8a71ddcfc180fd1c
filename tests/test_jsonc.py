"""Settings with comments are read, and edited without disturbing the rest."""

import pytest

from omwatch.system import jsonc


def test_comments_and_trailing_commas_are_read_and_strings_stay():
    assert jsonc.loads('{"a": "//x,]", /* b */ "c": [1, // d\n],}') == {"a": "//x,]", "c": [1]}


@pytest.mark.parametrize(
    ("given", "left"),
    [
        ('{"mcp": {"ours": {"a": [{}]}}}', '{"mcp": {}}'),
        ('{"mcp": {"ours": {}, "b": {}}}', '{"mcp": { "b": {}}}'),
        ('{"mcp": {\n "b": {}, // "ours": {}\n "ours": {}\n}}', '{"mcp": {\n "b": {} // "ours": {}\n}}'),
        ('{"other": {"ours": {}}}', '{"other": {"ours": {}}}'),
    ],
)
def test_one_member_is_taken_out(given, left):
    assert jsonc.without(given, "mcp", "ours") == left
