"""A ledger that is at fault holds up no other, though several share a transaction."""

import pytest

from tests.support.faults import daemon_with
from tests.support.waiting import until
from tests.trust.health import holds, problems

POISONED_INDEX = """
from omwatch.search import tokenize as words
indexable = words.indexable
words.indexable = lambda text: 1 / ("poison" not in text) and indexable(text)
"""
DEEP = b"[" * 1000 + b"]" * 1000


@pytest.mark.parametrize(
    ("message", "bad_lines"),
    [
        (b'{"role":%b}' % DEEP, 1),
        (b'{"role":"toolResult","toolName":%b,"toolCallId":%b,"isError":true}' % (DEEP, DEEP), 0),
        (
            b'{"role":"assistant","content":[{"type":"toolCall","name":%b,"arguments":{"a":%b}}]}'
            % (DEEP, DEEP),
            0,
        ),
    ],
    ids=["role", "result", "call"],
)
def test_a_deeply_nested_field_costs_its_line_at_most(home, message, bad_lines):
    odd = home.ledger()
    before = odd.observe("before it")
    odd.write(b'{"type":"message","id":"deep","parentId":"%b","message":%b}\n' % (odd.leaf.encode(), message))
    memories = [before, odd.observe("cites it", ["deep"], parent="deep")]
    memories += [home.ledger().observe(f"fact {number}") for number in range(3)]
    done = home.json("sync")
    assert done["bad_lines"] == bad_lines
    assert done["errors"] == []
    assert sorted(home.archived()) == sorted(memories)
    assert [home.json("recall", each)["status"] for each in memories[:2]] == ["active"] * 2


def test_a_failure_in_the_index_is_charged_to_the_ledger_that_caused_it(home):
    memories = [home.ledger().observe(f"fact {number}") for number in range(2)]
    (poisoned := home.ledger()).observe("poison")
    memories += [home.ledger().observe(f"later fact {number}") for number in range(2)]
    home.start(command=daemon_with(POISONED_INDEX))
    holds(home, memories)
    until(lambda: problems(home) == {"unreadable"})
    [problem] = home.request("status")["problems"]
    assert str(poisoned.path) in problem["cause"]
