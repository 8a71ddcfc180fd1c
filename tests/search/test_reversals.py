"""The model-labelled reversals. With `-s`, it prints the figures in docs/internals/accuracy.md."""

import re
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import pytest

from tests.support.history import remember, tell

SETS = Path(__file__).with_name("reversals")


def record(archive, written, day, as_memory):
    """In a session of its own. Without a memory, the user says it."""
    relevance, content = re.fullmatch(r"(?:(low|medium|critical): )?(.*)", written).groups()
    if as_memory:
        remember(archive, content, day, relevance or "high")
    else:
        tell(archive, content, day, "assistant" if content.startswith("Assistant") else "user")
    return content


@pytest.mark.slow
@pytest.mark.parametrize("as_memory", [True, False], ids=["memories", "passages"])
@pytest.mark.parametrize("name", ["first", "second", "third", "fourth"])
def test_the_newer_leads_or_is_shown_and_no_control_is_lost(archive, ask, name, as_memory):
    cases = []
    for number, line in enumerate((SETS / f"{name}.txt").read_text().splitlines()):
        sort, *fields = line.split(" | ")
        day = date(2025, 3, 1) + timedelta(days=number)
        if sort == "other":
            record(archive, fields[0], day + timedelta(days=100), as_memory)
        else:
            older = record(archive, fields[1], day, as_memory)
            cases.append(
                (sort, fields[0], older, record(archive, fields[2], day + timedelta(days=180), as_memory))
            )
    asked, right = Counter(), Counter()
    for sort, question, older, later in cases:
        texts = [hit.text for hit in ask(question)]
        is_right = {
            "plain": texts[:1] == [later],
            "reworded": later in texts,
            "control": texts[:1] == [older],
        }[sort]
        asked[sort] += 1
        right[sort] += is_right
        if not is_right:
            print(f"missed, {sort}: {question}: {texts}")
    print(name, {sort: f"{right[sort]} of {asked[sort]}" for sort in asked})
    assert min(asked.values()) >= 20
    assert right["plain"] >= 0.8 * asked["plain"]
    assert right["reworded"] >= 0.8 * asked["reworded"]
    assert right["control"] == asked["control"]
